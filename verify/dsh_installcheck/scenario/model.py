"""The scenario's keys. scenarios/schema.json is generated from these types."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, structs

Text = Annotated[str, Meta(min_length=1)]
Argv = Annotated[list[Text], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0, le=10**9)]
VariableName = Annotated[str, Meta(pattern="^[A-Za-z_][A-Za-z0-9_]*$")]
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
Headers = dict[Annotated[str, Meta(pattern=r"^[\w!#$%&'*+.^`|~-]+$")], Annotated[str, Meta(pattern="^[ -~]*$")]]
DAY = 86400
DEFAULT_PROFILE = "web"
AS_DECLARED = "the manifest declares this release incompatible"


class Section(Struct, rename="kebab", omit_defaults=True):
    pass


class Call(Section):
    """A tool and its arguments."""

    tool: Text
    arguments: dict[str, Any] = field(default_factory=dict)


class CheckedCall(Call):
    """A tool call whose result must contain `result`, and be an error only if `error` is set."""

    result: Text | None = None
    error: bool = False


class DirectCall(CheckedCall):
    """A tool call made without a model. After the turns, `{session}` in any text is the session's id."""

    after_turns: bool = False


class Route(Section):
    """A request to the web profile, signed in unless `signed-in` is false. The answer must have `body` and `json`."""

    path: Annotated[str, Meta(pattern="^/([^/\\\\].*)?$")]
    status: int = 200
    body: Text | None = None
    method: Method = "GET"
    headers: Headers = field(default_factory=dict)
    send: str | dict[str, Any] | list[Any] | None = None
    json: dict[str, Any] = field(default_factory=dict)
    after_turns: bool = False
    signed_in: bool = True

    def __post_init__(self) -> None:
        if self.send is not None and self.method in ("GET", "HEAD"):
            raise ValueError(f'A {self.method} request cannot `send` anything; set method = "POST"')


class Service(Section):
    """What an outside address answers. `url` matches the start of an address, and `delay` is in seconds."""

    url: Annotated[str, Meta(pattern=r"^https?://[a-z0-9.-]+(:\d+)?([/?][!-~]*)?$")]
    method: Method | None = None
    status: Annotated[int, Meta(ge=200, le=599)] = 200
    json: Any = None
    body: str | None = None
    headers: Headers = field(default_factory=dict)
    delay: Annotated[float, Meta(ge=0, le=DAY)] = 0
    times: Annotated[int, Meta(ge=1, le=10**9)] | None = None

    def __post_init__(self) -> None:
        if self.json is not None and self.body is not None:
            raise ValueError("A service answers with either `json` or `body`")


class Expect(Section):
    """What must be true with the plugin installed."""

    rows: list[Text] = field(default_factory=list)
    services: list[Text] = field(default_factory=list)
    tools: list[Text] = field(default_factory=list)
    call: list[DirectCall] = field(default_factory=list)
    route: list[Route] = field(default_factory=list)
    requests: int | None = None
    session_format: int | None = None
    request_text: list[Text] = field(default_factory=list)
    log_text: list[Text] = field(default_factory=list)
    page_text: list[Text] = field(default_factory=list)
    selectors: list[Text] = field(default_factory=list)

    @property
    def on_page(self) -> bool:
        return bool(self.page_text or self.selectors)

    @property
    def after_turns(self) -> bool:
        return any(call.after_turns for call in self.call) or any(route.after_turns for route in self.route)


class ExpectChanges(Section):
    """The keys of `expect` that a `when` replaces. An empty list expects nothing."""

    rows: list[Text] | None = None
    services: list[Text] | None = None
    tools: list[Text] | None = None
    call: list[DirectCall] | None = None
    route: list[Route] | None = None
    requests: int | None = None
    session_format: int | None = None
    request_text: list[Text] | None = None
    log_text: list[Text] | None = None
    page_text: list[Text] | None = None
    selectors: list[Text] | None = None


