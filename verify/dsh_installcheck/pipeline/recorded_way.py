"""Find the calls that showed a feature's fault in an earlier run."""

from contextlib import suppress
from pathlib import Path

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Result, Way


def recorded_way(out: Path, plugin: str, feature: str) -> Way | None:
    """Look in the unpacked bundles of the output folder, with the newest first."""
    verdicts = out.glob(f"*/{layout.CELLS}/*/{layout.VERDICT}")
    for file in sorted(verdicts, key=lambda file: file.stat().st_mtime, reverse=True):
        with suppress(OSError, msgspec.DecodeError):
            result = msgspec.json.decode(file.read_bytes(), type=Result)
            for way in (found.way for found in result.findings if found.way and result.plugin.name == plugin):
                if way.feature == feature:
                    return way
    return None
