"""A scenario's turns, what the model was sent, and reopening their session."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Outcome
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import errors, finding
from dsh_installcheck.checks.conversation import facts
from dsh_installcheck.checks.conversation.endings import doubt, excuse
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Exchange, Script, conversations
from dsh_installcheck.facts.expectations import result_mismatch
from dsh_installcheck.judge.faults import control_failure, failure, host_fault
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.scenario.model import Turn


def summarise(attempt: Attempt, result: Result) -> None:
    if (seen := _script(attempt.conversing.journal)).turns:
        result.session_format = seen.format


def controls(attempt: Attempt) -> Iterator[Finding]:
    newer = (attempt.control(facts.resume_step(number)) for number in range(1, len(attempt.cell.resume_hosts) + 1))
    yield from filter(None, (control_failure(attempt, control) for control in newer))


def turns(attempt: Attempt) -> Iterator[Finding]:
    seen, log = _script(attempt.journal), attempt.journal.report_path(layout.BOOT)
    usual = _script(attempt.control(facts.CONTROL))
    if not seen.turns:
        yield finding("tool.error", "The probe gave no readable report of the turns.", log=log)
    for number, (turn, exchange) in enumerate(zip(attempt.scenario.turn, seen.turns, strict=False), 1):
        if fault := _ending(attempt, number, turn, exchange, usual, log):
            yield fault
            return
        yield from _results(number, turn, exchange, usual, log)
    if len(seen.turns) == len(attempt.scenario.turn):
        yield from _assertions(attempt, seen)
        yield from _reload(attempt) or _resumed_sessions(attempt)


def _script(journal: Journal, step: str = layout.BOOT) -> Script:
    return conversations(journal, step).script or Script()


def _ending(attempt: Attempt, number: int, turn: Turn, seen: Exchange, usual: Script, log: str) -> Finding | None:
    def as_scripted(exchange: Exchange) -> bool:
        return exchange.completed or (turn.ends_in_error and exchange.ended == "error" and exchange.code != "UNKNOWN")

    if as_scripted(seen):
        if seen.history and seen.history.error:
            return failure(
                attempt, "session.reload", f"After turn {number}, the history cannot be shown", seen.history, log
            )
        return None
    control = usual.turns[number - 1 : number]
    if not (control and as_scripted(control[0])):
        reason = control[0].describe() if control else "it was not played"
        message = f"Turn {number} fails without the plugin too: {reason}"
        return finding("turn.control", message, log=attempt.control(facts.CONTROL).report_path(layout.BOOT))
    if hindrance := excuse(attempt, seen) or doubt(attempt, seen):
        return finding("turn.control", f"Turn {number} could not be played: {hindrance}.", log=log)
    return failure(attempt, "turn.failed", f"Turn {number} failed", seen, log)


def _results(number: int, turn: Turn, seen: Exchange, usual: Script, log: str) -> Iterator[Finding]:
    without = [call for exchange in usual.turns[number - 1 : number] for call in exchange.calls]
    for place, call in enumerate(turn.all_calls):
        result = next(iter(seen.calls[place:]), None)
        if result is None or result.text is None:
            yield finding(
                "turn.result", f"In turn {number}, the tool {call.tool} left no result in the session log.", log=log
            )
        elif mismatch := result_mismatch(result.text, result.is_error, call.result, call.error, result.matched):
            message = f"In turn {number}, the tool {call.tool} {mismatch}"
            if (
                call.tool in usual.offered
                and result.is_error
                and [result.text] == [one.text for one in without[place : place + 1]]
            ):
                yield finding(
                    "turn.control", f"{message} It is the host's tool, and does so without the plugin.", log=log
                )
            else:
                yield finding("turn.result", message, log=log)


def _assertions(attempt: Attempt, seen: Script) -> Iterator[Finding]:
    expect, folder = attempt.scenario.expect, attempt.journal.folder
    requests, sent = sum(turn.requests for turn in seen.turns), f"{folder}/{layout.BOOT}.requests.jsonl"
    if expect.requests not in (None, requests):
        yield finding("turn.expect", f"The agent made {requests} model requests, not {expect.requests}.", log=sent)
    if expect.session_format not in (None, seen.format):
        yield finding("turn.expect", f"The session format is {seen.format}, not {expect.session_format}.")
    for place, wanted, matches, log in (
        ("No model request", expect.request_text, seen.request_text, sent),
        ("No event of the session log", expect.log_text, seen.log_text, f"{folder}/{layout.BOOT}.events.jsonl"),
    ):
        for text, matched in zip(wanted, matches, strict=True):
            if not matched:
                yield finding("turn.expect", f"{place} holds {text!r}.", log=log)


def _reload(attempt: Attempt) -> list[Finding]:
    step = attempt.restart_step
    unread = [outcome for outcome in _script(attempt.journal, step).reopened.values() if outcome.error]
    log = attempt.journal.report_path(step)
    return [
        failure(attempt, "session.reload", "The session log does not reload", outcome, log) for outcome in unread[:1]
    ]


def _resumed_sessions(attempt: Attempt) -> Iterator[Finding]:
    journal, control = attempt.journal, attempt.control(facts.CONTROL)
    plugin = attempt.cell.successor or attempt.cell.plugin
    beside = f" with {plugin.name} {plugin.version}" if attempt.cell.successor else ""
    places = {
        facts.resume_step(n): f"on dsh {host.version}{beside}" for n, host in enumerate(attempt.cell.resume_hosts, 1)
    }
    moved = replace(attempt, cell=structs.replace(attempt.cell, plugin=plugin))
    if attempt.scenario.session.after_removal and journal.step(layout.REBOOT):
        places[layout.REBOOT] = "after the plugin is removed"
    for step, place in places.items():
        fault = _not_continued(attempt, journal, step)
        ended = host_fault(attempt, journal, step, "session.resume", f"as the session was reopened {place}")
        if fault is None:
            yield from filter(None, [ended])
            continue
        add = layout.Steps(add=f"{step}-{layout.ADD}")
        if usual := _not_continued(attempt, control, step):
            message = f"A session of dsh {attempt.cell.host.version} does not reopen {place}, even without the plugin"
            yield finding("session.control", f"{message}: {usual.error}", log=control.log_path(step))
        elif journal.step(add.add) and (
            refusal := errors(judge_stages(moved.inside(attempt.workspace, add), [sequence.ADD]))
        ):
            yield refusal[0]
        else:
            summary = f"The session does not reopen {place}"
            yield ended or failure(attempt, "session.resume", summary, fault, journal.report_path(step))


def _not_continued(attempt: Attempt, journal: Journal, step: str) -> Outcome | None:
    script = _script(journal, step)
    if not script.turns:
        return Outcome(attempt.explain(journal, step))
    turn = script.turns[0]
    lost = (
        None
        if turn.completed and turn.remembered
        else Outcome("its history is lost" if turn.completed else turn.describe(), turn.stack, turn.thrown)
    )
    return next((outcome for outcome in script.reopened.values() if outcome.error), lost)
