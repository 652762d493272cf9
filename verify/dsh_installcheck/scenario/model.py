"""The scenario's keys. scenarios/schema.json is generated from these types."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, structs

Text = Annotated[str, Meta(min_length=1)]
Argv = Annotated[list[Text], Meta(min_length=1)]
DAY = 86400
DEFAULT_PROFILE = "web"


class Section(Struct, rename="kebab", omit_defaults=True):
    pass


class Call(Section):
    """A tool and its arguments."""

    tool: Text
    arguments: dict[str, Any] = field(default_factory=dict)


class DirectCall(Call):
    """A tool call made without a model. The result must contain `result`, and be an error only if `error` is set."""

    result: Text | None = None
    error: bool = False


class Route(Section):
    """A GET request to the web profile, made with the host's own token. The body must contain `body`."""

    path: Annotated[str, Meta(pattern="^/([^/\\\\].*)?$")]
    status: int = 200
    body: Text | None = None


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


class Turn(Section):
    """One turn of the real agent loop. The scripted model makes `call`, if given, and then answers `reply`."""

    prompt: Text = "Go ahead."
    call: Call | None = None
    result: Text | None = None
    error: bool = False
    reply: Text = "Done."

    def __post_init__(self) -> None:
        if self.call is None and (self.result or self.error):
            raise ValueError("A turn needs a `call` to have a `result` or an `error`")


class Session(Section):
    """Where the session of the turns must open again."""

    after_removal: bool = False
    resume_on: list[Text] = field(default_factory=list)


class Line(Section):
    """One exchange on the terminal: wait for `expect`, then type `send` and Enter."""

    expect: Text | None = None
    send: str | None = None


class OwnProbe(Section):
    """A module whose `probe(ctx, {out})` runs inside the booted host. `files` are what it imports."""

    module: Text
    overlay: Text | None = None
    files: list[Text] = field(default_factory=list)


class Seam(Section):
    """An export or a piece of text that a host package has, or with `present = false` lacks."""

    package: Text
    export: Text | None = None
    text: Text | None = None
    present: bool = True
    hosts: Text | None = None

    def __post_init__(self) -> None:
        if (self.export is None) == (self.text is None):
            raise ValueError("A seam needs either `export` or `text`")

    @property
    def label(self) -> str:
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
    expect: ExpectChanges | None = None
    turn: list[Turn] | None = None
    ignore: list[Ignore] | None = None


class Scenario(Section):
    """A dsh-installcheck scenario. Paths are relative to the file."""

    name: Text | None = None
    plugin: Text | None = None
    hosts: list[Text] = field(default_factory=list)
    build: bool | Annotated[list[Argv], Meta(min_length=1)] = False
    depth: Literal["install", "boot"] = "boot"
    profile: Text | None = None
    neighbours: list[Text] = field(default_factory=list, name="with")
    upgrade_from: Text | None = None
    user_patch: Text | None = None
    browser: bool = False
    resolve: Literal["released", "today"] = "released"
    node: list[Text] = field(default_factory=list)
    pnpm: Text | None = None
    no_cache: bool = False
    isolate: bool = False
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
    session: Session = field(default_factory=Session)
    probe: OwnProbe | None = None
    seam: list[Seam] = field(default_factory=list)
    suite: list[Suite] = field(default_factory=list)
    when: list[When] = field(default_factory=list)

    @property
    def host_ranges(self) -> list[str]:
        return [*(when.hosts for when in self.when), *(seam.hosts for seam in self.seam if seam.hosts)]

    @property
    def probe_files(self) -> list[str]:
        return (
            [path for path in (self.probe.module, self.probe.overlay, *self.probe.files) if path] if self.probe else []
        )

    @property
    def expected(self) -> When | None:
        """The last `when` that sets an outcome. Meaningful after `for_host`."""
        return next((when for when in reversed(self.when) if when.outcome), None)

    def for_host(self, matching_ranges: set[str]) -> "Scenario":
        """The scenario for a host that lies in these ranges and no others."""
        whens = [when for when in self.when if when.hosts in matching_ranges]
        seams = [seam for seam in self.seam if seam.hosts is None or seam.hosts in matching_ranges]
        scenario = structs.replace(self, when=whens, seam=seams)
        for when in whens:
            changes = {key: value for key in ("profile", "turn", "ignore") if (value := getattr(when, key)) is not None}
            expect = {k: v for k, v in structs.asdict(when.expect or ExpectChanges()).items() if v is not None}
            scenario = structs.replace(scenario, expect=structs.replace(scenario.expect, **expect), **changes)
        return scenario
