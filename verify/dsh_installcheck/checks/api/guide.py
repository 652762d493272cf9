"""A list of changes, for a terminal and as Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dsh_installcheck.checks.api.changes import Change
from dsh_installcheck.checks.api.facts import label
from dsh_installcheck.judge.summary import code, text
from dsh_installcheck.judge.wording import one_line

KINDS = ("package", "module", "export", "service", "member", "event", "slot")


@dataclass(frozen=True)
class Guide:
    old: str
    new: str
    # Empty for the changes of the whole host.
    plugin: str
    changes: Sequence[Change]
    unread: dict[str, str]

    def text(self) -> Iterator[str]:
        yield one_line(
            f"{f'{self.plugin}, from' if self.plugin else 'From'} dsh {self.old} to {self.new}: {self._tally()}"
        )
        for heading, changes in self._sections():
            yield from ("", f"{heading}:")
            for change in changes:
                fate = f" -> {change.now}" if change.now else f" (perhaps now {change.likely})" if change.likely else ""
                yield f"  {one_line(label(change.side, change.thing) + fate)}"
                if change.at:
                    yield f"    at {one_line(', '.join(change.at))}"
        yield from (one_line(f"Not observed: {name}, since {reason}.") for name, reason in self.unread.items())

    def markdown(self) -> Iterator[str]:
        subject = f"{code(self.plugin)}, from" if self.plugin else "From"
        yield from (f"# {subject} dsh {text(self.old)} to {text(self.new)}", "", self._tally().capitalize())
        for heading, changes in self._sections():
            yield from ("", f"## {heading}", "")
            for change in changes:
                fate = f", now in {code(change.now)}" if change.now else ""
                fate += f", perhaps now {code(change.likely)}" if change.likely else ""
                places = f", at {', '.join(map(code, change.at))}" if change.at else ""
                yield f"- {code(label(change.side, change.thing))}{fate}{places}"
        if self.unread:
            yield from (
                "",
                "## Not observed",
                "",
                *(f"- {code(f'{name}: {why}')}" for name, why in self.unread.items()),
            )

    def _tally(self) -> str:
        counts = Counter("guarded" if change.guarded is True else change.change for change in self.changes)
        parts = [f"{counts[fate]:,} {fate}" for fate in ("removed", "moved", "added", "guarded") if counts[fate]]
        nothing = f"nothing that {'was read' if self.unread else 'it uses'} is gone" if self.plugin else "no change"
        return f"{', '.join(parts) or nothing}."

    def _sections(self) -> Iterator[tuple[str, list[Change]]]:
        ordered = sorted(
            self.changes, key=lambda one: (one.side != "server", KINDS.index(one.kind), one.owner, one.name)
        )
        for fate in ("removed", "moved", "added"):
            if changes := [change for change in ordered if change.change == fate and change.guarded is not True]:
                yield fate.capitalize(), changes
        if guarded := [change for change in ordered if change.guarded is True]:
            yield "Gone, but the plugin is prepared for that", guarded
