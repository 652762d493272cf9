"""Use the host's page in a real browser, without the plugin and with it."""

import importlib.util
import os
import posixpath
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import encode
from dsh_installcheck.checks.browser import facts
from dsh_installcheck.checks.browser.facts import CONTROL, STEP, VISIT, WORKSPACE, Script, Task, Visit
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.facts.conversation import FIRST_SESSION
from dsh_installcheck.facts.lacking import lacking_packages
from dsh_installcheck.facts.progress import has_turns, opens_browser, presses_controls
from dsh_installcheck.formats.manifest import CLIENT_CONDITIONS, PACKAGE_NAME, read_manifest
from dsh_installcheck.provision.toolchain.browser import Browser, provide_browser
from dsh_installcheck.run.boot import Parts, ended_cleanly, read_attachment, start_host
from dsh_installcheck.run.control import Control, cached_control
from dsh_installcheck.run.conversation import open_stored_sessions, play_turns, start_after_use
from dsh_installcheck.run.install import prepare_and_add
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import PACKAGE, PYTHON, Workspace
from dsh_installcheck.system.process import Command

PROBE_PART = Path(__file__).resolve().with_name("probe.mjs")
LOAD_SECONDS, PATIENCE_SECONDS, HURRIED_SECONDS = 60.0, 10.0, 1.0
DRIVER_NEEDS = ("playwright", "msgspec", "psutil")
LAZY_FILE = re.compile(r"client\.(?!node\.)[A-Za-z0-9][\w.-]*\.js")


def _open_pages(runner: Runner) -> None:
    attempt, testbed = runner.attempt, runner.testbed
    try:
        browser = provide_browser(testbed.provisioner, testbed.sandbox)
    except UnavailableError as error:
        visit = Visit(unavailable=testbed.provisioner.recorder.redact.text(error.message, installer=True))
        runner.record_control(CONTROL, Control({f"{VISIT}.json": encode(visit)}, worked=False))
        return

    def without_plugin(workspace: Workspace) -> bool:
        return prepare_and_add(workspace, layout.ADD, None) and _visit(runner, workspace, browser, None)

    key = (browser.build, attempt.converses and attempt.holds_sessions)
    usual = runner.record_control(CONTROL, cached_control(testbed, CONTROL, key, without_plugin)).journal.data(
        VISIT, Visit
    )
    if usual and usual.rendered:
        with runner.apart(WORKSPACE) as inner:
            if inner.install():
                _visit(runner, inner.workspace, browser, usual)
                _start_again(runner, inner.workspace, browser, usual)


def _start_again(runner: Runner, workspace: Workspace, browser: Browser, usual: Visit) -> None:
    """Start the host in the used home, if the plugin has saved a value or may have changed something."""
    journal = workspace.journal
    visit, report = journal.data(VISIT, Visit), journal.report(STEP)
    if (
        not (visit and report and visit.last_control and journal.booted(STEP))
        or runner.attempt.cell.procedure
        or runner.scenario.only
    ):
        return
    # The driver also supplies what a host lacks, without which its rows would fail that worked in the tour.
    if visit.saved or (report.changes and lacking_packages(runner.attempt)):
        _visit(runner, workspace, browser, usual, {one.key: one.value for one in visit.saved})
    elif report.changes:
        start_after_use(workspace, runner.launch_with_plugin)


