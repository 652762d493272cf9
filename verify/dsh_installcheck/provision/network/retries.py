"""Fetch again after a fault of the network, no sooner than the registry asks."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_installcheck.formats.installer_errors import InstallerError
from dsh_installcheck.provision.network.settings import preloading
from dsh_installcheck.system.process import Command, Outcome, run
from dsh_installcheck.system.signals import follow_main_thread

PRELOAD = Path(__file__).with_name("retry_after.cjs")
RETRY_PAUSES = (0.5, 2.0)
LONGEST_WAIT = 60.0
ASK_SECONDS = 20.0


def with_retries(attempt: Callable[[], Outcome], ask: Callable[[str], float]) -> Outcome:
    """Retry a fetch after a temporary network fault. `ask` returns the seconds that an address asks clients to wait."""
    outcome, asked = attempt(), None
    for pause in RETRY_PAUSES:
        error = InstallerError.of(outcome.output)
        if outcome.ok or outcome.timed_out or error.fault != "transient":
            break
        if asked is None and error.status in (429, 503) and error.address:
            asked = ask(error.address)
        if asked and asked > LONGEST_WAIT:
            break
        _sleep(max(pause, asked or 0))
        outcome = attempt()
    return outcome


def retry_after(address: str, failed: Command) -> float:
    """Return the seconds in an address's Retry-After header, asked with the failed command's settings and sandbox."""
    env = {**failed.env, **preloading(PRELOAD), "FAILED_ADDRESS": address}
    outcome = run(replace(failed, argv=["npm", "config", "get", "registry"], env=env, timeout=ASK_SECONDS))
    return seconds_of(outcome.stdout.decode(errors="replace").strip()) if outcome.ok else 0


def seconds_of(header: str) -> float:
    """Parse a Retry-After header, which holds a number of seconds or a date."""
    if header.isascii() and header.isdigit():
        return float(header)
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return max(0, mktime_tz(date) - time.time())
    return 0


def _sleep(seconds: float) -> None:
    """Sleep in short slices, since a fetching thread must notice that the run was interrupted."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, 0.25))
        follow_main_thread()
