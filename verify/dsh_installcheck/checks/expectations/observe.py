from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner

PROBE_PART = Path(__file__).with_name("probe.mjs")


def orders(runner: Runner) -> Parts:
    expect = runner.scenario.expect
    routes = expect.route if runner.launch.web else []
    moments = {
        moment: {
            "calls": [c for c in expect.call if c.after_turns == late],
            "routes": [r for r in routes if r.after_turns == late],
        }
        for moment, late in (("before", False), ("after", True))
    }
    return {PROBE_PART: moments} if expect.call or routes else {}


OBSERVER = Observer(at_boot={sequence.RUNNING: orders})
