"""The faults of the made-up calls that no single answer shows."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, finding
from dsh_installcheck.checks.features.facts import (
    ALLOWED_ONLY,
    STEPS,
    WORKSPACE,
    Probed,
    calls_before_restart,
    calls_in,
    stored_disallowed_input,
)
from dsh_installcheck.checks.features.outcomes import how_called, label_of
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.after_use import damage
from dsh_installcheck.judge.faults import failure


def quiet_faults(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.apart(WORKSPACE).journal
    yield from _open_routes(journal)
    yield from _in_odd_places(attempt, journal)
    if not (found := _damage(attempt, journal)):
        return
    if blame_of(found) != "plugin" or not stored_disallowed_input(journal):
        yield found
    else:
        message = "dsh did not start again after the made-up calls. Input that the plugin rules out may be the cause."
        unclear = finding("tool.unobserved", message, log=journal.log_path(layout.AFTER_USE))
        yield _damage(attempt, attempt.apart(ALLOWED_ONLY).journal) or unclear


def _damage(attempt: Attempt, journal: Journal) -> Finding | None:
    step, calls = calls_before_restart(journal)
    changers = dict.fromkeys(f"the {label_of(*call.feature)}" for call in calls if call.changes)
    return damage(attempt, journal, step, "feature.damage", f"the use of {listed(changers, 4)}")


def _open_routes(journal: Journal) -> Iterator[Finding]:
    first = {call.name: (step, call) for step, call in reversed(calls_in(journal)) if call.gives_away}
    for step, call in reversed(first.values()):
        message = (
            f"The route {call.name} gives {call.gives_away} to another site, for {call.input[:200]}."
            " The request names a foreign host, and dsh's own API refuses it."
        )
        yield finding("feature.open-route", message, log=journal.report_path(step))


def _in_odd_places(attempt: Attempt, journal: Journal) -> Iterator[Finding]:
    for step in STEPS:
        seen = journal.probed(step, Probed) or Probed()
        if seen.odd_error:
            message = f"The calls could not be repeated in odd workspaces: {seen.odd_error}"
            yield finding("tool.unobserved", message, log=journal.report_path(step))
        for call in {call.feature: call for call in reversed(seen.in_odd_places)}.values():
            for throw in [one for one in call.throws if not one.deliberate][:1]:
                summary = f"The {label_of(*call.feature)} fails {how_called(call)}"
                outcome = Outcome(throw.error, thrown=throw)
                yield failure(attempt, "feature.surroundings", summary, outcome, journal.report_path(step))
