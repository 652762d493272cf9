from msgspec import field

from dsh_installcheck.bundle.conversation import Outcome
from dsh_installcheck.bundle.observation import Nested, Observed, RowState


class Toggle(Outcome):
    # False if the host did not live through it.
    finished: bool = False
    rows: list[RowState] = field(default_factory=list)
    nested: list[Nested] = field(default_factory=list)


class Probed(Observed):
    toggle: Toggle | None = None
