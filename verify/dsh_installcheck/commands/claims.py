"""The `claims` command: compare a plugin's compatibility claims with the evidence."""

import argparse

from dsh_installcheck.commands.output import print_json
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.publishing.claims import check_claims
from dsh_installcheck.report.wording import one_line
from dsh_installcheck.scenario.model import Scenario


def main(arguments: argparse.Namespace) -> int:
    with open_provisioner(Scenario(trust_plugins=arguments.trust_plugins)) as provisioner:
        claims, remarks, engines = check_claims(provisioner, arguments.folder, arguments.bundles, write=arguments.write)
    failed = any(remark.severity == "error" for remark in remarks)
    if arguments.json:
        print_json(verdict="fail" if failed else "pass", claims=claims, remarks=remarks, engines=engines)
        return int(failed)
    for claim in claims:
        evidence = f"{claim.evidence or 'not enough'} ({claim.sources})" if claim.sources else "none"
        print(one_line(f"dsh {claim.version}: declared {claim.declared or 'nothing'}, evidence {evidence}"))
    for remark in remarks:
        print(f"{remark.severity}: {one_line(remark.message)}")
    return int(failed)
