"""The plugin as it is now, to compare it with the plugin that a bundle checked."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.manifest import Manifest, read_manifest
from dsh_installcheck.formats.package import Package
from dsh_installcheck.provision.plugins.fetch import fetch_plugin
from dsh_installcheck.provision.plugins.source_digest import WRITTEN_BY_INIT, SourceDigest
from dsh_installcheck.provision.plugins.source_tree import SourceTree
from dsh_installcheck.provision.plugins.spec import PluginRef
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder

HARMLESS_TO_PUBLISH = {"access", "registry", "tag", "provenance"}


@dataclass
class CurrentPlugin:
    """The plugin's current files and manifest. A folder is built again only if its sources do not give the answer."""

    provisioner: Provisioner
    ref: PluginRef
    # The build settings and the packed manifest from the evidence, if that was made with --build.
    built: tuple[Scenario, Manifest] | None = None
    _package: Package | None = None
    # The digest of what a new build gives, or an empty text if that fails.
    _rebuilt: str | None = None

    @property
    def folder(self) -> Path:
        return Path(self.ref.source)

    def was_checked_by(self, evidence: Evidence, result: Result) -> bool:
        package, cell = evidence.package(result.plugin.sha256), evidence.cell(result.id)
        if not (cell.plugin.built_from and self.ref.kind == "folder"):
            return _contents(package) == _contents(self._packed())
        self.built = Scenario(build=cell.scenario.build), package.manifest
        if cell.plugin.built_from == self._sources.of_build(package.digests):
            return True
        # A file has changed, and only a new build shows whether that matters.
        if self._rebuilt is None:
            self._rebuilt = ""
            with suppress(UnavailableError):
                self._rebuilt = _contents(self._packed(self.built[0]))
        return _contents(package) == self._rebuilt

    def manifest(self) -> Manifest:
        """Return the manifest as users get it, which is after packing."""
        if self.ref.kind != "folder" or self._package:
            return self._packed().manifest
        own = read_manifest(self.folder)
        if (
            own.table("scripts").keys() & {"prepack", "prepare"}
            or own.table("publishConfig").keys() - HARMLESS_TO_PUBLISH
        ):
            with suppress(UnavailableError):
                return self._packed(self.built[0] if self.built else None).manifest
        # A manager turns `workspace:` and `catalog:` into ranges.
        return Manifest(self.built[1].data | {"dsh": own.table("dsh")}, own.has_bom) if self.built else own

    def forget_package(self) -> None:
        self._package = None

    @cached_property
    def _sources(self) -> SourceDigest:
        return SourceDigest(SourceTree.read(self.folder))

    def _packed(self, scenario: Scenario | None = None) -> Package:
        if self._package is None:
            with scratch_folder() as tarballs:
                scenario = structs.replace(scenario or Scenario(), trust_plugins=self.provisioner.settings.trusting)
                self._package = fetch_plugin(self.provisioner, self.ref, tarballs, scenario).package
        return self._package


def _contents(package: Package) -> str:
    def own(digests: dict[str, str]) -> dict[str, str]:
        return {name: digest for name, digest in digests.items() if not WRITTEN_BY_INIT.fullmatch(name)}

    return replace(package, digests=own(package.digests), prose_digests=own(package.prose_digests)).contents_digest
