"""Turn a pinned plugin into one tarball, named by its SHA-256."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle.record import PluginRecord
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.package import Package, read_package
from dsh_installcheck.provision.access import installer
from dsh_installcheck.provision.git import clone
from dsh_installcheck.provision.packing import left_out, pack
from dsh_installcheck.provision.plugin_spec import PluginRef
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.registry import NOT_SERVED, plugin_absent
from dsh_installcheck.provision.run_outputs import drop_run_outputs
from dsh_installcheck.provision.toolchain import provide_tools
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder


@dataclass(frozen=True)
class PackedPlugin:
    record: PluginRecord
    # A plugin from a registry is added by name, as its users add it.
    by_name: bool = False
    contents: Package | None = None

    def tarball(self, folder: Path) -> Path:
        return folder / f"{self.record.sha256}.tgz"

    @property
    def package(self) -> Package:
        assert self.contents, "a plugin that could not be fetched is never run"
        return self.contents


def describe(ref: PluginRef) -> PluginRecord:
    """What can be said of a plugin before it is fetched, without any path of this machine."""
    local = ref.kind in ("folder", "tarball", "unusable") or ref.source.startswith("file:")
    return PluginRecord(ref.name, ref.version, ref.kind, Path(ref.source).name if local else ref.source)


def fetch_plugin(provisioner: Provisioner, ref: PluginRef, tarballs: Path, scenario: Scenario) -> PackedPlugin:
    """Put its tarball in the folder `tarballs`."""
    if ref.problem:
        raise UnavailableError(ref.problem.check, ref.problem.message)
    record, folder = describe(ref), None
    with scratch_folder() as scratch:
        provisioner.hide(scratch, "<scratch>")
        if ref.kind == "tarball":
            tarball = Path(shutil.copyfile(ref.source, scratch / "plugin.tgz"))
        elif ref.kind == "registry":
            tarball = _download(provisioner, ref, scratch)
        else:
            checkout = scratch / "checkout" if ref.kind == "git" else None
            folder = clone(provisioner, ref.source, checkout) if checkout else Path(ref.source)
            (scratch / "packed").mkdir()
            tarball, record.packed_by = pack(
                provisioner, folder, scratch / "packed", checkout=checkout, isolate=scenario.isolate
            )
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
        plugin = PackedPlugin(record, ref.kind == "registry", package)
        shutil.move(tarball, plugin.tarball(tarballs))
    return plugin


def _download(provisioner: Provisioner, ref: PluginRef, folder: Path) -> Path:
    tools = provide_tools(provisioner)
    with installer(provisioner, tools.programs) as (work, env):
        # pnpm checks the tarball against the registry's integrity value, and saves it unchanged.
        argv = [tools.pnpm, "pack", ref.source, "--silent", "--pack-destination", folder]
        outcome = provisioner.fetch("download", argv, work, env | {"pnpm_config_minimum_release_age": "0"})
    if outcome.ok:
        return next(folder.glob("*.tgz"))
    if any(code in outcome.output for code in NOT_SERVED):
        raise plugin_absent(ref.source)
    raise provisioner.failure(outcome, ref.source, "registry.unavailable")
