"""Judge the turns of a sequence 1 record. Each turn ran the headless profile, and a last run read the sessions."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from msgspec import Struct

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import CellRecord, Concluded
from dsh_installcheck.formats.messages import REFUSAL, gist, row_failures
from dsh_installcheck.formats.versions import HOST_SCOPE

RELOAD = "reload"


class _Session(Struct):
    version: int | None = None
    error: str = ""
    events: list[dict[str, Any]] = field(default_factory=list)


class _Reloaded(Struct):
    sessions: list[_Session] = field(default_factory=list)


@dataclass(frozen=True)
class CommandLineTurns:
    cell: CellRecord
    journal: Journal
    control: Journal

    @property
    def session_format(self) -> int | None:
        return next((session.version for session in _sessions(self.journal)), None)

    @property
    def _steps(self) -> list[str]:
        return [f"turn-{number}" for number in range(1, len(self.cell.scenario.turn) + 1)]

    def findings(self) -> list[Concluded]:
        return [*islice(self._failures(), 1)] or [*self._results(), *self._assertions(), *self._survival()]

    def _failures(self) -> Iterator[Concluded]:
        journal, control = self.journal, self.control
        for step in (*self._steps, RELOAD):
            if not control.succeeded(step) and not control.booted(step):
                yield _failed(control, step, "turn.control", f"The step {step} fails without the plugin")
        if not journal.succeeded(layout.ADD):
            yield _failed(journal, layout.ADD, "turn.control", "The plugin could not be added for its turns")
        for step in (step for step in self._steps if not journal.succeeded(step)):
            yield self._lacking_service(step) or _failed(journal, step, "turn.failed", f"The step {step} failed")
        for source, check in ((control, "turn.control"), (journal, "session.reload")):
            errors = [session.error for session in _sessions(source)] or ["no session was listed"]
            for error in filter(None, errors):
                yield _failed(source, RELOAD, check, f"The session log does not reload ({error})")

    def _lacking_service(self, step: str) -> Concluded | None:
        waiting = (row for row in row_failures(self.journal.log(step)) if row.stage == "pending")
        needs = ", ".join(row.detail for row in waiting if not row.name.startswith(HOST_SCOPE))
        message = f"Turns run in the headless profile, which lacks {needs}."
        return Concluded("turn.control", message, self.journal.log_path(step)) if needs else None

    def _results(self) -> Iterator[Concluded]:
        for step, turn in zip(self._steps, self.cell.scenario.turn, strict=True):
            result = _tool_result(self.journal, step)
            if turn.call is None or (result and result[1] == turn.error and (turn.result or "") in result[0]):
                continue
            offered = _values([request["body"].get("tools") for request in _requests(self.control, step)], "name")
            is_the_hosts = (
                result and result[1] and result == _tool_result(self.control, step) and turn.call.tool in offered
            )
            outcome = f"gave {result[0]!r}, which is not as expected" if result else "left no result in the session log"
            message = f"In {step.replace('-', ' ')}, the tool {turn.call.tool} {outcome}."
            check = "turn.control" if is_the_hosts else "turn.result"
            yield self._lacking_service(step) or Concluded(check, message, self.journal.report_path(RELOAD))

    def _assertions(self) -> Iterator[Concluded]:
        expect, sessions = self.cell.scenario.expect, _sessions(self.journal)
        bodies = [request.get("body") for step in self._steps for request in _requests(self.journal, step)]
        if expect.requests not in (None, len(bodies)):
            yield Concluded("turn.expect", f"The agent made {len(bodies)} model requests, not {expect.requests}.")
        if expect.session_format not in (None, self.session_format):
            yield Concluded("turn.expect", f"The session format is {self.session_format}, not {expect.session_format}.")
        for place, wanted, data in (
            ("No model request", expect.request_text, bodies),
            ("No event of the session log", expect.log_text, [session.events for session in sessions]),
        ):
            yield from (
                Concluded("turn.expect", f"{place} holds {text!r}.") for text in wanted if not _holds(data, text)
            )
        if 1 < len(self._steps) <= len(sessions):
            yield Concluded("session.unobserved", "Each turn had a session of its own: this host cannot resume one.")

    def _survival(self) -> Iterator[Concluded]:
        journal, control, scenario = self.journal, self.control, self.cell.scenario
        places = {f"resume-{n}": f"on dsh {host.version}" for n, host in enumerate(self.cell.resume_hosts, 1)}
        places |= {"resume-removed": "after the plugin is removed"} if scenario.session.after_removal else {}

        def reopened(source: Journal, step: str) -> bool:
            return source.succeeded(step) and _holds(_requests(source, step), scenario.turn[-1].prompt)

        for step, place in places.items():
            summary = f"The session does not reopen {place}"
            if control.step(step) is None:
                yield Concluded("session.unobserved", f"Reopening the session {place} was not observed.")
            elif not reopened(control, step):
                yield _failed(control, step, "session.control", f"{summary}, even without the plugin")
            elif journal.step(add := f"{step}-{layout.ADD}") and not journal.succeeded(add):
                yield _failed(
                    journal, add, "admission.refused" if REFUSAL.search(journal.log(add)) else "turn.control", summary
                )
            elif not reopened(journal, step):
                yield _failed(journal, step, "session.resume", summary)


def _failed(journal: Journal, name: str, check: str, summary: str) -> Concluded:
    if (step := journal.step(name)) and (step.timed_out or step.shortage or step.exit in (-9, 137)):
        check = "machine.timeout" if step.timed_out else "machine.resources"
    return Concluded(check, f"{summary}: {gist(journal.log(name))}", journal.log_path(name))


def _sessions(journal: Journal) -> list[_Session]:
    return (journal.probed(RELOAD, _Reloaded) or _Reloaded()).sessions


def _requests(journal: Journal, step: str) -> list[dict[str, Any]]:
    requests = []
    for line in (journal.raw(f"{step}.requests.jsonl") or b"").splitlines():
        with suppress(ValueError):
            requests.append(json.loads(line))
    return [request for request in requests if isinstance(request, dict) and request.get("agent")]


def _tool_result(journal: Journal, step: str) -> tuple[str, bool] | None:
    """Return the text of a turn's tool result, and whether that result is an error."""
    for event in (event for session in _sessions(journal) for event in session.events):
        if event.get("type") == "tool/result" and f"installcheck_{step}_call" in _values(event):
            return "".join(map(str, _values(event, "text"))), any(_values(event, "isError"))
    return None


def _holds(data: object, text: str) -> bool:
    return any(text in found for found in _values(data))


def _values(data: object, key: str | None = None) -> Iterator[Any]:
    """Every string in JSON data, or every value under `key`."""
    if isinstance(data, dict | list):
        for name, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from [item] if name == key else _values(item, key)
    elif key is None and isinstance(data, str):
        yield data
