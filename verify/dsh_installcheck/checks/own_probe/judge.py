import json
from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors, finding, restated
from dsh_installcheck.checks.own_probe.facts import WORKSPACE, Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.judge.stages import judge_stages


def own_probe(attempt: Attempt) -> Iterator[Finding]:
    inner, probe = attempt.inside(WORKSPACE), attempt.scenario.probe
    if probe and probe.after_turns and attempt.scenario.turn and not attempt.holds_sessions:
        yield finding(
            "turn.control",
            f"The probe comes after the turns, and the profile {attempt.cell.profile} of this host holds no session.",
        )
        return
    if failures := judge_stages(inner, [sequence.ADD]):
        yield from failures
        return
    own, log = (inner.journal.probed(layout.BOOT, Probed) or Probed()).own, inner.journal.report_path(layout.BOOT)
    faults = errors(judge_stages(inner, [sequence.BOOT.regardless()]))
    if own and own.error and not any(fault.fatal for fault in faults):
        yield finding("probe.failed", f"The probe failed: {own.error}", log=log)
    elif faults:
        yield restated("probe.failed", "With the probe and its overlay", faults[0])
    elif own is None:
        yield finding("tool.error", "The probe was not run.", log=log)
    else:
        yield finding("probe.summary", f"The probe returned {json.dumps(own.summary, ensure_ascii=False)}", log=log)


JUDGE = sequence.Judge({sequence.OWN_PROBE: own_probe}, notes={layout.PROBE: Probed})
