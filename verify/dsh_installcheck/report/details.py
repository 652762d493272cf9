"""What a cell's card shows beside its findings: steps, logs, the composition's changes and screenshots."""

import base64
import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import WHOLE_HALF, CellRecord, Finding, Result
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.language import N_
from dsh_installcheck.report.provenance import node_of

# Logs, diffs and screenshots go to the failing cells first, until this much is used.
BUDGET = 8 * 1024 * 1024
CELL_COST = 8000
# A longer log is cut to its start, its end, and the lines around each line that a finding quotes.
MOST_LINES, CONTEXT, LINE_LIMIT = 120, 15, 600
# A shorter text could stand in an unrelated line.
SHORTEST_QUOTE, SHORTEST_START, QUOTED_START = 6, 20, 50
CLAUSE_END = re.compile(r": | \(at |\. ")
WHOLE_PAGE = N_("dsh's page with the plugin")
# A probe's report is one line of JSON.
RECORD_END = re.compile(r'(?<=[}\]]),\s*(?=["{])')


@dataclass
class Log:
    # The path in the bundle.
    path: str
    lines: list[str]
    quoted: set[int] = field(default_factory=set)

    def shown(self) -> Iterator[tuple[int | None, str]]:
        """Yield each line to show with its number. A gap has None for its number."""
        count, previous = len(self.lines), 0
        edges = (*range(1, min(count, MOST_LINES // 2) + 1), *range(max(1, count - MOST_LINES // 2), count + 1))
        around = (
            near for number in self.quoted for near in range(max(1, number - CONTEXT), min(count, number + CONTEXT) + 1)
        )
        for number in sorted({*edges, *around}):
            if number > previous + 1:
                yield None, f"[{number - previous - 1:,} more lines are in the bundle]"
            line, previous = self.lines[number - 1], number
            yield number, line[:LINE_LIMIT] + " [cut]" * (len(line) > LINE_LIMIT)


@dataclass(frozen=True)
class Bar:
    name: str
    seconds: float
    left: float
    width: float
    status: str
    command: str
    logs: list[Log]


@dataclass(frozen=True)
class Details:
    cell: CellRecord
    node: str
    timeline: list[Bar]
    # The logs that a finding names and no step of the cell printed, such as a probe's report or a control's log.
    other_logs: list[Log]
    # For each finding, by its place in the result, the line that it quotes. 0 stands for the whole file.
    lines: dict[int, int]
    diffs: dict[str, list[str]]
    # Path, caption and data address.
    pictures: list[tuple[str, str, str]]
    unshown: list[str]


class DetailReader:
    def __init__(self, budget: int = BUDGET) -> None:
        self._left = budget

    def read(self, result: Result, evidence: Evidence) -> Details | None:
        if self._left <= 0:
            return None
        cell, files = evidence.cell(result.id), evidence.names(layout.cell_folder(result.id))
        # A probe's own output can have any name.
        places = [
            name.rpartition("/")[0] for name in files if name.endswith(f"/{layout.JOURNAL}") and "/output/" not in name
        ]
        journals = [evidence.journal(place) for place in places]
        timeline = _timeline(journals, f"{layout.cell_folder(result.id)}/")
        logs = {log.path: log for bar in timeline for log in bar.logs}
        pictures = self._pictures(evidence, files, result)
        others, lines = list[Log](), dict[int, int]()
        for place, found in enumerate(result.findings):
            if (
                found.log not in logs
                and not found.log.endswith(layout.PICTURES)
                and (data := found.log and evidence.read(found.log))
            ):
                others.append(logs.setdefault(found.log, _log(found.log, data)))
            if log := logs.get(found.log):
                lines[place] = _quoted_line(log, found)
                log.quoted |= {lines[place]} - {0}
            elif any(path == found.log for path, _, _ in pictures):
                lines[place] = 0
        diffs = _diffs(evidence, cell)
        texts = [
            *(line for log in logs.values() for _, line in log.shown()),
            *(line for diff in diffs.values() for line in diff),
        ]
        self._left -= CELL_COST + sum(len(line) + 30 for line in texts)
        shown = {*logs, *(path for path, _, _ in pictures)}
        unshown = [name.split("/", 2)[2] for name in files if name not in shown]
        return Details(cell, node_of(evidence, cell), timeline, others, lines, diffs, pictures, unshown)

    def _pictures(self, evidence: Evidence, files: Sequence[str], result: Result) -> list[tuple[str, str, str]]:
        captions = {one.picture: one.name for one in result.features or () if one.name != WHOLE_HALF}
        captions |= {found.log: found.message for found in result.findings}
        pictures = []
        for name in sorted(
            (name for name in files if name.endswith(layout.PICTURES)), key=lambda name: name not in captions
        ):
            if self._left > 0:
                data = base64.b64encode(evidence.read(name) or b"").decode()
                pictures.append(
                    (name, captions.get(name, WHOLE_PAGE), f"data:image/{name.rpartition('.')[2]};base64,{data}")
                )
                self._left -= len(data)
        return pictures


def _log(path: str, data: bytes) -> Log:
    text = plain(data.decode(errors="replace"))
    return Log(
        path,
        RECORD_END.sub(",\n", text).splitlines()
        if path.endswith(".json") and text.count("\n") < 2
        else text.splitlines(),
    )


def _quoted_line(log: Log, found: Finding) -> int:
    """Return the number of the first line that has what the finding quotes, or 0."""
    lines = [" ".join(line[:20_000].split()) for line in log.lines[:50_000]]
    # What follows a colon in a message is taken from the log.
    clauses = [clause[:QUOTED_START] for clause in CLAUSE_END.split(found.message)[1:] if len(clause) > SHORTEST_START]
    texts = (text for text in (found.quote, *clauses, found.cause) if len(text) >= SHORTEST_QUOTE)
    return next(filter(None, (_line_with(lines, text) for text in texts)), 0)


def _line_with(lines: Sequence[str], quote: str) -> int:
    """A quote may join several lines."""
    forms = {quote, *(json.dumps(quote, ensure_ascii=escaped)[1:-1] for escaped in (False, True))}
    whole = (number for number, line in enumerate(lines, 1) if any(form in line for form in forms))
    starts = (number for number, line in enumerate(lines, 1) if len(line) > SHORTEST_START and quote.startswith(line))
    return next(whole, 0) or next(starts, 0)


def _timeline(journals: Sequence[Journal], prefix: str) -> list[Bar]:
    steps = sorted(
        ((step, journal) for journal in journals for step in journal.steps), key=lambda pair: pair[0].started
    )
    # Bars are laid end to end: the gaps between steps, where controls ran, are not this cell's.
    total, elapsed, bars = sum(step.seconds for step, _ in steps) or 1, 0.0, []
    for step, journal in steps:
        place, name = journal.folder.removeprefix(prefix), layout.step_name(step.name)
        # A dump is shown by how it differs from the control's.
        streams = [
            f"{step.name}.{kind}" for kind in (("stderr",) if layout.is_dump(step.name) else ("stdout", "stderr"))
        ]
        bars.append(
            Bar(
                name=name if place == layout.MAIN else f"{place.removesuffix(f'/{layout.MAIN}')} {name}",
                seconds=step.seconds,
                left=100 * elapsed / total,
                width=100 * step.seconds / total,
                status="timed out" if step.timed_out else "" if step.ok else f"exit {step.exit}",
                command=" ".join(step.argv),
                logs=[_log(f"{journal.folder}/{file}", data) for file in streams if (data := journal.raw(file))],
            )
        )
        elapsed += step.seconds
    return bars


def _diffs(evidence: Evidence, cell: CellRecord) -> dict[str, list[str]]:
    control = cell.attempts[0].controls.get(layout.BASE) if cell.attempts else None
    before = evidence.journal(control).stdout(layout.DUMP).splitlines() if control else []
    main, diffs = evidence.journal(layout.cell_folder(cell.id, layout.MAIN)), {}
    for title, step in ((N_("with the plugin"), layout.DUMP_ADDED), (N_("after removal"), layout.DUMP_REMOVED)):
        if main.succeeded(step):
            lines = difflib.unified_diff(before, plain(main.stdout(step)[:500_000]).splitlines(), lineterm="", n=2)
            diffs[title] = [line[:300] for line in lines][2:300]
    return diffs
