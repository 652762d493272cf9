"""The `audit` command: report a bundle's integrity, its recorded verdict and today's verdict separately."""

import argparse

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.record import overall
from dsh_installcheck.catalogue import RULESET
from dsh_installcheck.commands.output import cell_json, print_json
from dsh_installcheck.errors import EXIT_BY_VERDICT, DamagedEvidenceError
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.report.console import print_results
from dsh_installcheck.report.wording import overall_label
from dsh_installcheck.system.encoding import readable


def main(arguments: argparse.Namespace) -> int:
    bundle = readable(arguments.bundle.as_posix())
    try:
        with audited(arguments.bundle) as audit:
            index = audit.evidence.index
    except DamagedEvidenceError as error:
        if arguments.json:
            print_json(verdict="inconclusive", bundle=bundle, integrity="damaged", problem=plain(str(error)), cells=[])
        raise
    recorded, today = overall(audit.recorded.values()), overall(result.verdict for result in audit.results)
    if arguments.json:
        cells = [cell_json(result, recorded_verdict=audit.recorded[result.id]) for result in audit.results]
        rulesets = {"recorded": index.ruleset, "today": RULESET}
        print_json(
            verdict=today, bundle=bundle, integrity="intact", recorded_verdict=recorded, rulesets=rulesets, cells=cells
        )
    else:
        part = f", shard {index.shard[0]} of {index.shard[1]}" if index.shard else ""
        print(f"Integrity:        intact ({len(audit.digests):,} files{part})")
        print(f"Recorded verdict: {overall_label(recorded, audit.results)} (ruleset {index.ruleset})")
        print(f"Today's verdict:  {overall_label(today, audit.results)} (ruleset {RULESET})\n")
        print_results(audit.results, arguments.bundle if arguments.bundle.is_dir() else None)
    return EXIT_BY_VERDICT[today]
