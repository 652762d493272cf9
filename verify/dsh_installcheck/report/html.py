"""The page of one plugin, and the page of many. The script only chooses what to show of what is rendered here."""

import functools
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CellRecord, Result, overall
from dsh_installcheck.catalogue import check_of, has_trait
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.standing import Run
from dsh_installcheck.judge.steps import works
from dsh_installcheck.language import N_, _, translated
from dsh_installcheck.report import wording
from dsh_installcheck.report.about import about
from dsh_installcheck.report.details import BUDGET, DetailReader, Details
from dsh_installcheck.report.provenance import Origin
from dsh_installcheck.report.retelling import retold
from dsh_installcheck.report.seam_table import absent_ranking, seam_table
from dsh_installcheck.report.templates import environment, in_both

PAGE_SIZE = 50
MOST_PRESENT = 200
# For each check, the commonest details that a page of many plugins can name.
MOST_DETAILS = 5


@dataclass(frozen=True)
class Shown:
    """One cell of a page."""

    anchor: str
    result: Result
    run: Run

    @property
    def cell(self) -> CellRecord:
        return self.run.evidence.cell(self.result.id)


@dataclass(frozen=True)
class Links:
    origins: Mapping[Evidence, Origin]
    tool: str = ""
    # For a page of a site, the path from the page to the site's top, such as ../../. None for a page that stands alone.
    top: str | None = None


def by_plugin(runs: Sequence[Run], results: Sequence[Result]) -> dict[str, list[Shown]]:
    """Group the cells by their plugin's label, with the plugins that need attention first."""
    shared = Counter(run.result.id for run in runs)
    groups: dict[str, list[Shown]] = {}
    for run, result in sorted(zip(runs, results, strict=True), key=lambda pair: wording.host_order(pair[1])):
        anchor = result.id + (f"~{data_digest(run.identity.exact)[:6]}" if shared[result.id] > 1 else "")
        groups.setdefault(wording.plugin_label(result), []).append(Shown(anchor, result, run))
    return dict(sorted(groups.items(), key=lambda pair: (_rank([shown.result for shown in pair[1]]), pair[0])))


def html_page(plugins: Mapping[str, Sequence[Shown]], links: Links, budget: int = BUDGET) -> Iterator[str]:
    """Render a page with a card for each cell. If the cells are of one plugin, it opens with the answer for users."""
    reader, cells = DetailReader(budget), [shown for own in plugins.values() for shown in own]
    if len({shown.result.plugin.name for shown in cells}) != 1:
        return _page_of_many(plugins, links, lambda shown: _card(shown, reader.read(shown.result, shown.run.evidence)))
    # The answer is about the newest release on which the plugin works, so its screenshots get room first.
    leads = {label: _lead(own) for label, own in plugins.items()}
    details = {
        one.anchor: reader.read(one.result, one.run.evidence)
        for one in {s.anchor: s for s in (*leads.values(), *cells)}.values()
    }
    return (
        environment()
        .get_template("plugin.html")
        .generate(
            **_common(plugins, links),
            leads=leads,
            abouts={label: about(lead.result, lead.run.evidence) for label, lead in leads.items()},
            details=details,
            cards=[_card(shown, details[shown.anchor], is_open=len(cells) == 1) for shown in cells],
            seams=seam_table([shown.result for shown in cells], MOST_PRESENT),
            data=_data(plugins, lambda _label, own: [[shown.anchor for shown in own]]),
        )
    )


def index_page(plugins: Mapping[str, Sequence[Shown]], links: Links, path_of: Callable[[str], str]) -> Iterator[str]:
    """Render a site's first page. It has no cards, and links to the page of each plugin."""

    def place(label: str, own: Sequence[Shown]) -> list[object]:
        name = own[0].result.plugin.name
        return [] if path_of(name) == name == label.rpartition("@")[0] else [path_of(name)]

    return (
        environment()
        .get_template("many.html")
        .generate(**_common(plugins, links), cards=[], data=_data(plugins, place))
    )


def _page_of_many(plugins: Mapping[str, Sequence[Shown]], links: Links, card: Callable[[Shown], str]) -> Iterator[str]:
    first = set(list(plugins)[:PAGE_SIZE])
    cards = [card(shown) for label, own in plugins.items() if label in first for shown in own]

    def anchors_and_cards(label: str, own: Sequence[Shown]) -> list[object]:
        return [[shown.anchor for shown in own], *([] if label in first else [list(map(card, own))])]

    return (
        environment()
        .get_template("many.html")
        .generate(**_common(plugins, links), cards=cards, data=_data(plugins, anchors_and_cards))
    )


