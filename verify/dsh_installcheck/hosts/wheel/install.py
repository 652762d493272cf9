"""DeepSeek's single-file dsh, from its Python wheel."""

import os
import sys
import zipfile
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.bundle.record import HostRecord, encode
from dsh_installcheck.bundle.recorder import under, write_files
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.formats.host_spec import from_python
from dsh_installcheck.formats.installer_errors import TRANSIENT
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.hosts.host import RECIPE, Host, HostRequest, reported_version
from dsh_installcheck.hosts.wheel.kind import DISTRIBUTION, RECIPE_FILE, WheelFile
from dsh_installcheck.provision.environment import bare_environment
from dsh_installcheck.provision.network.registry import Releases
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.system.process import Command
from dsh_installcheck.system.scratch import scratch_folder

LOCATE = "import deepseek_harness_runtime as runtime; print(runtime.bundled_runtime_path())"


def provide(provisioner: Provisioner, tools: Tools, request: HostRequest) -> Host:
    version = request.value

    def build(folder: Path) -> dict[str, Any]:
        with scratch_folder() as scratch:
            wheel = _download(provisioner, version, scratch)
            digest = file_digest(wheel)
            with zipfile.ZipFile(wheel) as archive:
                for member in archive.infolist():
                    # zipfile drops file modes.
                    Path(archive.extract(member, folder)).chmod(0o755 if member.external_attr >> 16 & 0o111 else 0o644)
        write_files(folder, under(RECIPE, {RECIPE_FILE: encode(WheelFile(wheel.name, digest))}))
        argv = [sys.executable, "-B", "-S", "-c", LOCATE]
        env = bare_environment(folder, folder, []) | {"PYTHONUTF8": "1"}
        located = provisioner.recorder.run("locate", Command(argv, folder, env, provisioner.timeout))
        if not located.ok:
            message = f"{wheel.name} has no dsh executable: {gist(located.output, last=True)}"
            raise UnavailableError("host.broken", message)
        program = Path(located.stdout.decode().strip())
        record = HostRecord(
            version, "wheel", digest, reported_version=reported_version(provisioner, tools, program, version)
        )
        return {"record": msgspec.to_builtins(record), "program": program.relative_to(folder).as_posix()}

    return Host.cached(provisioner.cached("host", ("wheel", version), f"dsh {version} (wheel)", build))


def releases(provisioner: Provisioner, _tools: Tools) -> Releases:
    """List the releases that have a wheel for this platform."""
    options = ["--pre", "--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--retries=1"]
    with scratch_folder() as folder:
        provisioner.hide(folder, "<scratch>")
        argv = [sys.executable, "-m", "pip", "index", "versions", *options, DISTRIBUTION]
        outcome = provisioner.fetch("versions", argv, folder, {**os.environ, "TMPDIR": os.fspath(folder)}, query=True)
    if not outcome.ok:
        raise provisioner.failure(outcome, f"the versions of {DISTRIBUTION}", "registry.unavailable")
    listed = outcome.stdout.decode(errors="replace").partition("Available versions:")[2].strip().partition("\n")[0]
    versions = filter(None, (from_python(text.strip()) for text in listed.split(",")))
    return Releases(sorted(versions, key=npm_order), {}, {}, DISTRIBUTION)


def _download(provisioner: Provisioner, version: str, folder: Path) -> Path:
    from packaging.version import InvalidVersion, Version

    try:
        requirement = f"{DISTRIBUTION}=={Version(version)}"
    except InvalidVersion:
        raise UnavailableError("host.absent", f"No wheel can have the version {version}.") from None
    provisioner.hide(folder, "<scratch>")
    # pip checks the file against the hash that the index gives.
    options = [
        "--no-deps",
        "--only-binary=:all:",
        "--quiet",
        "--no-input",
        "--disable-pip-version-check",
        "--retries=1",
    ]
    argv = [sys.executable, "-m", "pip", "download", *options, "--dest", folder, requirement]
    outcome = provisioner.fetch("wheel", argv, folder, {**os.environ, "TMPDIR": os.fspath(folder)})
    if outcome.ok:
        return next(folder.glob("*.whl"))
    _, listed, served = outcome.output.partition("(from versions: ")
    if listed and not TRANSIENT.search(outcome.output):
        message = f"The package index has no {requirement} for this platform. It serves {served.partition(')')[0]}."
        raise UnavailableError("host.absent", message)
    raise provisioner.failure(outcome, requirement, "registry.unavailable")
