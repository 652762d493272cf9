"""The views and controls of the browser half, as a result lists them."""

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import WHOLE_HALF, Feature, FeatureState, Result
from dsh_installcheck.catalogue import blame_of
from dsh_installcheck.checks.browser.facts import CONTROL, STEP, VISIT, WORKSPACE, Fault, View, Visit
from dsh_installcheck.checks.browser.faults import finding_for, in_words, new_faults
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.progress import booted, only_presses, presses_controls, running
from dsh_installcheck.formats.messages import plain, shortened
from dsh_installcheck.language import N_
from dsh_installcheck.scenario.model import DEFAULT_PROFILE


def summarise(attempt: Attempt, result: Result) -> None:
    if not (attempt.manifest.has_client and (booted(attempt) or only_presses(attempt))):
        return
    pages = (part for part in (attempt, attempt.in_profile(DEFAULT_PROFILE)) if part.has_control(CONTROL))
    part = next(pages, attempt)
    journal, usual = part.apart(WORKSPACE).journal, part.control(CONTROL).data(VISIT, Visit)
    visit = (
        journal.data(VISIT, Visit)
        if (running(part) or only_presses(part)) and WORKSPACE not in attempt.distrusted
        else None
    )
    # A browser half that the host does not serve leaves no trace in the page.
    if not (
        visit and usual and (visit.views or visit.faults or journal.data(layout.RAN_IN_BROWSER, dict[str, list[int]]))
    ):
        why = (
            N_("It was not loaded in a page.")
            if attempt.scenario.browser
            else N_("The run was told to open no browser.")
        )
        result.features = [Feature("view", WHOLE_HALF, "not tried", why)]
        return
    judged = [(fault, finding_for(part, journal, visit, fault)) for fault in new_faults(visit, usual)]
    failing = [fault for fault, found in judged if found and found.severity == "error" and blame_of(found) == "plugin"]
    if any(found.check == "browser.host" for found in result.findings):
        failing += [
            Fault(f"A user cannot {one.name}.", kind="host", place="", view=one.slot, picture=one.picture)
            for one in visit.abilities
            if one.state in ("failed", "covered")
        ]
    if ending_of(journal, STEP) == "crash":
        failing.append(Fault(N_("The host crashed."), kind="host", place="", control=visit.last_control))
    broken = {name: fault for fault in failing for name in (fault.view, fault.control)}
    # These met an error too, which was held against nobody.
    declined = {name: fault for fault, _ in judged if fault.kind != "loop" for name in (fault.view, fault.control)}
    controls = [_control(attempt, visit, label, broken, declined) for label in visit.controls]
    views = [_view(journal, view, broken, declined) for view in visit.views]
    used = _holds_expectations(attempt, visit) or any(control.state == "worked" for control in controls)
    result.features = [*(views or [_without_views(journal, visit, used=used, fails=bool(failing))]), *controls]
    if attempt.scenario.only:
        result.features = [one for one in controls if one.name == attempt.scenario.only]


def _holds_expectations(attempt: Attempt, visit: Visit) -> bool:
    has_some = attempt.scenario.expect.on_page or attempt.scenario.step
    return bool(has_some and visit.rendered and not (visit.error or visit.missing or visit.failed_step))


def _without_views(journal: Journal, visit: Visit, *, used: bool, fails: bool) -> Feature:
    whole = Feature("view", WHOLE_HALF, "worked", picture=_picture(journal, visit.picture))
    if fails:
        whole.state = "broke"
    elif not used:
        whole.state, whole.why = "not tried", N_("Nothing that it adds to the page was seen to work.")
    return whole


def _control(
    attempt: Attempt, visit: Visit, label: str, broken: dict[str, Fault], declined: dict[str, Fault]
) -> Feature:
    name = plain(label)
    if fault := broken.get(label) or declined.get(label):
        return Feature("control", name, "broke" if label in broken else "declined", shortened(fault.error))
    if refusal := visit.refusals.get(label):
        return Feature("control", name, "declined", shortened(refusal))
    clicked = [step.click for step in attempt.scenario.step if step.click and _holds_expectations(attempt, visit)]
    if visit.controls[label] or any(label.startswith(f'"{text}" in ') for text in clicked):
        return Feature("control", name, "worked")
    return Feature("control", name, "not tried", _why_not_pressed(attempt))


def _view(journal: Journal, view: View, broken: dict[str, Fault], declined: dict[str, Fault]) -> Feature:
    name = plain(view.name)
    if fault := broken.get(view.name) or declined.get(view.name):
        state: FeatureState = "broke" if view.name in broken else "declined"
        return Feature("view", name, state, shortened(in_words(fault.error)), _picture(journal, fault.picture))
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
