import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import encode
from dsh_installcheck.checks.calibration import facts
from dsh_installcheck.checks.calibration.facts import BROKEN, SOUND, Specimens, attempt_of
from dsh_installcheck.checks.calibration.instruments import INSTRUMENTS
from dsh_installcheck.checks.calibration.outcome import lacks_sound_restart, miscalibrated
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.progress import (
    calls_features,
    installs_live,
    makes_up_input,
    opens_browser,
    presses_controls,
)
from dsh_installcheck.formats.archive import write_package
from dsh_installcheck.formats.manifest import PROGRAM_PROFILES
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.control import Control, cached
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.scenario.model import DirectCall, Expect, Route, Scenario
from dsh_installcheck.scenario.portable import portable
from dsh_installcheck.system.scratch import scratch_folder

HERE = Path(__file__).parent
TOOL, ROUTE, ANSWER = "installcheck_specimen", "/installcheck-specimen", "right"


def complete(runner: Runner) -> None:
    """Replace the short calibration with the full one, if the plugin has a finding at its second start."""
    attempt = runner.attempt
    if lacks_sound_restart(attempt, runner.judge):
        shorter = f"{attempt.control(layout.CALIBRATION).folder}/"
        calibrate(runner, sound_restarts=True)
        if not any(f"{folder}/" == shorter for record in attempt.cell.attempts for folder in record.controls.values()):
            for name in [name for name in list(runner.recording.files) if name.startswith(shorter)]:
                del runner.recording.files[name]


def calibrate(runner: Runner, *, sound_restarts: bool = False) -> None:
    attempt, web = runner.attempt, runner.launch.web
    has_sessions, converses = attempt.converses and attempt.holds_sessions, attempt.converses
    on_pipes = not runner.scenario.terminal
    catches = {
        "activation": ["boot.row-failed", "boot.nested-failed"],
        "calls": ["expect.call"],
        "routes": ["expect.route"] * web,
        "client": ["client.id"] * web,
        "turns": ["use.turn"] * has_sessions,
        "presets": ["use.preset"] * (has_sessions and web),
        "reopening": ["use.reopen"] * has_sessions,
        "conversations": ["use.later-turn", "use.compaction", "use.resume", *["use.fork"] * web] * has_sessions,
        "restarts": ["restart.failed"] * converses,
        "toggles": ["restart.toggle"] * converses,
        "logs": ["logs.caught", *["logs.stdout"] * (attempt.cell.profile in PROGRAM_PROFILES and on_pipes)] * converses,
        "usage": ["use.no-usage"] * (has_sessions and conversations(attempt.base, layout.BOOT).lacks_usage),
        "memory": ["memory.grows"],
        "residue": ["removal.outside"],
        # Ctrl-C makes dsh force its exit.
        "leaks": ["shutdown.leak", *["shutdown.kept-alive"] * on_pipes],
    }
    expect = Expect(tools=[TOOL], call=[DirectCall(TOOL, result=ANSWER)], route=[Route(ROUTE, body=ANSWER)] * web)
    scenario = _scenario(runner, use=converses, expect=expect, terminal=not on_pipes)
    _calibrate(
        runner,
        layout.CALIBRATION,
        scenario,
        {name: wanted for name, wanted in catches.items() if wanted},
        facts.STAGES,
        sound_restarts or not converses or bool(attempt.cell.procedure),
    )


def calibrate_apart(runner: Runner) -> None:
    attempt = runner.attempt
    talks = attempt.converses and attempt.holds_sessions
    presses = presses_controls(attempt)
    catches = {
        # The specimen's route gives the error, and its tool the warning. A profile may have only one of them.
        layout.FEATURES: (["feature.broke"] * runner.launch.web + ["feature.suspect"] * talks)
        * calls_features(attempt),
        layout.LIVE: ["live.remove"] * (installs_live(attempt) and sequence.LIVE in runner.stages),
        layout.BROWSER: [
            "browser.view",
            "browser.loop",
            "browser.route",
            "browser.handler",
            *["browser.host"] * talks,
            *["browser.press"] * presses,
        ]
        * opens_browser(attempt),
    }
    # The rules for quiet faults share the specimens' runs with those instruments. A procedure applies none of them.
    quiet = {
        layout.FEATURES: {
            "damage": ["feature.damage"] * talks,
            "strangers": ["feature.open-route"] * (talks and runner.launch.web),
            "surroundings": ["feature.surroundings"] * talks,
        },
        layout.BROWSER: {
            "saving": ["browser.unsaved"] * presses,
            "appearing": ["browser.card", "browser.awaits"],
            "narrow": ["browser.narrow"] * talks,
        },
    }
    scenario = _scenario(runner, use=attempt.converses, features=makes_up_input(attempt))
    for instrument, stages in facts.APART.items():
        if catches[instrument]:
            rules = {} if attempt.cell.procedure else quiet.get(instrument, {})
            wanted = {instrument: catches[instrument]} | {name: checks for name, checks in rules.items() if checks}
            _calibrate(runner, facts.purpose_of(instrument), scenario, wanted, stages)


