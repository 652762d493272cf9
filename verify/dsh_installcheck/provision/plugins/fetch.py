"""Turn a pinned plugin into one tarball, named by its SHA-256."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dsh_installcheck.bundle.record import PluginRecord
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.installer_errors import NOT_SERVED, InstallerError
from dsh_installcheck.formats.manifest import read_manifest
from dsh_installcheck.formats.package import Package, read_package
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.provision.network.access import installer, user_network
from dsh_installcheck.provision.network.registry import download_url, plugin_absent
from dsh_installcheck.provision.plugins import building
from dsh_installcheck.provision.plugins.committed import pack_committed
from dsh_installcheck.provision.plugins.git import clone, path_in_repository
from dsh_installcheck.provision.plugins.packing import left_out, maps_left_out, pack
from dsh_installcheck.provision.plugins.project import is_only_read, open_project, packs_with_code
from dsh_installcheck.provision.plugins.run_outputs import drop_run_outputs
from dsh_installcheck.provision.plugins.source_digest import SourceDigest
from dsh_installcheck.provision.plugins.source_tree import SourceTree
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS, PluginRef
from dsh_installcheck.provision.plugins.working_copy import WorkingCopy
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.sandbox import provide_sandbox
from dsh_installcheck.provision.toolchain.tools import provide_tools
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder

# Earlier versions of pnpm run the scripts of a git dependency without approval.
FIRST_REFUSING_PNPM = "10.26.0"


@dataclass(frozen=True)
class PackedPlugin:
    record: PluginRecord
    # A plugin from a registry is added by name, as its users add it.
    by_name: bool = False
    contents: Package | None = None
    # The source maps that the plugin's folder has for the packed scripts, and the tarball leaves out.
    unpacked_maps: Mapping[str, bytes] = field(default_factory=dict)

    def tarball(self, folder: Path) -> Path:
        return folder / f"{self.record.sha256}.tgz"

    @property
    def package(self) -> Package:
        assert self.contents, "a plugin that could not be fetched is never run"
        return self.contents


def describe(ref: PluginRef) -> PluginRecord:
    """What can be said of a plugin before it is fetched, without any path of this machine."""
    local = ref.kind in ("folder", "tarball", "unusable") or ref.source.startswith("file:")
    # A signed address has its credential in the query.
    spec = re.sub(r"\?.*", "?<query>", ref.source) if ref.kind == "url" else ref.source
    return PluginRecord(ref.name, ref.version, ref.kind, Path(spec).name if local else spec)


def fetch_plugin(provisioner: Provisioner, ref: PluginRef, tarballs: Path, scenario: Scenario) -> PackedPlugin:
    """Fetch or pack a plugin, and put its tarball in the folder `tarballs`."""
    if ref.problem:
        raise UnavailableError(ref.problem.check, ref.problem.message)
    record, folder, sources = describe(ref), None, None
    with scratch_folder(name=_name_of_build(ref, scenario)) as scratch:
        provisioner.hide(scratch, "<scratch>")
        if ref.kind == "tarball":
            tarball = Path(shutil.copyfile(ref.source, scratch / "plugin.tgz"))
        elif ref.kind == "registry":
            tarball = _download(provisioner, ref, scratch)
            record.is_published = user_network(provisioner).is_default_for(ref.name)
        elif ref.kind == "url":
            tarball = download_url(provisioner, ref.source, scratch)
        else:
            top = scratch / "source"
            folder = clone(provisioner, ref.source, top) if ref.kind == "git" else Path(ref.source)
            sources = SourceDigest(SourceTree.read(folder)) if scenario.build else None
            copy = None
            if ref.kind == "folder" and _needs_copy(folder, scenario):
                copy = _copy(provisioner, folder, top, scenario)
                folder = copy.folder
            tarball = _pack(provisioner, record, folder, top, scenario, copy)
        package = read_package(tarball, record.spec)
        if ref.kind == "folder" and drop_run_outputs(tarball, package.digests):
            package = read_package(tarball, record.spec)
        if ref.kind == "registry" and (package.manifest.name, package.manifest.version) != (ref.name, ref.version):
            message = f"The registry served {package.manifest.name}@{package.manifest.version} for {ref.source}."
            raise UnavailableError("registry.integrity", message)
        record.name, record.version, record.sha256 = (
            package.manifest.name,
            package.manifest.version,
            package.sha256,
        )
        record.unpacked = left_out(folder, set(package.digests)) if folder else []
        record.built_from = sources.of_build(package.digests) if sources else ""
        record.directory = path_in_repository(Path(ref.source) if ref.kind == "folder" else folder)
        maps = maps_left_out(folder, package.digests) if folder else {}
        plugin = PackedPlugin(record, ref.kind == "registry", package, maps)
        shutil.move(tarball, plugin.tarball(tarballs))
    return plugin


def _name_of_build(ref: PluginRef, scenario: Scenario) -> str:
    """Bundlers put the path of a build into its output, so a plugin is always built in the same place."""
    if ref.kind == "folder" and _needs_copy(Path(ref.source), scenario):
        return ref.name
    return ref.source if ref.kind == "git" and (scenario.build or scenario.allow_builds) else ""


def _needs_copy(folder: Path, scenario: Scenario) -> bool:
    return scenario.depth != "scan" and bool(scenario.build or not is_only_read(folder))


def _copy(provisioner: Provisioner, folder: Path, top: Path, scenario: Scenario) -> WorkingCopy:
    copy = WorkingCopy(SourceTree.read(folder), top)
    provisioner.hide(copy.sources.top, "<plugin>")
    runs_code = bool(scenario.build) or packs_with_code(folder)
    if runs_code:
        copy.add_repository()
    copy.add_sources()
    if scenario.build:
        return copy
    if runs_code or read_manifest(folder).bundles_dependencies:
        copy.add_dependencies(provide_sandbox(provisioner, scenario))
    else:
        copy.add_workspace_links()
    return copy


def _pack(
    provisioner: Provisioner,
    record: PluginRecord,
    folder: Path,
    top: Path,
    scenario: Scenario,
    copy: WorkingCopy | None,
) -> Path:
    """Pack a plugin's folder. `top` is the clone or the copy that holds the folder, if there is one."""
    scratch, prepares = top.parent, False
    if scenario.depth == "scan":
        # Packing with the project's own manager would run its scripts.
        record.packed_by, record.as_git = "listing", record.source == "git"
        return pack_committed(provisioner, folder, scratch / "plugin.tgz")
    if record.source == "git" and not scenario.build:
        tarball = pack_committed(provisioner, folder, scratch / "plugin.tgz")
        unasked = bool(scenario.pnpm) and npm_order(scenario.pnpm or "") < npm_order(FIRST_REFUSING_PNPM)
        approved = read_manifest(folder).name in scenario.allow_builds
        package = read_package(tarball, record.spec)
        # A script that may run needs the whole checkout, so it runs here.
        prepares = (approved or unasked) and package.manifest.builds_from_git(package.digests)
        if not prepares:
            record.packed_by, record.as_git = "git", not approved
            return tarball
    if not scenario.is_trusting:
        building.forget_login(top)
    sandbox = provide_sandbox(provisioner, scenario, fetched=record.source in FETCHED_KINDS)
    own, builds = record.source == "folder", bool(scenario.build or prepares)
    opened = partial(open_project, provisioner, scratch=scratch, own=own, sandbox=sandbox, builds=builds, copy=copy)
    with opened(folder) as project:
        if scenario.build:
            building.fetch_submodules(project, top)
        if scenario.build and (tools_folder := building.enclosing_tools_folder(folder, top)):
            with opened(tools_folder) as enclosing:
                building.install_dependencies(enclosing, "tools")
        if scenario.build or prepares:
            building.install_dependencies(project)
        if scenario.build:
            building.build(project, [] if scenario.build is True else scenario.build)
        record.packed_by = project.manager.name
        return pack(project, scratch / "packed")


def _download(provisioner: Provisioner, ref: PluginRef, folder: Path) -> Path:
    tools = provide_tools(provisioner)
    with installer(provisioner, tools.programs) as (work, env):
        # pnpm checks the tarball against the registry's integrity value, and saves it unchanged.
        argv = [tools.pnpm, "pack", ref.source, "--silent", "--pack-destination", folder]
        outcome = provisioner.fetch("download", argv, work, env | {"pnpm_config_minimum_release_age": "0"})
    if outcome.ok:
        return next(folder.glob("*.tgz"))
    if InstallerError.of(outcome.output).code in NOT_SERVED:
        raise plugin_absent(ref.source)
    raise provisioner.failure(outcome, ref.source, "registry.unavailable")
