from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import errors, restated
from dsh_installcheck.checks.upgrade.facts import ONE_VERSION
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.scenario.model import Expect


def upgrade(attempt: Attempt) -> Iterator[Finding]:
    old, new = attempt.cell.previous, attempt.cell.plugin
    assert old
    # The scenario's expectations describe the new version, and the main workspace has judged them.
    scenario = structs.replace(attempt.scenario, expect=Expect())
    for steps, plugin, check, summary in (
        (layout.OLD, old, "upgrade.previous", f"Version {old.version} does not work here"),
        (layout.NEW, new, "upgrade.failed", f"After upgrading {old.version} to {new.version}"),
        (layout.ROLLBACK, old, "upgrade.rollback", f"After rolling {new.version} back to {old.version}"),
    ):
        cell = structs.replace(attempt.cell, plugin=plugin, scenario=scenario)
        version = replace(attempt.inside(layout.UPGRADE, steps), cell=cell)
        if faults := [fault for fault in errors(judge_stages(version, ONE_VERSION)) if not attempt.ignores(fault)]:
            yield restated(check, summary, faults[0])
            return


JUDGE = sequence.Judge({sequence.UPGRADE: upgrade})
