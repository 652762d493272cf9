"""The composition: with the plugin, and after its removal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding, Result, Rows
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.row_states import module_name
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.messages import PATCH_WARNING, SKIPPED_BUNDLE, listed
from dsh_installcheck.judge.faults import machine_fault


def summarise(attempt: Attempt, result: Result) -> None:
    dumps = [attempt.base.rows(layout.DUMP), *map(attempt.journal.rows, (layout.DUMP_ADDED, layout.DUMP_REMOVED))]
    counts = (None if rows is None else sum(not row.is_group for row in _own_rows(attempt, rows)) for rows in dumps)
    result.rows = Rows(*counts)


def composition(attempt: Attempt) -> Iterator[Finding]:
    journal, step = attempt.journal, attempt.steps.dump
    rows, log = journal.rows(step), journal.log_path(step)
    if rows is None:
        yield _unusable_dump(attempt, journal, step, "rows.dump", "`dsh --dump-config` fails with the plugin")
        return
    warnings = journal.stderr(step)
    if skipped := dict(SKIPPED_BUNDLE.findall(warnings)).get(attempt.name):
        yield finding("rows.skipped", f"The host skipped the bundle {attempt.name}: {skipped}", log=log)
        return
    yield from _presence(attempt, rows, log)
    yield from _uniqueness(attempt, rows, log)
    yield from _dropped_entries(attempt, warnings, f"{journal.folder}/{step}.stderr")
    yield from _host_changes(attempt, rows)
    for wanted in (*attempt.scenario.expect.rows, *attempt.scenario.config):
        if all(row.id != wanted for row in rows):
            found = listed(row.label for row in _own_rows(attempt, rows)) or "none"
            yield finding("expect.row", f"No row has the id {wanted}. The plugin's rows: {found}.", log=log)


def restored(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    rows = journal.rows(layout.DUMP_REMOVED)
    if rows is None:
        yield _unusable_dump(
            attempt, journal, layout.DUMP_REMOVED, "removal.composition", "The dump fails after removal"
        )
    elif rows != attempt.baseline:
        before, after = [row.content for row in attempt.baseline], [row.content for row in rows]
        if before == after:
            return
        left = [
            f"{row.label} (from {listed([*row.patched_by[-1:]] or [row.layer])})"
            for row in rows
            if row.content not in before
        ]
        gone = [f"{row.label} (gone)" for row in attempt.baseline if all(row.key != other.key for other in rows)]
        detail = listed([*left, *gone]) or ("their order" if len(before) == len(after) else "their number")
        message = f"After removal, rows differ from the baseline: {detail}."
        yield finding("removal.composition", message, log=journal.log_path(layout.DUMP_REMOVED))


def _own_rows(attempt: Attempt, rows: Sequence[Row]) -> list[Row]:
    """Return the plugin's rows in a dump. A row inserted into another layer's group carries that group's labels."""
    name, nested = attempt.name, {row.key for row in attempt.patch.inserted if row.parents}
    return [row for row in rows if row.layer == name or (name in row.patched_by and row.parents and row.key in nested)]


def _unusable_dump(attempt: Attempt, journal: Journal, step: str, check: str, summary: str) -> Finding:
    log = journal.log_path(step)
    if journal.succeeded(step):
        return finding("tool.error", f"The output of {step} is not a composition that this tool can read.", log=log)
    is_list = isinstance(attempt.manifest.table("dsh", "bundle").get("patch"), list)
    hint = " dsh.bundle.patch is a list, which older hosts cannot read." if is_list and check == "rows.dump" else ""
    return machine_fault(journal, step) or finding(check, f"{summary}: {attempt.explain(journal, step)}{hint}", log=log)


def _presence(attempt: Attempt, rows: Sequence[Row], log: str) -> Iterator[Finding]:
    if attempt.patch.unreadable:
        yield finding(
            "tool.unobserved", "The host reads the patch and this tool cannot, so its rows come from the dump."
        )
    replaced = {override.target for override in attempt.patch.overrides if "config" in override.keys}
    ids = {row.id for row in attempt.patch.inserted}
    after, before = (Counter([_identity(row) for row in dump if row.id in ids]) for dump in (rows, attempt.baseline))
    available = after - before
    for row in attempt.patch.inserted:
        available[_identity(row)] -= 1
        if available[_identity(row)] < 0 and not replaced.intersection(row.parents):
            message = f"The row {row.label} ({row.layer} line {row.line}) is not in the composition."
            yield finding("rows.missing", message, log=log)


def _identity(row: Row) -> tuple[str | None, str]:
    return row.id, module_name(row.name)


def _uniqueness(attempt: Attempt, rows: Sequence[Row], log: str) -> Iterator[Finding]:
    ids = [row.id for row in rows if row.id]
    if len(set(ids)) == len(ids):
        return
    before, after = Counter([row.id for row in attempt.baseline]), Counter(ids)
    for row_id, count in after.items():
        if count > 1 and count > before[row_id]:
            own = _own_rows(attempt, rows)
            layers = [
                attempt.name if any(row is mine for mine in own) else row.layer for row in rows if row.id == row_id
            ]
            sources = " and ".join(
                f"the user's {layer.rpartition('/')[2]}" if layer[:1] == "<" else layer for layer in layers[:6]
            )
            yield finding(
                "rows.unique", f"The id {row_id} is used by {count} rows, from {sources}.", log=log, cause=row_id
            )


def _dropped_entries(attempt: Attempt, warnings: str, log: str) -> Iterator[Finding]:
    for layer, text in PATCH_WARNING.findall(warnings):
        if layer == attempt.name:
            override = next((entry for entry in attempt.patch.overrides if f'"{entry.target}"' in text), None)
            place = override.place if override else "the patch"
            yield finding("rows.patch-target", f"The host dropped an entry of {place}: {text}.", log=log, cause=text)


def _host_changes(attempt: Attempt, rows: Sequence[Row]) -> Iterator[Finding]:
    if rows[: len(attempt.baseline)] == attempt.baseline:
        return
    after = {row.id: row for row in reversed(rows) if row.id}
    places = {override.target: f" ({override.place})" for override in attempt.patch.overrides}
    for old in {row.id: row for row in reversed(attempt.baseline) if row.id}.values():
        new = after.get(old.label)
        if new is None:
            yield finding("rows.host-changed", f"The row {old.id} of {old.layer} is gone with the plugin.")
        elif new.content != old.content:
            keys = [key for key in old.fields | new.fields if old.fields.get(key) != new.fields.get(key)] or ["name"]
            was, now = old.fields.get("config"), new.fields.get("config")
            lost = [key for key in was if key not in now] if isinstance(was, dict) and isinstance(now, dict) else []
            dropping = f", dropping {listed(lost)}" if lost else ""
            place = places.get(old.label, "")
            message = f"The plugin sets {listed(keys)} of the row {old.id} of {old.layer}{place}{dropping}."
            yield finding("rows.host-changed", message)


JUDGE = sequence.Judge({sequence.DUMP: composition, sequence.DUMP_WITHOUT: restored}, summarise)
