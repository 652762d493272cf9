"""What the probe, the scripted model and the browser report."""

from typing import Any

from msgspec import Struct, field


class Observed(Struct, rename="camel"):
    pass


class RowState(Observed):
    id: str
    name: str
    # active, disabled, failed, pending or loading
    state: str
    path: str = ""
    error: str = ""
    missing: list[str] = field(default_factory=list)
    group: bool = False


class Nested(Observed):
    """A fiber below a row, such as a `ctx.inject` callback, that is not active."""

    state: str
    owner: str = ""
    error: str = ""
    missing: list[str] = field(default_factory=list)


class CallResult(Observed):
    text: str
    is_error: bool


class Response(Observed):
    status: int = 0
    # Whether the body, which may be long or private, held the expected text.
    matched: bool = False
    # Whether it was the host's own page, which some hosts serve for any path that has no route.
    fallback: bool = False
    excerpt: str = ""


class Client(Observed):
    page_status: int = 0
    has_manifest: bool = False
    listed: bool = False
    status: int = 0
    syntax_error: str = ""
    threw: str = ""
    registered: list[str] = field(default_factory=list)


class SeamState(Observed):
    has_package: bool
    found: bool = False
    error: str = ""


class SessionLog(Observed):
    id: str
    version: int | None = None
    error: str = ""
    events: list[dict[str, Any]] = field(default_factory=list)


class OwnResult(Observed):
    summary: Any = None
    error: str = ""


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
    host_packages: list[str] = field(default_factory=list)
    calls: list[CallResult] = field(default_factory=list)
    routes: list[Response] = field(default_factory=list)
    client: Client | None = None
    seams: list[SeamState] = field(default_factory=list)
    sessions: list[SessionLog] = field(default_factory=list)
    own: OwnResult | None = None
    stop: Stop | None = None


class Visit(Observed):
    unavailable: str = ""
    error: str = ""
    browser: str = ""
    rendered: bool = False
    text: str = ""
    page_errors: list[str] = field(default_factory=list)
    console_errors: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
