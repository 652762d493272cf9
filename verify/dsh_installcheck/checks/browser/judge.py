import re
from collections.abc import Iterator

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.browser.facts import CONTROL, SCREENSHOT, STEP, VISIT, WORKSPACE, Visit
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.faults import machine_fault

# What differs between two healthy visits: ports, revisions, generated ids and counts.
VARIABLE = re.compile(r"\b[0-9a-f]{8,}\b|\d+")
SLOT_CRASHED = "slot entry crashed in"


def browser(attempt: Attempt) -> Iterator[Finding]:
    if attempt.scenario.browser:
        yield from _visits(attempt, attempt.control(CONTROL), attempt.inside(WORKSPACE).journal)
    elif (
        attempt.manifest.has_client
        or attempt.scenario.expect.page_text
        or attempt.scenario.expect.selectors
        or attempt.scenario.step
    ):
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
        reason = (usual and (usual.error or listed(_error_lines(usual), 2) or usual.text)) or attempt.explain(
            control, STEP
        )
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
    yield from _views(attempt, journal, visit, usual)
    if failed := visit.failed_step:
        step = ", ".join(
            f"{key} {value!r}" for key, value in msgspec.to_builtins(attempt.scenario.step[failed.number - 1]).items()
        )
        picture = _picture(journal, visit, f"step {failed.number} of the scenario")
        yield finding("browser.expect", f"Step {failed.number} ({step}) failed: {failed.error}", log=picture)


def _views(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    """Report crashes in views, and views not reached. Logged errors do not count: a key or network may be absent."""
    known = {
        VARIABLE.sub("", _headline(text))
        for text in (*usual.page_errors, *visit.page_errors, *(error.text for error in usual.placed))
    }
    for error in visit.placed:
        line = _headline(error.text)
        crashed = error.text.startswith(SLOT_CRASHED) or (error.uncaught and not _is_withheld(line, visit))
        if crashed and (shape := VARIABLE.sub("", line)) not in known:
            known.add(shape)
            log = _picture(journal, visit, error.place)
            yield finding(
                "browser.view", f"In the browser, {error.place} fails: {line}", log=log, cause=attempt.cause(line)
            )
    if unreached := [view.place for view in visit.views if view.unreached]:
        yield finding(
            "tool.unobserved",
            f"In the browser, these could not be opened: {listed(unreached, 4)}.",
            log=journal.note_path(VISIT),
        )
    if visit.rendered and visit.error:
        yield finding(
            "tool.unobserved",
            f"The tour of the page ended early: {visit.error}",
            log=journal.note_path(VISIT),
            severity="warning",
        )


def _is_withheld(error: str, visit: Visit) -> bool:
    """Whether the error is about a permission that this browser denies, or a request that Chromium saw fail."""
    failed = visit.blocked or any("net::ERR_" in other.text for other in visit.placed)
    return error.startswith("NotAllowedError") or bool(
        failed and error.startswith(("TypeError: Failed to fetch", "NetworkError"))
    )


def _headline(text: str) -> str:
    """Return an error's bare message. React reports a crash twice: as it is, and through the host's boundary."""
    message = text.partition("\n    at ")[0]
    return message.partition("': ")[2] if text.startswith(SLOT_CRASHED) else message


def _picture(journal: Journal, visit: Visit, place: str) -> str:
    name = next((view.picture for view in visit.views if view.place == place and view.picture), None)
    return f"{journal.folder}/{name}" if name and journal.raw(name) else journal.note_path(VISIT)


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
    # These errors come from this tool's own blocking of requests, which is reported separately.
    ours = ("ERR_BLOCKED_BY_CLIENT", "ERR_NAME_NOT_RESOLVED", *(["Failed to fetch"] if visit.blocked else []))
    return [line for line in lines if line and not line.startswith("at ") and not any(mark in line for mark in ours)]


JUDGE = sequence.Judge({sequence.BROWSER: browser}, notes={"visit": Visit})
