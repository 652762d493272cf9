"""Tables of what plugins rely on in each host: a scenario's seams, and the references in their code."""

from collections import Counter
from collections.abc import Sequence

from msgspec import UNSET

from dsh_installcheck.bundle.record import Result
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.language import N_
from dsh_installcheck.report.wording import counted, host_label, host_order, one_line, plugin_label

MOST_FLEET_LINES = 100
MOST_RANKED = 20
TOTAL = N_("Uses of the host's API")


def seam_table(results: Sequence[Result], most_present: int = 0) -> list[list[str]]:
    """Make a table of seams and references by host. It lists at most `most_present` references that no host lacks."""
    by_plugin: dict[str, dict[str, Result]] = {}
    # An audit makes a summary of ruleset 1 again. That has one table for all plugins, and no references.
    current = any(result.use for result in results)
    for result in sorted(results, key=host_order):
        if current or result.seams:
            by_plugin.setdefault(plugin_label(result) if current else "", {})[host_label(result)] = result
    hosts = list(dict.fromkeys(host_label(r) for r in sorted(results, key=host_order) if current or r.seams))
    fleet, lines = len(by_plugin) > 1, list[list[str]]()
    for plugin, own in sorted(by_plugin.items()):
        labels = _labels(list(own.values()), 0 if fleet else most_present)
        lines += [
            [one_line(f"{plugin}: {label}" if fleet else label), *(_state(own.get(host), label) for host in hosts)]
            for label in labels
        ]
        if current and not fleet:
            lines.append([TOTAL, *(_total(own[host]) for host in hosts)])
    if fleet and len(lines) > MOST_FLEET_LINES:
        lines[MOST_FLEET_LINES:] = [[f"{len(lines) - MOST_FLEET_LINES:,} more are in the bundle", *["-"] * len(hosts)]]
    return [["Seam", *hosts], *lines] if lines else []


def _labels(results: Sequence[Result], most_present: int) -> list[str]:
    references = [(label, state) for result in results for label, state in (result.api or {}).items()]
    shown = [label for result in results for label in result.seams]
    shown += [label for label, state in references if state == "absent"]
    rest = dict.fromkeys(
        label for label, state in sorted(references, key=lambda reference: (reference[1] == "present", reference[0]))
    )
    return list(dict.fromkeys([*shown, *[label for label in rest if label not in shown][:most_present]]))


def _state(result: Result | None, label: str) -> str:
    return (result and (result.seams.get(label) or (result.api or {}).get(label))) or "not checked"


def _total(result: Result) -> str:
    if result.api is UNSET:
        return "not observed"
    absent = sum(state == "absent" for state in result.api.values())
    partly = any(found.check == "api.unobserved" for found in result.findings)
    total = f"{len(result.api)} read, {absent} absent" if absent else f"{len(result.api)} read, none absent"
    return f"{total}, others not observed" if partly else total


def absent_ranking(results: Sequence[Result]) -> list[list[str]]:
    """Rank the parts of the API that a host lacks by how many of a fleet's plugins refer to them. May be empty."""
    plugins_affected = {
        (found.cause, host_label(result), plugin_label(result))
        for result in results
        for found in result.findings
        if has_trait(found.check, "absent-api")
    }
    counts = Counter((cause, host) for cause, host, _ in plugins_affected)
    if not counts or len({plugin_label(result) for result in results}) < 2:
        return []
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:MOST_RANKED]
    lines = [[one_line(cause), host, counted(count, "plugin")] for (cause, host), count in ranked]
    return [["Absent from the host", "dsh", "Used by"], *lines]
