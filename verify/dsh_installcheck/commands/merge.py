"""`merge`."""

import argparse

from dsh_installcheck.bundle.record import Index
from dsh_installcheck.commands.output import conclude
from dsh_installcheck.errors import InputError
from dsh_installcheck.judge.audit import Audited, audited
from dsh_installcheck.judge.catalogue import listed
from dsh_installcheck.pipeline.run_folder import new_run_folder


def main(arguments: argparse.Namespace) -> int:
    shards: list[Index] = []
    tarballs: dict[tuple[str, ...], str] = {}
    with new_run_folder(arguments.out) as folder:
        for bundle in arguments.bundles:
            with audited(bundle) as shard:
                index = shard.evidence.index
                if shards and (index.plan, index.planned) != (shards[0].plan, shards[0].planned):
                    raise InputError(f"{bundle.name} is a shard of another plan than {arguments.bundles[0].name}.")
                if duplicates := [cell_id for cell_id in index.cells if cell_id in folder.results]:
                    raise InputError(f"{bundle.name} holds duplicate cells: {listed(duplicates, 3)}.")
                _check_same_tarballs(shard, tarballs)
                folder.adopt(shard, index.cells)
                shards.append(index)
        _check_complete(shards, len(folder.results))
        sealed = folder.seal("merged", sorted(folder.results), shards[0].plan, shards[0].planned, None)
    return conclude(sealed, as_json=arguments.json)


def _check_same_tarballs(shard: Audited, tarballs: dict[tuple[str, ...], str]) -> None:
    """Each shard packs a folder for itself, and they must have packed the same."""
    for result in shard.results:
        plugin = shard.evidence.cell(result.id).plugin
        key = (plugin.source, plugin.spec, plugin.name, plugin.version)
        if plugin.sha256 and tarballs.setdefault(key, plugin.sha256) != plugin.sha256:
            raise InputError(f"The shards ran different tarballs of {plugin.name}@{plugin.version}.")


def _check_complete(shards: list[Index], cells: int) -> None:
    if (missing := shards[0].planned - cells) > 0:
        count = shards[0].shard[1] if shards[0].shard else 0
        absent = [f"{n}/{count}" for n in range(1, count + 1) if all(index.shard != (n, count) for index in shards)]
        which = f" Shards not given: {listed(absent)}." if absent else ""
        raise InputError(f"{missing} of the plan's {shards[0].planned} cells are missing.{which}")
