from collections.abc import Iterator

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, errors, finding
from dsh_installcheck.checks.profiles.facts import (
    declared_too,
    has_other_model,
    is_shipped,
    needs_stand_in,
    other_profiles,
)
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Conversations, conversations
from dsh_installcheck.facts.progress import control_works
from dsh_installcheck.formats.manifest import DESKTOP_PROFILE
from dsh_installcheck.judge.stages import judge_stages

OF_CONVERSATIONS = ("use.", "turn.", "session.", "boot.crash", "calibration.")


def profiles(attempt: Attempt) -> Iterator[Finding]:
    if DESKTOP_PROFILE in attempt.manifest.declared_profiles and attempt.cell.profile != DESKTOP_PROFILE:
        yield _unshipped(attempt, DESKTOP_PROFILE)
    names = other_profiles(attempt)
    known = (
        {(one.check, one.cause or one.message) for one in judge_stages(attempt, sequence.IN_ONE_HOME)}
        if names
        else set()
    )
    for name in names:
        part = attempt.in_profile(name)
        if control_works(part) and not is_shipped(part):
            yield _unshipped(attempt, name)
            continue
        for one in judge_stages(part, (sequence.CONTROL, *sequence.IN_ONE_PROFILE)):
            if (one.check, one.cause or one.message) not in known and _is_reported(
                one, declared=name in declared_too(attempt)
            ):
                yield structs.replace(one, message=f"In the profile {name}: {one.message}")
    if needs_stand_in(attempt):
        yield from _stand_in(attempt, attempt.conversing)
    elif has_other_model(attempt) and (usual := attempt.control_first_use):
        message = f"No conversation was held, since this set-up's model cannot be reached: {usual.turn.describe()}"
        yield finding("turn.control" if attempt.scenario.turn else "use.unobserved", message)


def _is_reported(one: Finding, *, declared: bool) -> bool:
    """Whether to report a finding. In an undeclared profile, the plugin is blamed only for conversations."""
    of_conversation = one.check.startswith(OF_CONVERSATIONS)
    return of_conversation or (one.severity != "note" and (declared or blame_of(one) != "plugin"))


def _stand_in(attempt: Attempt, part: Attempt) -> Iterator[Finding]:
    usual, log = attempt.control_first_use, attempt.base.report_path(layout.BOOT)
    reason = (
        (usual.turn.history.error if usual.turn.completed and usual.turn.history else usual.turn.describe())
        if usual
        else "it was not reported"
    )
    cannot = (
        f"Even without the plugin, the profile {attempt.cell.profile} of this host holds no conversation"
        f" ({reason[:300]})"
    )
    if not part.holds_sessions:
        yield finding("turn.control", f"{cannot}, and no other can stand in.", log=log)
    elif conversations(part.journal, layout.BOOT) != Conversations():
        yield finding("profile.stand-in", f"{cannot}. It was held in the profile {part.cell.profile}.", log=log)
    else:
        why = next((one.message for one in errors(judge_stages(part, sequence.IN_ONE_HOME))), "")
        message = f"{cannot}, and the plugin does not start in the profile {part.cell.profile}. {why}"
        yield finding("turn.control" if attempt.scenario.turn else "use.unobserved", message, log=log)


def _unshipped(attempt: Attempt, name: str) -> Finding:
    message = (
        f"The manifest declares the profile {name},"
        f" which the command line of dsh {attempt.cell.host.version} does not ship. It was not run."
    )
    return finding("profile.unshipped", message)


JUDGE = sequence.Judge({sequence.PROFILES: profiles})
