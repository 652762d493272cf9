"""Copy the user's settings and the plugins' stored data, within limits, and with a stand-in for each secret."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import yaml

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.secrets import text_without_secrets, with_stand_ins
from dsh_installcheck.formats.userfiles import read_text
from dsh_installcheck.rehearsal.home import EXEMPTIONS, PNPM_SETTINGS, Profile
from dsh_installcheck.rehearsal.snapshot import MODULES, PRIVATE

SETTINGS, CREDENTIALS, STORAGES = "settings.yaml", ".credentials.yaml", "storages"
# dsh's list of the user's project folders and their conversations.
WORKSPACES = f"{STORAGES}/workspace"
MOST_STORES, MOST_ENTRIES = 100, 2000
STORE_LIMIT, TOTAL_LIMIT = 16 * 2**20, 64 * 2**20
# These are copied in another way, or dsh makes them again.
NOT_OF_THE_HOME = ("profiles", "sessions", "logs", "dsh-runtimes", ".desktop-bin", ".anonymous-user-id", STORAGES)
NOT_OF_THE_PROFILE = (
    *("package.json", "pnpm-lock.yaml", "cordis.yml", PNPM_SETTINGS, EXEMPTIONS),
    *(".plugin-manager", ".dsh-module-fallback"),
)
PROJECTION_CACHE = "session_projcache"
# A running dsh holds these, and a copy would make its plugins wait for nobody.
HELD = (".lock", ".pid", ".sock", "-shm")


@dataclass
class Store:
    """A file or folder of the user's data. Most belong to one plugin."""

    # The path from the home.
    path: str
    is_partial: bool = False
    has_secret: bool = False
    size: int = 0


def copy_stores(profile: Profile, target: Path) -> list[Store]:
    stores, room = list[Store](), TOTAL_LIMIT
    for source in _sources(profile):
        stores.append(store := Store(source.relative_to(profile.home).as_posix()))
        (target / store.path).parent.mkdir(parents=True, exist_ok=True)
        if store.path == CREDENTIALS:
            _copy_credentials(source, target / store.path, store)
        else:
            _copy_store(source, target / store.path, store, min(room, STORE_LIMIT) if len(stores) <= MOST_STORES else 0)
        room -= store.size
    return stores


def _sources(profile: Profile) -> list[Path]:
    """List the stores. The settings come first and the attachments last, since the room may run out."""
    home, found = profile.home, list[Path]()
    for folder, others in ((home / STORAGES, ()), (home, NOT_OF_THE_HOME), (profile.folder, NOT_OF_THE_PROFILE)):
        names = sorted(child.name for child in folder.iterdir()) if folder.is_dir() else []
        private = PRIVATE(folder, names) - ({CREDENTIALS, ".env"} if folder == home else set())
        skipped = {*others, *private, MODULES, user_patch.FILE}
        found += [
            folder / name
            for name in names
            if name not in skipped and not name.endswith(HELD) and not name.startswith(PROJECTION_CACHE)
        ]
    return sorted(found, key=lambda path: (path.name not in (SETTINGS, CREDENTIALS), path.name == "attachments"))


def _copy_store(source: Path, target: Path, store: Store, room: int) -> None:
    """Copy what fits. A plugin keeps its index near the top and its bulk below, so the top comes first."""
    entries = _top_first(source, store)
    for path in islice(entries, MOST_ENTRIES if room else 0):
        copy = target / path.relative_to(source)
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                copy.mkdir()
            elif stat.S_ISREG(status.st_mode) and status.st_size <= room - store.size:
                _copy_file(path, copy, store)
                copy.chmod(stat.S_IMODE(status.st_mode) | stat.S_IRUSR | stat.S_IWUSR)
            else:
                store.is_partial = True
        except (FileNotFoundError, PermissionError):
            store.is_partial = True
    store.is_partial |= next(entries, None) is not None


def _top_first(source: Path, store: Store) -> Iterator[Path]:
    """Yield a store and all that it holds. Only the store itself may be a link, as into a folder of dotfiles."""
    pending = deque([source])
    while pending:
        yield (path := pending.popleft())
        with suppress(OSError), os.scandir(path) as listing:
            children = {entry.name: entry for entry in islice(listing, MOST_ENTRIES) if not entry.name.endswith(HELD)}
            links = (name for name, entry in children.items() if entry.is_symlink())
            skipped = children.keys() & {*PRIVATE(path, list(children)), *links, MODULES}
            store.is_partial |= bool(skipped)
            pending += (path / name for name in sorted(children.keys() - skipped))


def _copy_file(source: Path, target: Path, store: Store) -> None:
    data = source.read_bytes()
    store.size += len(data)
    if b"\0" not in data:
        text = data.decode(errors="surrogateescape")
        # A file of one word, such as `token`, is named by its own name.
        is_one_word = re.fullmatch(r"[\w.=+/-]+\s*", text) and source.suffix != ".json"
        name = source.suffix if source.suffix == ".key" else source.stem
        harmless = with_stand_ins(name, text) if is_one_word else text_without_secrets(text)
        store.has_secret |= harmless != text
        data = harmless.encode(errors="surrogateescape")
    target.write_bytes(data)


def _copy_credentials(source: Path, target: Path, store: Store) -> None:
    """Copy the names of the keys, in the layout that the file has. Sign-ins are left out."""
    store.has_secret = True
    with suppress(InputError, yaml.YAMLError, AttributeError, RecursionError):
        found = yaml.load(read_text(source), yaml.BaseLoader) or {}
        keys = found.get("refs") or {} if "version" in found else found
        stand_ins = {name: with_stand_ins("password", f"{value}".lstrip("./~")) for name, value in keys.items()}
        # dsh refuses this file if anybody else can read it.
        target.touch(0o600)
        target.write_text(
            yaml.safe_dump({"version": 1, "refs": stand_ins} if "version" in found else stand_ins), "utf-8"
        )
