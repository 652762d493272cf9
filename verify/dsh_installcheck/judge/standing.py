"""Which results stand when several bundles are read together, and how those that look alike are told apart."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec import UNSET, structs

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.identity import Identity, identify
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.formats.versions import exact_version, npm_order


@dataclass(frozen=True)
class Run:
    """One run of one cell."""

    result: Result
    evidence: Evidence
    identity: Identity
    started: str
    # The folder, file or address that the plugin came from.
    origin: str
    # Descriptions that can tell this cell from another, with the simplest first.
    traits: tuple[str, ...]
    platform: str


def runs_of(evidence: Evidence, results: Iterable[Result]) -> list[Run]:
    runs = []
    for result in results:
        cell = evidence.cell(result.id)
        identity = identify(cell)
        traits = (
            f"scenario {cell.scenario.name or 'unnamed'}",
            f"profile {cell.profile}",
            f"depth {cell.scenario.depth}",
            f"with {', '.join(plugin.name for plugin in cell.neighbours) or 'no other plugin'}",
            "with first use" if cell.scenario.use else "no first use",
            "in a browser" if cell.scenario.browser else "no browser",
            "with features" if cell.scenario.features else "no features",
            cell.toolchain.platform or "no platform",
            f"build {cell.host.digest[:8] or 'none'}",
            f"checks {identity.request[:4]}{identity.outcome_of[:4]}",
        )
        runs.append(Run(result, evidence, identity, cell.started, cell.plugin.spec, traits, cell.toolchain.platform))
    return runs


def standing(runs: Sequence[Run]) -> list[Run]:
    """Return the latest conclusive run of each cell, and an inconclusive run only if its request has no other."""
    by_identity = defaultdict(list)
    for run in runs:
        if run.result.observed != "inconclusive":
            by_identity[run.identity.exact].append(run)
    answered = {run.identity.request for same in by_identity.values() for run in same}
    for run in runs:
        if run.result.observed == "inconclusive" and run.identity.request not in answered:
            by_identity[run.identity.request, ""].append(run)
    return [run for same in by_identity.values() for run in _latest(same)]


def of_newest_versions(runs: Sequence[Run]) -> list[Run]:
    """Drop a plugin's runs from bundles that lack its newest version. A bundle that has it keeps all versions."""
    newest: dict[str, str] = {}
    for plugin in (run.result.plugin for run in runs if exact_version(run.result.plugin.version)):
        newest[plugin.name] = max(plugin.version, newest.get(plugin.name, plugin.version), key=npm_order)
    current = {
        (run.evidence, run.result.plugin.name)
        for run in runs
        if run.result.plugin.version == newest.get(run.result.plugin.name)
    }
    return [
        run
        for run in runs
        if (run.evidence, run.result.plugin.name) in current or not exact_version(run.result.plugin.version)
    ]


def _latest(same: Sequence[Run]) -> list[Run]:
    """Return a cell's runs from its latest bundle. There can be several, as a list can name a tarball twice."""
    last = max(same, key=lambda run: (run.started, run.result.observed == "fail"))
    others = [run for run in same if run.evidence is not last.evidence and run.result.observed != last.result.observed]
    if not others:
        return [run for run in same if run.evidence is last.evidence]
    other = max(others, key=lambda run: run.started)
    cause = next((f": {found.message}" for found in other.result.findings if found.severity == "error"), ".")
    remark = finding("repeat.disagreement", f"This same cell gave {other.result.observed} at {other.started}{cause}")
    noted = replace(last, result=structs.replace(last.result, findings=[*last.result.findings, remark]))
    return [noted if run is last else run for run in same if run.evidence is last.evidence]


def told_apart(runs: Sequence[Run]) -> list[Result]:
    """Return the runs' results, with a note on each that would otherwise look the same as another."""
    results = plugins_told_apart([run.result for run in runs])
    nodes = len({result.node for result in results if result.node}) > 1
    for alike in _groups(
        results,
        lambda r: (r.plugin.name, r.plugin.version, r.plugin_note, r.host.version, r.host.source, nodes and r.node),
    ):
        columns = zip(*(runs[place].traits for place in alike), strict=True)
        telling = max(columns, key=lambda column: len(set(column)))
        for place, trait in zip(alike, telling, strict=True) if len(set(telling)) > 1 else ():
            results[place] = structs.replace(results[place], host_note=trait)
    return results


def plugins_told_apart(results: Sequence[Result]) -> list[Result]:
    """Add a note to results whose tarballs differ but have the same name and version.

    Writing claims changes a tarball, so two such tarballs count as one plugin unless they ran on the same host.
    """
    marked = [
        structs.replace(r, plugin_note=UNSET, host_note=UNSET) if r.plugin_note or r.host_note else r for r in results
    ]
    clashing = {
        (marked[alike[0]].plugin.name, marked[alike[0]].plugin.version)
        for alike in _groups(marked, lambda r: (r.plugin.name, r.plugin.version, r.host.version, r.host.source))
        if len({marked[place].plugin.sha256 for place in alike} - {""}) > 1
    }
    return [
        structs.replace(result, plugin_note=f"tarball {result.plugin.sha256[:12]}")
        if result.plugin.sha256 and (result.plugin.name, result.plugin.version) in clashing
        else result
        for result in marked
    ]


def _groups(results: Sequence[Result], key: Callable[[Result], object]) -> list[list[int]]:
    places = defaultdict(list)
    for place, result in enumerate(results):
        places[key(result)].append(place)
    return [group for group in places.values() if len(group) > 1]
