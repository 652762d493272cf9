"""Put a profile into its starting state, add a plugin to it, and note what was really installed."""

import json
import os
import posixpath
import shutil
from collections.abc import Sequence
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Installed
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.formats.manifest import read_manifest
from dsh_installcheck.provision.plugins.committed import as_repository
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run import dsh
from dsh_installcheck.run.modules import installed_folders
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.native import native


def prepare(workspace: Workspace, subjects: Sequence[PackedPlugin] = (), *, create: bool = False) -> bool:
    """Write the user's patch, approve builds and add the neighbours. `subjects` are the plugins to add later."""
    testbed = workspace.testbed
    if (create or testbed.user_patch is not None or testbed.scenario.allow_builds) and not dsh.create_profile(
        workspace
    ).ok:
        return False
    if testbed.user_patch is not None:
        (workspace.profile_folder / "cordis.patch.yml").write_bytes(testbed.user_patch)
    if approved := testbed.scenario.allow_builds:
        # pnpm approves a tarball by its name and path together.
        tarballs = [
            f"{plugin.record.name}@file:{_seen_from_profile(workspace, plugin)}"
            for plugin in (*testbed.neighbours, *subjects)
            if plugin.record.name in approved
        ]
        with (workspace.profile_folder / "pnpm-workspace.yaml").open("a", encoding="utf-8") as settings:
            settings.write(f"\nallowBuilds: {json.dumps(dict.fromkeys([*approved, *tarballs], True))}\n")
    return all(
        add_plugin(workspace, layout.neighbour_step(number), plugin)
        for number, plugin in enumerate(testbed.neighbours, 1)
    )


def prepare_and_add(workspace: Workspace, step: str, plugin: PackedPlugin | None) -> bool:
    """Prepare the profile and add the plugin. With None, nothing is added, which makes a control."""
    return prepare(workspace, [plugin] if plugin else []) and (plugin is None or add_plugin(workspace, step, plugin))


def stage_plugin(workspace: Workspace, plugin: PackedPlugin) -> str:
    """Put the plugin where the host can read it, and return what pnpm is given to install it."""
    # The copy is named after its hash, because pnpm keeps the old code when new bytes arrive at a path that it knows.
    tarball = shutil.copyfile(plugin.tarball(workspace.testbed.tarballs), _staged(workspace, plugin))
    if plugin.by_name:
        return f"{plugin.record.name}@{plugin.record.version}"
    if plugin.record.as_git:
        return as_repository(tarball, tarball.with_suffix(".git"))
    return native.tarball_argument(tarball, workspace.profile_folder)


def add_plugin(workspace: Workspace, step: str, plugin: PackedPlugin) -> bool:
    testbed, record = workspace.testbed, plugin.record
    if record.name == testbed.exempt and not dsh.allow_version(workspace, record.name, record.version).ok:
        return False
    builds_later = record.name == testbed.built_offline
    if not dsh.add(workspace, step, stage_plugin(workspace, plugin), runs_scripts=not builds_later).ok:
        return False
    workspace.recorder.note(layout.note_of(step, layout.INSTALLED), _installed(workspace, plugin))
    return not builds_later or dsh.build_offline(workspace).ok


def _staged(workspace: Workspace, plugin: PackedPlugin) -> Path:
    return plugin.tarball(workspace.stage)


def _seen_from_profile(workspace: Workspace, plugin: PackedPlugin) -> str:
    return Path(os.path.relpath(_staged(workspace, plugin), workspace.profile_folder)).as_posix()


def _installed(workspace: Workspace, plugin: PackedPlugin) -> Installed:
    modules = workspace.profile_folder / "node_modules"
    folder = modules / plugin.record.name
    package = plugin.package
    programs = package.manifest.data.get("bin")
    # pnpm rewrites a program's first line if it ends in CRLF, and manages bundled dependencies itself.
    exempt = {
        posixpath.normpath(str(path)) for path in (programs.values() if isinstance(programs, dict) else [programs])
    }
    differing = [
        name
        for name, digest in package.digests.items()
        if name not in exempt and "node_modules/" not in name
        if not (folder / name).is_file() or file_digest(folder / name) != digest
    ]
    try:
        version = read_manifest(folder).version
    except InputError:
        version = None
    return Installed(version, differing[:50], sorted({name for name, _ in installed_folders(modules)}))
