from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.footprint.facts import probed
from dsh_installcheck.facts.conversation import SESSION_PREFIX
from dsh_installcheck.run.boot import Parts
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner

MEMORY_PART = Path(__file__).with_name("memory.mjs")


def measure(runner: Runner) -> Parts:
    attempt = runner.attempt
    session = f"{SESSION_PREFIX}003" if attempt.uses and attempt.holds_sessions else None
    return {MEMORY_PART: {"usualMb": probed(attempt.base, layout.BOOT).memory_mb, "session": session}}


OBSERVER = Observer({}, at_boot={sequence.STOP: measure}, in_control=lambda _workspace: {MEMORY_PART: {}})
