"""`extract`."""

import argparse
import os

from dsh_installcheck.commands.output import conclude
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.pipeline.run_folder import DEFAULT_OUT, RunFolder
from dsh_installcheck.plan.build import PART_SEPARATOR
from dsh_installcheck.report.wording import plugin_label


def main(arguments: argparse.Namespace) -> int:
    with audited(arguments.bundle) as source:
        ids = [result.id for result in source.results if arguments.plugin in (result.plugin.name, plugin_label(result))]
        if not ids:
            raise InputError(f"{arguments.bundle.name} has no cell of {arguments.plugin}.")
        folder = RunFolder(arguments.out or DEFAULT_OUT, os.urandom(6).hex())
        folder.adopt(source, ids)
        plan = data_digest(source.evidence.index.plan, ids)[:16]
        sealed = folder.seal(ids[0].partition(PART_SEPARATOR)[0], ids, plan, len(ids), None)
    return conclude(sealed, as_json=arguments.json)
