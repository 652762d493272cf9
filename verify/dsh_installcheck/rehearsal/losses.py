"""What an upgrade does to the user's old conversations and settings, and whether the user can go back afterwards."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Literal

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.rehearsal.facts import (
    DROPPED,
    GOING_BACK,
    LOST_SETTINGS,
    Dropped,
    Rehearsal,
    Stored,
    trial_attempt,
)
from dsh_installcheck.rehearsal.histories import Reach, reach, reaches, stored_in, trouble

# A conversation fails today too, or without a plugin that must go, or for a plugin's events, or through dsh's fault.
# It is untried if it has a plugin's events, and could only be opened without that plugin.
Cause = Literal["today", "removal", "events", "host", "untried"]


@dataclass(frozen=True)
class Loss:
    # The conversation's place in the sample.
    number: int
    cause: Cause
    stored: Stored


@dataclass(frozen=True)
class WayBack:
    """What the present dsh makes of a home that the new one has used."""

    starts: bool
    # How many conversations that work today no longer open, and how many open without the new turn.
    closed: int
    shortened: int
    opens_new: bool
    lost_settings: bool

    @property
    def is_open(self) -> bool:
        return self.starts and self.opens_new and not (self.closed or self.shortened or self.lost_settings)


@dataclass
class History:
    tried: int = 0
    opened: int = 0
    continued: int = 0
    among: int = 0
    losses: list[Loss] = field(default_factory=list)
    way_back: WayBack | None = None
    dropped: list[Dropped] = field(default_factory=list)
    log: str = ""

    @property
    def settings_in_use(self) -> list[Dropped]:
        """List the dropped sections that a plugin which stays, or the present dsh, has a use for."""
        return [one for one in self.dropped if one.plugins or one.is_hosts]

    def lost(self, cause: Cause) -> list[Loss]:
        return [loss for loss in self.losses if loss.cause == cause]


def history_of(parent: Attempt, record: Rehearsal) -> History:
    if (sample := record.conversations) is None or sample.advised is None:
        return History(among=sample.among if sample else 0)
    trial, seen = record.trial(sample.advised), stored_in(parent, record, sample.advised)[:-1]
    # A plugin can make its own type of event known to the host. Only the trial without plugins shows whose it is.
    for stored, bare in zip(seen, stored_in(parent, record, sample.bare) if sample.bare else (), strict=False):
        stored.writers = stored.writers or (bare.writers if stored.error else [])
    journal = trial_attempt(parent, record, trial).journal
    staying = {record.item(key).name for key in trial.members}
    # The user asked about a new plugin, so what fails without it is no part of the answer.
    only_adds = record.present == parent.cell.host.version and any(record.item(key).added for key in record.asked)
    today, without = (reaches(parent, record, number) for number in (sample.today, sample.today_without))

    def cause(number: int, stored: Stored) -> Cause:
        if record.keeps_data_apart and stored.writers:
            return "untried"
        return "today" if only_adds else _cause(stored, today[number], without[number], staying)

    return History(
        tried=len(seen),
        opened=sum(reach(stored) >= Reach.OPENED for stored in seen),
        continued=sum(bool(stored.turn and stored.turn.completed) for stored in seen),
        among=sample.among,
        losses=[
            Loss(number, cause(number, stored), stored)
            for number, stored in enumerate(seen)
            if reach(stored) < Reach.CONTINUED
        ],
        way_back=_way_back(parent, record, sample.advised, today),
        dropped=[] if record.present == parent.cell.host.version else journal.data(DROPPED, list[Dropped]) or [],
        log=journal.report_path(layout.BOOT),
    )


def _cause(stored: Stored, today: Reach, without: Reach, staying: Container[str]) -> Cause:
    if today <= reach(stored):
        return "today"
    if without < today or any(name not in staying for name in stored.writers):
        return "removal"
    return "events" if stored.writers else "host"


def _way_back(parent: Attempt, record: Rehearsal, number: int, today: list[Reach]) -> WayBack | None:
    journal = trial_attempt(parent, record, record.trial(number)).journal
    if journal.step(GOING_BACK) is None:
        return None
    (*before, begun), (*after, fresh) = (stored_in(parent, record, number, step) for step in (layout.BOOT, GOING_BACK))
    pairs = [(new, old) for new, old, usual in zip(before, after, today, strict=True) if usual >= Reach.OPENED]
    return WayBack(
        starts=journal.booted(GOING_BACK),
        closed=sum(bool(old.error) for _, old in pairs),
        shortened=sum(bool(new.turn and new.turn.completed) and not (old.error or old.has_turn) for new, old in pairs),
        opens_new=fresh.has_turn or not (begun.turn and begun.turn.completed),
        lost_settings=bool(journal.data(LOST_SETTINGS, bool)),
    )


def findings_of_history(history: History, record: Rehearsal) -> Iterator[Finding]:
    yield from _lost(history, "today", "rehearsal.already-broken", "fail on the present dsh too")
    yield from _lost(history, "removal", "rehearsal.needs-plugin", "stop opening without a plugin that is left out")
    yield from _lost(
        history, "events", "rehearsal.plugin-events", "hold events of a plugin that this release cannot read"
    )
    yield from _lost(history, "host", "rehearsal.old-conversations", "fail on this release, with or without plugins")
    yield from _lost(history, "untried", "rehearsal.untried", "need a plugin, and cannot be tried without a sandbox")
    # A plugin's settings are dropped in any trial without that plugin.
    if history.settings_in_use if record.keeps_data_apart else history.dropped:
        owners = listed(name for one in history.settings_in_use for name in one.plugins or ["dsh"])
        message = f"This release does not take over the settings of {owners or 'plugins that are not installed'}."
        yield finding("rehearsal.lost-settings", message, log=history.log, severity="error" if owners else "warning")
    if history.way_back and not history.way_back.is_open:
        yield finding("rehearsal.no-way-back", f"dsh {record.present} cannot use all that this release writes.")


def _lost(history: History, cause: Cause, check: str, words: str) -> Iterator[Finding]:
    if losses := history.lost(cause):
        message = f"Of {history.tried} conversations, {len(losses)} {words}"
        if writers := listed(name for loss in losses for name in loss.stored.writers):
            message += f" ({writers})"
        yield finding(check, f"{message}: {trouble(losses[0].stored)}", log=history.log)
