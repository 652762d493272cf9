from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.boot import Parts

PROBE_PART = Path(__file__).with_name("probe.mjs")


@contextmanager
def around_boot(runner: Runner) -> Iterator[Parts]:
    yield {PROBE_PART: runner.attempt.name} if runner.attempt.manifest.has_client and runner.launch.web else {}
