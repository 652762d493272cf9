"""What the turns' journal holds in a record of the first sequence."""

import json
from collections.abc import Iterator
from typing import Any

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.checks.turns import facts
from dsh_installcheck.checks.turns.facts import Probed, SessionLog
from dsh_installcheck.scenario.model import Scenario


def sessions_of(journal: Journal) -> list[SessionLog]:
    report = journal.probed(facts.RELOAD, Probed)
    return report.sessions if report else []


def agent_requests(journal: Journal, step: str) -> list[dict[str, Any]]:
    requests = []
    for line in (journal.raw(facts.requests_file(step)) or b"").splitlines():
        try:
            requests.append(json.loads(line))
        except ValueError:
            continue
    return [request for request in requests if isinstance(request, dict) and request.get("agent")]


def texts_in(value: Any, key: str | None = None) -> Iterator[Any]:
    """Every string in JSON data, or every value under `key`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from [item] if name == key else texts_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, key)
    elif key is None and isinstance(value, str):
        yield value


def tool_result(journal: Journal, number: int) -> tuple[str, bool] | None:
    for event in (event for session in sessions_of(journal) for event in session.events):
        if event.get("type") == "tool/result" and facts.call_id(facts.turn_step(number)) in texts_in(event):
            return "".join(map(str, texts_in(event, "text"))), any(texts_in(event, "isError"))
    return None


def comparisons(scenario: Scenario, journal: Journal) -> facts.Comparisons:
    numbered = list(enumerate(scenario.turn, 1))
    bodies = [
        request.get("body") for number, _ in numbered for request in agent_requests(journal, facts.turn_step(number))
    ]
    events = [session.events for session in sessions_of(journal)]
    prompt = scenario.turn[-1].prompt
    return facts.Comparisons(
        results=[(turn.result or "") in (tool_result(journal, number) or ("",))[0] for number, turn in numbered],
        request_text=[any(text in found for found in texts_in(bodies)) for text in scenario.expect.request_text],
        log_text=[any(text in found for found in texts_in(events)) for text in scenario.expect.log_text],
        remembered=[
            step.name
            for step in journal.steps
            if any(prompt in text for text in texts_in(agent_requests(journal, step.name)))
        ],
    )