class Usage(Section):
    """The token counts that the scripted model gives with each answer. `input` leaves out `cache-read`."""

    input: Count = 1
    output: Count = 1
    cache_read: Count = 0


class ModelFailure(Section):
    """The scripted model answers with this error: every time, or the first `times` times."""

    status: Annotated[int, Meta(ge=400, le=599)] = 400
    message: Text = "The scripted model refuses."
    times: Annotated[int, Meta(ge=1, le=10)] | None = None


class Turn(Section):
    """One turn of the real agent loop. The scripted model makes `call` and `calls` at once, then answers `reply`."""

    prompt: Text = "Go ahead."
    call: Call | None = None
    result: Text | None = None
    error: bool = False
    reply: Text = "Done."
    calls: list[CheckedCall] = field(default_factory=list)
    reasoning: Text | None = None
    usage: Usage | None = None
    model_error: ModelFailure | None = None
    new_session: bool = False

    def __post_init__(self) -> None:
        if self.call is None and (self.result or self.error):
            raise ValueError("A turn needs a `call` to have a `result` or an `error`")
        if self.ends_in_error and self.all_calls:
            raise ValueError("A model that always fails makes no call; give `model-error` a number of `times`")

    @property
    def all_calls(self) -> list[CheckedCall]:
        first = [CheckedCall(self.call.tool, self.call.arguments, self.result, self.error)] if self.call else []
        return [*first, *self.calls]

    @property
    def ends_in_error(self) -> bool:
        return self.model_error is not None and self.model_error.times is None


class Session(Section):
    """The stored log that the turns go on from, and where their session must open again."""

    after_removal: bool = False
    resume_on: list[Text] = field(default_factory=list)
    resume_with: Text | None = None
    start_from: Text | None = None


class BrowserStep(Section):
    """One action in the browser: `click` a thing, `type` text `into` a field, `press` a key, or `expect` text."""

    click: Text | None = None
    type: str | None = None
    into: Text | None = None
    press: Text | None = None
    expect: Text | None = None

    def __post_init__(self) -> None:
        if [self.click, self.type, self.press, self.expect].count(None) != 3 or (self.into and self.type is None):
            raise ValueError(
                "A step needs exactly one of `click`, `type`, `press` and `expect`; `into` goes with `type`"
            )


class Line(Section):
    """One exchange on the terminal: wait for `expect`, then type `send` and Enter."""

    expect: Text | None = None
    send: str | None = None


class OwnProbe(Section):
    """A module whose `probe(ctx, {out})` runs inside the booted host. `files` are what it imports."""

    module: Text
    overlay: Text | None = None
    files: list[Text] = field(default_factory=list)
    after_turns: bool = False


class Seam(Section):
    """An export or a piece of text that a host package has, or with `present = false` lacks."""

    package: Text
    export: Text | None = None
    text: Text | None = None
    present: bool = True
    hosts: Text | None = None
    label: Text | None = None

    def __post_init__(self) -> None:
        if (self.export is None) == (self.text is None):
            raise ValueError("A seam needs either `export` or `text`")

    @property
    def subject(self) -> str:
        return f"{self.package}: " + (f"export {self.export}" if self.export else f'text "{self.text}"')


class Source(Section):
    """A shallow clone of the host's tag dsh-v<version>."""

    repository: Text = "https://github.com/deepseek-ai/deepseek-harness"
    prepare: list[Argv] = field(default_factory=list)


class Suite(Section):
    """A command from the plugin's repository, run in `cwd` with the exact host in its environment."""

    command: Argv
    cwd: Text | None = None
    junit: Text | None = None
    source: Source | None = None


class Ignore(Section):
    """Turns a check's findings into notes. The reason shows in every report."""

    check: Text
    reason: Annotated[str, Meta(pattern=r"\S")]


