"""The longer conversation. Each part counts only if it works in the control."""

from collections.abc import Iterator, Sequence

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.conversation.endings import doubt, excuse
from dsh_installcheck.checks.conversation.facts import LongUse, probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Exchange
from dsh_installcheck.facts.progress import in_conversation
from dsh_installcheck.facts.throws import meaning_of
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.faults import failure

# The check of each step in a result's `use`.
CHECKS = {"later_turns": "use.later-turn", "compaction": "use.compaction", "fork": "use.fork", "resume": "use.resume"}


def long_use(attempt: Attempt) -> Iterator[Finding]:
    seen, usual = probed(attempt.journal, layout.BOOT), probed(attempt.base, layout.BOOT).long
    log = attempt.journal.report_path(layout.BOOT)
    if not (attempt.holds_sessions and usual and seen.use):
        return
    if seen.long is None:
        if seen.use.turn.completed:
            yield finding("tool.error", "The probe gave no readable report of the longer conversation.", log=log)
        return
    yield from _distinct([*_turns(attempt, seen.long, usual, log), *_compaction(attempt, seen.long, usual, log)])
    # A turn that failed has its own finding.
    for throw in seen.long.without_usage[:1] if seen.long.turns and seen.long.turns[-1].completed else ():
        summary = "When the model reports no usage, the plugin's code fails"
        yield failure(attempt, "use.no-usage", summary, Outcome(throw.error, thrown=throw), log)
    if restless := [part for part in seen.long.restless if not usual.restless]:
        message = f"In every request to the model, {listed(restless)} is different, so no prompt cache can serve it."
        yield finding("use.prompt-cache", message, log=log)


def _turns(attempt: Attempt, seen: LongUse, usual: LongUse, log: str) -> Iterator[Finding]:
    for number, (turn, control) in enumerate(zip(seen.turns, usual.turns, strict=False), 1):
        yield from _ending(
            attempt, "use.later-turn", f"Turn {number} of a conversation, with {turn.about},", turn, control, log
        )
    yield from _ending(
        attempt, "use.compaction", "The turn after a compaction", seen.after_compaction, usual.after_compaction, log
    )
    yield from _ending(attempt, "use.fork", "A fork of a conversation", seen.fork, usual.fork, log)


def _ending(
    attempt: Attempt, check: str, subject: str, turn: Exchange | None, control: Exchange | None, log: str
) -> Iterator[Finding]:
    if not (turn and control and control.completed):
        return
    if reason := excuse(attempt, turn) or doubt(attempt, turn):
        yield finding("use.unobserved", f"{subject} could not be judged: {reason}.", log=log)
    elif not turn.completed:
        yield failure(attempt, check, f"{subject} fails", turn, log)
    elif turn.history and turn.history.error:
        yield failure(attempt, check, f"{subject} leaves a history that cannot be shown", turn.history, log)


def _compaction(attempt: Attempt, seen: LongUse, usual: LongUse, log: str) -> Iterator[Finding]:
    if not (seen.compaction and seen.compaction.error and usual.compaction and not usual.compaction.error):
        return
    # The scripted model's summary is no real one, and a plugin that reads it may rightly fail.
    asked = bool(seen.compaction.requests)
    mistakes = [one for one in seen.compaction.throws if meaning_of(attempt, one, reads_input=asked) == "mistake"]
    if mistakes:
        outcome = Outcome(mistakes[-1].error, thrown=mistakes[-1])
        yield failure(attempt, "use.compaction", "A conversation cannot be compacted", outcome, log)
    else:
        yield finding("use.unobserved", f"Compaction could not be judged: {seen.compaction.error}", log=log)


def _distinct(findings: list[Finding]) -> list[Finding]:
    """Keep the first finding of each cause. A fault that breaks one turn often breaks all that follow."""
    return list({found.cause or found.check: found for found in reversed(findings)}.values())[::-1]


def resume(attempt: Attempt) -> Iterator[Finding]:
    step, before = attempt.restart_step, probed(attempt.journal, layout.BOOT).long
    turn, control = probed(attempt.journal, step).resumed, probed(attempt.base, layout.SECOND_START).resumed
    reopened = probed(attempt.journal, step).reopened
    # A session that cannot be opened, and a fault that was there before the restart, have their own findings.
    unreadable = reopened and reopened.error and turn and not (turn.routed or attempt.places(turn.stack))
    if (
        in_conversation(attempt)
        and turn
        and before
        and not unreadable
        and turn.error not in {one.error for one in before.turns if one.error}
    ):
        yield from _ending(
            attempt,
            "use.resume",
            "After a restart, the next turn of a conversation",
            turn,
            control,
            attempt.journal.report_path(step),
        )


def summarise(attempt: Attempt, result: Result) -> None:
    attempt, failed = attempt.conversing, {found.check for found in result.findings}
    seen, resumed = (
        probed(attempt.journal, layout.BOOT).long or LongUse(),
        probed(attempt.journal, attempt.restart_step).resumed,
    )
    compacted = seen.after_compaction if seen.compaction and not seen.compaction.error else None
    turns: dict[str, Sequence[Exchange | None]] = {
        "later_turns": seen.turns,
        "compaction": [compacted],
        "fork": [seen.fork],
        "resume": [resumed],
    }
    for step, check in CHECKS.items():
        if check in failed:
            result.use[step] = "failed"
        elif (
            turns[step]
            and all(turn and turn.completed for turn in turns[step])
            and "conversations" not in attempt.distrusted
        ):
            result.use[step] = "passed"
