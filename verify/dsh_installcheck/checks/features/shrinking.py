"""Choose the calls to repeat in new homes, to confirm each fault and to find the shortest way to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from dsh_installcheck.checks.features.facts import Call
from dsh_installcheck.checks.features.faults import OPEN_TO_ANY_INPUT, Fault


@dataclass(frozen=True)
class Suspect:
    call: Call
    fault: Fault
    earlier: list[Call]

    @cached_property
    def history(self) -> list[Call]:
        """List the calls that may have led to the fault. A route's made-up body could have stored nonsense."""
        worked = [call for call in self.earlier if call.ok and not (call.throws or call.service)]
        if self.fault.certain:
            return worked
        return [call for call in worked if call.allowed or call.kind in OPEN_TO_ANY_INPUT or call in self.suppliers]

    @cached_property
    def suppliers(self) -> list[Call]:
        """List the calls that returned the values which this one takes, and those that they need in turn."""
        wanted, found = set(self.call.takes), list[Call]()
        for call in reversed(self.earlier):
            # A call that only passed a value on has not made the thing that it names.
            if given := wanted & (set(call.gives) - set(call.takes)):
                wanted = (wanted - given) | set(call.takes)
                found.insert(0, call)
        return found


# This makes the calls in a new home, and returns the suspects whose faults they show. It may have run out of homes.
Trial = Callable[[list[Call], list[Suspect]], list[Suspect]]


def confirm(suspects: list[Suspect], trial: Trial) -> None:
    """Most faults need no earlier call, so one home tries them all. The others are confirmed, and then shrunk."""
    alone = [suspect for suspect in suspects if not suspect.suppliers]
    shown = trial([suspect.call for suspect in alone], alone) if alone else []
    long_ways = []
    for suspect in (one for one in suspects if one not in shown):
        if suspect.suppliers and trial([*suspect.suppliers, suspect.call], [suspect]):
            continue
        if suspect.history != suspect.suppliers and trial([*suspect.history, suspect.call], [suspect]):
            long_ways.append(suspect)
    for suspect in long_ways:
        _shrink(suspect, trial)


def _shrink(suspect: Suspect, trial: Trial) -> None:
    """Find by halving the last call of the history that is needed, and then the same among those before it."""
    candidates, needed = suspect.history, [suspect.call]
    while candidates:
        too_few, enough = 0, len(candidates)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (
                (too_few, middle) if trial([*candidates[:middle], *needed], [suspect]) else (middle, enough)
            )
        candidates, needed = candidates[: enough - 1], [candidates[enough - 1], *needed]
        if candidates and trial(needed, [suspect]):
            return
