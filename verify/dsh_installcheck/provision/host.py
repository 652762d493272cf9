"""A dsh that is ready to run, from any source."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.evidence.record import HostRecord
from dsh_installcheck.evidence.recorder import Files, read_files
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.formats.versions import exact_version
from dsh_installcheck.provision.environment import bare_environment
from dsh_installcheck.provision.store import Entry
from dsh_installcheck.provision.supply import Supply
from dsh_installcheck.provision.toolchain import Tools
from dsh_installcheck.system.process import Command
from dsh_installcheck.system.scratch import scratch_folder

RECIPE = "recipe"


@dataclass(frozen=True)
class Host:
    record: HostRecord
    program: Path
    folder: Path
    # Changes when the host is rebuilt. None for a host outside the cache, whose controls cannot be kept.
    generation: str | None

    def command(self, tools: Tools) -> list[str]:
        return launcher(self.program, tools)

    @property
    def recipe(self) -> Files:
        return read_files(self.folder / RECIPE) if self.generation else {}

    @classmethod
    def cached(cls, entry: Entry) -> "Host":
        facts = entry.pointer.facts
        return cls(
            msgspec.convert(facts["record"], HostRecord), entry.path / facts["program"], entry.path, entry.path.name
        )


def launcher(program: Path, tools: Tools) -> list[str]:
    script = program.resolve().suffix in (".js", ".mjs", ".cjs")
    return [*([os.fspath(tools.node.path)] if script else []), os.fspath(program)]


def reported_version(supply: Supply, tools: Tools, program: Path, expected: str | None) -> str:
    with scratch_folder() as folder:
        supply.hide(folder, "<scratch>")
        env = bare_environment(folder, folder, tools.programs) | {"DSH_HOME": os.fspath(folder / "dsh")}
        argv = [*launcher(program, tools), "--version"]
        outcome = supply.recorder.run("version", Command(argv, folder, env, supply.timeout))
    version = exact_version(outcome.stdout.decode(errors="replace")) if outcome.ok else None
    if version is None:
        raise UnavailableError("host.broken", f"`dsh --version` gave no version: {gist(outcome.output)}")
    if expected not in (None, version):
        raise UnavailableError("host.inexact", f"dsh {expected} was installed, but it says that it is {version}.")
    return version


def local_host(supply: Supply, tools: Tools, program: Path) -> Host:
    real = program.resolve()
    folder = next((parent for parent in reversed(real.parents) if parent.name == "node_modules"), real.parent)
    for path in (program, folder):
        supply.hide(path, "<host>")
    version = reported_version(supply, tools, real, None)
    return Host(HostRecord(version, "path", file_digest(real), reported_version=version), real, folder, None)
