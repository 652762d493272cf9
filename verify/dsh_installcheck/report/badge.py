"""A shields.io endpoint badge."""

from collections.abc import Sequence

from dsh_installcheck.bundle.record import Result, overall
from dsh_installcheck.report import wording

COLOURS = {"pass": "brightgreen", "fail": "red", "inconclusive": "yellow"}


def badge(results: Sequence[Result]) -> dict[str, object]:
    verdict = overall(result.verdict for result in results)
    working = [result for result in results if result.observed == "pass"]
    hosts = list(dict.fromkeys(wording.host_label(result) for result in sorted(working, key=wording.host_order)))
    short = verdict == "pass" and 0 < len(hosts) <= 3 and len({result.plugin.name for result in results}) == 1
    message = ", ".join(hosts) if short else wording.tally(results)
    extents = list(dict.fromkeys(result.extent for result in working if result.extent))
    message += "".join(f", {extent}" for extent in extents if short)
    colour = "lightgrey" if verdict == "pass" and (extents or not working) else COLOURS[verdict]
    return {"schemaVersion": 1, "label": "dsh", "message": message, "color": colour}
