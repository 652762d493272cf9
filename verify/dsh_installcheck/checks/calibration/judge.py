from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import blame_of, finding
from dsh_installcheck.checks.calibration import facts
from dsh_installcheck.checks.calibration.facts import Specimens
from dsh_installcheck.checks.calibration.instruments import INSTRUMENTS
from dsh_installcheck.checks.calibration.outcome import lacks_sound_restart, miscalibrated
from dsh_installcheck.facts.attempt import Attempt, Source
from dsh_installcheck.judge.stages import judge_stages

# This caches the faults of each calibration, since a fleet has thousands of cells on a few calibrations.
_judged: WeakKeyDictionary[Source, dict[object, dict[str, Finding]]] = WeakKeyDictionary()


def summarise(_attempt: Attempt, result: Result) -> None:
    for found in result.findings:
        if (
            found.check.startswith("calibration.")
            and found.cause in INSTRUMENTS
            and (step := INSTRUMENTS[found.cause].step)
        ):
            result.use[step] = "unknown"


def calibrate(attempt: Attempt) -> Iterator[Finding]:
    return _findings(attempt, attempt.control(layout.CALIBRATION), facts.STAGES)


def complete(attempt: Attempt) -> Iterator[Finding]:
    if lacks_sound_restart(attempt, judge_stages):
        yield finding("tool.error", "The second start gave a finding, and its calibration is not complete.")


def calibrate_apart(attempt: Attempt) -> Iterator[Finding]:
    for instrument, stages in facts.APART.items():
        if attempt.has_control(purpose := facts.purpose_of(instrument)):
            yield from _findings(attempt, attempt.control(purpose), stages)


def _findings(attempt: Attempt, control: Journal, stages: Sequence[sequence.Stage]) -> Iterator[Finding]:
    specimens = control.data(facts.NOTE, Specimens)
    if specimens is None:
        yield finding("tool.error", "The record holds no calibration.")
        return
    known, key = _judged.setdefault(attempt.source, {}), (control.folder, attempt.base.folder, attempt.cell.host.digest)
    if key not in known:
        known[key] = miscalibrated(attempt, specimens, control.folder, stages, judge_stages)
    faults = known[key]
    # If the probe cannot see the rows' states, nothing else that it reports can be trusted.
    if blind := faults.get("activation"):
        faults = dict.fromkeys(specimens.catches, blind)
    for name, fault in faults.items():
        if (instrument := INSTRUMENTS.get(name)) is None or not instrument.needed(attempt):
            continue
        where = f"This tool's check of {instrument.label} does not work on dsh {attempt.cell.host.version}"
        if blind and name != "activation":
            yield finding("calibration.unobserved", f"Not observed either: {instrument.label}.", cause=name)
        elif instrument.decides and blame_of(fault) in ("environment", "host"):
            yield structs.replace(fault, cause=name)
        else:
            check, start = (
                ("calibration.failed", "") if instrument.decides else ("calibration.unobserved", "Not observed. ")
            )
            message = f"{start}{where}, so this tool, not the plugin, needs attention. {fault.message}"
            yield finding(check, message, log=fault.log, cause=name)


JUDGE = sequence.Judge(
    {
        sequence.CALIBRATE: calibrate,
        sequence.CALIBRATE_RESTART: complete,
        sequence.CALIBRATE_APART: calibrate_apart,
    },
    summarise,
    notes={facts.NOTE: Specimens},
)
