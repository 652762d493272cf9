"""What every provisioning step shares: the cache, the network settings, and bounded, recorded retries."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.evidence.recorder import Recorder
from dsh_installcheck.evidence.redaction import Redactor
from dsh_installcheck.formats.messages import MACHINE_FAULT, TRANSIENT, WRONG_BYTES, gist
from dsh_installcheck.provision.settings import (
    Network,
    bare_environment,
    installer_environment,
    machine_redactor,
    read_network,
)
from dsh_installcheck.provision.store import Entry, Store
from dsh_installcheck.system.process import Command, Outcome, run
from dsh_installcheck.system.scratch import scratch_folder

STEP_SECONDS = 600.0
RETRY_PAUSES = (0.5, 2.0)
FETCHES_AT_ONCE = 8


@dataclass(frozen=True)
class Supply:
    store: Store
    network: Network
    # Hides what is the same for every run on this machine. The recorder's own also hides this run's paths.
    machine: Redactor
    recorder: Recorder
    timeout: float
    # The cache entries handed out so far, which the caller guards.
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def open(cls, cache: Path, timeout: float | None, announce: Callable[[str], None] = lambda _: None) -> "Supply":
        network = read_network()
        machine = machine_redactor(network, cache)
        recorder = Recorder(machine.including({os.fspath(Path.cwd()): "<project>"}), announce)
        return cls(Store(cache), network, machine, recorder, timeout or STEP_SECONDS)

    def with_own_journal(self, *, quiet: bool = False) -> "Supply":
        """For one plugin among many, on any thread. A journal and the paths that it hides grow with every step."""
        redact = self.recorder.redact
        return replace(self, recorder=Recorder(redact) if quiet else Recorder(redact, self.recorder.announce))

    def hide(self, path: Path, mark: str) -> None:
        self.recorder.redact = self.recorder.redact.including({os.fspath(path): mark})

    def use(self, entry: Entry) -> Entry:
        if all(entry.path != known.path for known in self.entries):
            self.entries.append(entry)
        return entry

    @contextmanager
    def installer(self, programs: list[Path], *, retries: int = 0) -> Iterator[tuple[Path, dict[str, str]]]:
        """An empty folder, and an environment in which npm and pnpm see the user's network settings and no others."""
        with scratch_folder() as folder:
            self.hide(folder, "<scratch>")
            for name in ("home", "tmp", "work"):
                (folder / name).mkdir()
            (folder / "home" / ".npmrc").write_text(self.network.npmrc, "utf-8")
            env = bare_environment(folder / "home", folder / "tmp", programs)
            yield folder / "work", env | installer_environment(self.network, folder, retries=retries)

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

        return with_retries(attempt)

    def failure(self, outcome: Outcome, what: str, otherwise: str) -> UnavailableError:
        """Why a fetch failed. `otherwise` is the check to use unless the network or the disk is the cause."""
        output = self.recorder.redact.text(outcome.output, installer=True)
        if outcome.timed_out:
            return UnavailableError("registry.unavailable", f"Fetching {what} timed out after {self.timeout:g} s.")
        causes = {
            "machine.resources": MACHINE_FAULT,
            "registry.integrity": WRONG_BYTES,
            "registry.unavailable": TRANSIENT,
        }
        check = next((check for check, pattern in causes.items() if pattern.search(output)), otherwise)
        return UnavailableError(check, f"Cannot fetch {what}: {gist(output, lines=4)}")


def with_retries(attempt: Callable[[], Outcome]) -> Outcome:
    """Only for commands that fetch, and only after a fault of the network."""
    outcome = attempt()
    for pause in RETRY_PAUSES:
        if outcome.ok or outcome.timed_out or not TRANSIENT.search(outcome.output):
            break
        time.sleep(pause)
        outcome = attempt()
    return outcome
