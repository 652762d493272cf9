"""Compare the compatibility claims in a plugin's manifest with evidence, and write them from it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.json_edit import set_member
from dsh_installcheck.formats.manifest import SOURCES, Manifest, excluding_ranges, read_manifest
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.claims import (
    OPERATIONS,
    STORE_WINDOW,
    Remark,
    Support,
    review,
    review_ranges,
    supported_range,
)
from dsh_installcheck.judge.standing import runs_of, standing
from dsh_installcheck.judge.steps import PARTIAL
from dsh_installcheck.provision.network.registry import newest_supported
from dsh_installcheck.provision.plugins.spec import pin_plugin
from dsh_installcheck.provision.provisioner import Provisioner, open_provisioner
from dsh_installcheck.provision.toolchain.tools import Tools, provide_tools
from dsh_installcheck.publishing.current_plugin import CurrentPlugin
from dsh_installcheck.report.wording import counted
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.files import replace_file

BLOCK = ("dsh", "compatibility")
REGISTRY_SECONDS = 20


class Claim(Struct):
    version: str
    declared: object
    evidence: str | None
    sources: str


def check_claims(
    provisioner: Provisioner, plugin: Path, bundles: Sequence[Path], *, write: bool
) -> tuple[list[Claim], list[Remark], str | None]:
    """Return the claims, the remarks on them, and the range for `engines.dsh` that the evidence supports."""
    current = CurrentPlugin(provisioner, pin_plugin(provisioner, os.fspath(plugin.resolve()))[0])
    if write and current.ref.kind != "folder":
        raise InputError("--write needs the plugin's folder.")
    results, remarks = _evidence_for(current, current.ref.name, bundles)
    if write and not results:
        message = f"Nothing is written: no conclusive cell has checked {current.ref.name} as it is now."
        remarks.append(Remark("error", message))
    support = _support(provide_tools(provisioner), current.manifest(), results)
    if write and _write(current.folder / "package.json", read_manifest(current.folder), support):
        current.forget_package()
    declared = current.manifest().declared_releases
    if current.ref.kind == "folder" and declared != read_manifest(current.folder).declared_releases:
        remarks.append(Remark("warning", "Packing changes dshReleases. Users get the packed one, which is shown here."))
    claims = [Claim(version, declared.get(version), found.status, found.sources) for version, found in support.items()]
    remarks += [*review(declared, support, _newest_releases()), *review_ranges(current.manifest().host_ranges, support)]
    return claims, remarks, supported_range(support)


def _evidence_for(current: CurrentPlugin, name: str, bundles: Sequence[Path]) -> tuple[list[Result], list[Remark]]:
    usable, stale = [], 0
    for bundle in bundles:
        with audited(bundle) as audit:
            whole = (one for one in audit.results if one.observed != "inconclusive" and one.extent != PARTIAL)
            own = [result for result in whole if result.plugin.name == name]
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
