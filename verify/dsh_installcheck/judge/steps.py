"""Which steps of a cell ran, how each ended, and why the others did not run. All of it is read from the record."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import UNSET, UnsetType

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Result, StepState
from dsh_installcheck.catalogue import check_of, has_trait
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.features import inventory
from dsh_installcheck.facts.progress import added, only_presses, running, wants_browser
from dsh_installcheck.facts.row_states import WORKING, observed_own_rows

CALLED_KINDS = ("tool", "command", "route", "remote", "provider", "skill")
# The extent of a cell that repeats one feature, whatever its verdict.
PARTIAL = "partial"
FIRST_STEPS = ("code", "install", "start")
# The step that each of the DSH Store's operations is a part of.
STEP_BY_OPERATION = {"install": "install", "start": "start", "uninstall": "removal", "rollback": "upgrade"}


@dataclass(frozen=True)
class _Step:
    name: str
    ran: object
    # Whether the run was told to make this step.
    asked: object
    # True if the record shows a failure, even one that the scenario ignores or expects.
    broke: object = False
    # The reason, if the step was asked for and reached, and still did not run.
    otherwise: StepState = "not observed"


def steps_of(attempt: Attempt, result: Result) -> dict[str, StepState]:
    if attempt.scenario.only:
        name = "browser" if only_presses(attempt) else "features"
        return {name: _outcome(_Step(name, ran=True, asked=True), result)}
    states: dict[str, StepState] = {}
    for step in _steps(attempt, result):
        if step.ran:
            states[step.name] = _outcome(step, result)
        elif not step.asked:
            states[step.name] = "left out"
        elif stopped := {states.get(name) for name in ("install", "start")} & {
            "failed",
            "undecided",
            "not reached",
            "disabled",
        }:
            states[step.name] = "disabled" if stopped == {"disabled"} else "not reached"
        else:
            states[step.name] = step.otherwise
        # A host that starts with the plugin's rows disabled has not started the plugin.
        came_up = step.ran and (states[step.name] == "passed" or result.observed == "pass")
        if step.name == "start" and came_up and _is_disabled(attempt):
            states["start"] = "disabled"
    return states


def operations_of(result: Result) -> dict[str, str]:
    """Return the status of the DSH Store's four operations. One that was not run, or not decided, is unknown."""
    if result.observed == "inconclusive":
        return {}
    steps, operations = result.steps or {}, dict[str, str]()
    for name, step in STEP_BY_OPERATION.items():
        state = steps.get(step)
        operations[name] = state if state in ("passed", "failed") else "unknown"
    # Only an upgrade that worked is rolled back.
    if any(found.check == "upgrade.failed" for found in result.findings):
        operations["rollback"] = "unknown"
    return operations


def start_of(result: Result) -> str:
    """Return the state of the start. A procedure, and a stored verdict of an earlier release, have no steps."""
    return (result.steps or result.operations).get("start", "")


def extent_of(result: Result) -> str | UnsetType:
    """Say how little was tried, for a pass of a plugin that was never started."""
    # A start that failed can be part of a pass, if the scenario ignores its check.
    if result.observed != "pass" or start_of(result) in ("passed", "failed"):
        return UNSET
    return "not started" if result.depth == "boot" else f"{result.depth} only"


def works(result: Result) -> bool:
    """Whether the plugin was started, and passed. Claims and all reports go by this."""
    return result.observed == "pass" and not result.extent


def was_looked_for(check: str, result: Result) -> bool:
    """Whether a cell got far enough to find a fault of this check. One of no single step needs a sound start."""
    steps = result.steps or {}
    name = next(iter(check_of(check).steps), "code" if has_trait(check, "static") else None)
    if name is None:
        return steps.get("start") == "passed" and result.observed != "inconclusive"
    # A step that the plugin no longer needs is not listed.
    return steps.get(name, steps.get("start")) in ("passed", "failed")


