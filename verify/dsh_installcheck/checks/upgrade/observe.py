from dataclasses import replace

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.upgrade.facts import ONE_VERSION
from dsh_installcheck.facts.progress import added
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def upgrade(runner: Runner) -> None:
    old, new = runner.previous, runner.plugin
    assert old
    with runner.new_workspace(layout.UPGRADE) as inner:
        if not prepare(inner.workspace, [old, new]):
            return
        for steps, plugin in ((layout.OLD, old), (layout.NEW, new), (layout.ROLLBACK, old)):
            # The rollback has no late window, since the old version was already watched for a late crash.
            window = 0 if steps == layout.ROLLBACK else runner.scenario.late_window
            testbed = replace(inner.testbed, scenario=structs.replace(inner.scenario, late_window=window))
            version = replace(
                inner, attempt=inner.attempt.inside(layout.UPGRADE, steps), plugin=plugin, testbed=testbed
            )
            version.walk(ONE_VERSION)
            if not added(version.attempt):
                return


OBSERVER = Observer({sequence.UPGRADE: upgrade})
