"""A badge: as a shields.io endpoint, and as a picture."""

from collections.abc import Sequence
from html import escape
from typing import Any

from dsh_installcheck.bundle.record import Result, overall
from dsh_installcheck.report import wording

COLOURS = {"pass": "brightgreen", "fail": "red", "inconclusive": "yellow"}
# White text can be read on each of these.
FILLS = {"brightgreen": "#146c37", "red": "#b3202c", "yellow": "#7d5400", "lightgrey": "#5b6573"}
LABEL_WIDTH, LETTER_WIDTH, MARGIN = 32, 6.4, 6


def badge(results: Sequence[Result]) -> dict[str, Any]:
    verdict = overall(result.verdict for result in results)
    working = [result for result in results if result.observed == "pass"]
    hosts = list(dict.fromkeys(wording.release_label(result) for result in sorted(working, key=wording.host_order)))
    short = verdict == "pass" and 0 < len(hosts) <= 3 and len({result.plugin.name for result in results}) == 1
    message = ", ".join(hosts) if short else wording.tally(results)
    extents = list(dict.fromkeys(result.extent for result in working if result.extent))
    message += "".join(f", {extent}" for extent in extents if short)
    colour = "lightgrey" if verdict == "pass" and (extents or not working) else COLOURS[verdict]
    return {"schemaVersion": 1, "label": "dsh", "message": message, "color": colour}


def badge_picture(results: Sequence[Result]) -> str:
    found = badge(results)
    message, length = escape(found["message"]), round(len(found["message"]) * LETTER_WIDTH)
    width = LABEL_WIDTH + length + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img"><title>dsh: {message}</title>'
        f'<rect width="{width}" height="20" rx="3" fill="{FILLS[found["color"]]}"/>'
        f'<rect width="{LABEL_WIDTH}" height="20" rx="3" fill="#444"/>'
        f'<g fill="#fff" font-family="Verdana,sans-serif" font-size="11"><text x="{MARGIN}" y="14">dsh</text>'
        f'<text x="{LABEL_WIDTH + MARGIN}" y="14" textLength="{length}">{message}</text></g></svg>\n'
    )
