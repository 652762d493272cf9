"""The `diff` command: compare the cells of two bundles."""

import argparse

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.audit.comparison import compare
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.report.footprint import LIMITS, MOST_NAMES, touched_lists
from dsh_installcheck.report.wording import one_line

MOST_UNCHANGED = 20


def main(arguments: argparse.Namespace) -> int:
    with audited(arguments.old) as old, audited(arguments.new) as new:
        groups = compare(old, new)
    failing = {result.id for result in new.results if result.verdict == "fail"}
    worse = any(change.id in failing for change in (*groups["regressed"], *groups["new"]))
    if arguments.json:
        print_json(**groups)
        return int(worse)
    for group, changes in groups.items():
        if changes:
            print(f"{group}: {len(changes)}")
        for number, change in enumerate(changes):
            touched = touched_lists(change.newly_touched) if change.newly_touched else {}
            if group == "unchanged" and number >= MOST_UNCHANGED and not touched:
                continue
            verdicts = " -> ".join(dict.fromkeys(filter(None, (change.old, change.new))))
            verdicts += f" ({change.extent})" if change.extent else ""
            print(f"  - {one_line(f'{change.plugin} on dsh {change.host}')}: {verdicts}")
            if change.moved:
                print(f"    moved: {one_line(listed(change.moved, 12))}")
            for heading, names in touched.items():
                print(f"    new among the {heading.lower()}: {one_line(listed(names, MOST_NAMES))}")
            if touched:
                print(f"    {LIMITS}")
            if change.cause and group in ("regressed", "new", "inconclusive"):
                print(f"    cause: {one_line(change.cause)}")
    return int(worse)