def _visit(
    runner: Runner, workspace: Workspace, browser: Browser, usual: Visit | None, saved: dict[str, str] | None = None
) -> bool:
    """Open the page, and return whether the visit was complete. `usual` is the control's visit, if there is one.

    With `saved`, this is the start after use, in which the tour only reads those values.
    """
    attempt, folder = runner.attempt, workspace.new_folder("probe")
    task, supplied = _task(runner, workspace, browser, usual), lacking_packages(attempt)
    step = STEP if saved is None else layout.AFTER_USE
    if saved is not None:
        task = structs.replace(task, saved=saved, has_session=False, takes_pictures=False)
    (folder / facts.TASK).write_bytes(msgspec.json.encode(task))
    specs = (importlib.util.find_spec(name) for name in DRIVER_NEEDS)
    libraries = [Path(spec.origin).parents[1] for spec in specs if spec and spec.origin]

    def wrap(command: Command) -> Command:
        search_path = os.pathsep.join(map(os.fspath, dict.fromkeys([PACKAGE.parent, *libraries])))
        return replace(
            command,
            argv=[sys.executable, "-B", "-m", f"{__package__}.driver", os.fspath(folder), *command.argv],
            env={**command.env, "PYTHONPATH": search_path},
            sandbox=workspace.sandbox(readable=[*libraries, *browser.folders, *PYTHON]),
        )

    files = {"held": facts.HELD, "wanted": facts.WANTED, "shown": facts.SHOWN, "release": facts.RELEASE}
    parts: Parts = (
        open_stored_sessions() if saved is not None else play_turns(workspace) if usual and has_turns(attempt) else {}
    )
    session, profile = FIRST_SESSION if task.has_session else None, os.fspath(workspace.profile_folder)
    parts[PROBE_PART] = {"session": session, "reply": facts.REPLY, "files": files, "profile": profile}
    launch = runner.launch_with_plugin if usual else runner.launch
    outcome = start_host(
        workspace, step, launch, parts, core={"abrupt": True}, supplied=supplied, wrap=wrap, folder=folder
    )
    pictures = [path.name for number in range(1, 50) if (path := folder / f"picture-{number}.webp").exists()]
    for name in (f"{VISIT}.json", f"{layout.RAN_IN_BROWSER}.json", f"{layout.PAGE_GLOBALS}.json", *pictures):
        if (data := read_attachment(folder / name)) is not None:
            workspace.recorder.attach(name.replace(STEP, step, 1), data)
    visit = workspace.journal.data(VISIT, Visit)
    whole = visit and not (visit.unavailable or visit.error) and all(one.state == "worked" for one in visit.abilities)
    return ended_cleanly(outcome) and bool(whole)


def _task(runner: Runner, workspace: Workspace, browser: Browser, usual: Visit | None) -> Task:
    attempt, scenario = runner.attempt, runner.scenario
    has_session = attempt.converses and attempt.holds_sessions
    return Task(
        program=os.fspath(browser.program),
        scripts=dict(_scripts(runner, workspace)) if usual else {},
        usual=usual.landmarks if usual else None,
        texts=scenario.expect.page_text if usual else [],
        selectors=scenario.expect.selectors if usual else [],
        steps=msgspec.to_builtins(scenario.step) if usual else [],
        has_session=has_session,
        presses=bool(usual) and presses_controls(attempt),
        takes_pictures=bool(usual) and runner.testbed.takes_pictures,
        window_seconds=scenario.late_window if usual and not scenario.only else 0,
        load_seconds=scenario.timeout or LOAD_SECONDS,
        only=scenario.only if usual else None,
        patience_seconds=HURRIED_SECONDS if usual and runner.testbed.hurries else PATIENCE_SECONDS,
    )


def _scripts(runner: Runner, workspace: Workspace) -> Iterator[tuple[str, list[Script]]]:
    """Find the browser halves of the plugin, and of the other packages whose rows it inserts."""
    for package in dict.fromkeys([runner.attempt.name, *(row.name for row in runner.attempt.patch.inserted)]):
        folder = workspace.profile_folder / "node_modules" / package
        with suppress(InputError, OSError):
            manifest = read_manifest(folder) if re.fullmatch(PACKAGE_NAME, package) else None
            name = manifest and manifest.has_client and manifest.export_target("./client", CLIENT_CONDITIONS)
            if name and (folder / name).is_file():
                yield package, files_of_half(folder, name)


def files_of_half(folder: Path, entry: str) -> list[Script]:
    """List a browser half's entry, and the files beside it that the host serves to `require.async`."""
    scripts = [Script(entry, os.fspath(folder / entry), "client.js")]
    for path in sorted((folder / entry).parent.iterdir()):
        if LAZY_FILE.fullmatch(path.name) and path != folder / entry and path.is_file():
            scripts.append(Script(posixpath.join(posixpath.dirname(entry), path.name), os.fspath(path), path.name))
    return scripts


@contextmanager
def starting_early(runner: Runner) -> Iterator[None]:
    if opens_browser(runner.attempt):
        runner.start_early(sequence.BROWSER, _open_pages)
    yield


def browser(runner: Runner) -> None:
    if opens_browser(runner.attempt):
        runner.finish(sequence.BROWSER, _open_pages)


OBSERVER = Observer({sequence.BROWSER: browser}, around_boot={sequence.BOOT: starting_early})
