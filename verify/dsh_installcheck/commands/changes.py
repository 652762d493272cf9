"""The `changes` command: list the changes in the host's API between two releases."""

import argparse
import sys
from functools import partial

from dsh_installcheck.api.comparison import SCAN, compare_hosts
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.errors import EXIT_BY_VERDICT
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.report.api_changes import as_markdown, as_text
from dsh_installcheck.report.progress import open_progress


def main(arguments: argparse.Namespace) -> int:
    with open_progress() as progress, open_provisioner(SCAN) as provisioner:
        provisioner.recorder.announce = partial(progress.step, "")
        found = compare_hosts(provisioner, arguments.old, arguments.new, arguments.plugin)
    if arguments.json or arguments.format == "json":
        print_json(old=found.old, new=found.new, changes=found.changes, not_observed=found.unread)
    else:
        lines = as_markdown(found) if arguments.format == "markdown" else as_text(found)
        sys.stdout.writelines(f"{line}\n" for line in lines)
    exposed = any(change.guarded is False for change in found.changes)
    return EXIT_BY_VERDICT["fail" if exposed else "inconclusive" if found.plugin and found.unread else "pass"]
