from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Parts

PROBE_PART = Path(__file__).with_name("probe.mjs")


@contextmanager
def around_boot(runner: Runner) -> Iterator[Parts]:
    expect = runner.scenario.expect
    routes = expect.route if runner.launch.web else []
    orders = {
        moment: {
            "calls": [c for c in expect.call if c.after_turns == late],
            "routes": [r for r in routes if r.after_turns == late],
        }
        for moment, late in (("before", False), ("after", True))
    }
    yield {PROBE_PART: orders} if expect.call or routes else {}
