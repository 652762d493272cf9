from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner

PROBE_PART = Path(__file__).with_name("probe.mjs")


def orders(runner: Runner) -> Parts:
    return {PROBE_PART: runner.attempt.name} if runner.attempt.manifest.has_client and runner.launch.web else {}


OBSERVER = Observer(at_boot={sequence.RUNNING: orders})
