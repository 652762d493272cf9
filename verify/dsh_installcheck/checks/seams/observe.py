from pathlib import Path

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.seams.facts import CONTROL
from dsh_installcheck.run.boot import ended_cleanly, start_host
from dsh_installcheck.run.control import cached_control
from dsh_installcheck.run.install import prepare
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace

PROBE_PART = Path(__file__).with_name("probe.mjs")


def seams(runner: Runner) -> None:
    """Read the seams in a control, since they are facts about the host alone."""
    wanted = msgspec.to_builtins(runner.scenario.seam)

    def look(workspace: Workspace) -> bool:
        parts = {PROBE_PART: {"wanted": wanted, "parser": str(runner.testbed.tools.parser)}}
        return prepare(workspace, create=True) and ended_cleanly(
            start_host(workspace, layout.BOOT, runner.launch, parts)
        )

    runner.record_control(CONTROL, cached_control(runner.testbed, CONTROL, wanted, look))


OBSERVER = Observer({sequence.SEAMS: seams})