class When(Section):
    """What differs on the hosts in a range. Its keys replace the scenario's, those of `expect` one by one."""

    hosts: Text
    outcome: Literal["pass", "refused", "fail"] | None = None
    reason: Text | None = None
    profile: Text | None = None
    browser: bool | None = None
    expect: ExpectChanges | None = None
    turn: list[Turn] | None = None
    ignore: list[Ignore] | None = None


class Scenario(Section):
    """A dsh-installcheck scenario. Paths are relative to the file."""

    name: Text | None = None
    plugin: Text | None = None
    hosts: list[Text] = field(default_factory=list)
    build: bool | Annotated[list[Argv], Meta(min_length=1)] = False
    depth: Literal["scan", "install", "boot"] = "boot"
    use: bool = True
    profile: Text | None = None
    neighbours: list[Text] = field(default_factory=list, name="with")
    upgrade_from: Text | None = None
    user_patch: Text | None = None
    env: dict[VariableName, Annotated[str, Meta(pattern="^[^\\x00]*$")]] = field(default_factory=dict)
    config: dict[Text, dict[str, Any]] = field(default_factory=dict)
    browser: bool = True
    features: bool = True
    only: Text | None = None
    step: list[BrowserStep] = field(default_factory=list)
    resolve: Literal["released", "today"] = "released"
    node: list[Text] = field(default_factory=list)
    pnpm: Text | None = None
    no_cache: bool = False
    isolate: bool = False
    trust_plugins: bool = False
    network: bool = False
    timeout: Annotated[float, Meta(gt=0, le=DAY)] | None = None
    late_window: Annotated[float, Meta(ge=0, le=DAY)] = 2.0
    repeat: Annotated[int, Meta(ge=1, le=1000)] = 1
    allow_builds: list[Text] = field(default_factory=list)
    terminal: bool = False
    dialogue: list[Line] = field(default_factory=list)
    fail_on: Literal["error", "warning"] = "error"
    ignore: list[Ignore] = field(default_factory=list)
    expect: Expect = field(default_factory=Expect)
    turn: list[Turn] = field(default_factory=list)
    service: list[Service] = field(default_factory=list)
    session: Session = field(default_factory=Session)
    probe: OwnProbe | None = None
    seam: list[Seam] = field(default_factory=list)
    suite: list[Suite] = field(default_factory=list)
    when: list[When] = field(default_factory=list)

    @property
    def converses(self) -> bool:
        return self.depth == "boot" and bool(self.use or self.turn)

    @property
    def is_trusting(self) -> bool:
        """Whether plugin code runs as the user, by the user's own choice. Asking for the sandbox outweighs that."""
        return self.trust_plugins and not self.isolate

    @property
    def host_ranges(self) -> list[str]:
        return [*(when.hosts for when in self.when), *(seam.hosts for seam in self.seam if seam.hosts)]

    @property
    def files(self) -> list[str]:
        """The files that a run reads from the user's disk, and that no plan carries."""
        of_probe = (self.probe.module, self.probe.overlay, *self.probe.files) if self.probe else ()
        return [path for path in (*of_probe, self.session.start_from) if path]

    @property
    def expected(self) -> When | None:
        """The last `when` that sets an outcome. Ask this only of a scenario that `for_host` returned."""
        return next((when for when in reversed(self.when) if when.outcome), None)

    def for_host(self, matching_ranges: set[str]) -> "Scenario":
        """The scenario for a host that lies in these ranges and no others."""
        whens = [when for when in self.when if when.hosts in matching_ranges]
        seams = [seam for seam in self.seam if seam.hosts is None or seam.hosts in matching_ranges]
        scenario = structs.replace(self, when=whens, seam=seams)
        for when in whens:
            keys = ("profile", "browser", "turn", "ignore")
            changes = {key: value for key in keys if (value := getattr(when, key)) is not None}
            expect = {k: v for k, v in structs.asdict(when.expect or ExpectChanges()).items() if v is not None}
            scenario = structs.replace(scenario, expect=structs.replace(scenario.expect, **expect), **changes)
        return scenario
