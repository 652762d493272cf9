"""A list of changes, for a terminal and as Markdown."""

from collections import Counter
from collections.abc import Iterator

from dsh_installcheck.api.changes import Change, Comparison
from dsh_installcheck.api.facts import label
from dsh_installcheck.report.summary import code, text
from dsh_installcheck.report.wording import one_line

KINDS = ("package", "module", "export", "service", "member", "event", "slot")


def as_text(found: Comparison) -> Iterator[str]:
    yield one_line(
        f"{f'{found.plugin}, from' if found.plugin else 'From'} dsh {found.old} to {found.new}: {_tally(found)}"
    )
    for heading, changes in _sections(found):
        yield from ("", f"{heading}:")
        for change in changes:
            fate = f" -> {change.now}" if change.now else f" (perhaps now {change.likely})" if change.likely else ""
            yield f"  {one_line(label(change.side, change.thing) + fate)}"
            if change.at:
                yield f"    at {one_line(', '.join(change.at))}"
            if change.gained:
                yield f"    new there: {one_line(', '.join(change.gained))}"
            yield from (f"    see {one_line(f'{guide.path}: {guide.description}')}" for guide in change.guides)
    yield from (one_line(f"Not observed: {name}, since {reason}.") for name, reason in found.unread.items())


def as_markdown(found: Comparison) -> Iterator[str]:
    subject = f"{code(found.plugin)}, from" if found.plugin else "From"
    yield from (f"# {subject} dsh {text(found.old)} to {text(found.new)}", "", _tally(found).capitalize())
    for heading, changes in _sections(found):
        yield from ("", f"## {heading}", "")
        for change in changes:
            fate = f", now in {code(change.now)}" if change.now else ""
            fate += f", perhaps now {code(change.likely)}" if change.likely else ""
            places = f", at {', '.join(map(code, change.at))}" if change.at else ""
            yield f"- {code(label(change.side, change.thing))}{fate}{places}"
            yield from [f"  - New there: {', '.join(map(code, change.gained))}"] * bool(change.gained)
            yield from (f"  - See {code(guide.path)}: {text(guide.description)}" for guide in change.guides)
    if found.unread:
        yield from (
            "",
            "## Not observed",
            "",
            *(f"- {code(f'{name}: {why}')}" for name, why in found.unread.items()),
        )


def _tally(found: Comparison) -> str:
    counts = Counter("guarded" if change.guarded is True else change.change for change in found.changes)
    parts = [f"{counts[fate]:,} {fate}" for fate in ("removed", "moved", "added", "guarded") if counts[fate]]
    nothing = f"nothing that {'was read' if found.unread else 'it uses'} is gone" if found.plugin else "no change"
    return f"{', '.join(parts) or nothing}."


def _sections(found: Comparison) -> Iterator[tuple[str, list[Change]]]:
    ordered = sorted(found.changes, key=lambda one: (one.side != "server", KINDS.index(one.kind), one.owner, one.name))
    for fate in ("removed", "moved", "added"):
        if changes := [change for change in ordered if change.change == fate and change.guarded is not True]:
            yield fate.capitalize(), changes
    if guarded := [change for change in ordered if change.guarded is True]:
        yield "Gone, but the plugin is prepared for that", guarded
