"""The facts that a run records. Readers ignore unknown fields, so a new field needs only a default."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from dsh_installcheck.bundle.layout import host_folder, tarball_path
from dsh_installcheck.errors import EXHAUSTED, UnavailableError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.scenario.model import Scenario

FORMAT = 1
# The edition of the sequence of stages. bundle/migrations says how the earlier ones differ.
SEQUENCE = 4
CELL_ID = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
USE_STEPS = ("turn", "later_turns", "compaction", "fork", "reopen", "resume", "second_start", "toggle", "live_install")
# The failure of these steps only warns.
WARNING_STEPS = ("toggle", "live_install")

Verdict = Literal["pass", "fail", "inconclusive"]
Blame = Literal["plugin", "host", "environment", "tool"]
FeatureState = Literal["worked", "declined", "broke", "not tried"]
# The first three states are of a step that ran. The others say why a step did not run.
StepState = Literal[
    "passed",
    "failed",
    "undecided",
    "left out",
    "not reached",
    "no sandbox",
    "disabled",
    "not in this host",
    "not observed",
]
Isolation = Literal["sandbox", "disposable", "none"]
Severity = Literal["error", "warning", "note"]


class Leak(Struct):
    command: str
    ports: list[int]


class Step(Struct):
    """One command. Its output is in NAME.stdout and NAME.stderr, where there was any."""

    name: str
    argv: list[str]
    started: float
    seconds: float
    exit: int | None
    timed_out: bool = False
    cpu_seconds: float = 0
    peak_bytes: int = 0
    cut: dict[str, int] = field(default_factory=dict)
    leaks: list[Leak] = field(default_factory=list)
    # What the machine was found to lack as the command ended.
    shortage: str = ""
    # How many of the command's connections failed in a sandbox without a network.
    refused_connections: int = 0
    # The limit for which this tool killed the command, such as "more than 4 GB of memory".
    over_limit: str = ""

    @property
    def ok(self) -> bool:
        return self.exit == 0


class Problem(Struct):
    """The reason why a cell could not get something that it needs, such as its host or its plugin."""

    check: str
    message: str

    @classmethod
    def of(cls, error: Exception) -> "Problem":
        if isinstance(error, UnavailableError):
            return cls(error.check, error.message)
        exhausted = isinstance(error, OSError) and error.errno in EXHAUSTED
        return cls("machine.resources" if exhausted else "tool.error", repr(error))


class PluginRecord(Struct):
    name: str
    version: str
    source: str
    spec: str
    sha256: str = ""
    packed_by: str = ""
    # Code and data in the plugin's folder that the tarball leaves out.
    unpacked: list[str] = field(default_factory=list)
    # The tarball holds a commit's files as they are, and dsh is given it as a git repository.
    as_git: bool = False
    # With --build, a digest of the sources. Two builds of the same ones often differ.
    built_from: str = ""
    # The path of the plugin's folder from the top of its repository.
    directory: str = ""
    # npm's default registry served it. On any other, its name may be that of a stranger's package for other users.
    is_published: bool = False


class HostRecord(Struct):
    """The host that a cell ran on. The class of each kind of host says what `digest` covers."""

    version: str
    source: str
    digest: str = ""
    resolve: str = "released"
    reported_version: str = ""
    published: str = ""
    age_exemptions: list[str] = field(default_factory=list)
    drift: list[str] = field(default_factory=list)


class Toolchain(Struct):
    node: str = ""
    node_source: str = ""
    pnpm: str = ""
    platform: str = ""


class Repair(Struct):
    """A row that kept the control from starting, and was disabled."""

    id: str
    name: str
    error: str


class Installed(Struct):
    """The profile after an add."""

    version: str | None
    differing: list[str]
    packages: list[str]


class Concluded(Struct):
    """A finding that a migration drew from a part of an older record, which today's judge cannot read."""

    check: str
    message: str
    log: str = ""


