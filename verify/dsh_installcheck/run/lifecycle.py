"""The sequences that a plugin goes through."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_installcheck.provision.fingerprint import fingerprint
from dsh_installcheck.provision.plugin import Staged
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import Launch, boot, read_attachment
from dsh_installcheck.run.install import add, prepare
from dsh_installcheck.run.residue import list_files
from dsh_installcheck.run.workspace import Workspace

OUTPUT_FILES = 20


def install_and_remove(
    workspace: Workspace,
    plugin: Staged,
    launch: Launch | None,
    *,
    exempt: bool = False,
    stopped: Callable[[], None] = lambda: None,
) -> None:
    """Add, dump, remove, dump. With a `launch`, the host is also started after the add and after the removal.

    `stopped` is called once the plugin's code has run for the last time.
    """
    record = plugin.record
    if not prepare(workspace, [plugin]):
        return
    if exempt and not dsh.allow_version(workspace, record.name, record.version).ok:
        return
    if not add(workspace, "add", plugin):
        return
    if dsh.dump(workspace, "dump-added").ok and launch:
        _observe(workspace, plugin, launch)
    stopped()
    if not dsh.remove(workspace, "remove", record.name).ok:
        return
    dsh.dump(workspace, "dump-removed")
    if launch:
        workspace.recorder.note("files", list_files(workspace))
        boot(workspace, "reboot", launch)


def upgrade_and_roll_back(workspace: Workspace, old: Staged, new: Staged, launch: Launch | None) -> None:
    if not prepare(workspace, [old, new]):
        return
    for stage, plugin in (("old", old), ("new", new), ("rollback", old)):
        if not add(workspace, f"add-{stage}", plugin):
            return
        if dsh.dump(workspace, f"dump-{stage}").ok and launch:
            window = 0 if stage == "rollback" else workspace.rig.scenario.late_window
            boot(workspace, f"boot-{stage}", launch.with_plugin(), window=window, dialogue=True)


def run_own_probe(workspace: Workspace, plugin: Staged, launch: Launch) -> None:
    probe = workspace.rig.scenario.probe
    if not (probe and prepare(workspace, [plugin]) and add(workspace, "add", plugin)):
        return
    # Inside the profile, the module can import the host's packages as a plugin can.
    module = _copy_together([probe.module, *probe.files], workspace.profile_folder / "own-probe")[0]
    overlays = _copy_together([probe.overlay], module.parent) if probe.overlay else []
    out = workspace.new_folder("output")
    task = {"own": {"module": str(module), "out": str(out)}}
    boot(workspace, "boot", launch.with_plugin(), task, dialogue=True, overlays=overlays)
    files = sorted(path for path in out.iterdir() if path.name.isprintable()) if not out.is_symlink() else []
    for path in files[:OUTPUT_FILES]:
        if (data := read_attachment(path)) is not None:
            workspace.recorder.attach(f"output/{path.name.replace(chr(92), '_')}", data)


def _observe(workspace: Workspace, plugin: Staged, launch: Launch) -> None:
    expect = workspace.rig.scenario.expect
    manifest = plugin.package(workspace.rig.shelf).manifest
    task = {
        "client": manifest.name if manifest.has_client else None,
        "calls": msgspec.to_builtins(expect.call),
        "routes": msgspec.to_builtins(expect.route),
    }
    before = _store_state(workspace)
    boot(workspace, "boot", launch.with_plugin(), task, window=workspace.rig.scenario.late_window, dialogue=True)
    if _store_state(workspace) != before:
        workspace.recorder.note("store-changed", True)


def _store_state(workspace: Workspace) -> str:
    with suppress(OSError):
        return fingerprint(workspace.root / "pnpm" / "store")[0]
    return ""


def _copy_together(files: list[str], target: Path) -> list[Path]:
    """Copy files so that they keep their places relative to each other."""
    base = Path(os.path.commonpath([Path(file).resolve().parent for file in files]))
    copies = [target / Path(file).resolve().relative_to(base) for file in files]
    for file, copy in zip(files, copies, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return copies
