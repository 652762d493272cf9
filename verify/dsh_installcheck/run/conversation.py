"""Orders for the part of the probe that plays a scenario's turns, and for the one that opens stored sessions."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.facts.conversation import SESSION_PREFIX, sessions_of
from dsh_installcheck.run.boot import PROBE, Parts, start_host
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.scenario.model import Scenario, Turn

SCRIPT_PART = PROBE.with_name("script.mjs")


def open_stored_sessions() -> Parts:
    """Give the orders for a start in a home that has been used."""
    return {PROBE.with_name("after_use.mjs"): {"prefix": SESSION_PREFIX[:-1]}}


def start_after_use(workspace: Workspace, launch: Launch) -> None:
    start_host(workspace, layout.AFTER_USE, launch, open_stored_sessions(), core={"abrupt": True})


def play_turns(workspace: Workspace) -> Parts:
    scenario = workspace.testbed.scenario
    turns = [_turn(turn, session) for turn, session in zip(scenario.turn, sessions_of(scenario), strict=True)]
    orders = _orders(turns) | {"requestText": scenario.expect.request_text, "logText": scenario.expect.log_text}
    if stored := scenario.session.start_from:
        # The file is copied because a sandbox shows only the workspace.
        orders["stored"] = str(shutil.copyfile(Path(stored), workspace.stage / "stored-session"))
    return {SCRIPT_PART: orders}


def reopen_sessions(scenario: Scenario) -> Parts:
    return {SCRIPT_PART: _orders([], list(dict.fromkeys(sessions_of(scenario))))}


def continue_session(scenario: Scenario) -> Parts:
    """Reopen the last session, and see whether the model is sent what was said in it."""
    session = sessions_of(scenario)[-1]
    turn = _turn(Turn(prompt="Continue."), session) | {"remembers": scenario.turn[-1].prompt}
    return {SCRIPT_PART: _orders([turn], [session])}


def _orders(turns: Sequence[object], reopens: Sequence[str] = ()) -> dict[str, Any]:
    return {"turns": turns, "reopens": reopens, "requestText": [], "logText": []}


def _turn(turn: Turn, session: str) -> dict[str, Any]:
    usage, failure = turn.usage, turn.model_error
    return {
        "session": session,
        "prompt": turn.prompt,
        "reply": turn.reply,
        "reasoning": turn.reasoning,
        "calls": turn.all_calls,
        "usage": usage and {"input": usage.input, "output": usage.output, "cacheRead": usage.cache_read},
        "failure": failure and msgspec.structs.asdict(failure),
    }