class AttemptRecord(Struct):
    folder: str
    # The folder of each control, by its purpose.
    controls: dict[str, str] = field(default_factory=dict)
    # Shared state that changed while the plugin's code ran.
    disturbed: list[str] = field(default_factory=list)
    # The stage in which this tool itself failed, listed after any stages that enclose it.
    unfinished: list[str] = field(default_factory=list)
    # Only a migration fills in these two.
    concluded: list[Concluded] = field(default_factory=list)
    session_format: int | None = None


class Asked(Struct):
    """Digests of what a cell was asked to check, made before its scenario was fitted to a host and redacted."""

    setup: str = ""
    checks: str = ""


class CellRecord(Struct):
    id: str
    plugin: PluginRecord
    host: HostRecord
    profile: str
    scenario: Scenario
    started: str
    sequence: int = 1
    asked: Asked = field(default_factory=Asked)
    # A digest of the request, the tool's version and, where it matters, the day. None if the cell cannot be reused.
    inputs: str | None = None
    node_request: str | None = None
    toolchain: Toolchain = field(default_factory=Toolchain)
    neighbours: list[PluginRecord] = field(default_factory=list)
    previous: PluginRecord | None = None
    resume_hosts: list[HostRecord] = field(default_factory=list)
    # The version of the plugin that takes this one's place on those hosts.
    successor: PluginRecord | None = None
    # For each of the manifest's host ranges, whether the host satisfies it.
    ranges: dict[str, bool] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    attempts: list[AttemptRecord] = field(default_factory=list)
    reruns: list[str] = field(default_factory=list)
    # The package of this tool that ran the cell with its own steps. The cell's plugin is then only a placeholder.
    procedure: str = ""
    # The stages that the run's sequence did not have, alone or as SCOPE/STAGE. Only a migration fills this in.
    absent_stages: list[str] = field(default_factory=list)
    # Whether plugin code ran in a sandbox. None if the record does not say.
    isolated: bool | None = None
    # It ran without one, on a machine that is thrown away.
    disposable: bool = False
    # All that the run recorded: the cell's own files by their names in its folder, and its controls' by their paths.
    files: list[str] = field(default_factory=list)

    @property
    def plugins(self) -> list[PluginRecord]:
        return [self.plugin, *self.neighbours, *filter(None, (self.previous, self.successor))]

    @property
    def isolation(self) -> Isolation:
        return "sandbox" if self.isolated else "disposable" if self.disposable else "none"

    @property
    def shares_ports(self) -> bool:
        """Whether the cell's hosts listen on the machine's own network, as those of other cells may."""
        return self.scenario.network or not self.isolated

    @property
    def shared_paths(self) -> list[str]:
        """What the cell refers to outside its own folder."""
        return [
            *(tarball_path(plugin.sha256) for plugin in self.plugins if plugin.sha256),
            *(host_folder(host.digest) for host in (self.host, *self.resume_hosts) if host.digest),
            *(folder for attempt in self.attempts for folder in attempt.controls.values()),
        ]


class Index(Struct):
    """The contents of bundle.json."""

    format: int
    tool: str
    ruleset: int
    created: str
    plan: str
    # How many cells the whole plan has, and which part of it this is.
    planned: int
    shard: tuple[int, int] | None
    cells: list[str]
    # A digest that binds `cells` to the plan, so that a cell cannot be removed from a shard unnoticed.
    listing: str = ""
    # A digest of the judge. Two installations of this tool share it only if they word every result alike.
    judge: str = ""

    def listing_digest(self) -> str:
        return data_digest(self.plan, self.planned, self.shard, self.cells)[:16]


class Planned(Struct, omit_defaults=True):
    """A made-up call. Its `plan` is the input as JSON, with placeholders for what differs from one home to the next."""

    kind: str
    name: str
    plan: str
    service: str = ""


class Way(Struct, omit_defaults=True):
    """What `--only` repeats to show a finding again."""

    feature: str
    # A control has none, since the tour finds it again.
    calls: list[Planned] = field(default_factory=list)
    # The dummy value of each variable, if the calls had dummy values.
    dummies: dict[str, str] | None = None