def _common(plugins: Mapping[str, Sequence[Shown]], links: Links) -> dict[str, object]:
    cells = [shown for own in plugins.values() for shown in own]
    results = [shown.result for shown in cells]
    used = dict.fromkeys(shown.run.evidence for shown in cells) or links.origins
    return {
        "plugins": plugins,
        "results": results,
        "hosts": _hosts(results),
        "hosts_of_each": [len(_hosts([shown.result for shown in own])) for own in plugins.values()] or [0],
        "origins": [links.origins[evidence] for evidence in used],
        "systems": sorted({shown.run.platform for shown in cells} - {""}),
        "links": links,
    }


def _data(
    plugins: Mapping[str, Sequence[Shown]], more: Callable[[str, Sequence[Shown]], list[object]]
) -> dict[str, object]:
    """Gather what the script needs. Cells that look alike share one entry of `kinds`, to keep a large list small."""
    results = [shown.result for own in plugins.values() for shown in own]
    causes, ranked = wording.causes(results), {line[0] for line in absent_ranking(results)[1:]}
    details = {
        (cause.check, detail): cause.text_of(detail)
        for cause in causes
        for detail in sorted(cause.plugins_by_detail, key=lambda one: -len(cause.plugins_by_detail[one]))[:MOST_DETAILS]
    }
    kinds: dict[str, int] = {}

    def kind(result: Result, own: Sequence[Shown]) -> int:
        cause = wording.first_error(result)
        facts = {
            "host": wording.release_label(result),
            "is": _states(result, [shown.result for shown in own]),
            "cause": cause and cause.check,
            "detail": cause and details.get((cause.check, wording.pattern_of(result, cause))),
            "absent": sorted({one.cause for one in result.findings if has_trait(one.check, "absent-api")} & ranked),
            "pill": str(_parts().pill(result)),
        }
        return kinds.setdefault(json.dumps(facts), len(kinds))

    rows = [[label, [kind(shown.result, own) for shown in own], *more(label, own)] for label, own in plugins.items()]
    return {
        "pageSize": PAGE_SIZE,
        "hosts": _hosts(results),
        "meanings": {cause.check: str(in_both(translated, check_of(cause.check).meaning)) for cause in causes},
        "details": {text: str(in_both(retold, text)) for text in details.values()},
        "blanks": {"unchecked": str(in_both(_, N_("not checked"))), "filtered": str(in_both(_, N_("filtered out")))},
        "kinds": list(map(json.loads, kinds)),
        "plugins": rows,
    }


@functools.cache
def _parts() -> Any:
    return environment().get_template("card.html").module


def _card(shown: Shown, details: Details | None, *, is_open: bool = False) -> str:
    # Entities keep :: and ##[ exact if the page is printed to a CI log, which takes them for commands.
    return str(_parts().card(shown, details, is_open)).replace("::", ":&#58;").replace("##[", "##&#91;")


def _hosts(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(wording.release_label(result) for result in sorted(results, key=wording.host_order)))


def _lead(own: Sequence[Shown]) -> Shown:
    """Choose the cell of the newest release on which the plugin works, or else the newest cell."""
    failing = {wording.release_label(shown.result) for shown in own if shown.result.observed == "fail"}
    working = [one for one in own if works(one.result) and wording.release_label(one.result) not in failing]
    return (working or own)[-1]


def _rank(results: Sequence[Result]) -> int:
    verdict = overall(result.verdict for result in results)
    return ("fail", "inconclusive", "pass").index(verdict) + (verdict == "pass" and not any(map(_warns, results)))


def _warns(result: Result) -> bool:
    return any(found.severity == "warning" for found in result.findings)


def _states(result: Result, own: Sequence[Result]) -> list[str]:
    """List the choices of the filter for outcomes that show a cell."""
    regressed = result.observed == "fail" and any(
        other.observed == "pass" and npm_order(other.host.version) < npm_order(result.host.version) for other in own
    )
    return [result.observed, *["warning"] * _warns(result), *["regression"] * regressed]
