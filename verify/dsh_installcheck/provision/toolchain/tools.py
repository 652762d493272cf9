"""Node, pnpm, npm's own `semver`, and the JavaScript parser."""

import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.archive import archive_files
from dsh_installcheck.provision.environment import bare_environment
from dsh_installcheck.provision.network.access import installer
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.node import OLDEST, Node, newest_node, npm_command, provide_node
from dsh_installcheck.system.machine import npm_platform
from dsh_installcheck.system.native import native

PINNED_PNPM = {"10": "10.34.10", "11": "11.29.1", "12": "12.30.1"}
DEFAULT_PNPM = PINNED_PNPM["12"]
# Releases of semver disagree about prereleases, so the copy inside the user's npm will not do.
SEMVER = "semver@7.8.6"
# The parser reads code, `globals` lists the names of other platforms, and the sampler makes values from a JSON Schema.
PARSER = {"acorn": "8.19.2", "globals": "17.15.1", "openapi-sampler": "1.7.11"}
SATISFIES = """
const semver = require(process.argv[1]), pairs = JSON.parse(require('fs').readFileSync(0, 'utf8'))
const options = { includePrerelease: true }
console.log(JSON.stringify(pairs.map(([version, range]) =>
  semver.validRange(range, options) === null ? null : semver.satisfies(version, range, options))))
"""
# The answers of semver are cached: a fleet's plugins share a few ranges, and each question starts Node.
_satisfied: dict[tuple[str, str], bool | None] = {}


@dataclass(frozen=True)
class Tools:
    node: Node
    pnpm_folder: Path
    pnpm_version: str

    @property
    def pnpm(self) -> Path:
        return (
            self.pnpm_folder
            / "bin"
            / (f"pnpm{native.PROGRAM_SUFFIX}" if self.pnpm_version.startswith("12.") else "pnpm")
        )

    @property
    def parser(self) -> Path:
        return self.pnpm_folder / "parser"

    @property
    def programs(self) -> list[Path]:
        return [self.pnpm.parent, self.node.path.parent]

    def satisfies(self, pairs: Sequence[tuple[str, str]]) -> list[bool | None]:
        """For each (version, range): whether it matches, prereleases included as dsh does. None for a bad range."""
        if unasked := [pair for pair in dict.fromkeys(pairs) if pair not in _satisfied]:
            _satisfied.update(zip(unasked, self._ask_semver(unasked), strict=True))
        return [_satisfied[pair] for pair in pairs]

    def _ask_semver(self, pairs: Sequence[tuple[str, str]]) -> list[bool | None]:
        done = subprocess.run(
            [self.node.path, "-e", SATISFIES, self.pnpm_folder / "semver"],
            input=json.dumps(pairs).encode(),
            capture_output=True,
            env=bare_environment(self.pnpm_folder, self.pnpm_folder, []),
            timeout=120,
            check=False,
        )
        if done.returncode:
            raise UnavailableError("toolchain.unavailable", "Node cannot run the cached semver package.")
        answers: list[bool | None] = json.loads(done.stdout)
        return answers


def pnpm_request(text: str) -> str:
    request = text.strip().removeprefix("v")
    if not re.fullmatch(r"1[012](\.\d+\.\d+)?", request):
        raise InputError(f"{text!r} is not a supported pnpm; give 10, 11, 12 or a full version of one of them.")
    return PINNED_PNPM.get(request, request)


def provide_tools(provisioner: Provisioner, node: str | None = None, pnpm: str | None = None) -> Tools:
    chosen, version = provide_node(provisioner, node), pnpm or DEFAULT_PNPM
    parser = [f"{name}@{number}" for name, number in PARSER.items()]

    def build(folder: Path) -> dict[str, Any]:
        is_compiled = version.startswith("12.")
        spec = f"@pnpm/exe.{npm_platform()}@{version}" if is_compiled else f"pnpm@{version}"
        npm = npm_command(provisioner, chosen)
        with installer(provisioner, [chosen.path.parent]) as (work, env):
            # npm checks each tarball against the registry's integrity value.
            outcome = provisioner.fetch("pnpm", [*npm, "pack", spec, SEMVER, *parser], work, env)
            if not outcome.ok:
                raise provisioner.failure(outcome, f"{spec}, {SEMVER} and the parser", "toolchain.unavailable")
            _unpack(next(work.glob("semver-*.tgz")), folder / "semver")
            for name, number in PARSER.items():
                _unpack(work / f"{name}-{number}.tgz", folder / "parser" / "node_modules" / name)
            _unpack(next(work.glob("pnpm-*.tgz")), folder / ("bin" if is_compiled else "pnpm"))
        tools = Tools(chosen, folder, version)
        if is_compiled:
            tools.pnpm.chmod(0o755)
        else:
            (folder / "bin").mkdir()
            script = json.loads((folder / "pnpm/package.json").read_bytes())["bin"]["pnpm"]
            native.link_script(folder / "bin", "pnpm", Path("../pnpm", script))
        return {}

    entry = provisioner.cached("pnpm", (version, SEMVER, parser), f"pnpm {version}", build)
    return Tools(chosen, entry.path, version)


def fit_engines(provisioner: Provisioner, tools: Tools, wanted: str | None) -> Tools:
    """Return tools whose Node meets a host's `engines.node`: these, or else with the oldest line that does."""
    if not wanted or tools.satisfies([(tools.node.version, wanted)]) != [False]:
        return tools
    named = {int(major) for major in re.findall(r"(?<![\d.])(\d{1,3})(?![\d])", wanted)}
    majors = sorted(
        major for major in {*named, *(major + 1 for major in named)} if major >= int(OLDEST.partition(".")[0])
    )
    fits = tools.satisfies([(f"{major}.999.0", wanted) for major in majors])
    reasons = []
    # An odd line is short-lived, and conda-forge often lacks it.
    for major in sorted(compress(majors, fits), key=lambda major: (major % 2, major))[:3]:
        try:
            node = newest_node(provisioner, major)
        except UnavailableError as error:
            if error.check != "toolchain.unavailable":
                raise
            reasons.append(error.message)
            continue
        if tools.satisfies([(node.version, wanted)]) == [True]:
            return replace(tools, node=node)
        reasons.append(f"The newest Node {major} on conda-forge is {node.version}.")
    raise UnavailableError(
        "toolchain.unavailable", " ".join([f"The host needs Node {wanted}; put one on PATH.", *reasons])
    )


def _unpack(tarball: Path, folder: Path) -> None:
    for _, name, _, content in archive_files(tarball, tarball.name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as target:
            shutil.copyfileobj(content, target)
