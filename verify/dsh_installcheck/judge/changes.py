"""What changed between two bundles."""

from collections.abc import Iterator

from msgspec import Struct

from dsh_installcheck.bundle.record import CellRecord, Result, Verdict
from dsh_installcheck.formats.lockfile import moved_packages
from dsh_installcheck.formats.versions import in_family, npm_order
from dsh_installcheck.judge.audit import Audited
from dsh_installcheck.judge.catalogue import errors

GROUPS = ("regressed", "fixed", "new", "unchanged", "inconclusive", "gone")


class Change(Struct):
    id: str
    plugin: str
    host: str
    old: Verdict | None
    new: Verdict | None
    moved: list[str]
    cause: str = ""


def compare(old: Audited, new: Audited) -> dict[str, list[Change]]:
    """Cells are paired by plugin name, host and requested Node, so a new plugin version is the same cell."""
    earlier: dict[tuple[str, str | None], list[Result]] = {}
    for result in old.results:
        earlier.setdefault((result.plugin.name, old.evidence.cell(result.id).node_request), []).append(result)
    groups: dict[str, list[Change]] = {group: [] for group in GROUPS}
    paired, packages = set(), dict[tuple[str, str], list[str]]()
    for result in new.results:
        cell = new.evidence.cell(result.id)
        relatives = earlier.get((result.plugin.name, cell.node_request), [])
        twins = [r for r in relatives if (r.host.version, r.host.source) == (result.host.version, result.host.source)]
        twin = next((other for other in twins if other.id == result.id), twins[0] if twins else None)
        paired.add(twin.id if twin else None)
        nearest = twin if twin and twin.observed != "inconclusive" else _predecessor(relatives, result)
        moved = list(_moved(old, old.evidence.cell(nearest.id), new, cell, packages)) if nearest else []
        groups[_group(twin, result)].append(_change(result, twin.observed if twin else None, result.observed, moved))
    groups["gone"] = [_change(result, result.observed, None, []) for result in old.results if result.id not in paired]
    return groups


def _group(old: Result | None, new: Result) -> str:
    if new.observed == "inconclusive":
        return "inconclusive"
    if old is None or old.observed == "inconclusive":
        return "new"
    return "unchanged" if old.observed == new.observed else "regressed" if new.observed == "fail" else "fixed"


def _change(result: Result, old: Verdict | None, new: Verdict | None, moved: list[str]) -> Change:
    cause = next((found.message for found in errors(result.findings)), "")
    return Change(
        result.id, result.plugin.name, f"{result.host.version} ({result.host.source})", old, new, moved, cause
    )


def _predecessor(relatives: list[Result], result: Result) -> Result | None:
    """A cell on a new host is set against the newest earlier host that gave a verdict."""
    before = [
        r
        for r in relatives
        if r.observed != "inconclusive" and npm_order(r.host.version) <= npm_order(result.host.version)
    ]
    return max(
        before, key=lambda other: (other.host.source == result.host.source, npm_order(other.host.version)), default=None
    )


def _moved(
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
        and before.scenario != after.scenario
    ):
        yield "the scenario"
