"""A specimen is run and judged by the same stages as any plugin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import Struct, structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt, Source
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import AttemptRecord, PluginRecord
from dsh_installcheck.formats.package import Package, package_of
from dsh_installcheck.scenario.model import Scenario

SOUND, BROKEN = "sound", "broken"
OF_SECOND_START = ("restarts", "reopening", "toggles")
NOTE, OF_BROWSER = "specimens", f"{layout.CALIBRATION}-browser"
_TOPICS_LEFT_OUT = ("packaging", "rows", "terminal", "turns", "lifecycle")
_STAGES_LEFT_OUT = ("company", "boot_without", "after_removal")
# No instrument rests on a dump, so none is waited for. The last stage gives the part of the probe that breaks a row.
STAGES = (
    *(
        replace(stage, when=sequence.always) if stage.when is sequence.startable else stage
        for stage in sequence.LIFECYCLE
        if stage.topic not in _TOPICS_LEFT_OUT and stage.name not in _STAGES_LEFT_OUT
    ),
    sequence.Stage("calibration", "break_row"),
)
BROWSER_STAGES = (replace(sequence.BROWSER, when=sequence.always),)


class Specimens(Struct):
    """Stored with the calibration, so that it reads the same when a later release has other specimens."""

    # By the specimen's kind, and then by name.
    files: dict[str, dict[str, str]]
    scenario: Scenario
    # For each instrument that was tried, the checks that the broken one must get.
    catches: dict[str, list[str]]
    # The sound one's second start can only show a false alarm, so it waits until a plugin gets an alarm there.
    sound_restarts: bool = True

    def stages_of(self, kind: str, stages: Sequence[sequence.Stage]) -> list[sequence.Stage]:
        return [stage for stage in stages if self.sound_restarts or kind == BROKEN or stage.topic != "restart"]


@dataclass(frozen=True)
class _WithSpecimen:
    source: Source
    specimen: Package

    def journal(self, folder: str) -> Journal:
        return self.source.journal(folder)

    def package(self, sha256: str) -> Package:
        return self.specimen if sha256 == self.specimen.sha256 else self.source.package(sha256)

    def lock(self, host_digest: str) -> str:
        return self.source.lock(host_digest)


def attempt_of(kind: str, specimens: Specimens, folder: str, parent: Attempt) -> Attempt:
    """On the parent's testbed, and against its controls."""
    package = package_of(specimens.files[kind])
    plugin = PluginRecord(package.manifest.name, package.manifest.version, "built-in", kind, package.sha256)
    cell = structs.replace(
        parent.cell, plugin=plugin, scenario=specimens.scenario, previous=None, resume_hosts=[], ranges={}
    )
    record = AttemptRecord(f"{folder}/{kind}", dict(parent.record.controls))
    return Attempt(_WithSpecimen(parent.source, package), cell, record, scope=parent.scope)
