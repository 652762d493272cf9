"""`claims`."""

import argparse
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.commands.files import replace_file
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.commands.selection import open_provisioner
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.json_edit import set_member
from dsh_installcheck.formats.manifest import SOURCES, Manifest, excluding_ranges, read_manifest
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.judge.claims import OPERATIONS, STORE_WINDOW, Remark, Support, review
from dsh_installcheck.judge.standing import runs_of, standing
from dsh_installcheck.judge.wording import counted, one_line
from dsh_installcheck.provision.plugin import fetch_plugin
from dsh_installcheck.provision.plugin_spec import PluginRef, pin_plugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.registry import newest_supported
from dsh_installcheck.provision.source_tree import SourceTree
from dsh_installcheck.provision.toolchain import Tools, provide_tools
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder

BLOCK = ("dsh", "compatibility")
REGISTRY_SECONDS = 20
HARMLESS_TO_PUBLISH = {"access", "registry", "tag", "provenance"}


def main(arguments: argparse.Namespace) -> int:
    with open_provisioner(Scenario(trust_plugins=arguments.trust_plugins)) as provisioner:
        current = _Current(provisioner, pin_plugin(provisioner, os.fspath(arguments.folder.resolve()))[0])
        if arguments.write and current.ref.kind != "folder":
            raise InputError("--write needs the plugin's folder.")
        results, remarks = _evidence_for(current, current.ref.name, arguments.bundles)
        support = _support(provide_tools(provisioner), current.manifest(), results)
        if arguments.write and _write(current.folder / "package.json", read_manifest(current.folder), support):
            current.has_changed()
        declared = current.manifest().declared_releases
    if current.ref.kind == "folder" and declared != read_manifest(current.folder).declared_releases:
        remarks.append(Remark("warning", "Packing changes dshReleases. Users get the packed one, which is shown here."))
    remarks += review(declared, support, _newest_releases())
    failed = any(remark.severity == "error" for remark in remarks)
    claims = [
        {"version": version, "declared": declared.get(version), "evidence": found.status, "sources": found.sources}
        for version, found in support.items()
    ]
    if arguments.json:
        print_json(verdict="fail" if failed else "pass", claims=claims, remarks=remarks)
        return int(failed)
    for claim in claims:
        evidence = f"{claim['evidence'] or 'not enough'} ({claim['sources']})" if claim["sources"] else "none"
        print(one_line(f"dsh {claim['version']}: declared {claim['declared'] or 'nothing'}, evidence {evidence}"))
    for remark in remarks:
        print(f"{remark.severity}: {one_line(remark.message)}")
    return int(failed)


@dataclass
class _Current:
    """The plugin as it is now. A folder is built again only where its packing could change the manifest."""

    provisioner: Provisioner
    ref: PluginRef
    # From the evidence, if that was made with --build.
    built: tuple[Scenario, Manifest] | None = None
    _package: Package | None = None

    @property
    def folder(self) -> Path:
        return Path(self.ref.source)

    def was_checked_by(self, evidence: Evidence, result: Result) -> bool:
        package, cell = evidence.package(result.plugin.sha256), evidence.cell(result.id)
        if not (cell.plugin.built_from and self.ref.kind == "folder"):
            return package.contents_digest == self._packed().contents_digest
        self.built = Scenario(build=cell.scenario.build), package.manifest
        return cell.plugin.built_from == self._sources.digest(package.digests)

    def manifest(self) -> Manifest:
        """As users get it."""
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

    def has_changed(self) -> None:
        self._package = None

    @cached_property
    def _sources(self) -> SourceTree:
        return SourceTree.read(self.folder)

    def _packed(self, scenario: Scenario | None = None) -> Package:
        if self._package is None:
            with scratch_folder() as tarballs:
                scenario = structs.replace(scenario or Scenario(), trust_plugins=self.provisioner.settings.trusting)
                self._package = fetch_plugin(self.provisioner, self.ref, tarballs, scenario).package
        return self._package


def _evidence_for(current: _Current, name: str, bundles: Sequence[Path]) -> tuple[list[Result], list[Remark]]:
    usable, stale = [], 0
    for bundle in bundles:
        with audited(bundle) as audit:
            own = [
                result for result in audit.results if result.plugin.name == name and result.observed != "inconclusive"
            ]
            same = [result for result in own if current.was_checked_by(audit.evidence, result)]
            usable += runs_of(audit.evidence, same)
            stale += len(own) - len(same)
    results = [run.result for run in standing(usable)]
    remarks = [
        Remark("warning", f"dsh {result.host.version}: the latest run counts. {found.message}")
        for result in results
        for found in result.findings
        if found.check == "repeat.disagreement"
    ]
    message = f"Not counted: {counted(stale, 'cell')} run with other contents of {name}. Run the check again."
    return results, [*remarks, *([Remark("warning", message)] if stale else [])]


def _support(tools: Tools, manifest: Manifest, results: Sequence[Result]) -> dict[str, Support]:
    versions = sorted({*manifest.declared_versions, *(result.host.version for result in results)}, key=npm_order)
    ranges = manifest.host_ranges
    answers = iter(tools.satisfies([(version, wanted) for version in versions for wanted in ranges.values()]))
    return {
        version: Support(
            [result for result in results if result.host.version == version],
            excluding_ranges(ranges, {name: bool(next(answers)) for name in ranges}),
        )
        for version in versions
    }


def _newest_releases() -> list[str] | None:
    with open_provisioner(Scenario(timeout=REGISTRY_SECONDS)) as provisioner:
        try:
            return newest_supported(provisioner, provide_tools(provisioner), STORE_WINDOW) or None
        except UnavailableError:
            return None


def _write(path: Path, manifest: Manifest, support: Mapping[str, Support]) -> bool:
    text = before = path.read_bytes().decode()
    for version, found in support.items():
        declared = manifest.declared_releases.get(version)
        if (claim := found.claim(declared)) and claim != declared:
            text = set_member(text, (*BLOCK, "dshReleases", version), claim)
        sources, noted = {result.host.source for result in found.results}, manifest.table(*BLOCK, SOURCES).get(version)
        source = "npm" if "npm" in sources else "wheel" if "wheel" in sources else None
        if claim and source and source != (noted or "npm"):
            text = set_member(text, (*BLOCK, SOURCES, version), source)
        recorded = manifest.table(*BLOCK, "dshOperations", version)
        operations = {**dict.fromkeys(OPERATIONS, "unknown"), **recorded, **found.operations}
        for name, status in operations.items() if found.results else ():
            if recorded.get(name) != status:
                text = set_member(text, (*BLOCK, "dshOperations", version, name), status)
    if text != before:
        replace_file(path, text.encode())
    return text != before
