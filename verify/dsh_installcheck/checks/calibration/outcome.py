"""Which instruments tell the two specimens apart. The runner asks before it caches them, and the judge asks again."""

from collections.abc import Sequence

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, checks, errors, finding
from dsh_installcheck.checks.calibration import facts
from dsh_installcheck.checks.calibration.facts import BROKEN, SOUND, Specimens, attempt_of
from dsh_installcheck.facts.attempt import Attempt


def lacks_sound_restart(attempt: Attempt, judge: sequence.Judging) -> bool:
    specimens = attempt.control(layout.CALIBRATION).data(facts.NOTE, Specimens)
    if specimens is None or specimens.sound_restarts:
        return False
    found = judge(attempt, sequence.IN_ONE_HOME)
    return any(checks()[one.check].instrument in facts.OF_SECOND_START for one in found)


def miscalibrated(
    parent: Attempt, specimens: Specimens, folder: str, stages: Sequence[sequence.Stage], judge: sequence.Judging
) -> dict[str, Finding]:
    """Return a finding for each instrument that fails the sound specimen or passes the broken one."""
    found = {
        kind: [
            one
            for one in judge(attempt_of(kind, specimens, folder, parent), specimens.stages_of(kind, stages))
            # The broken specimen has views, so it gets only a note for an element or a slot that the page lacks.
            if one.severity != "note" or (kind == BROKEN and checks()[one.check].instrument == "appearing")
        ]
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
        # With one stage, whatever kept the sound specimen from being observed is about that instrument.
        if outside and (missed or (len(stages) == 1 and outside in found[SOUND])):
            faults[name] = outside
        elif wrong := false_alarm or (unplaced if missed else None):
            faults[name] = finding(
                "tool.error", f"It fails a plugin that is known to be sound: {wrong.message}", log=wrong.log
            )
        elif missed:
            message = f"It passes a plugin that is known to be broken, which should get {missed[0]}."
            faults[name] = finding("tool.error", message, log=f"{folder}/{facts.NOTE}.json")
    return faults
