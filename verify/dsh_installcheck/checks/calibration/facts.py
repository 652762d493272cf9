"""A specimen is run and judged by the same stages as any plugin."""

from collections.abc import Sequence

from msgspec import Struct, structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import AttemptRecord, PluginRecord
from dsh_installcheck.facts.attempt import Attempt, WithPackage
from dsh_installcheck.formats.package import package_of
from dsh_installcheck.scenario.model import Scenario

SOUND, BROKEN = "sound", "broken"
OF_SECOND_START = ("restarts", "reopening", "toggles")
NOTE = "specimens"
# This stage only adds the part of the probe that makes the broken specimen's row fail.
BREAK_ROW = sequence.Stage("break_row")
RESTART_STAGES = (sequence.SECOND_START, sequence.TOGGLE)
# The specimens' stages. No instrument depends on a dump, so none is made or waited for.
STAGES = (
    *(sequence.ADD, sequence.INSTALLED, sequence.BOOT.regardless(), sequence.RUNNING, sequence.FIRST_USE),
    *(sequence.STOP.regardless(), *RESTART_STAGES, sequence.REMOVE, sequence.RESIDUE, BREAK_ROW),
)
# The stages that have a home of their own are calibrated one by one, and only for a plugin that needs them.
APART = {stage.name: (stage.regardless(),) for stage in (sequence.FEATURES, sequence.LIVE, sequence.BROWSER)}


def purpose_of(instrument: str) -> str:
    return f"{layout.CALIBRATION}-{instrument}"


class Specimens(Struct):
    """The specimens of a calibration. They are stored with it, since a later release may have other ones."""

    # The text of each file, by the specimen's kind and then by the file's name.
    files: dict[str, dict[str, str]]
    scenario: Scenario
    # For each instrument that was tried, the checks that the broken one must get.
    catches: dict[str, list[str]]
    # The sound specimen's second start can only show a false alarm, so it runs only once a plugin has a finding there.
    sound_restarts: bool = True

    def stages_of(self, kind: str, stages: Sequence[sequence.Stage]) -> list[sequence.Stage]:
        return [stage for stage in stages if self.sound_restarts or kind == BROKEN or stage not in RESTART_STAGES]


def attempt_of(kind: str, specimens: Specimens, folder: str, parent: Attempt) -> Attempt:
    """Build the attempt of a specimen, on the parent's testbed and with a copy of the parent's controls."""
    package = package_of(specimens.files[kind])
    plugin = PluginRecord(package.manifest.name, package.manifest.version, "built-in", kind, package.sha256)
    cell = structs.replace(
        parent.cell,
        plugin=plugin,
        scenario=specimens.scenario,
        previous=None,
        successor=None,
        resume_hosts=[],
        ranges={},
    )
    record = AttemptRecord(f"{folder}/{kind}", dict(parent.record.controls))
    return Attempt(WithPackage(parent.source, package), cell, record, scope=parent.scope)
