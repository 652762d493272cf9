"""One self-contained page. Every plugin is rendered here; the page's script only chooses which ones to show."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from dsh_installcheck import __version__
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result, overall
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.standing import Run
from dsh_installcheck.report import wording
from dsh_installcheck.report.details import DetailReader
from dsh_installcheck.report.provenance import Origin, what_was_run
from dsh_installcheck.report.seam_table import absent_ranking, seam_table

TEMPLATES = Path(__file__).with_name("page")
PAGE_SIZE = 50
MOST_PRESENT = 200
MOST_OPEN = 8
_Cell = tuple[str, Result, Evidence]


def html_page(runs: Sequence[Run], results: Sequence[Result], origins: Mapping[Evidence, Origin]) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(words=wording)
    parts: Any = environment.get_template("plugin.html").module
    hosts = list(dict.fromkeys(wording.host_label(result) for result in sorted(results, key=wording.host_order)))
    by_plugin: dict[str, list[_Cell]] = {}
    cells = zip(_anchors(runs), results, (run.evidence for run in runs), strict=True)
    for cell in sorted(cells, key=lambda cell: wording.host_order(cell[1])):
        by_plugin.setdefault(wording.plugin_label(cell[1]), []).append(cell)
    reader, plugins = DetailReader(), []
    for name in sorted(by_plugin, key=lambda name: (_rank([result for _, result, _ in by_plugin[name]]), name)):
        own = by_plugin[name]
        cards = (
            "".join(
                [
                    parts.card(
                        anchor,
                        result,
                        reader.read(result, evidence),
                        len(runs) == 1 or (len(runs) <= MOST_OPEN and result.verdict != "pass"),
                    ),
                    "",
                ]
            )
            for anchor, result, evidence in own
        )
        findings = (f"{found.check} {found.message}" for _, result, _ in own for found in result.findings)
        plugins.append(
            {
                "row": str(parts.row(name, hosts, own)),
                # Entities keep :: and ##[ exact if the page is printed to a CI log, which takes them for commands.
                "cards": [card.replace("::", ":&#58;").replace("##[", "##&#91;") for card in cards],
                "text": " ".join([name, *findings]).lower(),
                "cells": [_filter_facts(anchor, result, own) for anchor, result, _ in own],
            }
        )
    script = (TEMPLATES / "page.js").read_text("utf-8")
    sample = [run.evidence.cell(run.result.id) for run in runs[:: max(1, len(runs) // 200)]]
    return environment.get_template("page.html").generate(
        title=next(iter(by_plugin)) if len(by_plugin) == 1 else wording.counted(len(by_plugin), "plugin"),
        verdict=overall(result.verdict for result in results),
        results=results,
        hosts=hosts,
        origins=[origins[evidence] for evidence in dict.fromkeys(run.evidence for run in runs)] or origins.values(),
        ran=list(dict.fromkeys(what_was_run(cell) for cell in sample if cell.attempts))[:5],
        systems=sorted({run.platform for run in runs} - {""}),
        ranking=absent_ranking(results),
        seams=seam_table(results, MOST_PRESENT),
        plugins=plugins,
        page_size=PAGE_SIZE,
        version=__version__,
        style=(TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _anchors(runs: Sequence[Run]) -> list[str]:
    """Return each cell's HTML anchor: its id, with a digest of its inputs if another cell has the same id."""
    shared = Counter(run.result.id for run in runs)
    return [
        run.result.id + (f"~{data_digest(run.identity.exact)[:6]}" if shared[run.result.id] > 1 else "") for run in runs
    ]


def _rank(results: Sequence[Result]) -> int:
    verdict = overall(result.verdict for result in results)
    return ("fail", "inconclusive", "pass").index(verdict) + (verdict == "pass" and not any(map(_warns, results)))


def _warns(result: Result) -> bool:
    return any(found.severity == "warning" for found in result.findings)


def _filter_facts(anchor: str, result: Result, own: Sequence[_Cell]) -> dict[str, object]:
    """Return the facts about a cell that the page's filters test."""
    regressed = result.observed == "fail" and any(
        other.observed == "pass" and npm_order(other.host.version) < npm_order(result.host.version)
        for _, other, _ in own
    )
    cause = wording.first_error(result)
    return {
        "id": anchor,
        "host": wording.host_label(result),
        "is": [result.verdict, *["warning"] * _warns(result), *["regression"] * regressed],
        **({"cause": cause.check} if cause else {}),
    }
