"""Turns as records of the first sequence hold them: each a run of the headless profile, in a workspace of its own."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.checks.turns import facts
from dsh_installcheck.checks.turns.reading import agent_requests, comparisons, sessions_of, texts_in, tool_result
from dsh_installcheck.formats.messages import gist, row_failures
from dsh_installcheck.judge.attempt import judge_stages
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.faults import control_failure, machine_fault, result_mismatch
from dsh_installcheck.sequence import ADD


def session_format(attempt: Attempt) -> int | None:
    return next((session.version for session in sessions_of(attempt.inside(facts.WORKSPACE).journal)), None)


def on_command_line(attempt: Attempt) -> Iterator[Finding]:
    for purpose in attempt.record.controls:
        if purpose.startswith(facts.HEADLESS_CONTROL) and (
            failure := control_failure(attempt, attempt.control(purpose))
        ):
            yield failure
            return
    journal, control = attempt.inside(facts.WORKSPACE).journal, attempt.control(facts.CONTROL)
    steps = [facts.turn_step(number) for number in range(1, len(attempt.scenario.turn) + 1)]
    for step in (*steps, facts.RELOAD):
        if not (control.booted(step) if step == facts.RELOAD else control.succeeded(step)):
            message = f"The step {step} fails without the plugin: {gist(control.log(step))}"
            yield machine_fault(control, step) or finding("turn.control", message, log=control.log_path(step))
            return
    if failure := _add_failure(attempt, layout.ADD) or next(
        filter(None, (_turn_failure(attempt, journal, s) for s in steps)), None
    ):
        yield failure
        return
    if unreadable := _reload_failure(attempt, journal, control):
        yield unreadable
        return
    yield from _results(attempt, journal, control)
    yield from _assertions(attempt, journal, steps)
    yield from _survival(attempt, journal, control)


def _add_failure(attempt: Attempt, step: str) -> Finding | None:
    return next(iter(judge_stages(attempt.inside(facts.WORKSPACE, layout.Steps(add=step)), [ADD])), None)


def _turn_failure(attempt: Attempt, journal: Journal, step: str) -> Finding | None:
    if journal.succeeded(step):
        return None
    log, path = journal.log(step), journal.log_path(step)
    failure = finding("turn.failed", f"The step {step} failed: {gist(log)}", log=path)
    return _lacking_service(attempt, log, path) or machine_fault(journal, step) or failure


def _lacking_service(attempt: Attempt, log: str, path: str) -> Finding | None:
    needs = [f.detail for f in row_failures(log) if f.stage == "pending" and attempt.owns(f.id, f.name)]
    message = f"Turns run in the headless profile, which lacks {listed(needs)}."
    return finding("turn.control", message, log=path) if needs else None


def _reload_failure(attempt: Attempt, journal: Journal, control: Journal) -> Finding | None:
    def fault(source: Journal) -> str:
        unread = next((session.error for session in sessions_of(source) if session.error), "")
        return unread or (
            "" if sessions_of(source) else f"no session was listed ({attempt.explain(source, facts.RELOAD)})"
        )

    if reason := fault(control):
        return finding(
            "turn.control",
            f"The session does not reload without the plugin: {reason}",
            log=control.log_path(facts.RELOAD),
        )
    if reason := fault(journal):
        failure = finding(
            "session.reload", f"The session log does not reload: {reason}", log=journal.log_path(facts.RELOAD)
        )
        return failure if journal.booted(facts.RELOAD) else machine_fault(journal, facts.RELOAD) or failure
    return None


def _results(attempt: Attempt, journal: Journal, control: Journal) -> Iterator[Finding]:
    matches = comparisons(attempt.scenario, journal).results
    for number, (turn, matched) in enumerate(zip(attempt.scenario.turn, matches, strict=True), 1):
        if turn.call is None:
            continue
        log, result = journal.report_path(facts.RELOAD), tool_result(journal, number)
        mismatch = (
            result_mismatch(*result, turn.result, turn.error, matched)
            if result
            else "left no result in the session log."
        )
        if not mismatch:
            continue
        message = f"In turn {number}, the tool {turn.call.tool} {mismatch}"
        offered = turn.call.tool in texts_in(
            [request["body"].get("tools") for request in agent_requests(control, facts.turn_step(number))], "name"
        )
        if lacking := _lacking_service(attempt, journal.log(facts.turn_step(number)), log):
            yield lacking
        elif offered and result and result[1] and result == tool_result(control, number):
            yield finding("turn.control", f"{message} It is the host's tool, and does so without the plugin.", log=log)
        else:
            yield finding("turn.result", message, log=log)


def _assertions(attempt: Attempt, journal: Journal, steps: list[str]) -> Iterator[Finding]:
    expect, log = attempt.scenario.expect, f"{journal.folder}/{facts.requests_file(steps[0])}"
    requests = [request for step in steps for request in agent_requests(journal, step)]
    if expect.requests not in (None, len(requests)):
        yield finding("turn.expect", f"The agent made {len(requests)} model requests, not {expect.requests}.", log=log)
    if expect.session_format not in (None, session_format(attempt)):
        yield finding("turn.expect", f"The session format is {session_format(attempt)}, not {expect.session_format}.")
    compared = comparisons(attempt.scenario, journal)
    for place, wanted, matches in (
        ("No model request", expect.request_text, compared.request_text),
        ("No event of the session log", expect.log_text, compared.log_text),
    ):
        for text, matched in zip(wanted, matches, strict=True):
            if not matched:
                yield finding("turn.expect", f"{place} holds {text!r}.", log=log)
    if len(steps) > 1 and len(sessions_of(journal)) >= len(steps):
        yield finding("session.unobserved", "Each turn had a session of its own: this host cannot resume one.")


def _survival(attempt: Attempt, journal: Journal, control: Journal) -> Iterator[Finding]:
    places = {facts.resume_step(n): f"on dsh {host.version}" for n, host in enumerate(attempt.cell.resume_hosts, 1)}
    if attempt.scenario.session.after_removal:
        places[facts.RESUME_REMOVED] = "after the plugin is removed"

    def reopened(source: Journal, step: str) -> bool:
        return source.succeeded(step) and step in comparisons(attempt.scenario, source).remembered

    for step, place in places.items():
        if control.step(step) is None:
            message = f"Reopening the session {place}: not observed, as that host cannot resume from its command line."
            yield finding("session.unobserved", message)
        elif not reopened(control, step):
            message = f"A session of dsh {attempt.cell.host.version} does not reopen {place}, even without the plugin"
            failure = finding("session.control", f"{message}: {gist(control.log(step))}", log=control.log_path(step))
            yield machine_fault(control, step) or failure
        elif journal.step(add := f"{step}-{layout.ADD}") and (refusal := _add_failure(attempt, add)):
            yield refusal
        elif not reopened(journal, step):
            reason = "its history is lost" if journal.succeeded(step) else gist(journal.log(step))
            failure = finding(
                "session.resume", f"The session does not reopen {place}: {reason}", log=journal.log_path(step)
            )
            yield machine_fault(journal, step) or failure
