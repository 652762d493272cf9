"""Install an exact dsh from npm, and prove from the lock file that it is exact."""

import json
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.bundle.layout import LOCK
from dsh_installcheck.bundle.record import HostRecord
from dsh_installcheck.bundle.recorder import Files, under, write_files
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.formats.installer_errors import unserved_package
from dsh_installcheck.formats.lockfile import locked_versions, moved_packages, strays, without_integrity
from dsh_installcheck.formats.versions import HOST_PACKAGE, HOST_SCOPE
from dsh_installcheck.formats.yamltree import parse_yaml
from dsh_installcheck.hosts.host import RECIPE, Host, HostRequest, reported_version
from dsh_installcheck.provision.network.access import installer
from dsh_installcheck.provision.network.registry import Releases, host_releases
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.system.process import Outcome

WORKSPACE, HOOK = "pnpm-workspace.yaml", ".pnpmfile.cjs"
# The family depends on itself by caret ranges. pnpm drops an optional member that it cannot find without a word,
# so the hook lists those for the caller to look up in the lock file.
HOLD_FAMILY = """\
const version = %s
const inFamily = (name) => name === '@deepseek-ai/dsh' || name.startsWith('@deepseek-ai/dsh-')

function readPackage(manifest) {
  for (const kind of ['dependencies', 'optionalDependencies', 'peerDependencies']) {
    for (const name of Object.keys(manifest[kind] ?? {}).filter(inFamily)) {
      manifest[kind][name] = version
      if (kind === 'optionalDependencies' && process.env.OPTIONAL_MEMBERS) {
        require('node:fs').appendFileSync(process.env.OPTIONAL_MEMBERS, `${name}\\n`)
      }
    }
  }
  return manifest
}

module.exports = { hooks: { readPackage } }
"""


def provide(provisioner: Provisioner, tools: Tools, request: HostRequest) -> Host:
    if request.archived:
        return _archived(provisioner, tools, *request.archived)
    return _published(provisioner, tools, request.value, request.resolve)


def _published(provisioner: Provisioner, tools: Tools, version: str, resolve: str) -> Host:
    def build(folder: Path) -> dict[str, Any]:
        releases = host_releases(provisioner, tools)
        if version not in releases.versions:
            raise releases.absent(version)
        if version not in releases.times:
            message = f"The registry has no publish times for dsh {version}, so it cannot be resolved as released."
            raise UnavailableError("host.no-times", message)
        record = HostRecord(version, "npm", resolve=resolve, published=releases.times[version])
        with installer(provisioner, tools.programs, retries=2) as (work, env):
            recipe, record.age_exemptions = _resolve(provisioner, tools, work, env, version, as_released=True)
            if resolve == "today":
                released = recipe[LOCK].decode()
                recipe, record.age_exemptions = _resolve(provisioner, tools, work, env, version, as_released=False)
                record.drift = moved_packages(released, recipe[LOCK].decode())
            return _install(provisioner, tools, folder, env, recipe, record)

    day = time.strftime("%Y-%m-%d", time.gmtime()) if resolve == "today" else "released"
    label = f"dsh {version} (npm, as {'of ' if resolve == 'today' else ''}{day})"
    return Host.cached(provisioner.cached("host", ("npm", version, day), label, build))


def _archived(provisioner: Provisioner, tools: Tools, record: HostRecord, lock: bytes) -> Host:
    """Install an earlier run's host. Only the lock comes from the bundle, since a stranger's hook file is code."""

    def build(folder: Path) -> dict[str, Any]:
        recipe = _recipe(record.version, as_released=record.resolve == "released") | {LOCK: lock}
        with installer(provisioner, tools.programs, retries=2) as (_, env):
            known = msgspec.structs.replace(record, reported_version=record.reported_version or record.version)
            return _install(provisioner, tools, folder, env | {"pnpm_config_minimum_release_age": "0"}, recipe, known)

    label = f"dsh {record.version} (npm, lock {record.digest[:12]})"
    return Host.cached(provisioner.cached("host", ("lock", bytes_digest(lock)), label, build))


