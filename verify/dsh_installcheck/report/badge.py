"""A shields.io endpoint badge."""

from collections.abc import Sequence

from dsh_installcheck.bundle.record import Result
from dsh_installcheck.judge import wording
from dsh_installcheck.judge.verdict import overall

COLOURS = {"pass": "brightgreen", "fail": "red", "inconclusive": "yellow"}


def badge(results: Sequence[Result]) -> dict[str, object]:
    verdict = overall(result.verdict for result in results)
    working = [result for result in results if result.observed == "pass"]
    hosts = list(dict.fromkeys(wording.host_label(result) for result in sorted(working, key=wording.host_order)))
    short = verdict == "pass" and 0 < len(hosts) <= 3 and len({result.plugin.name for result in results}) == 1
    message = ", ".join(hosts) if short else wording.tally(results)
    if shallow := next((depth for depth in ("scan", "install") if any(r.depth == depth for r in working)), None):
        message += f", {shallow} only"
    elif any(result.operations.get("start") != "passed" for result in working):
        message += ", not started"
    colour = COLOURS[verdict] if working or verdict != "pass" else "lightgrey"
    return {"schemaVersion": 1, "label": "dsh", "message": message, "color": colour}
