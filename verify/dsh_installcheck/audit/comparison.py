"""What changed between two bundles."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct, structs

from dsh_installcheck.audit.bundle import Audited
from dsh_installcheck.bundle.record import CellRecord, Result, Touched, Verdict
from dsh_installcheck.catalogue import errors
from dsh_installcheck.formats.lockfile import moved_packages
from dsh_installcheck.formats.versions import in_family, npm_order
from dsh_installcheck.judge.standing import Run, runs_of

GROUPS = ("regressed", "fixed", "new", "unchanged", "inconclusive", "gone")


class Change(Struct):
    id: str
    plugin: str
    host: str
    old: Verdict | None
    new: Verdict | None
    moved: list[str]
    cause: str = ""
    extent: str = ""
    # What the plugin touched now, and not in the cell that this one is compared with. None if either did not watch.
    newly_touched: Touched | None = None


def compare(old: Audited, new: Audited) -> dict[str, list[Change]]:
    """Group the cells by what changed. A new plugin version pairs with the old one, but another scenario does not."""
    earlier: dict[tuple[str, str | None], list[Run]] = {}
    for run in runs_of(old.evidence, old.results):
        earlier.setdefault((run.identity.slot.plugin, run.identity.slot.node), []).append(run)
    runs, groups = runs_of(new.evidence, new.results), {group: list[Change]() for group in GROUPS}
    twins, packages = _pair(earlier, runs), dict[tuple[str, str], list[str]]()
    for run in runs:
        result, twin = run.result, twins.get(run.result.id)
        relatives = [other.result for other in earlier.get((run.identity.slot.plugin, run.identity.slot.node), [])]
        nearest = twin if twin and twin.observed != "inconclusive" else _predecessor(relatives, result)
        cell = new.evidence.cell(result.id)
        moved = list(_changed_inputs(old, old.evidence.cell(nearest.id), new, cell, packages)) if nearest else []
        change = _change(result, twin.observed if twin else None, result.observed, moved)
        change.newly_touched = _newly_touched(nearest, result)
        groups[_group(twin, result)].append(change)
    paired = {twin.id for twin in twins.values()}
    groups["gone"] = [_change(result, result.observed, None, []) for result in old.results if result.id not in paired]
    return groups


def _pair(earlier: dict[tuple[str, str | None], list[Run]], runs: list[Run]) -> dict[str, Result]:
    """Pair each old cell with at most one new cell: the most similar, since several plugins can have one name."""
    twins: dict[str, Result] = {}
    taken: set[str] = set()
    for likeness in map(attrgetter, ("result.plugin.sha256", "origin", "result.id", "identity.slot.plugin")):
        for run in (run for run in runs if run.result.id not in twins):
            slot = run.identity.slot
            for other in earlier.get((slot.plugin, slot.node), []):
                if other.result.id not in taken and other.identity.slot.same(slot) and likeness(other) == likeness(run):
                    twins[run.result.id] = other.result
                    taken.add(other.result.id)
                    break
    return twins


def _group(old: Result | None, new: Result) -> str:
    if new.observed == "inconclusive":
        return "inconclusive"
    if old is None or old.observed == "inconclusive":
        return "new"
    return "unchanged" if old.observed == new.observed else "regressed" if new.observed == "fail" else "fixed"


def _change(result: Result, old: Verdict | None, new: Verdict | None, moved: list[str]) -> Change:
    cause = next((found.message for found in errors(result.findings)), "")
    host = f"{result.host.version} ({result.host.source})"
    return Change(result.id, result.plugin.name, host, old, new, moved, cause, result.extent or "")


def _newly_touched(old: Result | None, new: Result) -> Touched | None:
    if not (old and old.touched and new.touched):
        return None
    pairs = zip(structs.astuple(old.touched), structs.astuple(new.touched), strict=True)
    return Touched(*([name for name in now if name not in before] for before, now in pairs))


def _predecessor(relatives: list[Result], result: Result) -> Result | None:
    """Find what to compare a cell on a new host with: the result on the newest earlier host that gave a verdict."""
    before = [
        r
        for r in relatives
        if r.observed != "inconclusive" and npm_order(r.host.version) <= npm_order(result.host.version)
    ]
    return max(
        before, key=lambda other: (other.host.source == result.host.source, npm_order(other.host.version)), default=None
    )


def _changed_inputs(
    old: Audited, before: CellRecord, new: Audited, after: CellRecord, packages: dict[tuple[str, str], list[str]]
) -> Iterator[str]:
    if after.plugin.sha256 and before.plugin.sha256 != after.plugin.sha256:
        yield "the plugin " + " -> ".join(f"{p.version} ({p.sha256[:12]})" for p in (before.plugin, after.plugin))
    was, now = before.host, after.host
    if (was.version, was.source) != (now.version, now.source):
        yield f"dsh {was.version} ({was.source}) -> {now.version} ({now.source})"
    if now.digest and was.digest != now.digest and was.source == now.source:
        if (was.digest, now.digest) not in packages:
            moves = moved_packages(old.evidence.lock(was.digest), new.evidence.lock(now.digest))
            packages[was.digest, now.digest] = [
                m for m in moves if was.version == now.version or not in_family(m.split()[0])
            ]
        yield from packages[was.digest, now.digest] or (
            [f"the build of dsh {now.version}"] if was.version == now.version else []
        )
    for name, first, second in (
        ("Node", before.toolchain.node, after.toolchain.node),
        ("pnpm", before.toolchain.pnpm, after.toolchain.pnpm),
        ("the platform", before.toolchain.platform, after.toolchain.platform),
        ("the profile", before.profile, after.profile),
        ("the depth", before.scenario.depth, after.scenario.depth),
    ):
        if second and first != second:
            yield f"{name} {first} -> {second}"
    if (
        now.digest
        and (was.version, before.scenario.depth) == (now.version, after.scenario.depth)
        and structs.replace(before.scenario, name=None) != structs.replace(after.scenario, name=None)
    ):
        yield "the scenario"