def _outcome(step: _Step, result: Result) -> StepState:
    own = [found for found in result.findings if step.name in check_of(found.check).steps]
    # An ignored or expected error is stored as a note, and the step has failed all the same.
    errors = [
        one
        for one in own
        if one.severity == "error" or (one.severity == "note" and check_of(one.check).severity == "error")
    ]
    if step.broke or errors:
        is_plugins = not errors or any(check_of(found.check).blame == "plugin" for found in errors)
        return "failed" if is_plugins and result.observed != "inconclusive" else "undecided"
    return "undecided" if any(found.check == "calibration.failed" for found in result.findings) else "passed"


def _is_disabled(attempt: Attempt) -> bool:
    own = [row for row in observed_own_rows(attempt) if not row.group]
    return bool(attempt.patch.inserted) and all(row.state == "disabled" for row in own)


def _steps(attempt: Attempt, result: Result) -> Iterator[_Step]:
    main, scenario = attempt.journal, attempt.scenario
    # A run can only be told to leave out a stage that it has.
    uses = attempt.uses if sequence.FIRST_USE.is_part_of(attempt) else attempt.boots
    yield _Step("code", result.api is not UNSET, True)
    yield _Step("install", main.step(layout.ADD), not attempt.scans, not added(attempt), "not reached")
    broken = not main.booted(layout.BOOT) or any(row.state not in WORKING for row in observed_own_rows(attempt))
    yield _Step("start", main.step(layout.BOOT), attempt.boots, broken, "not reached")
    use = conversations(attempt.conversing.journal, layout.BOOT).use
    if use and not use.turn.completed and any(found.check == "use.unobserved" for found in result.findings):
        use = None
    unheld: StepState = "not in this host" if attempt.uses and not attempt.conversing.holds_sessions else "not observed"
    # The probe talks to the host even if the plugin has not started, and that says nothing about the plugin.
    talked = use and (running(attempt) or use.turn.ended == "crashed")
    yield _Step("conversation", talked, uses, use and not use.turn.completed, unheld)
    yield _Step("second_start", main.step(layout.SECOND_START), uses)
    features = [feature for feature in result.features or () if feature.kind in CALLED_KINDS]
    # A feature may also have worked in a scenario, and a plugin may have features only with its dummy values.
    has_calls = any(part.apart(layout.FEATURES).journal for part in (attempt, attempt.conversing))
    asks = has_calls and inventory(attempt.conversing.journal).asks
    if features or asks or not main.step(layout.SECOND_START) or result.features is UNSET:
        called = asks or (has_calls and any(feature.state != "not tried" for feature in features))
        had_none = attempt.cell.isolated is False and not attempt.cell.disposable
        why: StepState = "no sandbox" if had_none else "not observed"
        yield _Step("features", called, uses and scenario.features, otherwise=why)
    if wants_browser(attempt):
        why = "not observed" if attempt.serves_page else "not in this host"
        asked = attempt.boots and scenario.browser
        yield _Step("browser", running(attempt) and _opened_page(attempt), asked, otherwise=why)
    yield from _of_scenario(attempt)
    yield _Step("removal", main.step(layout.REMOVE), not attempt.scans)


def _of_scenario(attempt: Attempt) -> Iterator[_Step]:
    scenario, expect = attempt.scenario, attempt.scenario.expect
    if any(
        (
            scenario.turn,
            scenario.probe,
            scenario.suite,
            scenario.seam,
            expect.call,
            expect.route,
            expect.tools,
            expect.services,
        )
    ):
        yield _Step("scenario", attempt.journal.booted(layout.BOOT), attempt.boots)
    if attempt.cell.previous:
        yield _Step("upgrade", attempt.inside(layout.UPGRADE).journal.step(layout.NEW.add), not attempt.scans)


def _opened_page(attempt: Attempt) -> bool:
    """Whether the page was opened with the plugin, in any profile."""
    scopes = {purpose.rpartition("/")[0] for purpose in attempt.record.controls if purpose.startswith(layout.PROFILE)}
    parts = (attempt, *(attempt.in_profile(scope.removeprefix(layout.PROFILE)) for scope in scopes))
    return any(part.apart(layout.BROWSER).journal.step(layout.BROWSER) for part in parts)
