from msgspec import field

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Nested, Observed, RowState
from dsh_installcheck.facts.conversation import Exchange

WORKSPACE = STEP = layout.LIVE


class Change(Observed):
    """What came of adding or removing the plugin."""

    # The host's word: applied, restart-required or failed. It is empty if the change did not finish.
    application: str = ""
    # True if it was pnpm that failed, before the host had loaded or unloaded anything.
    by_installer: bool = False
    error: str = ""
    # The modules of the rows for which the host waited without end.
    stuck: list[str] = field(default_factory=list)
    rows: list[RowState] = field(default_factory=list)
    nested: list[Nested] = field(default_factory=list)
    turn: Exchange | None = None


class Probed(Observed):
    live_add: Change | None = None
    live_remove: Change | None = None
