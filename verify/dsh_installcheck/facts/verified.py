"""The tools and routes that a scenario has shown to work."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Script, conversations
from dsh_installcheck.facts.expectations import Answers, Probed, result_mismatch, route_mismatch
from dsh_installcheck.facts.features import inventory


def verified_features(attempt: Attempt) -> dict[tuple[str, str], str]:
    """Give the answer of each feature of which an expectation held, by its kind and name."""
    probed = attempt.journal.probed(layout.BOOT, Probed) or Probed()
    return {
        **dict(_expected(attempt, probed, late=False)),
        **dict(_expected(attempt, probed.after_turns or Answers(), late=True)),
        **dict(_called_in_turns(attempt)),
    }


def _expected(attempt: Attempt, answers: Answers, *, late: bool) -> Iterator[tuple[tuple[str, str], str]]:
    calls = [call for call in attempt.scenario.expect.call if call.after_turns == late]
    routes = [route for route in attempt.scenario.expect.route if route.after_turns == late]
    for call, result in zip(calls, answers.calls, strict=False):
        if not result_mismatch(result.text, result.is_error, call.result, call.error, result.matched):
            yield ("tool", call.tool), result.text
    registered = (inventory(attempt.journal).registered or {}).get("route", [])
    for route, response in zip(routes, answers.routes, strict=False):
        path = f"{route.path.partition('?')[0]}/"
        serving = [name for name in registered if path.startswith(f"{name}/")]
        if serving and not route_mismatch(route, response):
            yield ("route", max(serving, key=len)), f"{response.status} {response.excerpt}"


def _called_in_turns(attempt: Attempt) -> Iterator[tuple[tuple[str, str], str]]:
    played = (conversations(attempt.journal, layout.BOOT).script or Script()).turns
    for turn, exchange in zip(attempt.scenario.turn, played, strict=False):
        for call, result in zip(turn.all_calls, exchange.calls, strict=False):
            if result.text is None:
                continue
            if not result_mismatch(result.text, result.is_error, call.result, call.error, result.matched):
                yield ("tool", call.tool), result.text
