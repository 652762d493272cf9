"""The features of a running host. The plugin's are those that its control lacks."""

from msgspec import field

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed, Outcome
from dsh_installcheck.facts.attempt import Attempt


class Inventory(Observed):
    # The names of the features, by their kind. None if the probe did not look.
    registered: dict[str, list[str]] | None = None
    # The failure of each kind that could not be listed.
    unlisted: dict[str, Outcome] = field(default_factory=dict)
    # For each event that the plugin listens to, whether its listener was called.
    listeners: dict[str, bool] = field(default_factory=dict)
    # The plugin has no feature, but it asks for a key, a setting or a service.
    asks: bool = False


def inventory(journal: Journal, step: str = layout.BOOT) -> Inventory:
    return journal.probed(step, Inventory) or Inventory()


def callable_features(attempt: Attempt) -> list[tuple[str, str]]:
    """List the kind and name of each feature that the plugin's first boot added."""
    control, found = inventory(attempt.base), inventory(attempt.journal).registered or {}
    usual = control.registered or {}
    found = {kind: names for kind, names in found.items() if kind not in control.unlisted}
    return [(kind, name) for kind, names in found.items() for name in names if name not in usual.get(kind, ())]
