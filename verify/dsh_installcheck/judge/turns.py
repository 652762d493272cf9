"""Keyless turns, their session log, and reopening it."""

import json
from collections.abc import Iterator
from typing import Any

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.observation import SessionLog
from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.formats.messages import gist, row_failures
from dsh_installcheck.judge.case import Case, machine_fault
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.expectations import result_mismatch
from dsh_installcheck.judge.install import add_failure
from dsh_installcheck.judge.testbed import control_failure


def session_format(case: Case) -> int | None:
    return next((session.version for session in _sessions(case.journal("turns"))), None)


def check_turns(case: Case) -> Iterator[Finding]:
    for purpose in case.attempt.controls:
        if purpose.startswith("headless-") and (failure := control_failure(case, case.control(purpose))):
            yield failure
            return
    journal, control = case.journal("turns"), case.control("turns")
    steps = [f"turn-{number}" for number in range(1, len(case.scenario.turn) + 1)]
    for step in (*steps, "reload"):
        if not (control.booted(step) if step == "reload" else control.succeeded(step)):
            message = f"The step {step} fails without the plugin: {gist(control.log(step))}"
            yield machine_fault(control, step) or finding("turn.control", message, log=control.log_path(step))
            return
    if failure := add_failure(case, journal) or next(
        filter(None, (_turn_failure(case, journal, s) for s in steps)), None
    ):
        yield failure
        return
    if unreadable := _reload_failure(case, journal, control):
        yield unreadable
        return
    yield from _results(case, journal, control)
    yield from _assertions(case, journal, steps)
    yield from _survival(case, journal, control)


def _sessions(journal: Journal) -> list[SessionLog]:
    report = journal.report("reload")
    return report.sessions if report else []


def _requests(journal: Journal, step: str) -> list[dict[str, Any]]:
    requests = []
    for line in (journal.raw(f"{step}.requests.jsonl") or b"").splitlines():
        try:
            requests.append(json.loads(line))
        except ValueError:
            continue
    return [request for request in requests if isinstance(request, dict) and request.get("agent")]


def _texts(value: Any, key: str | None = None) -> Iterator[Any]:
    """Every string in JSON data, or every value under `key`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from [item] if name == key else _texts(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif key is None and isinstance(value, str):
        yield value


def _turn_failure(case: Case, journal: Journal, step: str) -> Finding | None:
    if journal.succeeded(step):
        return None
    log, path = journal.log(step), journal.log_path(step)
    failure = finding("turn.failed", f"The step {step} failed: {gist(log)}", log=path)
    return _lacking_service(case, log, path) or machine_fault(journal, step) or failure


def _lacking_service(case: Case, log: str, path: str) -> Finding | None:
    needs = [f.detail for f in row_failures(log) if f.stage == "pending" and case.owns(f.id, f.name)]
    message = f"Turns run in the headless profile, which lacks {listed(needs)}."
    return finding("turn.control", message, log=path) if needs else None


def _reload_failure(case: Case, journal: Journal, control: Journal) -> Finding | None:
    def fault(source: Journal) -> str:
        unread = next((session.error for session in _sessions(source) if session.error), "")
        return unread or ("" if _sessions(source) else f"no session was listed ({case.explain(source, 'reload')})")

    if reason := fault(control):
        return finding(
            "turn.control", f"The session does not reload without the plugin: {reason}", log=control.log_path("reload")
        )
    if reason := fault(journal):
        failure = finding(
            "session.reload", f"The session log does not reload: {reason}", log=journal.log_path("reload")
        )
        return failure if journal.booted("reload") else machine_fault(journal, "reload") or failure
    return None


def _tool_result(journal: Journal, number: int) -> tuple[str, bool] | None:
    for event in (event for session in _sessions(journal) for event in session.events):
        if event.get("type") == "tool/result" and f"installcheck_turn-{number}_call" in _texts(event):
            return "".join(map(str, _texts(event, "text"))), any(_texts(event, "isError"))
    return None


def _results(case: Case, journal: Journal, control: Journal) -> Iterator[Finding]:
    for number, turn in enumerate(case.scenario.turn, 1):
        if turn.call is None:
            continue
        log, result = f"{journal.folder}/reload.probe.json", _tool_result(journal, number)
        mismatch = result_mismatch(*result, turn.result, turn.error) if result else "left no result in the session log."
        if not mismatch:
            continue
        message = f"In turn {number}, the tool {turn.call.tool} {mismatch}"
        offered = turn.call.tool in _texts(
            [request["body"].get("tools") for request in _requests(control, f"turn-{number}")], "name"
        )
        if lacking := _lacking_service(case, journal.log(f"turn-{number}"), log):
            yield lacking
        elif offered and result and result[1] and result == _tool_result(control, number):
            yield finding("turn.control", f"{message} It is the host's tool, and does so without the plugin.", log=log)
        else:
            yield finding("turn.result", message, log=log)


def _assertions(case: Case, journal: Journal, steps: list[str]) -> Iterator[Finding]:
    expect, log = case.scenario.expect, f"{journal.folder}/turn-1.requests.jsonl"
    requests = [request for step in steps for request in _requests(journal, step)]
    if expect.requests not in (None, len(requests)):
        yield finding("turn.expect", f"The agent made {len(requests)} model requests, not {expect.requests}.", log=log)
    if expect.session_format not in (None, session_format(case)):
        yield finding("turn.expect", f"The session format is {session_format(case)}, not {expect.session_format}.")
    for place, wanted, data in (
        ("No model request", expect.request_text, [request.get("body") for request in requests]),
        ("No event of the session log", expect.log_text, [session.events for session in _sessions(journal)]),
    ):
        for text in wanted:
            if not any(text in found for found in _texts(data)):
                yield finding("turn.expect", f"{place} holds {text!r}.", log=log)
    if len(steps) > 1 and len(_sessions(journal)) >= len(steps):
        yield finding("session.unobserved", "Each turn had a session of its own: this host cannot resume one.")


def _survival(case: Case, journal: Journal, control: Journal) -> Iterator[Finding]:
    places = {f"resume-{n}": f"on dsh {host.version}" for n, host in enumerate(case.cell.resume_hosts, 1)}
    if case.scenario.session.after_removal:
        places["resume-removed"] = "after the plugin is removed"
    prompt = case.scenario.turn[-1].prompt

    def reopened(source: Journal, step: str) -> bool:
        return source.succeeded(step) and any(prompt in text for text in _texts(_requests(source, step)))

    for step, place in places.items():
        if control.step(step) is None:
            message = f"Reopening the session {place}: not observed, as that host cannot resume from its command line."
            yield finding("session.unobserved", message)
        elif not reopened(control, step):
            message = f"A session of dsh {case.cell.host.version} does not reopen {place}, even without the plugin"
            failure = finding("session.control", f"{message}: {gist(control.log(step))}", log=control.log_path(step))
            yield machine_fault(control, step) or failure
        elif journal.step(f"{step}-add") and (refusal := add_failure(case, journal, f"{step}-add")):
            yield refusal
        elif not reopened(journal, step):
            reason = "its history is lost" if journal.succeeded(step) else gist(journal.log(step))
            failure = finding(
                "session.resume", f"The session does not reopen {place}: {reason}", log=journal.log_path(step)
            )
            yield machine_fault(journal, step) or failure
