"""How the host stopped, and what it left running."""

import re
from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed

# Standard streams, which Node lists although they keep nothing alive.
STREAM_HANDLES = ("PipeWrap", "TTYWrap")


def shutdown(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    report, log = journal.report(layout.BOOT), journal.log_path(layout.BOOT)
    stop, usual = report and report.stop, attempt.control_report.stop
    if report and stop and journal.booted(layout.BOOT):
        # A busy machine can make the host's own rows late too, so the plugin's must be among those still unloading.
        if late := [row.id for row in report.rows if row.path in stop.unloading and attempt.owns(row.id, row.name)]:
            message = f"The host had to force its stop: a disposer of the row {listed(late)} had not settled."
            yield finding("shutdown.forced", message, log=log)
        elif stop.how == "lingering" and not (usual and usual.how == "lingering"):
            handles = listed(name for name in stop.resources if name not in STREAM_HANDLES) or "an open stream"
            message = f"The process did not exit after the host had stopped: it is kept alive by {handles}."
            yield finding("shutdown.kept-alive", message.replace("Timeout", "a timer"), log=log)
    ordinary = {_shape(leak.command) for step in attempt.base.steps for leak in step.leaks}
    for step in journal.steps:
        for leak in step.leaks:
            if step.name in (layout.ADD, layout.BOOT) and _shape(leak.command) not in ordinary:
                ports = f", listening on port {listed(map(str, leak.ports))}," if leak.ports else ""
                message = f"The process `{leak.command}`{ports} outlived the host, and was ended."
                yield finding("shutdown.leak", message, log=journal.log_path(step.name))


def _shape(command: str) -> str:
    return re.sub(r"\d+", "0", command)


JUDGE = sequence.Judge({sequence.STOP: shutdown})
