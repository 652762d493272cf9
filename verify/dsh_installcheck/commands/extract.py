"""The `extract` command: copy one plugin's evidence into a bundle of its own."""

import argparse

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.identity import PART_SEPARATOR
from dsh_installcheck.bundle.record import CellRecord
from dsh_installcheck.commands.output import conclude
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.pipeline.run_folder import Contents, new_run_folder


def main(arguments: argparse.Namespace) -> int:
    def is_wanted(cell: CellRecord) -> bool:
        return arguments.plugin in (cell.plugin.name, f"{cell.plugin.name}@{cell.plugin.version}")

    with audited(arguments.bundle, only=is_wanted) as source:
        if not (ids := [result.id for result in source.results]):
            raise InputError(f"{arguments.bundle.name} has no cell of {arguments.plugin}.")
        with new_run_folder(arguments.out) as folder:
            folder.adopt(source, ids)
            plan = data_digest(source.evidence.index.plan, ids)[:16]
            sealed = folder.seal(Contents(ids[0].partition(PART_SEPARATOR)[0], ids, plan, len(ids)))
    return conclude(sealed, as_json=arguments.json)
