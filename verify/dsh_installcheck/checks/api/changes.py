"""What differs between two hosts' surfaces."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from dsh_installcheck.bundle.uses import Kind, Side, Thing, Use
from dsh_installcheck.checks.api import lookup
from dsh_installcheck.checks.api.facts import Surface
from dsh_installcheck.checks.api.problems import MOST_PLACES, has_twin


class Change(Struct):
    kind: Kind
    owner: str
    name: str
    change: Literal["removed", "moved", "added"]
    side: Side
    # Where it moved to.
    now: str | None = None
    # For what was removed, the new thing with the nearest name.
    likely: str | None = None
    at: list[str] = field(default_factory=list)
    # With a plugin: whether its code is prepared for the loss.
    guarded: bool | UnsetType = UNSET

    @property
    def thing(self) -> Thing:
        return Thing(self.kind, self.owner, self.name)


def all_changes(old: Surface, new: Surface) -> list[Change]:
    """A part of something that went or came as a whole is listed only if it lives on elsewhere."""
    losses = [_loss(old, new, side, thing) for side, thing in lookup.things_of(old) if _is_absent(new, side, thing)]
    losses = [loss for loss in losses if loss.now or lookup.has(new, loss.side, loss.thing) is False]
    arrived = {(loss.now, loss.name) for loss in losses}
    gains = [
        Change(thing.kind, thing.owner, thing.name, "added", side)
        for side, thing in lookup.things_of(new)
        if lookup.has(old, side, thing) is False and (thing.owner, thing.name) not in arrived
    ]
    return [*losses, *gains]


def changes_for(old: Surface, new: Surface, uses: Sequence[Use]) -> Iterator[Change]:
    by_thing: dict[tuple[Side, Thing], list[Use]] = {}
    for use in uses:
        by_thing.setdefault((use.side, use.thing), []).append(use)
    for (side, thing), same in by_thing.items():
        if not (lookup.has(old, side, thing) and _is_absent(new, side, thing)):
            continue
        loss = _loss(old, new, side, thing)
        if loss.now or lookup.has(new, side, thing) is False:
            reached = [use for use in same if _is_exposed(new, use, by_thing)]
            loss.at = list(dict.fromkeys(place for use in reached or same for place in use.at))[:MOST_PLACES]
            loss.guarded = not reached
            yield loss


def _is_exposed(new: Surface, use: Use, used: Collection[tuple[Side, Thing]]) -> bool:
    if lookup.has(new, use.side, use.thing) is None and not use.loads:
        # Its module is gone, and that is the change to be prepared for.
        return False
    return lookup.is_reached(new, use) and not has_twin(new, use.side, use.thing, used)


def _is_absent(surface: Surface, side: Side, thing: Thing) -> bool:
    owner = lookup.owner_of(side, thing)
    return lookup.has(surface, side, thing) is False or (
        owner is not None and lookup.has(surface, side, owner) is False
    )


def _loss(old: Surface, new: Surface, side: Side, thing: Thing) -> Change:
    if home := lookup.new_home(new, side, thing, old):
        return Change(thing.kind, thing.owner, thing.name, "moved", side, now=home)
    return Change(
        thing.kind, thing.owner, thing.name, "removed", side, likely=lookup.likely_name(new, side, thing, old) or None
    )
