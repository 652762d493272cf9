"""A packed plugin."""

import functools
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import InputError, LimitError
from dsh_installcheck.formats.archive import CORRUPTION, archive_files
from dsh_installcheck.formats.digests import bytes_digest, data_digest, file_digest, stream_digest
from dsh_installcheck.formats.manifest import MANIFEST_LIMIT, Manifest, parse_manifest
from dsh_installcheck.formats.patch import Patch, read_patch

PATCH_LIMIT = 1024 * 1024
TABLE_START, TABLE_END = "<!-- dsh-installcheck:start -->", "<!-- dsh-installcheck:end -->"
TABLE_SECTION = re.compile(f"(?ms)^{TABLE_START}.*?{TABLE_END}".encode())
# Until package.json has named the patches, any small file may be one.
HELD_BEFORE_MANIFEST = 8 * PATCH_LIMIT
REMEMBERED = 16


@dataclass(frozen=True)
class Package:
    sha256: str
    manifest: Manifest
    digests: dict[str, str]
    patch: Patch
    # The digests of Markdown files without their generated table.
    prose_digests: dict[str, str]
    # The names of several packages that are treated as one. The path of each file then starts with its package's name.
    members: tuple[str, ...] = ()

    @functools.cached_property
    def contents_digest(self) -> str:
        """Identifies the plugin apart from what is written from evidence: `dsh.compatibility` and the table."""
        dsh = {key: value for key, value in self.manifest.table("dsh").items() if key != "compatibility"}
        files = {name: digest for name, digest in (self.digests | self.prose_digests).items() if name != "package.json"}
        # As text, because key order has meaning in `exports`.
        return data_digest(
            ascii({**self.manifest.data, "dsh": dsh}), self.manifest.has_bom, ascii(sorted(files.items()))
        )


_recent: dict[str, Package] = {}
_recent_lock = threading.Lock()


def read_package(packed: Path | bytes, label: str) -> Package:
    """Read a plugin's tarball. Results are cached by digest, since planning, fetching and judging all read it."""
    sha256 = file_digest(packed) if isinstance(packed, Path) else bytes_digest(packed)
    try:
        return remember(_recent.get(sha256) or _unpack(packed, label, sha256))
    except CORRUPTION as error:
        raise InputError(f"{label} is not a readable .tgz: {error}.") from None


def package_of(texts: Mapping[str, str]) -> Package:
    """Make a Package from the texts of a plugin's files, without a tarball."""
    digests = {name: bytes_digest(text.encode()) for name, text in texts.items()}
    manifest = parse_manifest(texts["package.json"].encode(), "package.json")
    return Package(
        data_digest(digests), manifest, digests, read_patch({name: texts[name] for name in manifest.patches}), {}
    )


def remember(package: Package) -> Package:
    with _recent_lock:
        _recent.pop(package.sha256, None)
        _recent[package.sha256] = package
        if len(_recent) > REMEMBERED:
            del _recent[next(iter(_recent))]
    return package


def _unpack(packed: Path | bytes, label: str, sha256: str, manifest: Manifest | None = None) -> Package:
    digests, prose_digests, sizes, held = dict[str, str](), dict[str, str](), dict[str, int](), dict[str, bytes]()
    room = HELD_BEFORE_MANIFEST
    for _, name, size, content in archive_files(packed, label):
        is_prose = name.lower().endswith(".md") and size <= PATCH_LIMIT
        may_be_patch = size <= min(room, PATCH_LIMIT) and (manifest is None or name in manifest.patches)
        sizes[name] = size
        if not (name == "package.json" or is_prose or may_be_patch):
            digests[name] = stream_digest(content)
            continue
        data = content.read(MANIFEST_LIMIT + 1)
        digests[name] = bytes_digest(data)
        if name == "package.json":
            manifest, room = parse_manifest(data, f"package.json in {label}"), HELD_BEFORE_MANIFEST
        if is_prose:
            prose_digests[name] = bytes_digest(TABLE_SECTION.sub(b"", data))
        if may_be_patch:
            held[name], room = data, room - size
    if manifest is None:
        raise InputError(f"{label} has no package.json in its top folder.")
    patches = [name for name in dict.fromkeys(manifest.patches) if name in digests]
    if sum(sizes[name] for name in patches) > PATCH_LIMIT:
        raise LimitError(f"{patches[-1]} in {label} takes the patches past the limit of {PATCH_LIMIT // 2**20} MiB.")
    if not held.keys() >= set(patches):
        return _unpack(packed, label, sha256, manifest)
    # A patch past the limits is refused here, before a host is asked to expand it.
    patch = read_patch({name: held[name].decode("utf-8-sig", errors="replace") for name in patches})
    return Package(sha256, manifest, digests, patch, prose_digests)
