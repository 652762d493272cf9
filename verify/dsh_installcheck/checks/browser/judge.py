from collections.abc import Iterator

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Feature, FeatureState, Finding, Result
from dsh_installcheck.catalogue import errors, finding
from dsh_installcheck.checks.browser.facts import CONTROL, STEP, VISIT, WORKSPACE, Fault, View, Visit
from dsh_installcheck.checks.browser.faults import (
    evidence,
    failed_requests,
    finding_for,
    in_words,
    lost_abilities,
    new_faults,
)
from dsh_installcheck.checks.browser.server_side import Probed, lacking_packages
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.progress import booted, opens_browser, presses_controls, running, wants_browser
from dsh_installcheck.formats.messages import listed, plain
from dsh_installcheck.judge.faults import machine_fault
from dsh_installcheck.language import N_
from dsh_installcheck.scenario.model import DEFAULT_PROFILE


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
    elif (
        visit is None
        or visit.unavailable
        or not (journal.report(STEP) and (visit.rendered or visit.text or visit.faults or visit.error or visit.picture))
    ):
        message = f"The browser gave no report: {(visit and visit.unavailable) or attempt.explain(journal, STEP)}"
        yield machine_fault(journal, STEP) or finding("browser.unavailable", message, log=journal.log_path(STEP))
    else:
        found = [*filter(None, (finding_for(attempt, journal, fault) for fault in new_faults(visit, usual)))]
        found += [*lost_abilities(attempt, journal, visit, usual), *failed_requests(attempt, journal, visit)]
        found += _expectations(attempt, journal, visit)
        yield from found
        yield from () if errors(found) else _unfinished(attempt, journal, visit)
        yield from _remarks(attempt, journal, visit, usual)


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


def _unfinished(attempt: Attempt, journal: Journal, visit: Visit) -> Iterator[Finding]:
    """Report a visit that ended early for no fault that was seen in the page."""
    log, record, printed = evidence(journal, visit.picture), journal.step(STEP), journal.stderr(STEP)
    if record and record.exit and attempt.places(printed):
        reason = attempt.explain(journal, STEP)
        message = f"While the page is used, the host exits {record.exit}: {reason}"
        yield finding(
            "browser.handler",
            message,
            log=journal.log_path(STEP),
            cause=attempt.cause(reason),
            quote=reason,
            at=attempt.places(printed),
        )
    elif not visit.rendered:
        yield finding(
            "browser.undecided",
            f"With the plugin, the interface does not come up: {visit.text or visit.error or 'the page stays empty'}",
            log=log,
        )
    elif visit.error:
        # Once the host's own abilities are through, only the pressing of the plugin's controls is cut short.
        check = "tool.unobserved" if any(visit.controls.values()) else "browser.undecided"
        yield finding(check, f"The tour of the page ended early: {visit.error}.", log=journal.note_path(VISIT))


def _remarks(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    log = journal.note_path(VISIT)
    if visit.rendered and visit.views and not any(view.registered for view in visit.views):
        names = listed(view.name for view in visit.views)
        yield finding(
            "browser.unshown",
            f"No view of the plugin is ever shown, since the page has no slot {names}.",
            log=log,
            cause=names,
        )
    if blocked := [url for url in visit.blocked if url not in usual.blocked]:
        yield finding("browser.blocked", f"Requests beyond loopback were blocked: {listed(blocked, 4)}.", log=log)
    if (supplied := lacking_packages(attempt)) and visit.imitates:
        message = f"This build of dsh lacks {listed(supplied)}. "
        message += "Empty imitations let its page start, which it may not do for users."
        yield finding("browser.supplied", message, log=attempt.base.report_path(layout.BOOT))


def summarise(attempt: Attempt, result: Result) -> None:
    if not (attempt.manifest.has_client and booted(attempt)):
        return
    pages = (part for part in (attempt, attempt.in_profile(DEFAULT_PROFILE)) if part.has_control(CONTROL))
    part = next(pages, attempt)
    journal, usual = part.apart(WORKSPACE).journal, part.control(CONTROL).data(VISIT, Visit)
    visit = journal.data(VISIT, Visit) if running(part) and WORKSPACE not in attempt.distrusted else None
    # A browser half that the host does not serve leaves no trace in the page.
    if not (
        visit and usual and (visit.views or visit.faults or journal.data(layout.RAN_IN_BROWSER, dict[str, list[int]]))
    ):
        why = (
            N_("It was not loaded in a page.")
            if attempt.scenario.browser
            else N_("The run was told to open no browser.")
        )
        result.features = [Feature("view", "the browser half", "not tried", why)]
        return
    judged = [(fault, finding_for(part, journal, fault)) for fault in new_faults(visit, usual)]
    failing = [fault for fault, found in judged if found and found.severity == "error"]
    if any(found.check == "browser.host" for found in result.findings):
        lost = (one for one in visit.abilities if one.state in ("failed", "covered"))
        failing += [Fault("host", "", f"A user cannot {one.name}.", view=one.slot, picture=one.picture) for one in lost]
    broken = {name: fault for fault in failing for name in (fault.view, fault.control)}
    found = [_view(journal, view, broken) for view in visit.views] or [
        Feature(
            "view",
            "the browser half",
            "broke" if failing else "worked" if visit.rendered else "not tried",
            picture=_picture(journal, visit.picture),
        )
    ]
    for name, pressed in visit.controls.items():
        state: FeatureState = "broke" if name in broken else "worked" if pressed else "not tried"
        why = broken[name].error[:200] if name in broken else "" if pressed else _why_not_pressed(attempt)
        found.append(Feature("control", plain(name), state, plain(why)))
    result.features = found


def _view(journal: Journal, view: View, broken: dict[str, Fault]) -> Feature:
    name, fault = plain(view.name), broken.get(view.name)
    if fault:
        return Feature("view", name, "broke", plain(in_words(fault.error)[:200]), _picture(journal, fault.picture))
    if view.shown:
        return Feature("view", name, "worked", picture=_picture(journal, view.picture))
    why = (
        N_("The page did not get into the state that shows it.")
        if view.registered
        else N_("The page has no such slot.")
    )
    return Feature("view", name, "not tried", why)


def _picture(journal: Journal, name: str) -> str:
    return f"{journal.folder}/{name}" if name and journal.raw(name) else ""


def _why_not_pressed(attempt: Attempt) -> str:
    if not (attempt.uses and attempt.scenario.features):
        return N_("The run was told not to use the plugin.")
    if not presses_controls(attempt):
        return N_("Controls are pressed only in a sandbox that has no network and no secret.")
    return N_("The tour did not reach it within its limits.")


JUDGE = sequence.Judge(
    {sequence.BROWSER: browser},
    summarise,
    notes={"visit": Visit, layout.PROBE: Probed},
    summary_needs=sequence.FEATURES,
)
