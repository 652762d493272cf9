"""What differs between two hosts' surfaces."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from dsh_installcheck.api import lookup
from dsh_installcheck.api.facts import Surface
from dsh_installcheck.api.guides import Citation
from dsh_installcheck.api.problems import MOST_PLACES, has_other_name
from dsh_installcheck.api.references import Kind, Reference, Side, Thing

MOST_GAINED = 12


class Change(Struct):
    kind: Kind
    owner: str
    name: str
    change: Literal["removed", "moved", "added"]
    side: Side
    # For something that moved, this is its new owner.
    now: str | None = None
    # For what was removed, the new thing with the nearest name.
    likely: str | None = None
    at: list[str] = field(default_factory=list)
    # Set only when comparing for a plugin. It says whether the plugin's code is prepared for the loss.
    guarded: bool | UnsetType = UNSET
    # Set only when comparing for a plugin: the names that the same owner has gained. One may be the replacement.
    gained: list[str] = field(default_factory=list)
    # The new host's upgrade guides that name what went.
    guides: list[Citation] = field(default_factory=list)

    @property
    def thing(self) -> Thing:
        return Thing(self.kind, self.owner, self.name)


@dataclass(frozen=True)
class Comparison:
    old: str
    new: str
    # The plugin's name and version, or empty if the whole hosts are compared.
    plugin: str
    changes: Sequence[Change]
    # What could not be compared, each with the reason.
    unread: dict[str, str]


def all_changes(old: Surface, new: Surface) -> list[Change]:
    """List all changes. The parts of a package or service that came or went are listed only if they moved."""
    losses = [_loss(old, new, side, thing) for side, thing in lookup.things_of(old) if _is_absent(new, side, thing)]
    losses = [loss for loss in losses if loss.now or lookup.has(new, loss.side, loss.thing) is False]
    arrived = {(loss.now, loss.name) for loss in losses}
    gains = [
        Change(thing.kind, thing.owner, thing.name, "added", side)
        for side, thing in lookup.things_of(new)
        if lookup.has(old, side, thing) is False and (thing.owner, thing.name) not in arrived
    ]
    return [*losses, *gains]


def changes_for(old: Surface, new: Surface, references: Sequence[Reference]) -> list[Change]:
    losses = list(_losses_for(old, new, references))
    # Code that is not prepared to lose a module is not prepared to lose its exports either.
    exposed = {(loss.side, loss.thing) for loss in losses if not loss.guarded}
    for loss in losses:
        loss.guarded = loss.guarded and (loss.side, lookup.owner_of(loss.side, loss.thing)) not in exposed
    return losses


def _losses_for(old: Surface, new: Surface, references: Sequence[Reference]) -> Iterator[Change]:
    by_thing: dict[tuple[Side, Thing], list[Reference]] = {}
    for reference in references:
        by_thing.setdefault((reference.side, reference.thing), []).append(reference)
    for (side, thing), same in by_thing.items():
        if not (lookup.has(old, side, thing) and _is_absent(new, side, thing)):
            continue
        loss = _loss(old, new, side, thing)
        if loss.now or lookup.has(new, side, thing) is False:
            reached = [reference for reference in same if _is_exposed(new, reference, by_thing)]
            loss.at = list(dict.fromkeys(place for reference in reached or same for place in reference.at))[
                :MOST_PLACES
            ]
            loss.guarded = not reached
            loss.gained = [] if loss.now else _gained_beside(old, new, side, thing)
            yield loss


def _gained_beside(old: Surface, new: Surface, side: Side, thing: Thing) -> list[str]:
    family = (side, thing.kind, thing.owner)
    siblings = (one for half, one in lookup.things_of(new) if thing.owner and (half, one.kind, one.owner) == family)
    names = [one.name for one in siblings if lookup.has(old, side, one) is False and not one.name.startswith("_")]
    return difflib.get_close_matches(thing.name, names, MOST_GAINED, cutoff=0)


def _is_exposed(new: Surface, reference: Reference, referenced: Collection[tuple[Side, Thing]]) -> bool:
    if lookup.has(new, reference.side, reference.thing) is None and not reference.loads:
        # The whole module is gone, and that loss is the one for which the code must be prepared.
        return False
    return lookup.is_reached(new, reference) and not has_other_name(new, reference.side, reference.thing, referenced)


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
