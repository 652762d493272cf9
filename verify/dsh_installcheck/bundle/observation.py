"""What the core of the probe reports. Each topic's facts.py has the fields of its own part."""

from msgspec import Struct, field


class Observed(Struct, rename="camel"):
    pass


class Throw(Observed):
    """An error as V8 made it, before a host wrapped it or a plugin replaced it."""

    # Its class and its message.
    error: str
    # Its frames, innermost first.
    stack: str = ""
    # Some code made this error itself, with `new`. Otherwise it comes from the engine or from Node.
    deliberate: bool = False
    # The plugin did not catch it.
    escaped: bool = False
    # The plugin caught it, and answered in words of its own.
    hidden: bool = False
    # The value that lacks a member is made only of literals, built-in objects and what packages export.
    fixed: bool = False


class Outcome(Observed):
    """The outcome of an action, which worked if `error` is empty."""

    error: str = ""
    stack: str = ""
    # The throw with which the failure began.
    thrown: Throw | None = None

    def describe(self) -> str:
        return self.error


class RowState(Outcome, kw_only=True):
    id: str
    name: str
    # active, disabled, failed, pending or loading
    state: str
    path: str = ""
    missing: list[str] = field(default_factory=list)
    group: bool = False


class Nested(Outcome, kw_only=True):
    """A fiber below a row, such as a `ctx.inject` callback, that is not active."""

    state: str
    owner: str = ""
    missing: list[str] = field(default_factory=list)


class Stop(Observed):
    # natural, forced by the host, or lingering after disposal
    how: str
    unloading: list[str] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)


class Report(Observed):
    # mounted, then stalled or settled, then observed
    phase: str
    node: str = ""
    error: str = ""
    rows: list[RowState] = field(default_factory=list)
    nested: list[Nested] = field(default_factory=list)
    services: dict[str, str] = field(default_factory=dict)
    tools: list[str] = field(default_factory=list)
    tools_error: str = ""
    # These two fields are read only from a control's report.
    host_packages: list[str] = field(default_factory=list)
    members: dict[str, list[str]] = field(default_factory=dict)
    # What went to the host's logger.
    logged: list[str] = field(default_factory=list)
    # The throws that no input can have caused, and that no `try` in the same function expects.
    mistakes: list[Throw] = field(default_factory=list)
    # How often the plugin did something that may outlast this start, such as writing a file.
    changes: int = 0
    # The global names that code has assigned, which a plugin's dependency may do.
    globals: list[str] = field(default_factory=list)
    # Whether the probe finished its last reading of the rows, even if something failed afterwards.
    watched: bool = False
    # The host had unloaded all its rows and its process went on, so the probe ended it.
    abandoned: bool = False
    part_errors: list[str] = field(default_factory=list)
    stop: Stop | None = None
