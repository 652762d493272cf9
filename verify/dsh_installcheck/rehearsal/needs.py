"""Which items cannot start without which others."""

from collections.abc import Sequence

from dsh_installcheck.api import references as references
from dsh_installcheck.api.references import Reading
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.rehearsal.facts import Item, Rehearsal, item_attempt


def reading_of(parent: Attempt, record: Rehearsal, item: Item) -> Reading:
    return (
        item_attempt(parent, record, item).inside(references.FOLDER).journal.data(references.READING, Reading)
        or Reading()
    )


def fill_in_needs(parent: Attempt, record: Rehearsal, items: Sequence[Item]) -> None:
    readings = {item.key: reading_of(parent, record, item) for item in items}
    of_host = parent.control_report.services.keys() | {row.id for row in parent.baseline}
    for item in items:
        awaited = [
            reference
            for reference in readings[item.key].references
            if reference.loads and reference.name not in of_host
        ]
        targets = {
            *(one.target for one in item.overrides),
            *(row.parents[0] for row in item.rows if row.parents),
        } - of_host
        modules = [
            *(row.name for row in item.rows),
            *(reference.name for reference in awaited if reference.kind in ("module", "package")),
        ]
        item.needs = [
            other.key
            for other in items
            if other is not item
            if any(f"{name}/".startswith(f"{other.name}/") for name in modules)
            or any(
                reference.kind == "service" and reference.name in readings[other.key].half(reference.side).services
                for reference in awaited
            )
            # A plugin may adjust another one's row if that is there, and does without it too.
            or (item.kind == "entry" and any(row.id in targets for row in other.rows))
        ]
