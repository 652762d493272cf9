from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt, Source
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.checks.calibration import facts
from dsh_installcheck.checks.calibration.facts import BROKEN, SOUND, Specimens, attempt_of
from dsh_installcheck.checks.calibration.instruments import INSTRUMENTS
from dsh_installcheck.judge.attempt import judge_stages
from dsh_installcheck.judge.catalogue import blame_of, checks, errors, finding

# A fleet has thousands of cells on a few calibrations.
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
    if lacks_sound_restart(attempt):
        yield finding("tool.error", "The second start gave a finding, and its calibration is not complete.")


def lacks_sound_restart(attempt: Attempt) -> bool:
    specimens = attempt.control(layout.CALIBRATION).data(facts.NOTE, Specimens)
    if specimens is None or specimens.sound_restarts:
        return False
    found = judge_stages(attempt, sequence.LIFECYCLE)
    return any(checks()[one.check].instrument in facts.OF_SECOND_START for one in found)


def calibrate_browser(attempt: Attempt) -> Iterator[Finding]:
    if attempt.has_control(facts.OF_BROWSER):
        yield from _findings(attempt, attempt.control(facts.OF_BROWSER), facts.BROWSER_STAGES)


def _findings(attempt: Attempt, control: Journal, stages: Sequence[sequence.Stage]) -> Iterator[Finding]:
    specimens = control.data(facts.NOTE, Specimens)
    if specimens is None:
        yield finding("tool.error", "The record holds no calibration.")
        return
    known, key = _judged.setdefault(attempt.source, {}), (control.folder, attempt.base.folder, attempt.cell.host.digest)
    if key not in known:
        known[key] = miscalibrated(attempt, specimens, control.folder, stages)
    faults = known[key]
    # With no sight of the rows, nothing else that the probe reports can be believed.
    if blind := faults.get("activation"):
        faults = dict.fromkeys(specimens.catches, blind)
    for name, fault in faults.items():
        if (instrument := INSTRUMENTS.get(name)) is None or not instrument.needed(attempt):
            continue
        where = f"The instrument for {instrument.label} does not work on dsh {attempt.cell.host.version}"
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


def miscalibrated(
    parent: Attempt, specimens: Specimens, folder: str, stages: Sequence[sequence.Stage]
) -> dict[str, Finding]:
    """For each instrument that fails the sound specimen or passes the broken one, a finding that says how."""
    found = {
        kind: _flagged(attempt_of(kind, specimens, folder, parent), specimens.stages_of(kind, stages))
        for kind in (SOUND, BROKEN)
    }
    outside = next(
        (one for one in errors([*found[SOUND], *found[BROKEN]]) if blame_of(one) in ("environment", "host")), None
    )
    unplaced = next((one for one in errors(found[SOUND]) if not checks()[one.check].instrument), None)
    faults = {}
    for name, wanted in specimens.catches.items():
        false_alarm = next((one for one in found[SOUND] if checks()[one.check].instrument == name), None)
        missed = [check for check in wanted if all(one.check != check for one in found[BROKEN])]
        if missed and outside:
            faults[name] = outside
        elif wrong := false_alarm or (unplaced if missed else None):
            faults[name] = finding(
                "tool.error", f"It fails a plugin that is known to be sound: {wrong.message}", log=wrong.log
            )
        elif missed:
            message = f"It passes a plugin that is known to be broken, which should get {missed[0]}."
            faults[name] = finding("tool.error", message, log=f"{folder}/{facts.NOTE}.json")
    return faults


def _flagged(specimen: Attempt, stages: Sequence[sequence.Stage]) -> list[Finding]:
    return [found for found in judge_stages(specimen, stages) if found.severity != "note"]
