from msgspec import field

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed, Throw
from dsh_installcheck.facts.ending import ending_of
from dsh_installcheck.facts.features import Inventory

WORKSPACE = layout.FEATURES
# The host is started again after a call has ended it, and once with dummy values. Each start is one of these steps.
STEPS = ("calls", *(f"calls-{number}" for number in range(2, 8)))
# Each of these workspaces repeats some calls in a new home, as the first of those steps.
REPEATS = tuple(f"{WORKSPACE}-repeat-{number}" for number in range(1, 13))
# If dsh was damaged, this workspace repeats only the calls whose input is allowed.
ALLOWED_ONLY = f"{WORKSPACE}-allowed"
# This note lists the starts that had dummy values.
DUMMY_STARTS = "dummy-starts"
# The kind of the call that makes the plugin start again and see a turn, so that it asks its services by itself.
BACKGROUND = "background"


class Call(Observed):
    """One call of a feature. If it showed nothing new, it has no answer if it worked, and is not recorded otherwise."""

    kind: str
    name: str
    input: str = ""
    # The input as JSON, with placeholders for what differs from one home to the next.
    plan: str = ""
    # The keys of the values that it took from earlier calls, and of those that later calls can take from it.
    takes: list[str] = field(default_factory=list)
    gives: list[str] = field(default_factory=list)
    # How every outside service failed during the call, such as "answers 401".
    service: str = ""
    # What was odd about the workspace, such as "holds a folder that cannot be read".
    workspace: str = ""
    # Whether the feature's schema and its descriptions allow the input.
    allowed: bool = True
    # False if the host stopped during the call.
    finished: bool = False
    ok: bool = False
    late: bool = False
    # No input could be made up. `answer` says why.
    no_input: bool = False
    answer: str = ""
    # The host's code for its refusal of the answer, such as INVALID_TOOL_OUTPUT.
    code: str = ""
    # Only in a record of sequence 3: the call was made twice at once, and ended in the same way.
    confirmed: bool = False
    # The throws that explain the answer.
    throws: list[Throw] = field(default_factory=list)
    reads_input: bool = True
    offline: bool = False
    # The plugin did something that may outlast the start, such as writing a file.
    changes: bool = False
    # What a route gave to a request that the host's own API refuses, such as "a key".
    gives_away: str = ""

    @property
    def feature(self) -> tuple[str, str]:
        return self.kind, self.name


class Wants(Observed):
    """What the plugin asks for and has not got."""

    # Each variable with its dummy value.
    variables: dict[str, str] = field(default_factory=dict)
    settings: bool = False


class Probed(Inventory):
    made_up: list[Call] | None = None
    # The calls that failed in an odd workspace, and worked in a plain one.
    in_odd_places: list[Call] = field(default_factory=list)
    # Why the odd workspaces could not be tried.
    odd_error: str | None = None
    # The last call kept the host from answering, so the probe killed the host.
    blocked: bool = False
    wants: Wants = field(default_factory=Wants)


def has_dummies(journal: Journal, step: str) -> bool:
    """Whether this start gave dummy values to what the plugin asks for."""
    return step in (journal.data(DUMMY_STARTS, list[str]) or ())


def calls_in(journal: Journal) -> list[tuple[str, Call]]:
    """List each call with its step."""
    return [(step, call) for step in STEPS for call in (journal.probed(step, Probed) or Probed()).made_up or ()]


def was_blocked(journal: Journal, step: str) -> bool:
    return (journal.probed(step, Probed) or Probed()).blocked and ending_of(journal, step) == "machine"


def calls_before_restart(journal: Journal) -> tuple[str, list[Call]]:
    """Return the last start without dummy values, and the calls up to its end."""
    steps = [step for step in STEPS if journal.step(step) and not has_dummies(journal, step)]
    return steps[-1] if steps else STEPS[0], [call for step, call in calls_in(journal) if step in steps]


def stored_disallowed_input(journal: Journal) -> bool:
    return any(call.changes and not call.allowed for call in calls_before_restart(journal)[1])
