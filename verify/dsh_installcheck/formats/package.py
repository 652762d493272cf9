"""A packed plugin."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import InputError, LimitError
from dsh_installcheck.formats.archive import CORRUPTION, archive_files
from dsh_installcheck.formats.digests import bytes_digest, data_digest, stream_digest
from dsh_installcheck.formats.manifest import MANIFEST_LIMIT, Manifest, parse_manifest

PATCH_LIMIT = 1024 * 1024
TABLE_START, TABLE_END = "<!-- dsh-installcheck:start -->", "<!-- dsh-installcheck:end -->"
TABLE_SECTION = re.compile(f"(?ms)^{TABLE_START}.*?{TABLE_END}".encode())


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    digests: dict[str, str]
    patch_texts: dict[str, str]
    # The digests of Markdown files without their generated table.
    prose_digests: dict[str, str]

    @functools.cached_property
    def contents_digest(self) -> str:
        """Identifies the plugin apart from what is written from evidence: `dsh.compatibility` and the table."""
        dsh = {key: value for key, value in self.manifest.table("dsh").items() if key != "compatibility"}
        files = {name: digest for name, digest in (self.digests | self.prose_digests).items() if name != "package.json"}
        # As text, because key order has meaning in `exports`.
        return data_digest(
            ascii({**self.manifest.data, "dsh": dsh}), self.manifest.has_bom, ascii(sorted(files.items()))
        )


def read_package(path: Path, label: str) -> Package:
    digests: dict[str, str] = {}
    prose_digests: dict[str, str] = {}
    raw_manifest = None
    try:
        for _, name, size, content in archive_files(path, label):
            if name == "package.json":
                raw_manifest = content.read(MANIFEST_LIMIT + 1)
                digests[name] = bytes_digest(raw_manifest)
            elif name.lower().endswith(".md") and size <= PATCH_LIMIT:
                text = content.read()
                digests[name], prose_digests[name] = bytes_digest(text), bytes_digest(TABLE_SECTION.sub(b"", text))
            else:
                digests[name] = stream_digest(content)
        if raw_manifest is None:
            raise InputError(f"{label} has no package.json in its top folder.")
        manifest = parse_manifest(raw_manifest, f"package.json in {label}")
        return Package(
            manifest, digests, _patch_texts(path, label, set(manifest.patches) & set(digests)), prose_digests
        )
    except CORRUPTION as error:
        raise InputError(f"{label} is not a readable .tgz: {error}.") from None


def _patch_texts(path: Path, label: str, wanted: set[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    budget = PATCH_LIMIT
    for _, name, size, content in archive_files(path, label) if wanted else ():
        if name in wanted:
            budget -= size
            if budget < 0:
                raise LimitError(f"{name} in {label} takes the patches past the limit of {PATCH_LIMIT // 2**20} MiB.")
            texts[name] = content.read().decode("utf-8-sig", errors="replace")
            if len(texts) == len(wanted):
                break
    return texts
