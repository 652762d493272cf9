"""Pack what `dsh plugin add ADDRESS` takes from a git repository: the files as committed, with no script run."""

import gzip
import json
import shutil
import subprocess
import tarfile
from functools import partial
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.archive import archive_files
from dsh_installcheck.formats.manifest import read_manifest
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.provision.environment import bare_environment
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.node import npm_command, provide_node
from dsh_installcheck.system.process import Command, run
from dsh_installcheck.system.scratch import scratch_folder

# The keys of a manifest that npm reads to decide which files a package has.
LISTING_KEYS = ("name", "files", "main", "bin", "browser", "bundleDependencies", "bundledDependencies")
BRANCH = "plugin"


def pack_committed(provisioner: Provisioner, folder: Path, tarball: Path) -> Path:
    """Pack a checkout as pnpm does: with the files that npm would pack, and `catalog:` and `workspace:` unchanged."""
    manifest, node = read_manifest(folder), provide_node(provisioner)
    with scratch_folder() as scratch:
        provisioner.hide(scratch, "<scratch>")
        # List a copy, away from the repository's settings and workspace, and without links, which no installer follows.
        unbundled = [] if manifest.bundles_dependencies else ["node_modules"]
        alone = shutil.copytree(folder, scratch / "plugin", ignore=partial(_not_listed, unbundled))
        # npm 10 runs `prepare` even with --ignore-scripts.
        listing = {key: manifest.data[key] for key in LISTING_KEYS if key in manifest.data}
        (alone / "package.json").write_text(json.dumps(listing | {"version": manifest.version}), "utf-8")
        argv = [*npm_command(provisioner, node), "pack", "--dry-run", "--json", "--offline", "--no-update-notifier"]
        env = bare_environment(scratch, scratch, [node.path.parent])
        outcome = run(Command(argv, alone, env, provisioner.timeout, stdout_limit=2**26))
        if not outcome.ok:
            reason = gist(provisioner.recorder.quotable(outcome), lines=4)
            raise UnavailableError("plugin.pack", f"npm cannot list the repository's files: {reason}")
    answer = json.loads(outcome.stdout)
    (listed,) = answer.values() if isinstance(answer, dict) else answer
    with (
        tarball.open("wb") as raw,
        gzip.GzipFile(filename="", mode="wb", fileobj=raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", encoding="utf-8") as archive,
    ):
        for name in sorted(file["path"] for file in listed["files"]):
            member, status = tarfile.TarInfo(f"package/{name}"), (folder / name).stat()
            member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
            with (folder / name).open("rb") as content:
                archive.addfile(member, content)
    return tarball


def as_repository(tarball: Path, repository: Path) -> str:
    """Commit a tarball's files to a repository and return its address, so the host applies its own rules for git."""
    address = f"git+{repository.as_uri()}#{BRANCH}"
    if repository.exists():
        return address
    with scratch_folder() as scratch:
        with tarfile.open(tarball, encoding="utf-8") as headers:
            executable = {member.name for member in headers if member.mode & 0o100}
        with (scratch / "commit").open("wb") as stream:
            stream.write(f"commit refs/heads/{BRANCH}\ncommitter plugin <plugin> 0 +0000\ndata 0\n".encode())
            for top, name, size, content in archive_files(tarball, tarball.name):
                mode = "755" if f"{top}/{name}" in executable else "644"
                quoted = "".join(f"\\{byte:03o}" for byte in name.encode(errors="surrogateescape"))
                stream.write(f'M {mode} inline "{quoted}"\ndata {size}\n'.encode())
                shutil.copyfileobj(content, stream)
        env = bare_environment(scratch, scratch, [])
        try:
            for argv in (
                ["git", "init", "--quiet", "--bare", "--template=", f"--initial-branch={BRANCH}", str(repository)],
                ["git", "--git-dir", str(repository), "fast-import", "--quiet"],
            ):
                with (scratch / "commit").open("rb") as source:
                    subprocess.run(argv, stdin=source, env=env, capture_output=True, timeout=600, check=True)
        except (FileNotFoundError, subprocess.SubprocessError):
            message = "A plugin from git is added through git 2.28 or newer, which is not on PATH or failed."
            raise UnavailableError("toolchain.unavailable", message) from None
    return address


def _not_listed(unbundled: list[str], parent: str, names: list[str]) -> list[str]:
    return [name for name in names if name in (".git", ".npmrc", *unbundled) or Path(parent, name).is_symlink()]
