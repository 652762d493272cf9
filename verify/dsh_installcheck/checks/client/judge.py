import re
from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.client.facts import Client, Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.row_states import WORKING
from dsh_installcheck.formats.messages import listed

# The probe's imitation of a browser lacks most browser objects, so it may cause these errors itself.
STAND_IN_ERRORS = ("ReferenceError", "TypeError")
COMMONJS = re.compile(r"ReferenceError: (require|exports|module|process) is not defined")


def served(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    report, log = journal.report(layout.BOOT), journal.report_path(layout.BOOT)
    if not attempt.manifest.has_client or report is None:
        return
    client = (journal.probed(layout.BOOT, Probed) or Probed()).client
    if client is None and report.part_errors:
        return
    if client is None:
        yield finding(
            "tool.unobserved", f"The browser half was not fetched: the profile {attempt.cell.profile} serves no page."
        )
        return
    if not client.has_manifest:
        yield finding(
            "tool.error", f"The web page (status {client.page_status}) has no list of client bundles.", log=log
        )
    elif not client.listed:
        if any(row.name == attempt.name and row.state == "active" for row in report.rows):
            yield finding("client.missing", f"The host does not list a client bundle for {attempt.name}.", log=log)
        elif attempt.manifest.patches and not any(
            row.name == attempt.name and row.state not in WORKING for row in report.rows
        ):
            message = f"The client bundle is not served, because no active row is named exactly {attempt.name}."
            yield finding("client.missing", message, log=log, severity="warning")
    else:
        yield from _loading(attempt, client, log)


def _loading(attempt: Attempt, client: Client, log: str) -> Iterator[Finding]:
    if client.status != 200:
        yield finding("client.missing", f"The host answers {client.status} for the client bundle.", log=log)
    elif client.syntax_error:
        yield finding("client.syntax", f"The client bundle does not parse: {client.syntax_error}", log=log)
    elif client.threw and (COMMONJS.match(client.threw) or not client.threw.startswith(STAND_IN_ERRORS)):
        yield finding("client.syntax", f"The client bundle throws as it loads: {client.threw}", log=log)
    elif client.threw and not client.registered:
        message = f"The client bundle needs a real browser to register ({client.threw})."
        yield finding("tool.unobserved", message, log=log, severity="note" if attempt.scenario.browser else "warning")
    elif attempt.name not in client.registered:
        found = f"registers as {listed(client.registered)}" if client.registered else "never registers"
        yield finding("client.id", f"The client bundle {found}, but the host looks for {attempt.name}.", log=log)


JUDGE = sequence.Judge({sequence.RUNNING: served}, notes={layout.PROBE: Probed})
