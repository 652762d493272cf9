"""What the probe reports of turns and sessions. Several topics read it."""

from msgspec import field

from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed, Outcome, Throw
from dsh_installcheck.scenario.model import Scenario

# Fixed ids make a control's files the same as a cell's.
SESSION_PREFIX = "session-1c4ec000-0000-4000-8000-000000000"
FIRST_SESSION, LONG_SESSION = f"{SESSION_PREFIX}001", f"{SESSION_PREFIX}002"
# dsh writes this cache at unpredictable times, and rebuilds what it cannot read there.
PROJECTION_CACHE = "DSH_HOME/storages/session_projcache"
# Where a plugin's first use is tried if the cell's profile cannot hold a session.
FALLBACK_PROFILE = "headless"
# dsh's codes for a model that wants a key or cannot be reached.
UNREACHABLE = ("MISSING_CREDENTIAL", "INVALID_CREDENTIAL", "AUTH", "TRANSPORT", "TIMEOUT")


class Reopened(Outcome):
    # A digest of the history's structure (its keys and kinds), without the text of the messages.
    shape: str = ""


class ToolResult(Observed):
    tool: str
    # None if the session holds no result.
    text: str | None = None
    is_error: bool = False
    matched: bool = False
    # A hook or a guard declined the call, and nothing threw.
    refused: bool = False
    stack: str = ""
    thrown: Throw | None = None


class Exchange(Outcome, kw_only=True):
    """What the probe observed of one turn."""

    session: str
    # The host's word for the ending (completed, error, blocked, ...) or the probe's (crashed, stalled, endless, asks).
    ended: str
    # For a turn of the longer conversation, what is special about it.
    about: str = ""
    code: str = ""
    provider: str = ""
    # Whether the turn got as far as a request to that provider.
    routed: bool = False
    # `requests` counts the agent's requests to the scripted model. `asides` counts the others, such as for a title.
    requests: int = 0
    asides: int = 0
    # The size of the first of those requests.
    request_bytes: int | None = None
    calls: list[ToolResult] = field(default_factory=list)
    # The outcome of reading the live session's history. None if the turn never began.
    history: Outcome | None = None
    # Whether a request to the model held the earlier prompt that the probe was told to look for.
    remembered: bool = False
    # The error codes of the connections that failed during the turn.
    unreached: list[str] = field(default_factory=list)

    @property
    def completed(self) -> bool:
        return self.ended == "completed"

    @property
    def wants_access(self) -> bool:
        """Whether the turn failed for lack of a key or a connection, as dsh's code or the error shows."""
        # fetch refuses some addresses before it connects.
        from_fetch = "fetch failed" in self.error and "node:internal/deps/undici" in self.stack
        from_socket = any(code in self.error for code in self.unreached)
        return not self.requests and (self.code in UNREACHABLE or from_fetch or from_socket)

    def describe(self) -> str:
        endings = {
            "stalled": "it never ends",
            "crashed": "the host exits",
            "endless": "the agent never stops",
            "asks": "it waits for the user",
        }
        return self.error or endings.get(self.ended, f"it ends as {self.ended}")


class FirstUse(Observed):
    turn: Exchange
    # Digests of the harmless tools that the model was offered.
    harmless: list[str] = field(default_factory=list)
    format: int | None = None
    presets: list[str] = field(default_factory=list)
    # The outcome of creating a session with each preset that the control lacks.
    tried: dict[str, Outcome] = field(default_factory=dict)


class Script(Observed):
    """What the probe observed while it played a scenario's turns."""

    turns: list[Exchange] = field(default_factory=list)
    reopened: dict[str, Outcome] = field(default_factory=dict)
    request_text: list[bool] = field(default_factory=list)
    log_text: list[bool] = field(default_factory=list)
    offered: list[str] = field(default_factory=list)
    format: int | None = None


class Conversations(Observed):
    use: FirstUse | None = None
    # The outcome of reopening the first session from disk.
    reopened: Reopened | None = None
    script: Script | None = None
    # Whether a reply reached the plugins without a usage, when the model had reported none.
    lacks_usage: bool = False


def conversations(journal: Journal, step: str) -> Conversations:
    return journal.probed(step, Conversations) or Conversations()


def sessions_of(scenario: Scenario) -> list[str]:
    """Return the session id of each turn."""
    starts = [sum(turn.new_session for turn in scenario.turn[1 : end + 1]) for end in range(len(scenario.turn))]
    return [f"{SESSION_PREFIX}{200 + number}" for number in starts]
