"""Join the shards of one plan into one bundle."""

from collections.abc import Sequence
from pathlib import Path

from dsh_installcheck.audit.bundle import Audited, audited
from dsh_installcheck.bundle.identity import entry_of, identify
from dsh_installcheck.bundle.record import Index
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.pipeline.run_folder import Contents, Sealed, new_run_folder


def merge_shards(bundles: Sequence[Path], out: Path | None) -> Sealed:
    shards: list[Index] = []
    seen: dict[str, object] = {}
    with new_run_folder(out) as folder:
        for bundle in bundles:
            with audited(bundle) as shard:
                index = shard.evidence.index
                if shards and (index.plan, index.planned) != (shards[0].plan, shards[0].planned):
                    raise InputError(f"{bundle.name} is a shard of another plan than {bundles[0].name}.")
                if duplicates := [cell_id for cell_id in index.cells if cell_id in folder.results]:
                    raise InputError(f"{bundle.name} holds duplicate cells: {listed(duplicates, 3)}.")
                _check_same_inputs(shard, seen)
                folder.adopt(shard, index.cells)
                shards.append(index)
        _check_complete(shards, len(folder.results))
        return folder.seal(Contents("merged", sorted(folder.results), shards[0].plan, shards[0].planned))


def _check_same_inputs(shard: Audited, seen: dict[str, object]) -> None:
    """Refuse shards with different inputs. Each shard packs folders and reads the scenario's files by itself."""
    for result in shard.results:
        cell = shard.evidence.cell(result.id)
        identity = identify(cell)
        own, *companions = identity.tarballs
        if own and seen.setdefault(entry_of(cell.id), own) != own:
            raise InputError(f"The shards ran different tarballs of {cell.plugin.name}@{cell.plugin.version}.")
        if (
            all(companions)
            and cell.asked.checks
            and seen.setdefault("", (companions, identity.checks)) != (companions, identity.checks)
        ):
            raise InputError("The shards ran with different neighbours, user patches or probes.")


def _check_complete(shards: list[Index], cells: int) -> None:
    if (missing := shards[0].planned - cells) > 0:
        count = shards[0].shard[1] if shards[0].shard else 0
        absent = [f"{n}/{count}" for n in range(1, count + 1) if all(index.shard != (n, count) for index in shards)]
        which = f" Shards not given: {listed(absent)}." if absent else ""
        raise InputError(f"{missing} of the plan's {shards[0].planned} cells are missing.{which}")
