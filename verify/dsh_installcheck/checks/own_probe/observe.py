import os
import shutil
from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.own_probe.facts import WORKSPACE
from dsh_installcheck.facts.progress import has_turns
from dsh_installcheck.run.boot import read_attachment, start_host
from dsh_installcheck.run.conversation import play_turns
from dsh_installcheck.run.install import prepare_and_add
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner

PROBE_PART = Path(__file__).with_name("probe.mjs")
OUTPUT_FILES = 20


def own_probe(runner: Runner) -> None:
    probe = runner.scenario.probe
    assert probe
    with runner.new_workspace(WORKSPACE) as inner:
        workspace = inner.workspace
        if not prepare_and_add(workspace, layout.ADD, runner.plugin):
            return
        # Inside the profile, the module can import the host's packages as a plugin can.
        module = _copy_together([probe.module, *probe.files], workspace.profile_folder / "own-probe")[0]
        overlays = _copy_together([probe.overlay], module.parent) if probe.overlay else []
        out = workspace.new_folder("output")
        parts = play_turns(workspace) if probe.after_turns and has_turns(runner.attempt) else {}
        parts[PROBE_PART] = {"module": str(module), "out": str(out), "afterTurns": probe.after_turns}
        start_host(workspace, layout.BOOT, runner.launch_with_plugin, parts, dialogue=True, overlays=overlays)
        files = sorted(path for path in out.iterdir() if path.name.isprintable()) if not out.is_symlink() else []
        for path in files[:OUTPUT_FILES]:
            if (data := read_attachment(path)) is not None:
                workspace.recorder.attach(f"output/{path.name.replace(chr(92), '_')}", data)


def _copy_together(files: list[str], target: Path) -> list[Path]:
    """Copy files so that they keep their places relative to each other."""
    base = Path(os.path.commonpath([Path(file).resolve().parent for file in files]))
    copies = [target / Path(file).resolve().relative_to(base) for file in files]
    for file, copy in zip(files, copies, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return copies


OBSERVER = Observer({sequence.OWN_PROBE: own_probe})
