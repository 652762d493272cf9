"""The `track` command: keep one GitHub issue open while a cell fails."""

import argparse

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.judge.standing import runs_of
from dsh_installcheck.publishing.tracking_issue import update_issue


def main(arguments: argparse.Namespace) -> int:
    with audited(arguments.bundle) as audit:
        print(update_issue(runs_of(audit.evidence, audit.results)))
    return 0
