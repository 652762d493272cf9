"""The cache. An entry is built in a folder of its own, and published by writing the small file that points to it."""

import errno
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.provision.cache.fingerprint import contents_digest, fingerprint
from dsh_installcheck.system.holds import Hold, remove_tree, remove_unless_held
from dsh_installcheck.system.machine import PLATFORM
from dsh_installcheck.system.native import native
from dsh_installcheck.system.places import home_folder

WRITE_ERRORS = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT, errno.ENOTDIR, errno.EEXIST)
KINDS = ("node", "sandbox", "browser", "pnpm", "manager", "host", "control", "source")


class Pointer(msgspec.Struct):
    label: str
    folder: str
    facts: dict[str, Any]
    size: int = 0
    fingerprint: str = ""
    contents: str = ""


@dataclass
class Entry:
    pointer_path: Path
    pointer: Pointer
    # The hold keeps a prune from removing the folder for as long as this object lives.
    hold: Hold

    @property
    def path(self) -> Path:
        return self.pointer_path.parent / self.pointer.folder

    def intact(self) -> bool:
        try:
            current, _ = fingerprint(self.path)
            if current != self.pointer.fingerprint:
                # Copying a cache, or restoring it in CI, changes every time stamp and no content.
                if contents_digest(self.path) != self.pointer.contents:
                    return False
                self.pointer.fingerprint = current
                if self._is_published():
                    with suppress(OSError):
                        _publish(self.pointer_path, self.pointer)
        except OSError:
            return False
        return True

    def discard(self) -> None:
        """Unpublish the entry. Runs that hold it keep its folder until they end."""
        with suppress(OSError):
            if self._is_published():
                self.pointer_path.unlink()

    def _is_published(self) -> bool:
        published = _read(self.pointer_path)
        return published is not None and published.folder == self.pointer.folder


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # Node checks each of these files against its source, and ignores one that is stale or damaged.
        self.compile_cache = self.root / "compiled"

    def entry(self, kind: str, key: object, label: str, build: Callable[[Path], dict[str, Any]]) -> Entry:
        """Return a cache entry, building it under a lock if it is missing. `build` fills a folder and returns facts."""
        pointer_path = self.root / kind / f"{data_digest(key, PLATFORM)[:20]}.json"
        if entry := _open(pointer_path):
            return entry
        from filelock import FileLock

        try:
            pointer_path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(pointer_path.with_suffix(".lock")):
                return _open(pointer_path) or _build(pointer_path, label, build, guarded=kind != "source")
        except OSError as error:
            # `build` also runs programs and writes to other folders, so the error may not be about the cache.
            if not self._could_not_write(error):
                raise
            reason = error.strerror or error
            raise UnavailableError("cache.unwritable", f"Cannot write {label} to the cache: {reason}.") from None

    def _could_not_write(self, error: OSError) -> bool:
        place = Path(error.filename) if isinstance(error.filename, str | Path) else None
        inside = place is not None and (place.is_relative_to(self.root) or self.root.is_relative_to(place))
        return inside and error.errno in WRITE_ERRORS

    def listing(self) -> Iterator[tuple[Path, Pointer]]:
        for kind in KINDS:
            for path in sorted((self.root / kind).glob("*.json")):
                if pointer := _read(path):
                    yield path, pointer

    def prune(self, unused_seconds: float) -> list[Pointer]:
        """Remove what nothing holds and nothing has used for that long."""
        from filelock import FileLock, Timeout

        removed = []
        for lock in sorted(path for kind in KINDS for path in (self.root / kind).glob("*.lock")):
            with suppress(Timeout), FileLock(lock, timeout=0):
                path = lock.with_suffix(".json")
                pointer = _read(path)
                if pointer and time.time() - path.stat().st_mtime >= unused_seconds and _evict(path, pointer):
                    removed.append(pointer)
                _sweep(path, keep=pointer.folder if pointer and path.exists() else None)
        if any(pointer.label.startswith(("dsh", "nodejs")) for pointer in removed):
            remove_tree(self.compile_cache)
        return removed


def default_cache() -> Path:
    if chosen := os.environ.get("DSH_INSTALLCHECK_CACHE"):
        return Path(os.path.expanduser(chosen)).resolve()  # noqa: PTH111 - never raises
    from platformdirs import user_cache_path

    if home_folder() is None and not os.environ.get("XDG_CACHE_HOME"):
        raise InputError("This user has no home folder for the cache; set HOME or DSH_INSTALLCHECK_CACHE.")
    return user_cache_path("dsh-installcheck").resolve()


def _read(path: Path) -> Pointer | None:
    try:
        pointer = msgspec.json.decode(path.read_bytes(), type=Pointer)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return (
        pointer if pointer.folder.startswith(f"{path.stem}-") and Path(pointer.folder).name == pointer.folder else None
    )


def _open(path: Path) -> Entry | None:
    if (pointer := _read(path)) is None:
        return None
    try:
        entry = Entry(path, pointer, Hold(path.parent / pointer.folder))
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    # A prune may have unpublished the entry before the hold was taken.
    return entry if path.exists() else None


def _build(path: Path, label: str, build: Callable[[Path], dict[str, Any]], *, guarded: bool) -> Entry:
    _sweep(path, keep=None)
    folder = Path(tempfile.mkdtemp(prefix=f"{path.stem}-", dir=path.parent))
    hold = Hold(folder)
    try:
        folder.chmod(0o755)
        pointer = Pointer(label, folder.name, build(folder))
        pointer.fingerprint, pointer.size = fingerprint(folder)
        pointer.contents = contents_digest(folder) if guarded else ""
        _publish(path, pointer)
    except BaseException:
        remove_tree(folder)
        raise
    return Entry(path, pointer, hold)


def _publish(path: Path, pointer: Pointer) -> None:
    draft = path.with_suffix(f".{os.getpid()}.draft")
    try:
        draft.write_bytes(msgspec.json.encode(pointer))
        native.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _evict(path: Path, pointer: Pointer) -> bool:
    try:
        hold = Hold(path.parent / pointer.folder, exclusive=True)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        path.unlink(missing_ok=True)
        return True
    path.unlink(missing_ok=True)
    hold.release()
    return True


def _sweep(path: Path, keep: str | None) -> None:
    """Remove this entry's unpublished folders: discarded ones, and those of builds that were killed."""
    for folder in path.parent.glob(f"{path.stem}-*"):
        if folder.name != keep:
            remove_unless_held(folder)
