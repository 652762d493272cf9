"""A first conversation, a session with each new preset, and that conversation read from disk."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.conversation.endings import doubt, excuse
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Exchange, FirstUse, conversations
from dsh_installcheck.facts.progress import in_conversation
from dsh_installcheck.judge.faults import failure


def summarise(attempt: Attempt, result: Result) -> None:
    attempt, failed = attempt.conversing, {found.check for found in result.findings}
    use, reopened = _first_use(attempt), _reopened(attempt, attempt.restart_step)
    if use is None:
        return
    result.session_format = use.format
    if failed & {"use.turn", "use.tool", "use.history"} or use.turn.ended == "crashed":
        result.use["turn"] = "failed"
    elif use.turn.completed and in_conversation(attempt):
        result.use["turn"] = "passed"
    if reopened:
        result.use["reopen"] = "failed" if reopened.error else "passed"


def first_turn(attempt: Attempt) -> Iterator[Finding]:
    if not attempt.holds_sessions:
        return
    use, usual, log = _first_use(attempt), attempt.control_first_use, attempt.journal.report_path(layout.BOOT)
    if use is None or usual is None:
        yield finding("tool.error", "The probe gave no readable report of the first conversation.", log=log)
        return
    turn = use.turn
    if reason := excuse(attempt, turn):
        yield finding("use.unobserved", f"A first conversation could not be held: {reason}.", log=log)
    elif reason := doubt(attempt, turn):
        yield finding("use.undecided", f"A first conversation did not complete: {reason}.", log=log)
    elif not turn.completed:
        yield failure(attempt, "use.turn", "A first conversation fails", turn, log)
    else:
        yield from _tool_call(attempt, turn, usual.turn, log)
    if turn.history and turn.history.error:
        yield failure(attempt, "use.history", "The conversation's history cannot be shown", turn.history, log)
    for preset, outcome in use.tried.items():
        if outcome.error:
            yield failure(attempt, "use.preset", f"No session can be created with the preset {preset}", outcome, log)


def _tool_call(attempt: Attempt, turn: Exchange, usual: Exchange, log: str) -> Iterator[Finding]:
    working = [call.tool for call in usual.calls if call.text is not None and not call.is_error]
    for call in turn.calls:
        if call.refused:
            yield finding(
                "use.unobserved",
                f"The plugin declines the host's tool {call.tool}, so no tool was run: {call.text}",
                log=log,
            )
        elif call.tool in working and (call.is_error or call.text is None):
            outcome = Outcome(call.text or "it leaves no result", call.stack, call.thrown)
            yield failure(
                attempt, "use.tool", f"The host's tool {call.tool} fails only with {attempt.name}", outcome, log
            )


def reopen(attempt: Attempt) -> Iterator[Finding]:
    use, outcome = _first_use(attempt), _reopened(attempt, attempt.restart_step)
    if not (in_conversation(attempt) and use and outcome and outcome.error) or (
        use.turn.history and use.turn.history.error
    ):
        return
    usual = conversations(attempt.base, layout.SECOND_START).reopened
    if usual is None or usual.error:
        message = (
            "A session does not reopen even without the plugin:"
            f" {usual.error if usual else 'the host did not start again'}"
        )
        yield finding("session.control", message, log=attempt.base.report_path(layout.SECOND_START))
    else:
        log = attempt.journal.report_path(attempt.restart_step)
        yield failure(attempt, "use.reopen", "After a restart, the conversation cannot be opened again", outcome, log)


def after_removal(attempt: Attempt) -> Iterator[Finding]:
    before, after = _reopened(attempt, attempt.restart_step), _reopened(attempt, layout.REBOOT)
    if in_conversation(attempt) and after and after.error and not (before and before.error):
        summary = f"Once {attempt.name} is removed, a conversation that was held with it cannot be opened"
        yield failure(
            attempt, "use.after-removal", summary, after, attempt.journal.report_path(layout.REBOOT), "warning"
        )


def _first_use(attempt: Attempt) -> FirstUse | None:
    return conversations(attempt.journal, layout.BOOT).use


def _reopened(attempt: Attempt, step: str) -> Outcome | None:
    return conversations(attempt.journal, step).reopened
