"""The `diff` command: compare the cells of two bundles."""

import argparse

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.audit.comparison import compare
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.formats.messages import listed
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
        for change in changes[:MOST_UNCHANGED] if group == "unchanged" else changes:
            verdicts = " -> ".join(dict.fromkeys(filter(None, (change.old, change.new))))
            verdicts += f" ({change.extent})" if change.extent else ""
            print(f"  - {one_line(f'{change.plugin} on dsh {change.host}')}: {verdicts}")
            if change.moved:
                print(f"    moved: {one_line(listed(change.moved, 12))}")
            if change.cause and group in ("regressed", "new", "inconclusive"):
                print(f"    cause: {one_line(change.cause)}")
    return int(worse)
