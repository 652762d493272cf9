from collections.abc import Iterator

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors, finding
from dsh_installcheck.checks.browser.facts import CONTROL, STEP, VISIT, WORKSPACE, Visit
from dsh_installcheck.checks.browser.faults import (
    evidence,
    failed_requests,
    finding_for,
    lost_abilities,
    new_faults,
)
from dsh_installcheck.checks.browser.features import summarise
from dsh_installcheck.checks.browser.quiet import quiet_faults
from dsh_installcheck.checks.browser.server_side import Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.lacking import lacking_packages
from dsh_installcheck.facts.progress import opens_browser, wants_browser
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.faults import host_fault, machine_fault, not_added_again


class _StoredVisit(Visit, kw_only=True):
    """A visit always says whether the page came up. An object without that field is a record of another kind."""

    rendered: bool


def browser(attempt: Attempt) -> Iterator[Finding]:
    if opens_browser(attempt) or attempt.has_control(CONTROL):
        yield from _visits(attempt, attempt.control(CONTROL), attempt.apart(WORKSPACE).journal)
    elif not attempt.scenario.browser and wants_browser(attempt) and not attempt.parent:
        yield finding("browser.off", "The browser half was not run, since this run opened no browser.")
    elif attempt.scenario.browser and (attempt.scenario.step or attempt.scenario.expect.on_page):
        yield finding("browser.unavailable", f"The profile {attempt.cell.profile} has no web interface to open.")


def _visits(attempt: Attempt, control: Journal, journal: Journal) -> Iterator[Finding]:
    usual, visit = control.data(VISIT, Visit), journal.data(VISIT, Visit)
    if usual and usual.unavailable:
        yield finding(
            "browser.unavailable", f"No browser could be started. {usual.unavailable}", log=control.note_path(VISIT)
        )
    elif usual is None or not usual.rendered:
        reason = usual and (
            listed((fault.error for fault in usual.faults), 2) or usual.text or usual.error or "it stays empty"
        )
        message = f"The page does not open even without the plugin: {reason or attempt.explain(control, STEP)}"
        yield finding("browser.control", message, log=control.log_path(STEP))
    elif journal.step(layout.ADD) and not journal.succeeded(layout.ADD):
        yield not_added_again(journal)
    elif (
        visit is None
        or visit.unavailable
        or not (journal.report(STEP) and (visit.rendered or visit.text or visit.faults or visit.error or visit.picture))
    ):
        message = f"The browser gave no report: {(visit and visit.unavailable) or attempt.explain(journal, STEP)}"
        yield machine_fault(journal, STEP) or finding("browser.unavailable", message, log=journal.log_path(STEP))
    elif ending_of(journal, STEP) in ("machine", "unobserved"):
        # What the page did without its host says nothing about the plugin.
        yield from filter(None, [host_fault(attempt, journal, STEP, "browser.handler", "")])
    elif any(fault.kind == "killed" for fault in visit.faults):
        message = "The process of the page was killed, as a lack of memory does."
        yield finding("machine.resources", message, log=journal.note_path(VISIT))
    else:
        yield from _toured(attempt, journal, visit, usual)
        yield from () if attempt.scenario.only else quiet_faults(attempt, journal, visit, usual)
        yield from _remarks(attempt, journal, visit, usual)


def _toured(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    found = [*filter(None, (finding_for(attempt, journal, visit, fault) for fault in new_faults(visit, usual)))]
    found += failed_requests(attempt, journal, visit)
    if ended := _end_of_the_host(attempt, journal, visit):
        found.append(ended)
    # Without its host, a page can do nothing.
    if not (ended and ended.severity == "error"):
        found += [*lost_abilities(attempt, journal, visit, usual), *_expectations(attempt, journal, visit)]
    if (only := attempt.scenario.only) and not (found or visit.controls.get(only)):
        found.append(finding("browser.undecided", f"No control with the name {only} was pressed."))
    yield from found
    if not ended and all(attempt.ignores(one) for one in errors(found)):
        yield from _unfinished(journal, visit)


def _end_of_the_host(attempt: Attempt, journal: Journal, visit: Visit) -> Finding | None:
    """A control may be meant to stop or restart dsh. Only an error, or an end that no press led to, is a fault."""
    ending, log = ending_of(journal, STEP), journal.log_path(STEP)
    if visit.last_control and ending == "stop":
        message = f"The host stopped in good order after a press of {visit.last_control}, and the tour ended there."
        return finding("tool.unobserved", message, log=log)
    when = f"after a press of {visit.last_control}" if visit.last_control else "while the page was used"
    check = "browser.undecided" if ending in ("stop", "quit") else "browser.handler"
    return host_fault(attempt, journal, STEP, check, when)


def _expectations(attempt: Attempt, journal: Journal, visit: Visit) -> Iterator[Finding]:
    for missing in visit.missing:
        yield finding("browser.expect", f"The page has no {missing}.", log=evidence(journal, visit.picture))
    if failed := visit.failed_step:
        keys = msgspec.to_builtins(attempt.scenario.step[failed.number - 1])
        step = ", ".join(f"{key} {value!r}" for key, value in keys.items())
        yield finding(
            "browser.expect",
            f"Step {failed.number} ({step}) failed: {failed.error}",
            log=evidence(journal, failed.picture),
        )


def _unfinished(journal: Journal, visit: Visit) -> Iterator[Finding]:
    if not visit.rendered:
        reason = visit.text or visit.error or "the page stays empty"
        message = f"With the plugin, the interface does not come up: {reason}"
        yield finding("browser.undecided", message, log=evidence(journal, visit.picture))
    elif visit.error:
        message = f"The tour of the page ended early: {visit.error}."
        yield finding("browser.undecided", message, log=journal.note_path(VISIT))


def _remarks(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    log = journal.note_path(VISIT)
    for place, reason in visit.missed.items():
        yield finding("tool.unobserved", f"The tour could not show {place}: {reason}", log=log)
    if blocked := [url for url in visit.blocked if url not in usual.blocked]:
        yield finding("browser.blocked", f"Requests beyond loopback were blocked: {listed(blocked, 4)}.", log=log)
    if (supplied := lacking_packages(attempt)) and visit.imitates:
        message = f"This build of dsh lacks {listed(supplied)}. "
        message += "Empty imitations let its page start, which it may not do for users."
        yield finding("browser.supplied", message, log=attempt.base.report_path(layout.BOOT))


JUDGE = sequence.Judge(
    {sequence.BROWSER: browser},
    summarise,
    notes={"visit": _StoredVisit, layout.PROBE: Probed},
    summary_needs=sequence.FEATURES,
)
