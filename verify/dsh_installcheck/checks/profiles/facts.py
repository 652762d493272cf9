from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import FALLBACK_PROFILE
from dsh_installcheck.facts.progress import booted
from dsh_installcheck.formats.manifest import DESKTOP_PROFILE
from dsh_installcheck.scenario.file import is_profile_name

MOST_PROFILES = 6
BASE_LAYER = "@deepseek-ai/dsh-base"


def declared_too(attempt: Attempt) -> list[str]:
    """List the other profiles that the manifest declares, unless the scenario or command line names a profile."""
    if not (attempt.uses and booted(attempt)) or attempt.scenario.profile:
        return []
    names = attempt.manifest.declared_profiles
    return [name for name in names if name not in (attempt.cell.profile, DESKTOP_PROFILE) and is_profile_name(name)][
        :MOST_PROFILES
    ]


def has_other_model(attempt: Attempt) -> bool:
    """Whether a neighbour or the user's patch chooses a model that cannot be reached. It would in any profile."""
    usual = attempt.control_first_use
    return bool((attempt.cell.neighbours or attempt.scenario.user_patch) and usual and usual.turn.wants_access)


def needs_stand_in(attempt: Attempt) -> bool:
    return attempt.converses and booted(attempt) and not (attempt.holds_sessions or has_other_model(attempt))


def other_profiles(attempt: Attempt) -> list[str]:
    stand_in = [FALLBACK_PROFILE] if needs_stand_in(attempt) and attempt.cell.profile != FALLBACK_PROFILE else []
    return list(dict.fromkeys([*stand_in, *declared_too(attempt)]))


def is_shipped(part: Attempt) -> bool:
    """Whether dsh ships this profile. For any other name, it makes a profile from its base layer alone."""
    return any(
        row.layer not in (BASE_LAYER, *(plugin.name for plugin in part.cell.neighbours))
        and not row.layer.startswith("<")
        for row in part.baseline
    )
