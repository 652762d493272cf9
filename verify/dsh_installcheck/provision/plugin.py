"""Turn a pinned plugin into one tarball, staged under its SHA-256."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.evidence.record import PluginRecord
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.formats.package import Package, read_package
from dsh_installcheck.formats.patch import read_patch
from dsh_installcheck.provision.access import installer
from dsh_installcheck.provision.git import clone
from dsh_installcheck.provision.packing import left_out, pack
from dsh_installcheck.provision.plugin_spec import PluginRef
from dsh_installcheck.provision.registry import NOT_SERVED, plugin_absent
from dsh_installcheck.provision.supply import Supply
from dsh_installcheck.provision.toolchain import provide_tools
from dsh_installcheck.system.scratch import scratch_folder


@dataclass(frozen=True)
class Staged:
    record: PluginRecord
    # A plugin from a registry is added by name, as its users add it.
    by_name: bool = False

    def tarball(self, shelf: Path) -> Path:
        return shelf / f"{self.record.sha256}.tgz"

    def package(self, shelf: Path) -> Package:
        return _read_once(self.tarball(shelf), self.record.spec)


# A shelf names its files by their content, so a path always means the same package.
_read_once = functools.lru_cache(maxsize=4)(read_package)


def describe(ref: PluginRef) -> PluginRecord:
    """What can be said of a plugin before it is staged, without any path of this machine."""
    local = ref.kind in ("folder", "tarball", "unusable") or ref.source.startswith("file:")
    return PluginRecord(ref.name, ref.version, ref.kind, Path(ref.source).name if local else ref.source)


def stage(supply: Supply, ref: PluginRef, shelf: Path, *, isolate: bool) -> Staged:
    """Put the tarball on the shelf."""
    if ref.problem:
        raise UnavailableError(ref.problem.check, ref.problem.message)
    record, folder = describe(ref), None
    with scratch_folder() as scratch:
        supply.hide(scratch, "<scratch>")
        if ref.kind == "tarball":
            tarball = Path(shutil.copyfile(ref.source, scratch / "plugin.tgz"))
        elif ref.kind == "registry":
            tarball = _download(supply, ref, scratch)
        else:
            checkout = scratch / "checkout" if ref.kind == "git" else None
            folder = clone(supply, ref.source, checkout) if checkout else Path(ref.source)
            (scratch / "packed").mkdir()
            tarball, record.packed_by = pack(supply, folder, scratch / "packed", checkout=checkout, isolate=isolate)
        package = read_package(tarball, record.spec)
        # A patch past the limits is refused here, before a host is asked to expand it.
        read_patch(package)
        if ref.kind == "registry" and (package.manifest.name, package.manifest.version) != (ref.name, ref.version):
            message = f"The registry served {package.manifest.name}@{package.manifest.version} for {ref.source}."
            raise UnavailableError("registry.integrity", message)
        record.name, record.version, record.sha256 = (
            package.manifest.name,
            package.manifest.version,
            file_digest(tarball),
        )
        record.unpacked = left_out(folder, set(package.digests)) if folder else []
        staged = Staged(record, by_name=ref.kind == "registry")
        shutil.move(tarball, staged.tarball(shelf))
    return staged


def _download(supply: Supply, ref: PluginRef, folder: Path) -> Path:
    tools = provide_tools(supply)
    with installer(supply, tools.programs) as (work, env):
        # pnpm checks the tarball against the registry's integrity value, and saves it unchanged.
        argv = [tools.pnpm, "pack", ref.source, "--silent", "--pack-destination", folder]
        outcome = supply.fetch("download", argv, work, env | {"pnpm_config_minimum_release_age": "0"})
    if outcome.ok:
        return next(folder.glob("*.tgz"))
    if any(code in outcome.output for code in NOT_SERVED):
        raise plugin_absent(ref.source)
    raise supply.failure(outcome, ref.source, "registry.unavailable")
