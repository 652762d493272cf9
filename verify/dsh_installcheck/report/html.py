"""One self-contained page. Every plugin is rendered here; the page's script only chooses which ones to show."""

import base64
import difflib
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from dsh_installcheck import __version__
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.judge import wording
from dsh_installcheck.judge.seam_table import absent_ranking, seam_table
from dsh_installcheck.judge.verdict import overall

TEMPLATES = Path(__file__).with_name("page")
PAGE_SIZE = 50
MOST_PRESENT = 200
LOG_EXCERPT = 8000
# Logs, diffs and screenshots go to the failing cells first, until this much is used.
DETAIL_BUDGET = 8 * 1024 * 1024
CELL_COST = 8000


@dataclass(frozen=True)
class _Bar:
    name: str
    seconds: float
    left: float
    width: float
    status: str
    command: str
    log: str


def html_page(cells: Sequence[tuple[Result, Evidence]]) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(words=wording)
    parts: Any = environment.get_template("plugin.html").module
    results = [result for result, _ in cells]
    hosts = list(dict.fromkeys(wording.host_label(result) for result in sorted(results, key=wording.host_order)))
    by_plugin: dict[str, list[tuple[int, Result, Evidence]]] = {}
    for number, (result, evidence) in sorted(enumerate(cells), key=lambda pair: wording.host_order(pair[1][0])):
        by_plugin.setdefault(wording.plugin_label(result), []).append((number, result, evidence))
    rank = {
        name: ("fail", "inconclusive", "pass").index(overall(r.verdict for _, r, _ in own))
        for name, own in by_plugin.items()
    }
    details, plugins = _Details(), []
    for name in sorted(by_plugin, key=lambda name: (rank[name], name)):
        own = by_plugin[name]
        findings = [found for _, result, _ in own for found in result.findings]
        cards = (
            parts.card(number, result, details.of(result, evidence), len(cells) <= 8)
            for number, result, evidence in own
        )
        plugins.append(
            {
                "row": str(parts.row(name, hosts, own)),
                # As entities, these stay exact when the page is printed where a log could take them for a command.
                "cards": "".join(cards).replace("::", ":&#58;").replace("##[", "##&#91;"),
                "text": " ".join([name, *(f"{found.check} {found.message}" for found in findings)]).lower(),
                "verdicts": sorted({result.verdict for _, result, _ in own}),
                "causes": sorted({found.check for _, result, _ in own if (found := wording.first_error(result))}),
            }
        )
    script = (TEMPLATES / "page.js").read_text("utf-8")
    return environment.get_template("page.html").generate(
        title=next(iter(by_plugin)) if len(by_plugin) == 1 else wording.counted(len(by_plugin), "plugin"),
        verdict=overall(result.verdict for result in results),
        results=results,
        hosts=hosts,
        tables={"Absent APIs": absent_ranking(results), "Seams": seam_table(results, MOST_PRESENT)},
        plugins=plugins,
        page_size=PAGE_SIZE,
        version=__version__,
        style=(TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class _Details:
    def __init__(self) -> None:
        self._left = DETAIL_BUDGET

    def of(self, result: Result, evidence: Evidence) -> dict[str, Any] | None:
        if self._left <= 0:
            return None
        cell, folder = evidence.cell(result.id), evidence.path(layout.cell_folder(result.id))
        # A probe's own output can have any name.
        places = [path.parent for path in folder.rglob(layout.JOURNAL) if path.parent.name != "output"]
        journals = [evidence.journal(place.relative_to(evidence.root).as_posix()) for place in places]
        timeline = _timeline(journals, f"{layout.cell_folder(result.id)}/")
        control = cell.attempts[0].controls.get(layout.BASE) if cell.attempts else None
        before = evidence.journal(control).stdout(layout.DUMP) if control else ""
        main = evidence.journal(layout.cell_folder(result.id, layout.MAIN))
        diffs = {
            title: _diff(before, main.stdout(step))
            for title, step in (("With the plugin", layout.DUMP_ADDED), ("After removal", layout.DUMP_REMOVED))
            if main.succeeded(step)
        }
        named = {found.log for found in result.findings}
        files = sorted(
            folder.rglob("*.png"), key=lambda path: (path.relative_to(evidence.root).as_posix() not in named, path)
        )
        pictures = [base64.b64encode(path.read_bytes()).decode() for path in files[:4]]
        texts = [*pictures, *(bar.log for bar in timeline), *(line for lines in diffs.values() for line in lines)]
        self._left -= CELL_COST + sum(map(len, texts))
        return {"cell": cell, "timeline": timeline, "diffs": diffs, "pictures": pictures}


def _timeline(journals: Sequence[Journal], prefix: str) -> list[_Bar]:
    steps = sorted(
        ((step, journal) for journal in journals for step in journal.steps), key=lambda pair: pair[0].started
    )
    # Bars are laid end to end: the gaps between steps, where controls ran, are not this cell's.
    total, elapsed, bars = sum(step.seconds for step, _ in steps) or 1, 0.0, []
    for step, journal in steps:
        place = journal.folder.removeprefix(prefix)
        log = plain(journal.stderr(step.name)) if layout.is_dump(step.name) else journal.log(step.name)
        if len(log) > LOG_EXCERPT:
            log = f"{log[: LOG_EXCERPT // 2]}\n[the whole log is in the bundle]\n{log[-LOG_EXCERPT // 2 :]}"
        name = step.name if place == layout.MAIN else f"{place} {step.name}"
        status = "timed out" if step.timed_out else "" if step.ok else f"exit {step.exit}"
        bars.append(
            _Bar(
                name, step.seconds, 100 * elapsed / total, 100 * step.seconds / total, status, " ".join(step.argv), log
            )
        )
        elapsed += step.seconds
    return bars


def _diff(before: str, after: str) -> list[str]:
    lines = difflib.unified_diff(before.splitlines(), plain(after[:500_000]).splitlines(), lineterm="", n=2)
    return [line[:300] for line in lines][2:300]
