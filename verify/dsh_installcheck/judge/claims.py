"""What a manifest's compatibility claims should be, given the evidence."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from msgspec import Struct

from dsh_installcheck.bundle.record import Result, Severity
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.formats.manifest import ENGINE
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.versions import EXACT, npm_order
from dsh_installcheck.judge.faults import listed_ranges
from dsh_installcheck.judge.steps import STEP_BY_OPERATION, works

STATUSES = ("compatible", "incompatible", "unknown")
OPERATIONS = tuple(STEP_BY_OPERATION)
STORE_KEY_LIMIT = 64
STORE_WINDOW = 3


class Remark(Struct):
    severity: Severity
    message: str


@dataclass(frozen=True)
class Support:
    """The conclusive cells of one dsh version."""

    results: Sequence[Result]
    # The plugin's own ranges that leave this version out.
    excluded_by: Mapping[str, str]

    @property
    def status(self) -> str | None:
        """The status that the evidence supports. `compatible` needs a start, and any failure outweighs any pass."""
        if any(result.observed == "fail" for result in self.results):
            return "incompatible"
        return "compatible" if any(map(works, self.results)) and not self.excluded_by else None

    @property
    def belongs_in_range(self) -> bool:
        """Whether a proposed range may hold this version, whatever the plugin's own ranges say."""
        return replace(self, excluded_by={}).status == "compatible" and not self.absent_references

    @property
    def absent_references(self) -> list[str]:
        """The references that this version lacks, except those that the scenario ignores with a reason."""
        found = (found for result in self.results for found in result.findings if has_trait(found.check, "absent-api"))
        return [one.cause for one in found if not one.ignored]

    def claim(self, declared: object) -> str | None:
        """Return the status that --write records, or None to leave it. A valid `compatible` is never withdrawn."""
        withheld = self.status == "compatible" and declared != "compatible" and self.absent_references
        return None if withheld else self.status

    @property
    def why_not_started(self) -> str:
        if any(result.depth == "boot" for result in self.results):
            return "the plugin's rows are all disabled, so none of it ran"
        depth = "install" if any(result.depth == "install" for result in self.results) else "scan"
        return f"the evidence is from --depth {depth}, which never starts the plugin"

    @property
    def sources(self) -> str:
        return listed(result.host.source for result in self.results)

    @property
    def operations(self) -> dict[str, str]:
        """The status of each operation that was observed."""
        seen = {name: {result.operations.get(name) for result in self.results} for name in OPERATIONS}
        return {name: "failed" if "failed" in s else "passed" for name, s in seen.items() if s & {"passed", "failed"}}


def review(
    declared: Mapping[str, Any], support: Mapping[str, Support], newest: Collection[str] | None
) -> Iterator[Remark]:
    """Compare the declared claims with the evidence.

    `support` has every exact version that is declared or tested. `newest` is None if the registry did not answer.
    """
    for version in sorted(support, key=npm_order):
        yield from _review_version(version, declared.get(version), support[version])
    for key, status in declared.items():
        if not EXACT.fullmatch(key):
            # No evidence can stand for a range.
            severity: Severity = "error" if status == "compatible" and not _is_supported(key, support) else "warning"
            yield Remark(severity, f"The store refuses the key {key!r}: each key must be one exact version.")
        elif status not in STATUSES:
            yield Remark("warning", f"The store refuses {status!r} for {key}: it takes {', '.join(STATUSES)}.")
    if len(declared) > STORE_KEY_LIMIT:
        yield Remark(
            "warning", f"dshReleases has {len(declared)} keys, and the store refuses more than {STORE_KEY_LIMIT}."
        )
    if newest is None:
        yield Remark(
            "warning", "The registry did not list dsh's releases, so the store's newest-three rule was not checked."
        )
    elif all(declared.get(version) != "compatible" for version in newest):
        yield Remark(
            "warning",
            f"None of the newest three dsh releases ({listed(newest)}) is compatible, so the store "
            + ("asks for a new check." if "compatible" in declared.values() else "blocks the plugin until one is."),
        )


def supported_range(support: Mapping[str, Support]) -> str | None:
    """Span each row of checked releases that work. A range ends at the newest of them, since no later one was run."""
    checked = sorted((version for version, found in support.items() if found.results), key=npm_order)
    rows = [
        list(row) for belongs, row in groupby(checked, lambda version: support[version].belongs_in_range) if belongs
    ]
    return " || ".join(f">={row[0]} <={row[-1]}" if row[1:] else row[0] for row in rows) or None


def review_ranges(ranges: Mapping[str, str], support: Mapping[str, Support]) -> Iterator[Remark]:
    """Compare the ranges by which dsh admits the plugin with the evidence."""
    failing = [
        version for version, found in support.items() if found.status == "incompatible" and not found.excluded_by
    ]
    if ranges and failing:
        declared = listed_ranges({ENGINE: ranges[ENGINE]} if ENGINE in ranges else ranges)
        yield Remark("warning", f"The plugin fails on {listed(failing)}, which its own ranges allow ({declared}).")
    if (proposed := supported_range(support)) and proposed != ranges.get(ENGINE):
        yield Remark("note", f'The evidence supports "engines": {{"dsh": "{proposed}"}} in package.json.')


def _is_supported(key: str, support: Mapping[str, Support]) -> bool:
    found = support.get(key.rstrip("+").removeprefix("v"))
    return found is not None and found.status == "compatible"


def _review_version(version: str, claim: object, support: Support) -> Iterator[Remark]:
    ranges = listed_ranges(support.excluded_by)
    if claim == "compatible" and support.status != "compatible":
        if support.status == "incompatible":
            failed = next(result for result in support.results if result.observed == "fail")
            reason = f"the evidence contradicts it ({failed.host.source}): the run of {failed.date} failed"
        elif ranges:
            reason = f"the plugin's own ranges exclude it ({ranges})"
        elif support.results:
            reason = support.why_not_started
        else:
            reason = "there is no conclusive evidence for these plugin contents"
        yield Remark("error", f"{version} is declared compatible, but {reason}.")
    elif support.status == "compatible" and support.absent_references:
        state = "is declared compatible" if claim == "compatible" else "passed"
        yield Remark(
            "warning",
            f"{version} {state}, but it lacks what the plugin uses: {listed(support.absent_references, 3)}."
            " For --write to claim it, guard those uses, or ignore api.absent with a reason.",
        )
    elif support.status and claim != support.status:
        state = f"is declared {claim}" if claim else "is not declared"
        yield Remark(
            "warning" if claim else "note", f"{version} {state}, and the evidence says {support.status}. Use --write."
        )
    elif support.results and not support.status:
        reason = f"the plugin's own ranges exclude it ({ranges})" if ranges else support.why_not_started
        yield Remark("note", f"{version} passed, but cannot be claimed: {reason}.")
