"""The plugin's own test command, run against the exact host."""

import os
import shutil
import sysconfig
from dataclasses import replace
from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.checks.suites.facts import JUNIT, NOTE, STEP, SuiteRecord, workspace_name
from dsh_installcheck.checks.suites.host_source import clone_state, host_clone
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.toolchain.managers import package_manager
from dsh_installcheck.provision.toolchain.sandbox import project_view
from dsh_installcheck.run.boot import read_attachment
from dsh_installcheck.run.live import Desk, live_hosts
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import PYTHON, Workspace
from dsh_installcheck.scenario.model import Suite
from dsh_installcheck.testing import DESK_VARIABLE, LIBRARY, LIBRARY_VARIABLE


def suites(runner: Runner) -> None:
    for number, suite in enumerate(runner.scenario.suite, 1):
        name = workspace_name(number)
        with live_hosts(runner, f"{name}-host") as desk, runner.new_workspace(name) as inner:
            _run(inner.workspace, suite, runner.plugin, desk)


def _run(workspace: Workspace, suite: Suite, plugin: PackedPlugin, desk: Desk) -> None:
    testbed, recorder = workspace.testbed, workspace.recorder
    assert suite.cwd
    repository = Path(suite.cwd).resolve()
    recorder.hide({repository: "<plugin>"})
    record, clone = SuiteRecord(), None
    try:
        if suite.source:
            clone = host_clone(
                replace(testbed.provisioner, recorder=recorder),
                testbed.tools,
                suite.source,
                testbed.host.record.version,
                testbed.sandbox,
            )
            record.commit, record.version_on_disk = clone.pointer.facts["commit"], clone.pointer.facts["version"]
    except UnavailableError as error:
        recorder.note(NOTE, SuiteRecord(problem=Problem.of(error)))
        return
    launcher = workspace.write_launcher()
    tarball = shutil.copyfile(plugin.tarball(testbed.tarballs), workspace.stage / "plugin.tgz")
    env = {
        "PATH": os.pathsep.join([os.fspath(launcher.parent), workspace.env["PATH"], sysconfig.get_path("scripts")]),
        DESK_VARIABLE: os.fspath(desk.folder),
        LIBRARY_VARIABLE: os.fspath(LIBRARY),
        "DSH_BIN": os.fspath(launcher),
        "DSH_VERSION": testbed.host.record.version,
        "DSH_PLUGIN_TARBALL": os.fspath(tarball),
        **({"DSH_SOURCE": os.fspath(clone.path)} if clone else {}),
    }
    junit = repository / suite.junit if suite.junit else None
    # The suite could put a link in the way, to have one of the user's files recorded.
    stale, junit_folder = _stamp(junit), junit and junit.parent.resolve()
    root = package_manager(repository).root
    shown, hidden = project_view(root) if testbed.sandbox else ([], [])
    readable = [*shown, root, *PYTHON, desk.answers, *([clone.path] if clone else [])]
    sandbox = workspace.sandbox(writable=[repository, desk.asks], readable=readable, hidden=hidden)
    # For a program that is not there, env exits 127, where bubblewrap would exit 1 as a failing test does.
    sandbox += ["env"] if sandbox else []
    workspace.run(STEP, replace(workspace.command(suite.command, env), cwd=repository, sandbox=sandbox))
    # A file left by an earlier run says nothing about this one.
    if junit and _stamp(junit) != stale and junit.parent.resolve() == junit_folder and (data := read_attachment(junit)):
        recorder.attach(JUNIT, data)
    if clone:
        changes = set(clone_state(clone.path)) ^ set(clone.pointer.facts["state"])
        record.changed = sorted({change.partition("\t")[0] for change in changes})
        if changes:
            clone.discard()
    recorder.note(NOTE, record)


def _stamp(path: Path | None) -> int | None:
    return path.stat().st_ctime_ns if path and path.exists() else None


OBSERVER = Observer({sequence.SUITES: suites})