class Finding(Struct, omit_defaults=True):
    check: str
    severity: Severity
    message: str
    remedy: str
    log: str = ""
    # A text that is the same for all findings of one kind, whichever plugin they are about.
    cause: str = ""
    ignored: str = ""
    # Places in the source or the tarball, such as src/index.ts:9. The message names the first.
    at: list[str] = field(default_factory=list)
    # The text in `log` that the finding was made from, or its first line.
    quote: str = ""
    # The error is a programming error, so no missing key, file or network excuses it.
    mistake: bool = False
    # A host ended or hung over it. Such a finding cannot be ignored, since its step did not finish.
    fatal: bool = False
    way: Way | None = None


class Rows(Struct):
    before: int | None = None
    after_add: int | None = None
    after_remove: int | None = None


# The name of the one view that stands for a browser half which registers none.
WHOLE_HALF = "the browser half"


class Feature(Struct, omit_defaults=True):
    """Something that the plugin registers, and what happened when it was tried."""

    kind: str
    name: str
    state: FeatureState
    why: str = ""
    # For a view, the path of its screenshot in the bundle.
    picture: str = ""
    # For a tool, the arguments that it was called with, as JSON text.
    arguments: str = ""
    # The call was the feature's first, and took nothing from the run, such as a file or another call's answer.
    stands_alone: bool = False
    # The start of what it answered.
    answer: str = ""


class Share(Struct):
    """How many of the functions in one half of the plugin ran."""

    functions: int
    of: int


class Ran(Struct):
    server: Share | None = None
    browser: Share | None = None


class Touched(Struct):
    """The names of what one run saw the plugin touch. They hold no values."""

    machines: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    credentials: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)


class Cost(Struct):
    """What the plugin adds to the control's figures. One that was not measured is None."""

    request_bytes: int | None = None
    start_ms: int | None = None
    memory_mb: int | None = None


class PluginName(Struct):
    name: str
    version: str
    sha256: str


class HostName(Struct):
    version: str
    source: str
    digest: str


class Result(Struct):
    """The judgement of one cell, as `--json` prints it."""

    id: str
    plugin: PluginName
    host: HostName
    verdict: Verdict
    blame: Blame | None
    rows: Rows
    findings: list[Finding]
    # The verdict before expected outcomes are applied. Claims and attestations use this one.
    observed: Verdict
    depth: str = ""
    profile: str = ""
    node: str = ""
    date: str = ""
    declared: str | None = None
    session_format: int | None = None
    operations: dict[str, str] = field(default_factory=dict)
    activation: dict[str, str] = field(default_factory=dict)
    seams: dict[str, str] = field(default_factory=dict)
    # Each of USE_STEPS: passed, failed or unknown. Empty in a verdict of ruleset 1.
    use: dict[str, str] = field(default_factory=dict)
    # The plugin's references to the host's API: present, absent, or absent (guarded). Unset if not observed.
    api: dict[str, str] | UnsetType = UNSET
    # Unset in a verdict of an earlier ruleset.
    isolated: bool | UnsetType = UNSET
    isolation: Isolation | UnsetType = UNSET
    # For a pass of a plugin that was never started: how little was tried, such as "scan only".
    extent: str | UnsetType = UNSET
    # Both are unset if the run did not look for features or measure the code.
    features: list[Feature] | UnsetType = UNSET
    ran: Ran | UnsetType = UNSET
    # Both are unset if the plugin did not start, or if the run did not watch for them.
    touched: Touched | UnsetType = UNSET
    cost: Cost | UnsetType = UNSET
    # What became of each step of the check, in order. Unset in a verdict of an earlier ruleset, and for a procedure.
    steps: dict[str, StepState] | UnsetType = UNSET
    # These notes are set only for a report, where two results would read alike without them.
    plugin_note: str | UnsetType = UNSET
    host_note: str | UnsetType = UNSET


def encode(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    seen = set(verdicts)
    return "fail" if "fail" in seen else "inconclusive" if "inconclusive" in seen else "pass"
