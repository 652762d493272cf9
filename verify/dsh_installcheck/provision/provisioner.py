"""What every provisioning step shares: the cache, the network settings, and bounded, recorded retries."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dsh_installcheck.bundle.recorder import Recorder
from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.installer_errors import InstallerError, check_for
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.provision.cache.store import Entry, Store, default_cache
from dsh_installcheck.provision.environment import machine_redactor
from dsh_installcheck.provision.network.retries import retry_after, with_retries
from dsh_installcheck.provision.network.settings import Network
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.limits import Limits
from dsh_installcheck.system.process import Command, Outcome, run
from dsh_installcheck.system.scratch import scratch_folder, sweep_abandoned

STEP_SECONDS = 600.0
FETCHES_AT_ONCE = 8


@dataclass
class Settings:
    """The user's network settings for one run, once `user_network` has asked for them."""

    run_id: str
    # Whether the working folder's own .npmrc counts, and plugin code may meet credentials.
    trusting: bool
    network: Network | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


# The settings are cached, since a worker runs many cells of one run.
_settings_of_run = functools.lru_cache(maxsize=1)(Settings)


@dataclass(frozen=True)
class Provisioner:
    store: Store
    settings: Settings
    # This hides what is the same for every run on this machine. The recorder's redactor also hides this run's paths.
    machine: Redactor
    recorder: Recorder
    timeout: float
    # The cache entries handed out so far, which the caller watches for changes.
    entries: list[Entry] = field(default_factory=list)
    # The user has said that this machine is thrown away, so it can stand in for a sandbox.
    disposable: bool = False

    @classmethod
    def open(
        cls,
        cache: Path,
        timeout: float | None = None,
        announce: Callable[[str], None] = lambda _: None,
        *,
        trusting: bool = False,
        run_id: str = "",
        disposable: bool = False,
    ) -> "Provisioner":
        settings = _settings_of_run(run_id or os.urandom(8).hex(), trusting)
        machine = machine_redactor(cache)
        recorder = Recorder(machine.including({os.fspath(Path.cwd()): "<project>"}), announce)
        return cls(Store(cache), settings, machine, recorder, timeout or STEP_SECONDS, disposable=disposable)

    def with_own_journal(self, *, quiet: bool = False) -> "Provisioner":
        """Return a copy with an empty journal, for one plugin on any thread. A shared one would grow with each step."""
        redact = self.recorder.redact
        return replace(self, recorder=Recorder(redact) if quiet else Recorder(redact, self.recorder.announce))

    def hide(self, path: Path, mark: str) -> None:
        self.recorder.hide({path: mark})

    @property
    def network_placeholders(self) -> dict[str, str]:
        return self.settings.network.placeholders if self.settings.network else {}

    @property
    def programs(self) -> list[Path]:
        """The cached programs that a sandbox shows. Controls are left out, since one can hold the user's own patch."""
        return [entry.path for entry in self.entries if entry.pointer_path.parent.name != "control"]

    def cached(self, kind: str, key: object, label: str, build: Callable[[Path], dict[str, Any]]) -> Entry:
        """Get or build a cache entry, and add it to `entries`."""
        return self.track(self.store.entry(kind, key, label, build))

    def track(self, entry: Entry) -> Entry:
        if all(entry.path != known.path for known in self.entries):
            self.entries.append(entry)
        return entry

    def fetch(
        self, name: str, argv: Sequence[object], cwd: Path, env: Mapping[str, str], *, query: bool = False
    ) -> Outcome:
        """Run a command that fetches. A `query` is recorded only when it fails, since its answer is long."""
        command = Command([str(word) for word in argv], cwd, env, self.timeout, stdout_limit=2**25 if query else 2**20)

        def attempt() -> Outcome:
            self.recorder.announce(name)
            outcome = run(command)
            if not (query and outcome.ok):
                self.recorder.step(name, command, outcome, installer=True)
            return outcome

        return with_retries(attempt, lambda address: retry_after(address, command))

    def failure(self, outcome: Outcome, what: str, otherwise: str) -> UnavailableError:
        """Why a fetch failed. `otherwise` is the check to use unless the network or the disk is the cause."""
        if outcome.timed_out:
            return UnavailableError("registry.unavailable", f"Fetching {what} timed out after {self.timeout:g} s.")
        if outcome.over_limit:
            return UnavailableError("machine.resources", f"Fetching {what} took {outcome.over_limit}.")
        fault = InstallerError.of(outcome.output).fault
        check = check_for(fault) if fault else otherwise
        return UnavailableError(check, f"Cannot fetch {what}: {gist(self.recorder.quotable(outcome), lines=4)}")


@contextmanager
def open_provisioner(scenario: Scenario, *, keep: bool = False, disposable: bool = False) -> Iterator[Provisioner]:
    # A bad setting is refused here, and not in the middle of a cell.
    Limits.chosen()
    sweep_abandoned()
    with ExitStack() as stack:
        cache = stack.enter_context(scratch_folder(keep=keep)) if scenario.no_cache else default_cache()
        yield Provisioner.open(cache, scenario.timeout, trusting=scenario.is_trusting, disposable=disposable)
