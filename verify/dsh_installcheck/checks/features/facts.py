from msgspec import field

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed, Throw
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.features import Inventory

WORKSPACE = layout.FEATURES
# If a call ends the host, the host is started again for the others. Each start is one of these steps.
STEPS = ("calls", *(f"calls-{number}" for number in range(2, 7)))


class Call(Observed):
    """One call of a feature. If it threw it was made twice, and this is the second."""

    kind: str
    name: str
    input: str = ""
    # False if the host stopped during the call.
    finished: bool = False
    ok: bool = False
    late: bool = False
    # No input could be made up. `answer` says why.
    no_input: bool = False
    answer: str = ""
    # The host's code for its refusal of the answer, such as INVALID_TOOL_OUTPUT.
    code: str = ""
    # The first call ended in the same way.
    confirmed: bool = False
    # The throws that explain the answer.
    throws: list[Throw] = field(default_factory=list)
    reads_input: bool = True
    offline: bool = False

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.name, self.input


class Probed(Inventory):
    made_up: list[Call] | None = None
    # The last call kept the host from answering, so the probe killed the host.
    blocked: bool = False


def calls_in(journal: Journal) -> list[tuple[str, Call]]:
    """List each call with its step."""
    return [(step, call) for step in STEPS for call in (journal.probed(step, Probed) or Probed()).made_up or ()]


def was_blocked(journal: Journal, step: str) -> bool:
    return (journal.probed(step, Probed) or Probed()).blocked and ending_of(journal, step) == "machine"
