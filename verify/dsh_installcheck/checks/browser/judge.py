import re
from collections.abc import Iterator

from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.checks.browser.facts import CONTROL, SCREENSHOT, STEP, VISIT, WORKSPACE, Visit
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.faults import machine_fault

# What differs between two healthy visits: ports, revisions, generated ids and counts.
VARIABLE = re.compile(r"\b[0-9a-f]{8,}\b|\d+")


def browser(attempt: Attempt) -> Iterator[Finding]:
    if attempt.scenario.browser:
        yield from _visits(attempt, attempt.control(CONTROL), attempt.inside(WORKSPACE).journal)
    elif attempt.manifest.has_client or attempt.scenario.expect.page_text or attempt.scenario.expect.selectors:
        yield finding("tool.unobserved", "The browser half was not run. Pass --browser to open it in Chromium.")


def _visits(attempt: Attempt, control: Journal, journal: Journal) -> Iterator[Finding]:
    if not control:
        yield finding("browser.unavailable", f"The profile {attempt.cell.profile} has no web interface to open.")
        return
    usual = control.data(VISIT, Visit)
    if usual and usual.unavailable:
        yield finding("browser.unavailable", f"Chromium did not start: {usual.unavailable}", log=control.log_path(STEP))
        return
    if usual is None or not journal:
        reason = usual.error if usual and usual.error else attempt.explain(control, STEP)
        yield finding(
            "browser.control", f"The page does not open without the plugin: {reason}", log=control.log_path(STEP)
        )
        return
    visit, log = journal.data(VISIT, Visit), journal.note_path(VISIT)
    if visit is None or visit.unavailable:
        message = f"The browser gave no report: {visit.unavailable if visit else attempt.explain(journal, STEP)}"
        yield machine_fault(journal, STEP) or finding("browser.unavailable", message, log=journal.log_path(STEP))
        return
    yield from _compare(attempt, visit, usual, log)
    for missing in visit.missing:
        yield finding("browser.expect", f"The page has no {missing}.", log=f"{journal.folder}/{SCREENSHOT}")


def _compare(attempt: Attempt, visit: Visit, usual: Visit, log: str) -> Iterator[Finding]:
    known = {VARIABLE.sub("", line) for line in _error_lines(usual)}
    new = [line for line in _error_lines(visit) if VARIABLE.sub("", line) not in known]
    if blocked := [url for url in visit.blocked if url not in usual.blocked]:
        yield finding("browser.blocked", f"Requests beyond loopback were blocked: {listed(blocked, 4)}.", log=log)
    # Where the host's own entries are stuck, an entry of the plugin that waits may be waiting for them.
    if new := [line for line in new if usual.rendered or "pending (waiting" not in line]:
        yield finding("browser.error", f"In the browser, only with {attempt.name}: {listed(new, 3)}", log=log)
    elif not usual.rendered:
        reason = listed(_error_lines(usual), 2) or usual.text
        yield finding(
            "browser.control", f"The interface of this host does not load without the plugin: {reason}", log=log
        )
    elif not visit.rendered:
        reason = visit.text or visit.error
        yield finding("browser.error", f"With {attempt.name}, the interface does not come up: {reason}", log=log)


def _error_lines(visit: Visit) -> list[str]:
    lines = (line.strip() for text in (*visit.page_errors, *visit.console_errors) for line in text.splitlines())
    # This tool does the blocking, and reports it apart.
    ours = ("ERR_BLOCKED_BY_CLIENT", "ERR_NAME_NOT_RESOLVED", *(["Failed to fetch"] if visit.blocked else []))
    return [line for line in lines if line and not line.startswith("at ") and not any(mark in line for mark in ours)]
