"""The rows of the plugin's patch that the running host lacks. Newer loaders drop a row that is not valid, and go on."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_installcheck.bundle.observation import RowState
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.row_states import module_name
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.messages import PROBE_ROW


def absent_rows(attempt: Attempt) -> Iterator[Row]:
    report = attempt.journal.report(attempt.steps.boot)
    running = report.rows if report else []
    # The dump is absent from a record that must not hold the user's settings.
    composed = attempt.journal.rows(attempt.steps.dump) or [*attempt.baseline, *attempt.patch.inserted]
    ids = {PROBE_ROW, *(row.id for row in (*composed, *attempt.patch.inserted))}
    # A row without an id gets a random one, and is known by its module alone.
    present = Counter(_key(row.id if row.id in ids else None, row.name) for row in running)
    closed = _closed_groups(attempt, composed, running)
    for row in attempt.patch.inserted:
        if row.parents and not _should_run(row, composed, closed):
            continue
        if not present[_key(row.id, row.name)]:
            yield row
        elif row.id is None:
            present[_key(row.id, row.name)] -= 1


def _closed_groups(attempt: Attempt, composed: Sequence[Row], running: Sequence[RowState]) -> set[str]:
    """Return the groups whose inserted rows are not meant to start, or that have a finding of their own."""
    return {
        *(override.target for override in attempt.patch.overrides if "config" in override.keys),
        *attempt.scenario.config,
        *(row.label for row in composed if row.is_group and row.fields.get("disabled") is True),
        *(label for row in running if row.state != "active" for label in (row.id, row.name)),
    }


def _should_run(row: Row, composed: Sequence[Row], closed: set[str]) -> bool:
    """Whether a row in a group should run. The patch names only its group, and the dump has the outer groups."""
    around = next((group.parents for group in composed if group.label == row.parents[0]), None)
    is_composed = any(_key(other.id, other.name) == _key(row.id, row.name) for other in composed)
    return is_composed and around is not None and closed.isdisjoint((*around, *row.parents))


def _key(row_id: str | None, name: str) -> tuple[str, str]:
    return ("id", row_id) if row_id else ("name", module_name(name))
