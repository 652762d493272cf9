"""Show each error as soon as the record holds it. The cell's result may still excuse one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from dsh_installcheck.api.frames import note_places
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.bundle.recorder import Recorder
from dsh_installcheck.catalogue import blame_of, has_trait
from dsh_installcheck.checks.boot.diagnosis import diagnose_failure
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.row_states import observed_own_rows
from dsh_installcheck.judge.policy import apply_policy
from dsh_installcheck.judge.stages import judge_attempt
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.sequence import Stage


@dataclass
class EarlyErrors:
    tell: Callable[[Finding], None]
    shown: set[tuple[str, str]] = field(default_factory=set)

    def before(self, runner: Runner, latest: Sequence[Stage], unfinished: list[str]) -> None:
        # Judging the whole record, redacting it and following source maps take time that a sound plugin need not spend.
        if self._new(runner.attempt, runner.judge(runner.attempt, latest)):
            note_places(copy := runner.snapshot())
            so_far = replace(copy.attempt, record=structs.replace(copy.attempt.record, unfinished=unfinished))
            self.show(so_far, judge_attempt(so_far))

    def settled(self, runner: Runner, report: bytes) -> None:
        if b'"state":"failed"' not in report:
            return
        recorder = Recorder(runner.workspace.recorder.redact)
        recorder.attach(layout.report_file(layout.BOOT), report)
        note_places(copy := replace(runner, _workspace=replace(runner.workspace, recorder=recorder)).snapshot())
        failed = (row for row in observed_own_rows(copy.attempt) if row.state == "failed")
        self.show(copy.attempt, [diagnose_failure(copy.attempt, row, "") for row in failed])

    def show(self, attempt: Attempt, findings: Sequence[Finding]) -> None:
        for found in self._new(attempt, findings):
            self.shown.add(_key(found))
            self.tell(found)

    def _new(self, attempt: Attempt, findings: Sequence[Finding]) -> list[Finding]:
        if attempt.scenario.expected and attempt.scenario.expected.outcome != "pass":
            return []
        return [
            found
            for found in apply_policy(attempt.scenario, findings)
            if found.severity == "error" or (found.severity == "warning" and has_trait(found.check, "absent-api"))
            if blame_of(found) == "plugin" and _key(found) not in self.shown
        ]


def _key(found: Finding) -> tuple[str, str]:
    return found.check, found.cause or found.message
