"""The plugin's own test command, run against the exact host."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.evidence.record import Problem, SuiteRecord
from dsh_installcheck.provision.host_source import clone_state, host_source
from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.run.boot import read_attachment
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.scenario.model import Suite


def run_suite(workspace: Workspace, suite: Suite, plugin: Staged) -> None:
    rig, recorder = workspace.rig, workspace.recorder
    assert suite.cwd
    repository = Path(suite.cwd).resolve()
    recorder.hide({repository: "<plugin>"})
    record, clone = SuiteRecord(), None
    try:
        if suite.source:
            clone = host_source(
                replace(rig.supply, recorder=recorder), rig.tools, suite.source, rig.host.record.version
            )
            record.commit, record.version_on_disk = clone.pointer.facts["commit"], clone.pointer.facts["version"]
    except UnavailableError as error:
        recorder.note("suite", SuiteRecord(problem=Problem.of(error)))
        return
    launcher = workspace.write_launcher()
    tarball = shutil.copyfile(plugin.tarball(rig.shelf), workspace.root / "stage" / "plugin.tgz")
    env = {
        "PATH": os.pathsep.join([os.fspath(launcher), workspace.env["PATH"]]),
        "DSH_BIN": os.fspath(launcher / "dsh"),
        "DSH_VERSION": rig.host.record.version,
        "DSH_PLUGIN_TARBALL": os.fspath(tarball),
        **({"DSH_SOURCE": os.fspath(clone.path)} if clone else {}),
    }
    junit = repository / suite.junit if suite.junit else None
    stale = _stamp(junit)
    sandbox = workspace.sandbox(writable=[repository], readable=[clone.path] if clone else [])
    recorder.run("suite", replace(workspace.command(suite.command, env), cwd=repository, sandbox=sandbox))
    # A file left by an earlier run says nothing about this one.
    if junit and _stamp(junit) != stale and (data := read_attachment(junit)):
        recorder.attach("junit.xml", data)
    if clone:
        changes = set(clone_state(clone.path)) ^ set(clone.pointer.facts["state"])
        record.changed = sorted({change.partition("\t")[0] for change in changes})
        if changes:
            clone.discard()
    recorder.note("suite", record)


def _stamp(path: Path | None) -> int | None:
    return path.stat().st_ctime_ns if path and path.exists() else None
