from msgspec import field

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed
from dsh_installcheck.bundle.record import Touched


class Probed(Observed):
    touched: Touched | None = None
    # The time that the host worked or waited until its last row had started.
    start_ms: int | None = None
    # The memory that is still in use after the conversations and a collection of garbage.
    memory_mb: int | None = None
    # If that was far above the control's, the same figure after each of a few more turns.
    later_mb: list[int] = field(default_factory=list)


def probed(journal: Journal, step: str) -> Probed:
    return journal.probed(step, Probed) or Probed()
