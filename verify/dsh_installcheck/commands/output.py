"""What the commands print when they have sealed a bundle."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from dsh_installcheck.bundle.record import Result, encode, overall
from dsh_installcheck.commands.streams import print_data
from dsh_installcheck.errors import EXIT_BY_VERDICT
from dsh_installcheck.report.console import Again, print_results
from dsh_installcheck.system.encoding import readable

if TYPE_CHECKING:
    from dsh_installcheck.pipeline.run_folder import Sealed

JSON_FORMAT = 1


def print_json(**document: Any) -> None:
    print_data(encode({"format": JSON_FORMAT, **document}))


def cell_json(result: Result, **more: Any) -> msgspec.Raw:
    """Encode one cell for `--json`. A fleet's cells would take much memory if they were all kept as dictionaries."""
    return msgspec.Raw(msgspec.json.encode({**msgspec.to_builtins(result), **more}))


def conclude(
    sealed: "Sealed",
    *,
    as_json: bool,
    started: float | None = None,
    source: Path | None = None,
    again: Again | None = None,
    **more: Any,
) -> int:
    verdict = overall(result.verdict for result in sealed.results)
    for command in sealed.kept:
        print(f"Kept a workspace. Enter it with: {command}", file=sys.stderr)
    if as_json:
        cells = [cell_json(result, reused=result.id in sealed.reused) for result in sealed.results]
        print_json(verdict=verdict, bundle=readable(sealed.archive.as_posix()), **more, cells=cells)
    else:
        print_results(
            sealed.results, sealed.folder, sealed.archive, time.monotonic() - started if started else 0, source, again
        )
    return EXIT_BY_VERDICT[verdict]
