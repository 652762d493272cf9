"""Copy one package from a store of pnpm 11 or 12 into another, through a file."""

import re
import shutil
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

INDEX, TABLE = "index.db", "package_index"
# pnpm looks a package up by the registry's integrity value, so a row can never stand for other bytes.
FROM_REGISTRY = re.compile(r"sha512-[\w+/=]+\t(@?[^@:]+@[\w.+-]+)")
# A row is MessagePack with an extension of pnpm's own. Each file's digest is a string of 128 characters in it.
DIGEST = re.compile(rb"\xd9\x80([0-9a-f]{128})")


@dataclass(frozen=True)
class StoredPackage:
    # Named for the version of the store's format.
    folder: Path
    schema: str
    key: str
    row: bytes

    def write(self, archive: zipfile.ZipFile) -> None:
        for name, data in {"format": self.folder.name, "schema": self.schema, "key": self.key}.items():
            archive.writestr(name, data)
        archive.writestr("row", self.row)
        for digest in {found.decode() for found in DIGEST.findall(self.row)}:
            for name in (f"files/{digest[:2]}/{digest[2:]}{suffix}" for suffix in ("", "-exec")):
                if (self.folder / name).is_file():
                    archive.write(self.folder / name, name)


def stored_packages(store: Path) -> Iterator[tuple[str, StoredPackage]]:
    """Each with its NAME@VERSION. pnpm 10 has no such index, and gives none."""
    for index in store.glob(f"*/{INDEX}"):
        with closing(sqlite3.connect(index)) as database:
            for (schema,) in database.execute("SELECT sql FROM sqlite_master WHERE name = ?", [TABLE]).fetchall():
                for key, row in database.execute(f"SELECT key, data FROM {TABLE}").fetchall():
                    if named := FROM_REGISTRY.fullmatch(key):
                        yield named[1], StoredPackage(index.parent, schema, key, row)


def put_package(archive: zipfile.ZipFile, store: Path) -> None:
    folder = store / archive.read("format").decode()
    folder.mkdir(parents=True, exist_ok=True)
    for name in archive.namelist():
        if name.startswith("files/") and not (folder / name).exists():
            with archive.open(name) as content:
                _put_file(content, folder / name)
    with closing(sqlite3.connect(folder / INDEX)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(archive.read("schema").decode().replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS", 1))
        values = [archive.read("key").decode(), archive.read("row")]
        database.execute(f"INSERT OR IGNORE INTO {TABLE} (key, data) VALUES (?, ?)", values)


def _put_file(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as target:
        shutil.copyfileobj(content, target)
    if path.name.endswith("-exec"):
        path.chmod(0o755)
