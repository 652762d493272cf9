"""Which failures a tracking issue still has to hold."""

from collections.abc import Sequence

from dsh_installcheck.bundle.identity import Slot
from dsh_installcheck.formats.versions import exact_version, npm_order
from dsh_installcheck.judge.standing import Run


def unresolved(failures: Sequence[Slot], runs: Sequence[Run]) -> list[Slot]:
    """Return the earlier failures that the new runs neither repeat nor resolve."""
    return [slot for slot in failures if not _is_settled(slot, [run for run in runs if _may_concern(run, slot)])]


def _may_concern(run: Run, slot: Slot) -> bool:
    return run.identity.slot.same_but_for_host(slot) or (
        run.result.verdict == "inconclusive" and not run.result.plugin.sha256
    )


def _is_settled(slot: Slot, related: Sequence[Run]) -> bool:
    if twins := [run for run in related if run.identity.slot.same(slot)]:
        return all(run.result.verdict != "inconclusive" for run in twins)
    # A tag or a plugin that could not be looked up may be the very cell that failed.
    if any(not (exact_version(run.result.host.version) and run.result.plugin.sha256) for run in related):
        return False
    # If a tag has moved to a newer release, the old one is no longer watched, and the newer one's result counts.
    return any(
        run.result.verdict != "inconclusive" and run.result.host.source == slot.source
        for run in related
        if npm_order(run.result.host.version) > npm_order(slot.host)
    )
