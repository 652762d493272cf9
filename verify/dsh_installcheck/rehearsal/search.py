"""Find every culprit in few trials: try the items that a fault mentions first, and then bisect the others."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.rehearsal.facts import Depth, Item, Rehearsal, Suspicion, Trial
from dsh_installcheck.rehearsal.faults import Fault

MOST_TRIALS = 200


class Trials(Protocol):
    def run(self, members: Collection[str], depth: Depth, *, again: bool = False) -> tuple[Trial, list[Fault]]:
        """Run a trial with these members. An earlier trial of the same members is reused, unless `again` is set."""

    def run_anew(self, wanted: Sequence[tuple[Collection[str], Depth]]) -> list[tuple[Trial, list[Fault]]]:
        """Run several trials side by side."""

    def run_all(self, members: Collection[str]) -> list[tuple[Trial, list[Fault]]]:
        """Run a full trial, and a trial of the conversations if that one has no fault."""


def dependents(items: Sequence[Item], gone: Collection[str]) -> set[str]:
    """Return the keys of the items that need any of `gone`, directly or indirectly."""
    lost = set(gone)
    while more := {item.key for item in items if item.key not in lost and lost.intersection(item.needs)}:
        lost |= more
    return lost - set(gone)


def with_needs(record: Rehearsal, keys: Iterable[str]) -> set[str]:
    chosen = set(keys)
    while more := {need for key in chosen for need in record.item(key).needs} - chosen:
        chosen |= more
    return chosen


class Search:
    def __init__(
        self, record: Rehearsal, trials: Trials, tell: Callable[[Suspicion], None], keys: Iterable[str]
    ) -> None:
        self._record, self._trials, self._tell = record, trials, tell
        self._left = list(keys)

    def run(self) -> int | None:
        """Return the number of the last trial of all that is left."""
        rest = None
        while len(self._record.trials) < MOST_TRIALS:
            trials = self._trials.run_all(self._left)
            rest, before = trials[0][0].number, len(self._left)
            trial, faults = trials[-1]
            self._remove_culprits(trial, [fault for fault in faults if fault.is_the_profiles])
            if len(self._left) == before:
                break
        return rest

    def _remove_culprits(self, trial: Trial, faults: Sequence[Fault]) -> None:
        before = len(self._left)
        self._remove_those_that_fail_alone(trial, faults)
        if len(self._left) == before and (found := self._in_data_alone(trial, faults)):
            self._remove(found)
            return
        for fault in faults:
            untouched = len(self._left) == before
            still_here = fault.suspects and set(fault.suspects) <= set(self._left)
            if fault.named and still_here:
                self._remove(Suspicion(fault.suspects, trial.number, fault.suspects, named=True))
            elif (untouched or still_here) and (found := self._isolate(fault, trial, thoroughly=untouched)):
                self._remove(found)
            elif untouched:
                return

    def _remove_those_that_fail_alone(self, whole: Trial, faults: Sequence[Fault]) -> None:
        """Most culprits are named by their fault, and fail alone and without any data. One short trial shows that."""
        leads: dict[str, Fault] = {}
        for fault in () if whole.of_conversations else faults:
            key, *others = fault.suspects or [""]
            is_early = fault.named or has_trait(fault.finding.check, "of-composition")
            if key and not (others or is_early or self._needs(key)) and self._record.item(key).kind == "plugin":
                leads.setdefault(key, fault)
        wanted = [
            ([one for one in self._with_what_they_need([key]) if one not in self._data], _depths(fault, whole)[0])
            for key, fault in leads.items()
        ]
        for (key, fault), (trial, shown) in zip(leads.items(), self._trials.run_anew(wanted), strict=True):
            if any(map(fault.is_like, shown)):
                self._remove(self._blame(fault, [key], trial))

    def _remove(self, suspicion: Suspicion) -> None:
        self._record.suspicions.append(suspicion)
        self._tell(suspicion)
        gone = {*suspicion.removed, *dependents(self._record.items, suspicion.removed)}
        self._left = [key for key in self._left if key not in gone]

    @property
    def _data(self) -> list[str]:
        return [key for key in self._left if self._record.item(key).kind == "data"]

    def _in_data_alone(self, whole: Trial, faults: Sequence[Fault]) -> Suspicion | None:
        """Find data that dsh itself cannot read. Every trial has the data, so any plugin would be blamed for it."""
        started = [fault for fault in faults if not (fault.named or has_trait(fault.finding.check, "of-composition"))]
        if whole.of_conversations or not (started and self._data):
            return None
        own = self._trials.run(self._data, "full")[1]
        if (fault := next((fault for fault in started if any(map(fault.is_like, own))), None)) is None:
            return None
        needed = _fewest([], self._data, lambda keys: bool(self._shows(fault, keys, "full")))
        trial = self._shows(fault, needed, "full") if needed else None
        return Suspicion(needed, trial.number, needed[-1:]) if trial else None

    def _isolate(self, fault: Fault, whole: Trial, *, thoroughly: bool) -> Suspicion | None:
        """Find the items that cause a fault. Return None if the fault does not show again."""
        for depth in _depths(fault, whole)[: None if thoroughly else 1]:
            members = self._smallest(fault, depth) if thoroughly else fault.suspects
            trial = self._shows(fault, self._with_what_they_need(members), depth) if members else None
            # A fault that shows before any code has run needs no second trial to confirm it.
            if trial and trial.number == whole.number and not has_trait(fault.finding.check, "of-composition"):
                trial = self._shows(fault, trial.members, depth, again=True)
            if trial:
                return self._blame(fault, members, trial)
        return None

    def _smallest(self, fault: Fault, depth: Depth) -> list[str]:
        def fails(keys: Iterable[str]) -> bool:
            return bool(self._shows(fault, self._with_what_they_need(keys), depth))

        # A plugin's settings are not searched separately: they are in every trial that has the plugin.
        loose = [key for key in self._left if not (self._is_setting(key) or key in self._data)]
        leads = [key for key in loose if key in fault.suspects][:2]
        found = _fewest(leads, [key for key in loose if key not in leads], fails)
        return [key for key in self._left if key in found]

    def _blame(self, fault: Fault, members: list[str], trial: Trial) -> Suspicion:
        """Choose what to remove: the user's settings if the plugin works without them, or else a member."""
        settings = [key for key in trial.members if self._is_setting(key) and set(self._needs(key)) & set(members)]
        bare = [key for key in trial.members if key not in settings]
        # In the whole profile, what was lacking may have been another plugin's key.
        lacks = settings and all(one.lacks_something for one in self._trials.run(trial.members, trial.depth)[1])
        if settings and not lacks and not self._trials.run(bare, trial.depth)[1]:
            for key in list(settings):
                fewer = [other for other in settings if other != key]
                if fewer and (smaller := self._shows(fault, [*bare, *fewer], trial.depth)):
                    settings, trial = fewer, smaller
            return Suspicion([*members, *settings], trial.number, settings)
        # The member that was added last is the one to remove.
        last = max(members, key=lambda key: (self._record.item(key).added, self._left.index(key)))
        return Suspicion([*members, *self._data_behind(fault, trial)], trial.number, [last])

    def _data_behind(self, fault: Fault, trial: Trial) -> list[str]:
        """Find the data without which a fault does not show."""
        others = [key for key in trial.members if key not in self._data]
        reads_no_data = has_trait(fault.finding.check, "of-composition") or has_trait(fault.finding.check, "unresolved")
        if trial.of_conversations or reads_no_data or self._shows(fault, others, trial.depth):
            return []
        return _fewest([], self._data, lambda keys: bool(self._shows(fault, [*others, *keys], trial.depth)))

    def _shows(self, fault: Fault, members: Collection[str], depth: Depth, *, again: bool = False) -> Trial | None:
        if len(self._record.trials) >= MOST_TRIALS:
            return None
        trial, faults = self._trials.run(members, depth, again=again)
        return trial if any(map(fault.is_like, faults)) else None

    def _needs(self, key: str) -> list[str]:
        return self._record.item(key).needs

    def _is_setting(self, key: str) -> bool:
        return self._record.item(key).kind == "entry" and bool(self._needs(key))

    def _with_what_they_need(self, keys: Iterable[str]) -> list[str]:
        chosen = with_needs(self._record, [*keys, *self._data])
        return [
            key for key in self._left if key in chosen or (self._is_setting(key) and chosen >= set(self._needs(key)))
        ]


def _depths(fault: Fault, whole: Trial) -> Sequence[Depth]:
    """List the depths at which to look for a fault again, with the cheapest first."""
    if whole.of_conversations or has_trait(fault.finding.check, "late"):
        return [fault.part or whole.depth]
    return ["start", "full"]


def _fewest(leads: Sequence[str], others: Sequence[str], fails: Callable[[Sequence[str]], bool]) -> list[str]:
    """Find a set that fails, and from which no key can be left out. `leads` are tried first. Empty if none fails."""
    found = list(leads)
    if not (found and fails(found)):
        if not others or (not found and not fails(others)):
            return []
        while others:
            # Bisect for the shortest prefix of `others` that still fails. Its last item is needed for the fault.
            length = 1 + bisect_left(range(1, len(others)), True, key=lambda end: fails([*found, *others[:end]]))
            if not fails([*found, *others[:length]]):
                return []
            found, others = [*found, others[length - 1]], others[: length - 1]
            if fails(found):
                break
    for lead in leads:
        if len(found) > 1 and fails(rest := [key for key in found if key != lead]):
            found = rest
    return found
