from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Parts

PROBE_PART = Path(__file__).with_name("probe.mjs")


@contextmanager
def around_boot(runner: Runner) -> Iterator[Parts]:
    expect = runner.scenario.expect
    orders = {"calls": expect.call, "routes": expect.route if runner.launch.web else []}
    yield {PROBE_PART: orders} if any(orders.values()) else {}
