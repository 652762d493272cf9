"""What happens to a plugin, in order. The runner and the judge both walk these lists.

A stage names a function in its topic's observe.py, which records facts, or in its judge.py, which reads them, or in
both. Its conditions read the record of earlier stages alone, so the two walks cannot part.
"""

import importlib
import importlib.util
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.traces import left_no_trace
from dsh_installcheck.formats.installer_errors import BLOCKED_BUILDS
from dsh_installcheck.formats.messages import REFUSAL

TOPICS = Path(__file__).resolve().with_name("checks")
Condition = Callable[[Attempt], object]


def always(_attempt: Attempt) -> bool:
    return True


def control_works(attempt: Attempt) -> bool:
    return attempt.failed_step(attempt.base) is None and bool(attempt.baseline)


def added(attempt: Attempt) -> bool:
    """pnpm 10 only warns about a build script that it blocks, and leaves the package unbuilt."""
    journal, step = attempt.journal, attempt.steps.add
    return journal.succeeded(step) and not BLOCKED_BUILDS.search(journal.log(step))


def refused(attempt: Attempt) -> bool:
    return not added(attempt) and bool(REFUSAL.search(attempt.journal.log(attempt.steps.add)))


def startable(attempt: Attempt) -> bool:
    return attempt.boots and attempt.journal.succeeded(attempt.steps.dump)


def booted(attempt: Attempt) -> bool:
    return attempt.boots and attempt.journal.booted(attempt.steps.boot)


def running(attempt: Attempt) -> bool:
    """Whether there is anything to use: the host started, and so did a row of the plugin, if it has any."""
    report = attempt.journal.report(attempt.steps.boot)
    own = [row for row in report.rows if attempt.owns(row.id, row.name) and not row.group] if report else []
    return booted(attempt) and (not attempt.patch.inserted or any(row.state == "active" for row in own))


def in_use(attempt: Attempt) -> bool:
    return attempt.uses and running(attempt)


def in_conversation(attempt: Attempt) -> bool:
    return in_use(attempt) and attempt.holds_sessions


def has_turns(attempt: Attempt) -> bool:
    return attempt.converses and bool(attempt.scenario.turn) and attempt.holds_sessions


def restarts(attempt: Attempt) -> bool:
    return in_use(attempt) or (has_turns(attempt) and booted(attempt))


def removed(attempt: Attempt) -> bool:
    return attempt.journal.succeeded(layout.REMOVE)


def aftermath_failed(attempt: Attempt) -> bool:
    """Whether a step failed that ran after the plugin was gone."""
    journal = attempt.journal
    rebooted = journal.step(layout.REBOOT) is None or journal.booted(layout.REBOOT)
    return added(attempt) and not (journal.succeeded(layout.DUMP_REMOVED) and rebooted)


@dataclass(frozen=True)
class Stage:
    topic: str
    name: str
    when: Condition = always
    # Asked after the stage: do the later ones follow?
    go_on: Condition = always
    # An error here that is not the plugin's voids the findings of the whole list.
    gate: bool = False
    # Its findings rest on the tarball alone, so no gate voids them.
    static: bool = False
    # Each of its findings names, as its cause, an instrument on which no later finding may rest.
    calibrates: bool = False

    def __str__(self) -> str:
        return f"{self.topic}.{self.name}"


ADD = Stage("install", "add", go_on=added, gate=True)
CONTENTS = Stage("install", "contents")
COMPOSITION = Stage("rows", "composition", gate=True)
BOOT = Stage("boot", "boot", when=startable)
COMPANY = Stage("install", "company")
FIRST_TURN = Stage("use", "first_turn", when=in_conversation)
LOGS = Stage("logs", "logs", when=in_use)
SECOND_START = Stage("restart", "second_start", when=restarts)
REOPEN = Stage("use", "reopen", when=in_conversation)
CALIBRATE = Stage(
    "calibration", "calibrate", when=lambda attempt: attempt.boots and attempt.cell.sequence > 1, calibrates=True
)
MAIN = Stage("lifecycle", "main")
BASELINE = Stage("control", "baseline", go_on=control_works, gate=True)
BROWSER = Stage("browser", "browser", when=booted)