def orders(_runner: Runner) -> Parts:
    return {HERE / "probe.mjs": None}


def _scenario(runner: Runner, **checks: Any) -> Scenario:
    """Build a specimen's scenario. It takes from the plugin's scenario only the settings that shape the testbed."""
    own = runner.scenario
    return Scenario(
        late_window=0, network=own.network, allow_builds=own.allow_builds, env=own.env, timeout=own.timeout, **checks
    )


def _calibrate(
    runner: Runner,
    purpose: str,
    scenario: Scenario,
    catches: dict[str, list[str]],
    stages: Sequence[sequence.Stage],
    sound_restarts: bool = True,
) -> None:
    def once(*, hurries: bool) -> tuple[Control, list[str]]:
        specimens = Specimens(
            {kind: _files_of(kind, purpose) for kind in (SOUND, BROKEN)}, scenario, catches, sound_restarts
        )

        def try_specimen(kind: str, own: Runner) -> None:
            specimen = attempt_of(kind, specimens, purpose, own.attempt)
            testbed = replace(own.testbed, hurries=hurries and kind == BROKEN)
            _run(
                replace(own, attempt=specimen, testbed=testbed),
                specimens.files[kind],
                specimens.stages_of(kind, stages),
            )
            # The specimens are judged against the controls that their stages have made.
            own.attempt.record.controls |= specimen.record.controls

        branch = replace(runner.branch(), spare=runner.spare)
        branch.side_by_side([partial(try_specimen, kind) for kind in (BROKEN, SOUND)])
        faults = list(miscalibrated(branch.attempt, specimens, purpose, stages, runner.judge))
        files = {
            name.removeprefix(f"{purpose}/"): data
            for name, data in branch.recording.files.items()
            if name.startswith(f"{purpose}/")
        }
        files[f"{facts.NOTE}.json"] = runner.testbed.provisioner.machine(
            encode(structs.replace(specimens, scenario=portable(scenario)))
        )
        return Control(files, worked=not any(INSTRUMENTS[name].decides for name in faults)), faults

    def make() -> Control:
        """A busy machine can spoil a try that hurries, so only a patient one may show that an instrument fails."""
        control, faults = once(hurries=True)
        return once(hurries=False)[0] if faults else control

    runner.record_control(purpose, cached(runner.testbed, purpose, (catches, sound_restarts), make))


def _run(runner: Runner, files: dict[str, str], stages: Sequence[sequence.Stage]) -> None:
    attempt = runner.attempt
    plugin = PackedPlugin(attempt.cell.plugin, contents=attempt.package)
    with scratch_folder() as tarballs:
        write_package(plugin.tarball(tarballs), files)
        for neighbour in runner.testbed.neighbours:
            shutil.copyfile(neighbour.tarball(runner.testbed.tarballs), neighbour.tarball(tarballs))
        testbed = replace(
            runner.testbed,
            scenario=attempt.scenario,
            tarballs=tarballs,
            keep=False,
            skips_waits=attempt.cell.plugin.spec == BROKEN,
            takes_pictures=False,
        )
        runner = replace(runner, testbed=testbed, plugin=plugin, watcher=_Unwatched(), furnish=None)
        runner.walk(stages) if len(stages) == 1 else runner.walk_in_new_home(stages)


class _Unwatched:
    """A watcher that does nothing, since the specimens are this tool's own code."""

    def plugin_starts(self) -> None: ...

    def plugin_stopped(self) -> None: ...


def _files_of(kind: str, purpose: str) -> dict[str, str]:
    """Read a specimen. For a stage with a home of its own, the broken one has another server half."""
    folder = HERE / "specimens"
    files = {path.name: path for path in (folder / "features.js", *sorted((folder / kind).iterdir()))}
    if kind == BROKEN and purpose != layout.CALIBRATION:
        files["index.js"] = folder / "broken-in-use.js"
    return {name: path.read_text("utf-8") for name, path in files.items()}


OBSERVER = Observer(
    {
        sequence.CALIBRATE: calibrate,
        sequence.CALIBRATE_RESTART: complete,
        sequence.CALIBRATE_APART: calibrate_apart,
    },
    at_boot={facts.BREAK_ROW: orders},
)
