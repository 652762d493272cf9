"""The dependencies that a run's cells have downloaded, so that the next cell gets a copy in a store of its own.

A package is taken only from a workspace in which no plugin code has run. Its file is named by a signature whose key
is in no file, so a plugin that changes it only causes another download.
"""

import hmac
import os
import sqlite3
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from dsh_installcheck.formats.archive import MIB
from dsh_installcheck.formats.digests import data_digest, stream_digest
from dsh_installcheck.run.modules import installed_manifests, needs
from dsh_installcheck.run.pnpm_store import StoredPackage, put_package, stored_packages
from dsh_installcheck.run.workspace import Workspace

# For each worker. The commonest packages come first.
KEPT_LIMIT = 1024 * MIB
_kept: Counter[Path] = Counter()


@contextmanager
def sharing_downloads(workspace: Workspace, folder: Path, wanted: Sequence[str]) -> Iterator[None]:
    """Around an install of the packages `wanted`. Whatever goes wrong here, pnpm downloads what it lacks."""
    downloads, store = Downloads(folder, workspace.testbed.provisioner.settings.run_id), workspace.pnpm_state / "store"
    with ExitStack() as stack:
        with suppress(OSError, sqlite3.Error):
            # In one order, so that no two cells wait for each other.
            for name in sorted(set(wanted)):
                downloads.await_or_claim(name, stack)
            downloads.give(wanted, store)
        yield
        if not workspace.testbed.scenario.allow_builds:
            with suppress(OSError, sqlite3.Error):
                downloads.take(store, workspace.profile_folder / "node_modules")


@dataclass(frozen=True)
class Downloads:
    folder: Path
    secret: str

    def await_or_claim(self, name: str, claims: ExitStack) -> None:
        """The first cell that needs a package downloads it, and the others wait until its install has ended."""
        place = self._place(name)
        self.folder.mkdir(exist_ok=True)
        with ExitStack() as claim:
            claim.enter_context(FileLock(place.with_suffix(".lock")))
            if not place.exists():
                place.mkdir(exist_ok=True)
                claims.push(claim.pop_all())

    def give(self, wanted: Sequence[str], store: Path) -> None:
        """Every version that is here of these packages, and of all that they need."""
        for name in (reached := list(wanted)):
            for path in self._place(name).glob("*.zip"):
                if path.is_file():
                    with path.open("rb") as stream:
                        if path.stem == self._signature(stream_digest(stream)):
                            archive = zipfile.ZipFile(stream)
                            put_package(archive, store)
                            reached += {*archive.read("needs").decode().split()} - {*reached}

    def take(self, store: Path, modules: Path) -> None:
        stored = dict(stored_packages(store))
        # Under the name that it is required by, which an alias makes another than its own.
        for name, manifest in installed_manifests(modules):
            package = stored.get(f"{manifest.data.get('name')}@{manifest.data.get('version')}")
            if package and _kept[self.folder] < KEPT_LIMIT:
                self._keep(package, self._place(name), needs(manifest))

    def _keep(self, package: StoredPackage, place: Path, further: Sequence[str]) -> None:
        place.mkdir(exist_ok=True)
        draft = place / data_digest(package.key)[:16]
        # The empty file stays, and tells later cells that this version is here.
        with suppress(FileExistsError), draft.with_suffix(".taken").open("xb"), draft.open("x+b") as stream:
            with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
                package.write(archive)
                archive.writestr("needs", " ".join(further).encode(errors="replace"))
            _kept[self.folder] += stream.seek(0, os.SEEK_END)
            stream.seek(0)
            signature = self._signature(stream_digest(stream))
            stream.close()
            draft.replace(place / f"{signature}.zip")

    def _place(self, name: str) -> Path:
        return self.folder / data_digest(ascii(name))[:16]

    def _signature(self, digest: str) -> str:
        return hmac.new(self.secret.encode(), digest.encode(), "sha256").hexdigest()