def _recipe(version: str, *, as_released: bool) -> Files:
    manifest = json.dumps({"private": True, "dependencies": {HOST_PACKAGE: version}})
    files = {
        "package.json": f"{manifest}\n",
        WORKSPACE: f"resolutionMode: {'time-based' if as_released else 'highest'}\n",
    }
    if as_released:
        files[HOOK] = HOLD_FAMILY % json.dumps(version)
    return {name: text.encode() for name, text in files.items()}


def _resolve(
    provisioner: Provisioner, tools: Tools, work: Path, env: Mapping[str, str], version: str, *, as_released: bool
) -> tuple[Files, list[str]]:
    step = "resolve" if as_released else "resolve-today"
    folder, optional = work / step, work / "optional-members"
    recipe = _recipe(version, as_released=as_released)
    write_files(folder, recipe)
    optional.write_bytes(b"")
    argv = [tools.pnpm, "install", "--lockfile-only", "--ignore-scripts"]
    outcome = provisioner.fetch(step, argv, folder, {**env, "OPTIONAL_MEMBERS": str(optional)})
    if not outcome.ok:
        raise _failure(provisioner, outcome, version)
    lock = (folder / LOCK).read_text("utf-8")
    if as_released and (mixed := strays(lock, version)):
        raise UnavailableError("host.inexact", f"dsh {version} resolves to a mixed family: {', '.join(mixed[:8])}.")
    if dropped := sorted(set(optional.read_text("utf-8").split()) - locked_versions(lock).keys()):
        raise _incomplete(version, f"{dropped[0]}@{version}")
    if unchecked := without_integrity(lock):
        raise UnavailableError("registry.integrity", f"The registry gives no checksum for {', '.join(unchecked[:8])}.")
    # pnpm installs a package that is too young if nothing older will do, and appends it to this list.
    young = parse_yaml((folder / WORKSPACE).read_text("utf-8"), WORKSPACE).get("minimumReleaseAgeExclude") or []
    if outsiders := [entry for entry in young if not entry.startswith(HOST_SCOPE)]:
        message = f"dsh {version} needs {', '.join(outsiders)}, published less than a day ago and not by DeepSeek."
        raise UnavailableError("host.too-young", message)
    return {name: (folder / name).read_bytes() for name in (*recipe, LOCK)}, young


def _install(
    provisioner: Provisioner, tools: Tools, folder: Path, env: Mapping[str, str], recipe: Files, record: HostRecord
) -> dict[str, Any]:
    write_files(folder, recipe)
    # The store is thrown away afterwards, so no other tree shares these files.
    outcome = provisioner.fetch(
        "install", [tools.pnpm, "install", "--frozen-lockfile", "--ignore-scripts"], folder, env
    )
    if not outcome.ok:
        raise _failure(provisioner, outcome, record.version)
    # A mirror's addresses stay out of the evidence. pnpm derives them again from the registry in use.
    portable = recipe | {LOCK: re.sub(rb", tarball: [^,}\n]+", b"", recipe[LOCK])}
    write_files(folder, under(RECIPE, portable))
    package = Path("node_modules", HOST_PACKAGE)
    if not (folder / package).exists():
        message = "pnpm could not link the host's packages. Set DSH_INSTALLCHECK_CACHE to a disk that can hold links."
        raise UnavailableError("cache.unwritable", message)
    programs = json.loads((folder / package / "package.json").read_bytes()).get("bin")
    program = programs.get("dsh") if isinstance(programs, dict) else programs
    if not program:
        raise UnavailableError("host.broken", f"{HOST_PACKAGE} {record.version} has no dsh command.")
    record.digest = bytes_digest(portable[LOCK])
    # An archived lock may be a stranger's, and is run only in a workspace, where the sandbox applies.
    record.reported_version = record.reported_version or reported_version(
        provisioner, tools, folder / package / program, record.version
    )
    return {"record": msgspec.to_builtins(record), "program": (package / program).as_posix()}


def _failure(provisioner: Provisioner, outcome: Outcome, version: str) -> UnavailableError:
    if missing := unserved_package(outcome.output):
        return _incomplete(version, missing)
    return provisioner.failure(outcome, f"dsh {version}", "host.incomplete")


def _incomplete(version: str, missing: str) -> UnavailableError:
    return UnavailableError("host.incomplete", f"dsh {version} is listed, but the registry does not serve {missing}.")


def releases(provisioner: Provisioner, tools: Tools) -> Releases:
    return host_releases(provisioner, tools)