# In one workspace. The judge's first error is shown as the cause, so what the tarball itself shows comes first.
LIFECYCLE = (
    Stage("packaging", "reading"),
    Stage("packaging", "tarball", static=True),
    Stage("packaging", "row_names", when=lambda attempt: not (added(attempt) or refused(attempt)), static=True),
    ADD,
    CONTENTS,
    COMPANY,
    COMPOSITION,
    Stage("terminal", "dialogue", when=startable),
    BOOT,
    Stage("client", "served", when=booted),
    Stage("expectations", "expectations", when=booted),
    FIRST_TURN,
    LOGS,
    Stage("shutdown", "shutdown", when=startable),
    SECOND_START,
    REOPEN,
    Stage("turns", "turns", when=lambda attempt: has_turns(attempt) and booted(attempt)),
    Stage("restart", "toggle", when=in_use),
    Stage("removal", "remove"),
    Stage("rows", "restored", when=removed),
    Stage("removal", "residue", when=lambda attempt: attempt.boots and removed(attempt)),
    Stage(
        "removal",
        "boot_without",
        when=lambda attempt: attempt.boots and removed(attempt) and not left_no_trace(attempt),
    ),
    Stage("use", "after_removal", when=lambda attempt: in_conversation(attempt) and removed(attempt)),
    Stage("lifecycle", "cut_logs"),
)
# For each version of an upgrade.
ONE_VERSION = (ADD, CONTENTS, COMPOSITION, BOOT)

# In each profile.
ONE_PROFILE = (
    BASELINE,
    CALIBRATE,
    Stage("turns", "controls", when=has_turns),
    MAIN,
    Stage("calibration", "complete", when=lambda attempt: attempt.converses),
    Stage("control", "recheck", when=aftermath_failed, gate=True),
)

READ_AHEAD = Stage("api", "read_ahead")
# After the lifecycle, since what the live host said is the better cause.
API = Stage("api", "uses")

# At --depth scan.
SCAN = (READ_AHEAD, Stage("packaging", "unrun"), API, Stage("lifecycle", "unobserved"))

ATTEMPT = (
    BASELINE,
    READ_AHEAD,
    *ONE_PROFILE[1:],
    Stage("neighbours", "alone", when=lambda attempt: attempt.cell.neighbours and attempt.cell.sequence > 1),
    Stage("profiles", "profiles", when=lambda attempt: attempt.cell.sequence > 1 and added(attempt)),
    API,
    Stage("lifecycle", "retry", when=refused),
    Stage("upgrade", "upgrade", when=lambda attempt: attempt.cell.previous and added(attempt)),
    Stage("lifecycle", "unobserved", when=lambda attempt: not attempt.boots),
    Stage("seams", "seams", when=lambda attempt: attempt.boots and attempt.scenario.seam),
    Stage(
        "turns",
        "on_command_line",
        when=lambda attempt: attempt.cell.sequence == 1 and attempt.scenario.turn and booted(attempt),
    ),
    Stage("own_probe", "own_probe", when=lambda attempt: attempt.scenario.probe and booted(attempt)),
    Stage(
        "calibration",
        "calibrate_browser",
        when=lambda attempt: attempt.scenario.browser and booted(attempt),
        calibrates=True,
    ),
    BROWSER,
    Stage("suites", "suites", when=lambda attempt: attempt.scenario.suite and booted(attempt)),
)

# Of a user's whole profile. Each set of its plugins that is tried goes through TRIAL as if it were one plugin.
REHEARSAL = (BASELINE, READ_AHEAD, CALIBRATE, Stage("rehearsal", "rehearse"))
FIRST_START = (replace(BOOT, when=always), FIRST_TURN, LOGS)
TRIAL = (*FIRST_START, SECOND_START, REOPEN)
# A plugin that is to join that profile.
ADDITION = (ADD, CONTENTS, COMPANY)

EVERY_STAGE = (*LIFECYCLE, *ATTEMPT, *SCAN, *REHEARSAL)


def stages_of(attempt: Attempt) -> tuple[Stage, ...]:
    return REHEARSAL if attempt.cell.rehearsal else SCAN if attempt.scans else ATTEMPT


def due(stages: Iterable[Stage], attempt: Attempt) -> Iterator[Stage]:
    """The stages that apply. Each is asked for only once the one before it is in the record."""
    unfinished = attempt.record.unfinished if attempt.workspace == layout.MAIN else []
    for stage in stages:
        if unfinished and str(stage) == unfinished[-1]:
            return
        if stage.when(attempt):
            yield stage
            if (unfinished and str(stage) in unfinished) or not stage.go_on(attempt):
                return


@cache
def function_of(topic: str, side: str, name: str) -> Callable[..., Any] | None:
    """From a topic's `observe` or `judge` module, which is imported only when one of its stages is due."""
    if not (TOPICS / topic / f"{side}.py").exists():
        return None
    return getattr(importlib.import_module(f"dsh_installcheck.checks.{topic}.{side}"), name, None)


def functions_named(side: str, name: str, stages: Iterable[Stage]) -> list[Callable[..., Any]]:
    """A function that any topic may have, from the topics of these stages."""
    topics = dict.fromkeys(stage.topic for stage in stages)
    return [function for topic in topics if (function := function_of(topic, side, name))]
