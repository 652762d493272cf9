"""Find every culprit in few trials: try the items that a fault mentions first, and then bisect the others."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from dsh_installcheck.rehearsal.facts import Item, Rehearsal, Suspicion, Trial
from dsh_installcheck.rehearsal.faults import LATE, Fault

MOST_TRIALS = 200
# These checks fail before any code has run, so they need no second trial to confirm them.
OF_THE_FILES = ("rows.dump", "rows.unique")


class Trials(Protocol):
    def run(self, members: Collection[str], *, full: bool, again: bool = False) -> tuple[Trial, list[Fault]]:
        """Run a trial with these members. An earlier trial of the same members is reused, unless `again` is set."""


def dependents(items: Sequence[Item], gone: Collection[str]) -> set[str]:
    """Return the keys of the items that need any of `gone`, directly or indirectly."""
    lost = set(gone)
    while more := {item.key for item in items if item.key not in lost and lost.intersection(item.needs)}:
        lost |= more
    return lost - set(gone)


class Search:
    def __init__(self, record: Rehearsal, trials: Trials) -> None:
        self._record, self._trials = record, trials
        self._left = list(record.asked)

    def run(self) -> None:
        while len(self._record.trials) < MOST_TRIALS:
            trial, faults = self._trials.run(self._left, full=True)
            self._record.rest = trial.number
            before = len(self._left)
            for fault in (fault for fault in faults if fault.is_the_profiles):
                untouched = len(self._left) == before
                still_here = fault.suspects and set(fault.suspects) <= set(self._left)
                if fault.named and still_here:
                    self._remove(Suspicion(fault.suspects, trial.number, fault.suspects, named=True))
                elif (untouched or still_here) and (found := self._isolate(fault, thoroughly=untouched)):
                    self._remove(found)
                elif untouched:
                    return
            if len(self._left) == before:
                return

    def _remove(self, suspicion: Suspicion) -> None:
        self._record.suspicions.append(suspicion)
        gone = {*suspicion.removed, *dependents(self._record.items, suspicion.removed)}
        self._left = [key for key in self._left if key not in gone]

    def _isolate(self, fault: Fault, *, thoroughly: bool) -> Suspicion | None:
        """Find the items that cause a fault. Return None if the fault does not show again."""
        for full in (True,) if fault.finding.check.startswith(LATE) else (False, True) if thoroughly else (False,):
            members = self._smallest(fault, full) if thoroughly else fault.suspects
            trial = self._shows(fault, self._with_what_they_need(members), full) if members else None
            if trial and trial.number == self._record.rest and fault.finding.check not in OF_THE_FILES:
                trial = self._shows(fault, trial.members, full, again=True)
            if trial:
                return self._blame(fault, members, trial)
        return None

    def _smallest(self, fault: Fault, full: bool) -> list[str]:
        def fails(keys: Iterable[str]) -> bool:
            return len(self._record.trials) < MOST_TRIALS and bool(
                self._shows(fault, self._with_what_they_need(keys), full)
            )

        # A plugin's settings are not searched separately: they are in every trial that has the plugin.
        loose = [key for key in self._left if not self._is_setting(key)]
        found = [key for key in loose if key in fault.suspects][:2]
        others, leads = [key for key in loose if key not in found], list(found)
        if not fails(found) if found else True:
            if not others or (not found and not fails(loose)):
                return []
            while others:
                # Bisect for the shortest prefix of `others` that still fails. Its last item is needed for the fault.
                low, high = 1, len(others)
                while low < high:
                    middle = (low + high) // 2
                    low, high = (low, middle) if fails([*found, *others[:middle]]) else (middle + 1, high)
                if not fails([*found, *others[:low]]):
                    return []
                found, others = [*found, others[low - 1]], others[: low - 1]
                if fails(found):
                    break
        for lead in leads:
            if len(found) > 1 and fails(rest := [key for key in found if key != lead]):
                found = rest
        return [key for key in self._left if key in found]

    def _blame(self, fault: Fault, members: list[str], trial: Trial) -> Suspicion:
        """Choose what to remove: the user's settings if the plugin works without them, or else a member."""
        settings = [key for key in trial.members if self._is_setting(key) and set(self._needs(key)) & set(members)]
        bare = [key for key in trial.members if key not in settings]
        if settings and not fault.lacks_something and not self._trials.run(bare, full=trial.full)[1]:
            for key in list(settings):
                fewer = [other for other in settings if other != key]
                if fewer and (smaller := self._shows(fault, [*bare, *fewer], trial.full)):
                    settings, trial = fewer, smaller
            return Suspicion([*members, *settings], trial.number, settings)
        # The member that was added last is the one to remove.
        last = max(members, key=lambda key: (self._record.item(key).added, self._left.index(key)))
        return Suspicion(members, trial.number, [last])

    def _shows(self, fault: Fault, members: Collection[str], full: bool, *, again: bool = False) -> Trial | None:
        trial, faults = self._trials.run(members, full=full, again=again)
        return trial if any(map(fault.is_like, faults)) else None

    def _needs(self, key: str) -> list[str]:
        return self._record.item(key).needs

    def _is_setting(self, key: str) -> bool:
        return self._record.item(key).kind == "entry" and bool(self._needs(key))

    def _with_what_they_need(self, keys: Iterable[str]) -> list[str]:
        chosen = set(keys)
        while more := {need for key in chosen for need in self._needs(key)} - chosen:
            chosen |= more
        return [
            key for key in self._left if key in chosen or (self._is_setting(key) and chosen >= set(self._needs(key)))
        ]
