from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.checks.conversation import first_use, long_use, restart, turns
from dsh_installcheck.checks.conversation.facts import Probed
from dsh_installcheck.facts.attempt import Attempt


def second_start(attempt: Attempt) -> Iterator[Finding]:
    yield from restart.second_start(attempt)
    yield from first_use.reopen(attempt)
    yield from long_use.resume(attempt)


def conversation(attempt: Attempt) -> Iterator[Finding]:
    yield from first_use.first_turn(attempt)
    yield from long_use.long_use(attempt)


def summarise(attempt: Attempt, result: Result) -> None:
    for part in (first_use.summarise, long_use.summarise, restart.summarise, turns.summarise):
        part(attempt, result)


JUDGE = sequence.Judge(
    {
        sequence.TURN_CONTROLS: turns.controls,
        sequence.FIRST_USE: conversation,
        sequence.SECOND_START: second_start,
        sequence.TURNS: turns.turns,
        sequence.TOGGLE: restart.toggle,
        sequence.BOOT_WITHOUT: first_use.after_removal,
    },
    summarise,
    notes={layout.PROBE: Probed},
)
