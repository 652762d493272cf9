"""The faults of a browser half in which nothing throws."""

from collections.abc import Iterator

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.browser.facts import LATER_VISIT, NARROW_WIDTH, SETTINGS, STEP, VISIT, Visit
from dsh_installcheck.checks.browser.faults import evidence
from dsh_installcheck.checks.browser.server_side import Probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.after_use import damage

# The host shows a card here only if its key is a namespace of the settings.
CARDS = "settings.plugin.item"


def quiet_faults(attempt: Attempt, journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    yield from _nothing_appears(journal, visit)
    yield from _in_a_narrow_window(journal, visit, usual)
    if damaged := damage(attempt, journal, STEP, "browser.damage", "a press of each of the plugin's controls"):
        yield damaged
    else:
        yield from _lost_values(journal, visit)


def _nothing_appears(journal: Journal, visit: Visit) -> Iterator[Finding]:
    log = journal.note_path(VISIT)
    if visit.rendered and visit.views and not any(view.registered for view in visit.views):
        names = listed(view.name for view in visit.views)
        message = f"No view of the plugin is ever shown, since the page has no slot {names}."
        yield finding("browser.unshown", message, log=log, cause=names)
    elif any(view.name == CARDS and not view.registered for view in visit.views):
        # A plugin may offer its settings in one way for each release.
        message = f"The settings card is never shown, since the page has no slot {CARDS}."
        yield finding("browser.card", message, log=log, severity="note")
    served = (journal.probed(STEP, Probed) or Probed()).namespaces
    if served and any(one.name == SETTINGS and one.state == "worked" for one in visit.abilities):
        for view in visit.views:
            if view.name.startswith(CARDS) and view.key and not view.shown and view.key not in served:
                message = (
                    f"The settings card {view.key} is never shown, since dsh serves no settings namespace of that name."
                )
                yield finding("browser.card", message, log=log)
    if visit.awaited:
        waits = f"waits for the element {listed(visit.awaited, 3)}, which this page never has."
        if visit.views or visit.has_effect:
            yield finding("browser.awaits", f"The browser half {waits}", log=log, severity="note")
        else:
            yield finding("browser.awaits", f"The browser half adds nothing to the page. It {waits}", log=log)


def _in_a_narrow_window(journal: Journal, visit: Visit, usual: Visit) -> Iterator[Finding]:
    working = {one.name for one in usual.narrow if one.state == "worked"}
    for ability in [one for one in visit.narrow if one.name in working and one.state not in ("worked", "replaced")][:1]:
        message = f"In a window {NARROW_WIDTH} pixels wide, a user cannot {ability.name}: {ability.detail}."
        yield finding("browser.narrow", message, log=evidence(journal, ability.picture), cause=ability.name)


def _lost_values(journal: Journal, visit: Visit) -> Iterator[Finding]:
    values, log = (journal.data(LATER_VISIT, Visit) or Visit()).values, journal.note_path(LATER_VISIT)
    if lost := [one.label for one in visit.saved if values.get(one.key, one.value) != one.value]:
        message = f"The value of {listed(lost, 3)} survives a reload of the page, and is lost when dsh restarts."
        yield finding("browser.unsaved", message, log=log)
    elif unread := [one.label for one in visit.saved if one.key not in values]:
        yield finding("tool.unobserved", f"After a restart, the tour could not read {listed(unread, 3)}.", log=log)
