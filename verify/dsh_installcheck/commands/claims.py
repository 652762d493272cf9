"""`claims`."""

import argparse
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.commands.files import replace_file
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.commands.selection import open_provisioner
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.json_edit import set_member
from dsh_installcheck.formats.manifest import Manifest, excluding_ranges, read_manifest
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.judge.claims import OPERATIONS, STORE_WINDOW, Remark, Support, review
from dsh_installcheck.judge.standing import runs_of, standing
from dsh_installcheck.judge.wording import counted, one_line
from dsh_installcheck.provision.plugin import fetch_plugin
from dsh_installcheck.provision.plugin_spec import PluginRef
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.registry import host_releases
from dsh_installcheck.provision.source_tree import SourceTree
from dsh_installcheck.provision.toolchain import Tools, provide_tools
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder

BLOCK = ("dsh", "compatibility")
REGISTRY_SECONDS = 20


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.resolve()
    manifest = read_manifest(folder)
    with open_provisioner(Scenario()) as provisioner:
        results, remarks = _evidence_for(_Current(provisioner, folder, manifest), manifest.name, arguments.bundles)
        support = _support(provide_tools(provisioner), manifest, results)
    newest = _newest_releases()
    if arguments.write:
        _write(folder / "package.json", manifest, support)
    declared = read_manifest(folder).declared_releases
    remarks += review(declared, support, newest)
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
    """The folder as it is now. It is packed only for evidence that was made without --build."""

    provisioner: Provisioner
    folder: Path
    manifest: Manifest

    def was_checked_by(self, evidence: Evidence, result: Result) -> bool:
        package = evidence.package(result.plugin.sha256)
        if built_from := evidence.cell(result.id).plugin.built_from:
            return built_from == self._sources.digest(package.digests)
        return package.contents_digest == self._contents

    @cached_property
    def _sources(self) -> SourceTree:
        return SourceTree.read(self.folder)

    @cached_property
    def _contents(self) -> str:
        with scratch_folder() as tarballs:
            ref = PluginRef("folder", os.fspath(self.folder), self.manifest.name, self.manifest.version)
            return fetch_plugin(self.provisioner, ref, tarballs, Scenario()).package.contents_digest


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
            return host_releases(provisioner, provide_tools(provisioner)).versions[-STORE_WINDOW:] or None
        except UnavailableError:
            return None


def _write(path: Path, manifest: Manifest, support: Mapping[str, Support]) -> None:
    text = before = path.read_bytes().decode()
    for version, found in support.items():
        declared = manifest.declared_releases.get(version)
        if (claim := found.claim(declared)) and claim != declared:
            text = set_member(text, (*BLOCK, "dshReleases", version), claim)
        recorded = manifest.table(*BLOCK, "dshOperations", version)
        operations = {**dict.fromkeys(OPERATIONS, "unknown"), **recorded, **found.operations}
        for name, status in operations.items() if found.results else ():
            if recorded.get(name) != status:
                text = set_member(text, (*BLOCK, "dshOperations", version, name), status)
    if text != before:
        replace_file(path, text.encode())
