"""The browser half: as the host serves it, and as Chromium runs it."""

import re
from collections.abc import Iterator

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.observation import Visit
from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.judge.case import Case, machine_fault
from dsh_installcheck.judge.catalogue import finding, listed

# What differs between two healthy visits: ports, revisions, generated ids and counts.
VARIABLE = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
# The stand-in for a browser lacks most of its objects, so these errors may be its own.
STAND_IN_ERRORS = ("ReferenceError", "TypeError")
COMMONJS = re.compile(r"ReferenceError: (require|exports|module|process) is not defined")


def check_client(case: Case, journal: Journal) -> Iterator[Finding]:
    report, log = journal.report("boot"), f"{journal.folder}/boot.probe.json"
    if not case.manifest.has_client or report is None:
        return
    client = report.client
    if client is None:
        yield finding(
            "tool.unobserved", f"The browser half was not fetched: the profile {case.cell.profile} serves no page."
        )
        return
    if not client.has_manifest:
        yield finding(
            "tool.error", f"The web page (status {client.page_status}) has no list of client bundles.", log=log
        )
    elif not client.listed:
        if any(row.name == case.name and row.state == "active" for row in report.rows):
            yield finding("client.missing", f"The host does not list a client bundle for {case.name}.", log=log)
        else:
            message = f"The client bundle is not served, because no active row is named exactly {case.name}."
            yield finding("client.missing", message, log=log, severity="warning")
    elif client.status != 200:
        yield finding("client.missing", f"The host answers {client.status} for the client bundle.", log=log)
    elif client.syntax_error:
        yield finding("client.syntax", f"The client bundle does not parse: {client.syntax_error}", log=log)
    elif client.threw and (COMMONJS.match(client.threw) or not client.threw.startswith(STAND_IN_ERRORS)):
        yield finding("client.syntax", f"The client bundle throws as it loads: {client.threw}", log=log)
    elif client.threw and not client.registered:
        message = f"The client bundle needs a real browser to register ({client.threw}). Run with --browser."
        yield finding("tool.unobserved", message, log=log, severity="note" if case.scenario.browser else "warning")
    elif case.name not in client.registered:
        found = f"registers as {listed(client.registered)}" if client.registered else "never registers"
        yield finding("client.id", f"The client bundle {found}, but the host looks for {case.name}.", log=log)


def check_browser(case: Case) -> Iterator[Finding]:
    control, journal = case.control("browser"), case.journal("browser")
    if not control:
        yield finding("browser.unavailable", f"The profile {case.cell.profile} has no web interface to open.")
        return
    usual = control.data("browser.visit", Visit)
    if usual and usual.unavailable:
        yield finding(
            "browser.unavailable", f"Chromium did not start: {usual.unavailable}", log=control.log_path("browser")
        )
        return
    if usual is None or not journal:
        reason = usual.error if usual and usual.error else case.explain(control, "browser")
        yield finding(
            "browser.control", f"The page does not open without the plugin: {reason}", log=control.log_path("browser")
        )
        return
    visit, log = journal.data("browser.visit", Visit), f"{journal.folder}/browser.visit.json"
    if visit is None or visit.unavailable:
        message = f"The browser gave no report: {visit.unavailable if visit else case.explain(journal, 'browser')}"
        yield machine_fault(journal, "browser") or finding(
            "browser.unavailable", message, log=journal.log_path("browser")
        )
        return
    yield from _compare(case, visit, usual, log)


def _compare(case: Case, visit: Visit, usual: Visit, log: str) -> Iterator[Finding]:
    known = {VARIABLE.sub("", line) for line in _error_lines(usual)}
    new = [line for line in _error_lines(visit) if VARIABLE.sub("", line) not in known]
    if blocked := [url for url in visit.blocked if url not in usual.blocked]:
        yield finding("browser.blocked", f"Requests beyond loopback were blocked: {listed(blocked, 4)}.", log=log)
    # Where the host's own entries are stuck, an entry of the plugin that waits may be waiting for them.
    if new := [line for line in new if usual.rendered or "pending (waiting" not in line]:
        yield finding("browser.error", f"In the browser, only with {case.name}: {listed(new, 3)}", log=log)
    elif not usual.rendered:
        reason = listed(_error_lines(usual), 2) or usual.text
        yield finding(
            "browser.control", f"The interface of this host does not load without the plugin: {reason}", log=log
        )
    elif not visit.rendered:
        reason = visit.text or visit.error
        yield finding("browser.error", f"With {case.name}, the interface does not come up: {reason}", log=log)
    for missing in visit.missing:
        yield finding("browser.expect", f"The page has no {missing}.", log=log.replace("visit.json", "png"))


def _error_lines(visit: Visit) -> list[str]:
    lines = (line.strip() for text in (*visit.page_errors, *visit.console_errors) for line in text.splitlines())
    # This tool does the blocking, and reports it apart.
    ours = ("ERR_BLOCKED_BY_CLIENT", "ERR_NAME_NOT_RESOLVED", *(["Failed to fetch"] if visit.blocked else []))
    return [line for line in lines if line and not line.startswith("at ") and not any(mark in line for mark in ours)]
