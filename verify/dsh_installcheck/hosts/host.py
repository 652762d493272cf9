"""A dsh that is ready to run, from any source."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import msgspec

from dsh_installcheck.bundle.record import HostRecord, Problem
from dsh_installcheck.bundle.recorder import Files, read_files
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.formats.versions import exact_version, in_family
from dsh_installcheck.hosts.kind import HostKind
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.provision.cache.store import Entry
from dsh_installcheck.provision.environment import bare_environment
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools, fit_engines
from dsh_installcheck.system.process import Command
from dsh_installcheck.system.scratch import scratch_folder

RECIPE = "recipe"
SCRIPT_SUFFIXES = {".js", ".mjs", ".cjs"}


@dataclass(frozen=True)
class HostRequest:
    source: str
    # A version, or a file.
    value: str
    resolve: str = "released"
    # The record and the lock file of an earlier run's host, from which the same host is installed again.
    archived: tuple[HostRecord, bytes] | None = None
    # The digest that the host must have.
    digest: str | None = None
    # Why planning could not tell which host is meant.
    problem: Problem | None = None


@dataclass(frozen=True)
class Host:
    record: HostRecord
    program: Path
    folder: Path
    # A text that changes when the host is rebuilt. None if a rebuild cannot be seen, so controls are not cached.
    generation: str | None
    # Other folders that hold files of the host.
    more_folders: Sequence[Path] = ()

    @property
    def folders(self) -> list[Path]:
        return [self.folder, *self.more_folders]

    @property
    def kind(self) -> HostKind:
        return kind_of(self.record.source)

    @property
    def node_range(self) -> str | None:
        return node_range(self.program)

    def command(self, tools: Tools) -> list[str]:
        return launcher(self.program, tools)

    @property
    def recipe(self) -> Files:
        return read_files(self.folder / RECIPE) if self.kind.published else {}

    @classmethod
    def cached(cls, entry: Entry) -> "Host":
        facts = entry.pointer.facts
        return cls(
            msgspec.convert(facts["record"], HostRecord), entry.path / facts["program"], entry.path, entry.path.name
        )


def launcher(program: Path, tools: Tools) -> list[str]:
    script = program.resolve().suffix in SCRIPT_SUFFIXES
    return [*([os.fspath(tools.node.path)] if script else []), os.fspath(program)]


def node_range(program: Path) -> str | None:
    """Read `engines.node` of a script's package. A source checkout has that field only at its root."""
    script = program.resolve()
    for folder in (
        takewhile(lambda folder: folder.name != "node_modules", script.parents)
        if script.suffix in SCRIPT_SUFFIXES
        else ()
    ):
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest = json.loads((folder / "package.json").read_bytes())
            if in_family(manifest["name"]) or (folder / "pnpm-workspace.yaml").is_file():
                return str(manifest["engines"]["node"])
    return None


def reported_version(provisioner: Provisioner, tools: Tools, program: Path, expected: str | None) -> str:
    tools = fit_engines(provisioner, tools, node_range(program))
    with scratch_folder() as folder:
        provisioner.hide(folder, "<scratch>")
        env = bare_environment(folder, folder, tools.programs) | {"DSH_HOME": os.fspath(folder / "dsh")}
        argv = [*launcher(program, tools), "--version"]
        outcome = provisioner.recorder.run("version", Command(argv, folder, env, provisioner.timeout))
    version = exact_version(outcome.stdout.decode(errors="replace")) if outcome.ok else None
    if version is None:
        raise UnavailableError("host.broken", f"`dsh --version` gave no version: {gist(outcome.output)}")
    if expected not in (None, version):
        raise UnavailableError("host.inexact", f"dsh {expected} was installed, but it says that it is {version}.")
    return version
