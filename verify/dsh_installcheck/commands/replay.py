"""The `replay` command: run a bundle's cells again, and compare the verdicts."""

import argparse
import sys

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.record import overall
from dsh_installcheck.commands.output import conclude
from dsh_installcheck.errors import EXIT_BY_VERDICT
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.pipeline.replay import replay
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.scenario.file import load_scenario
from dsh_installcheck.scenario.model import Scenario

WORDS = {True: "reproduces", False: "does not reproduce", None: "could not be reproduced here"}


def main(arguments: argparse.Namespace) -> int:
    own = Scenario(isolate=arguments.isolate, trust_plugins=arguments.trust_plugins, network=arguments.network)
    given = load_scenario(arguments.scenario) if arguments.scenario else Scenario()
    given.user_patch = arguments.user_patch or given.user_patch
    with audited(arguments.bundle) as audit, open_provisioner(own) as provisioner, open_progress() as progress:
        sealed, outcomes = replay(provisioner, audit, own, given, arguments.out, progress)
    verdict = overall(
        "inconclusive" if one.reproduces is None else "pass" if one.reproduces else "fail" for one in outcomes
    )
    conclude(sealed, as_json=arguments.json, reproduces=None if verdict == "inconclusive" else verdict == "pass")
    for outcome in outcomes:
        then, now = outcome.then.observed, outcome.now.observed
        verdicts = f"{then}, now {now}"
        if outcome.reproduces is False and then == now == "fail":
            verdicts += f" for another reason: {listed(outcome.faults)}"
        elif outcome.reproduces and then != now:
            verdicts += ", only through checks that the old run did not have"
        line = f"{outcome.now.id}: the verdict {WORDS[outcome.reproduces]} ({verdicts})"
        print(line, file=sys.stderr if arguments.json else sys.stdout)
    return EXIT_BY_VERDICT[verdict]
