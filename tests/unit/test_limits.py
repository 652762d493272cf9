"""Hostile archives and YAML, refused under a cap on memory and processor time."""

import gzip
import json
import resource
import subprocess
import tarfile

import pytest

from tests.support.plugins import plugin_files, tarball
from tests.support.tool import COMMAND, NPM

MIB = 2**20
MANIFEST = json.dumps({"name": "sample", "version": "1.0.0"}).encode()


def header(name, size=0, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type, member.linkname = size, kind, "../elsewhere" if kind in b"12" else ""
    return member.tobuf(tarfile.GNU_FORMAT)


def archive(*parts, zeros=0):
    start = header("package/package.json", len(MANIFEST)) + MANIFEST.ljust(512, b"\0")
    # Several gzip members read as one stream, which makes a large one cheap to write.
    return gzip.compress(start + b"".join(parts), 1) + gzip.compress(bytes(MIB)) * zeros


def bomb():
    return b"".join(
        gzip.compress(header(f"package/{n}", 400 * MIB)) + gzip.compress(bytes(MIB)) * 400 for n in range(3)
    )


def with_patch(patch):
    return tarball(plugin_files(patch=patch))


ALIASES = "- a0: &a0 [x, x]\n" + "".join(f"  a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
ARCHIVES = {
    "escapes": lambda: archive(header("package/../../x")),
    "escapes its folder": lambda: archive(header("/etc/x")),
    "is a link": lambda: archive(header("package/x", kind=tarfile.SYMTYPE)),
    "a link or a special": lambda: archive(header("package/x", kind=tarfile.LNKTYPE)),
    "twice": lambda: archive(header("package/./package.json")),
    "limit of 512 MiB": lambda: archive(header("package/x", 8000 * MIB)),
    "header past the limit": lambda: archive(header("././@LongLink", 900 * MIB, tarfile.GNUTYPE_LONGNAME), zeros=900),
    "expands past": bomb,
    "after its last readable file": lambda: archive(bytes(1024), header("package/hidden")),
}
PATCHES = {
    "nests deeper": lambda: with_patch("[" * 200_000),
    "nests deeper than": lambda: with_patch(
        "- a0: &a0 []\n" + "".join(f"  a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 400))
    ),
    "expands past the limit": lambda: with_patch(ALIASES),
    "limit of 1 MiB": lambda: with_patch("#" * (2 * MIB)),
}


def capped(tmp_path, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (200 * MIB, 200 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    env = {"DSH_INSTALLCHECK_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
    return subprocess.run([*COMMAND, *arguments], cwd=tmp_path, env=env, preexec_fn=cap, capture_output=True, text=True)


@pytest.mark.parametrize("complaint", [*ARCHIVES, *PATCHES])
def test_a_hostile_plugin_is_refused(tmp_path, complaint):
    (tmp_path / "p.tgz").write_bytes((ARCHIVES | PATCHES)[complaint]())

    done = capped(tmp_path, "run", "p.tgz", "--host", NPM)

    assert done.returncode == 2 and complaint in done.stderr, done.stderr
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("complaint", ARCHIVES)
def test_a_hostile_bundle_is_refused(tmp_path, complaint):
    (tmp_path / "b.tar.gz").write_bytes(ARCHIVES[complaint]())

    done = capped(tmp_path, "audit", "b.tar.gz")

    assert done.returncode == 4 and complaint in done.stderr, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["b.tar.gz"]
