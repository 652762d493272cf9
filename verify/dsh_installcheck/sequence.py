"""What happens to a plugin, in order. The runner and the judge both walk these lists.

A topic takes part in a stage through its `Judge` below, and through its `Observer` in run/observer.py.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.facts import progress
from dsh_installcheck.facts.attempt import Attempt


@dataclass(frozen=True)
class Stage:
    name: str
    when: Callable[[Attempt], object] = field(default=progress.always, compare=False)
    # This is evaluated after the stage. If it is false, the later stages are skipped.
    go_on: Callable[[Attempt], object] = field(default=progress.always, compare=False)
    # An error here that is not the plugin's fault discards the other findings of the list, and ends it.
    gate: bool = False
    # The stage's findings depend only on the tarball, so a gate does not discard them.
    static: bool = False
    # The cause of each finding here names an instrument. Later findings of that instrument are dropped.
    calibrates: bool = False
    # The errors that are known after this stage are shown at once, since the next stage is a long one.
    alerts: bool = False
    # These stages run inside this one, in a new temporary home.
    inner: tuple["Stage", ...] = field(default=(), compare=False)

    def is_part_of(self, attempt: Attempt) -> bool:
        """Whether the sequence that made the record has this stage."""
        names = {self.name, attempt.scoped(self.name), f"{attempt.workspace}/{self.name}"}
        return names.isdisjoint(attempt.cell.absent_stages)

    @property
    def activity(self) -> str:
        """The name under which progress is told of this stage. No command has such a name."""
        return f"stage:{self.name}"

    def regardless(self) -> "Stage":
        """Return this stage without its `when` condition, for a list that omits the stages which it tests."""
        return replace(self, when=progress.always)


# These stages share one temporary home. The first error is shown as the cause, so the tarball's checks come first.
IN_ONE_HOME = (
    MANIFEST := Stage("manifest"),
    TARBALL := Stage("tarball", static=True),
    ADD := Stage("add", go_on=progress.added, gate=True),
    INSTALLED := Stage("installed"),
    DUMP := Stage("dump", gate=True, alerts=True),
    DIALOGUE := Stage("dialogue", progress.startable),
    BOOT := Stage("boot", progress.startable),
    RUNNING := Stage("running", progress.booted),
    FIRST_USE := Stage("first_use", progress.tries_first_use),
    STOP := Stage("stop", progress.startable, alerts=True),
    SECOND_START := Stage("second_start", progress.restarts),
    TURNS := Stage("turns", lambda attempt: progress.has_turns(attempt) and progress.booted(attempt)),
    TOGGLE := Stage("toggle", progress.tries_first_use, alerts=True),
    REMOVE := Stage("remove"),
    DUMP_WITHOUT := Stage("dump_without", progress.removed),
    RESIDUE := Stage("residue", lambda attempt: attempt.boots and progress.removed(attempt)),
    BOOT_WITHOUT := Stage("boot_without", progress.needs_boot_without),
)
CONTROL = Stage("control", go_on=progress.control_works, gate=True)
# These stages run in each profile whose control works.
IN_ONE_PROFILE = (
    CALIBRATE := Stage("calibrate", lambda attempt: attempt.boots, calibrates=True),
    TURN_CONTROLS := Stage("turn_controls", progress.has_turns),
    MAIN := Stage("main", inner=IN_ONE_HOME),
    CALIBRATE_RESTART := Stage("calibrate_restart", lambda attempt: attempt.converses),
    RECHECK := Stage("recheck", progress.aftermath_failed, gate=True),
    # Each of the last three has a home of its own. Given a spare core, they start while the plugin's first boot runs.
    CALIBRATE_APART := Stage("calibrate_apart", progress.running, calibrates=True),
    FEATURES := Stage("features", progress.tries_first_use, alerts=True),
    LIVE := Stage("live", progress.installs_live),
    BROWSER := Stage("browser", progress.running, alerts=True),
)
CELL = (
    CONTROL,
    SURFACE := Stage("surface"),
    *IN_ONE_PROFILE,
    ALONE := Stage("alone", lambda attempt: attempt.cell.neighbours),
    PROFILES := Stage("profiles", progress.added),
    CODE := Stage("code"),
    RETRY := Stage("retry", progress.tries_again),
    UPGRADE := Stage("upgrade", lambda attempt: attempt.cell.previous and progress.added(attempt)),
    SEAMS := Stage("seams", lambda attempt: attempt.boots and attempt.scenario.seam),
    OWN_PROBE := Stage("own_probe", lambda attempt: attempt.scenario.probe and progress.booted(attempt)),
    SUITES := Stage("suites", lambda attempt: attempt.scenario.suite and progress.booted(attempt)),
    END := Stage("end"),
)
SECOND_TRY = (MAIN, CALIBRATE_APART, FEATURES, BROWSER)
SCANNED_CELL = (SURFACE, SCAN := Stage("scan"), CODE, END)
# A partial cell tries one feature, or presses one control, in a home of its own.
ONE_FEATURE, ONE_PRESS = ((CONTROL, stage.regardless(), END) for stage in (FEATURES, BROWSER))
# For a cell with its own procedure, these stages check that the host works, and then run that procedure.
HANDED_OVER_CELL = (CONTROL, SURFACE, CALIBRATE, PROCEDURE := Stage("procedure"))

# Progress is told this when a control that can be kept is not in the cache.
NEW_CONTROL = "new-control"

Judging = Callable[[Attempt, Iterable[Stage]], list[Finding]]


@dataclass(frozen=True)
class Judge:
    """What a topic's judge.py offers as JUDGE. Its functions read the record, and run nothing."""

    findings: Mapping[Stage, Callable[[Attempt], Iterable[Finding]]]
    # This fills in fields of the cell's result.
    summarise: Callable[[Attempt, Result], None] | None = None
    # The type of each JSON note that the topic reads, by the end of its name. A note of another shape prevents a pass.
    notes: Mapping[str, object] = field(default_factory=dict)
    # The stage that came with what `summarise` reads. A record without that stage leaves those fields unset.
    summary_needs: Stage = CONTROL


def stages_of(attempt: Attempt) -> tuple[Stage, ...]:
    if attempt.scenario.only:
        return ONE_PRESS if progress.only_presses(attempt) else ONE_FEATURE
    return HANDED_OVER_CELL if attempt.cell.procedure else SCANNED_CELL if attempt.scans else CELL


def due(stages: Iterable[Stage], attempt: Attempt) -> Iterator[Stage]:
    """Yield the stages that apply. Each condition is evaluated lazily, after the previous stage is recorded."""
    unfinished = attempt.record.unfinished if attempt.workspace == layout.MAIN else []
    for stage in stages:
        if unfinished and stage.name == unfinished[-1]:
            return
        if stage.is_part_of(attempt) and stage.when(attempt):
            yield stage
            if stage.name in unfinished or not stage.go_on(attempt):
                return
