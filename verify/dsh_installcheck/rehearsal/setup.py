"""Split the user's set-up into items, and build a temporary home from any selection of them."""

import json
import os
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_installcheck.bundle.record import PluginRecord
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.package import read_package
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.rehearsal.facts import Item
from dsh_installcheck.rehearsal.home import APP_BUNDLES, BASE_BUNDLE, read_json, source_of
from dsh_installcheck.rehearsal.sample import Sample, has_database, take_sample
from dsh_installcheck.rehearsal.snapshot import MODULES, Snapshot, closure, pack_code
from dsh_installcheck.rehearsal.stored_data import CREDENTIALS, SETTINGS, copy_stores
from dsh_installcheck.system.native import native

NEEDS = ("dependencies", "optionalDependencies", "peerDependencies", "devDependencies")


@dataclass
class Setup:
    snapshot: Snapshot
    tarballs: Path
    # The plugins of --with.
    additions: Sequence[PackedPlugin] = ()
    present: HostRequest | None = None
    keeps_variable: bool = False
    # The plugins of --with that were named without a version, by name, each as the user typed it.
    unpinned: dict[str, str] = field(default_factory=dict)
    copies_data: bool = False
    sample: Sample = field(default_factory=Sample)
    # By an item's key: the path of its data in the home, and what the user types to add another version of a plugin.
    stores: dict[str, str] = field(default_factory=dict)
    specs: dict[str, str] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    # By an item's key: its code, and the node_modules that holds it.
    code: dict[str, PackedPlugin] = field(default_factory=dict)
    installed_in: dict[str, Path] = field(default_factory=dict)
    first_lines: dict[str, int] = field(default_factory=dict)
    # By a trial's number: the sections of settings.yaml that the new dsh has refused.
    dropped_sections: dict[int, list[str]] = field(default_factory=dict)
    has_unread_store: bool = False

    def read(self) -> None:
        """Read the profile's packages and patch entries as items, in the order of the layers."""
        profile, modules = self.snapshot.profile, self.snapshot.modules
        for name in dict.fromkeys([*profile.bundles, *profile.dependencies]):
            if (modules / name / "package.json").exists():
                self._read_package(name, source_of(profile.dependencies.get(name, "file:")))
            elif name in profile.bundles and name != BASE_BUNDLE and name not in APP_BUNDLES:
                self._join(Item("", "bundle", name))
        for label, patch in profile.patches.items():
            for entry in patch.entries:
                first, last = entry.first_line, max(entry.first_line, entry.last_line)
                place = f"{label} line {first}" if first == last else f"{label} lines {first} to {last}"
                rows = list(map(_without_values, entry.patch.inserted))
                item = self._join(Item("", "entry", place, source=label, rows=rows, overrides=entry.patch.overrides))
                item.has_secret = entry.has_secret
                self.first_lines[item.key] = first
        if self.copies_data:
            self._read_data()

    def _read_data(self) -> None:
        profile = self.snapshot.profile
        for store in copy_stores(profile, self.snapshot.data):
            name = store.path if store.path in (SETTINGS, CREDENTIALS) else "stored data"
            item = self._join(Item("", "data", name, has_secret=store.has_secret, is_partial=store.is_partial))
            self.stores[item.key] = store.path
        self.sample = take_sample(profile.home, self.snapshot.conversations)
        self.has_unread_store = has_database(profile.home) or any(map(_moves_conversations, self.items))

    def _read_package(self, name: str, source: str) -> None:
        folder = self.snapshot.modules / name
        manifest = Manifest(read_json(folder / "package.json"), has_bom=False)
        version = str(manifest.data.get("version", ""))
        if name not in self.snapshot.profile.bundles:
            item = self._join(Item("", "library", name, version, source, _recordable(manifest, name)))
        else:
            pack_code(folder.resolve(), manifest.patches, draft := self.tarballs / "draft.tgz")
            package = read_package(draft, f"the installed {name}")
            plugin = PackedPlugin(PluginRecord(name, version, source, name, package.sha256), contents=package)
            draft.replace(plugin.tarball(self.tarballs))
            item = self.join_plugin(plugin, added=False)
        self.installed_in[item.key] = self.snapshot.modules

    def join_plugin(self, plugin: PackedPlugin, *, added: bool) -> Item:
        record, package = plugin.record, plugin.package
        item = Item(
            key="",
            kind="plugin" if package.manifest.patches or not added else "library",
            name=record.name,
            version=record.version,
            source=record.source,
            manifest=_recordable(package.manifest, record.name),
            scripts=[name for name in package.digests if re.search(r"\.[cm]?js$", name)][:2000],
            rows=list(map(_without_values, package.patch.inserted)),
            overrides=package.patch.overrides,
            added=added,
        )
        self.code[self._join(item).key] = plugin
        return item

    def _join(self, item: Item) -> Item:
        item.key = f"{item.kind}-{len(self.items) + 1}"
        self.items.append(item)
        return item

    def lay_out(self, keys: Collection[str], home: Path, folder: Path) -> None:
        """Write the chosen items into a temporary home. `folder` is the profile's folder inside `home`."""
        snapshot = self.snapshot
        self.lay_out_profile(keys, home, folder)
        self._write_patch(user_patch.FILE, keys, home, folder)
        self._copy_in(snapshot.of_home, snapshot.of_home, home, folder)
        for key in self.stores.keys() & set(keys):
            self._copy_in(snapshot.data, snapshot.data / self.stores[key], home, folder)

    def _copy_in(self, root: Path, top: Path, home: Path, folder: Path) -> None:
        """Copy `top`, which lies in `root` as it does in the real home. A trial may change it, so it is not linked."""
        for path in filter(Path.exists, (top, *top.rglob("*"))):
            target = Path(
                self._redirected(os.fspath(self.snapshot.profile.home / path.relative_to(root)), home, folder)
            )
            (target if path.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
            if path.is_file():
                shutil.copy(path, target)
                if b"\0" not in (data := path.read_bytes()) and self.snapshot.profile.home.name.encode() in data:
                    text = self._redirected(data.decode(errors="surrogateescape"), home, folder)
                    target.write_bytes(text.encode(errors="surrogateescape"))

    def lay_out_profile(self, keys: Collection[str], home: Path, folder: Path) -> None:
        """Write the packages, the manifest and the patch of the profile, and nothing outside its new folder."""
        snapshot, profile = self.snapshot, self.snapshot.profile
        items = [item for item in self.items if item.key in keys]
        (folder / MODULES).mkdir(parents=True)
        packages = [item for item in items if item.key in self.installed_in]
        _link(snapshot.modules / ".pnpm", folder / MODULES / ".pnpm")
        for item in sorted(packages, key=lambda item: item.added):
            self._install(item, folder / MODULES)
        layers = [item.name for item in items if item.kind in ("plugin", "bundle")]
        own = [name for name in profile.bundles if name in layers or name == BASE_BUNDLE or name in APP_BUNDLES]
        dsh = {"profile": {**profile.manifest.table("dsh", "profile"), "bundles": list(dict.fromkeys([*own, *layers]))}}
        manifest = {
            **{key: value for key, value in profile.manifest.data.items() if key not in NEEDS},
            "dependencies": {item.name: item.version for item in packages},
            "dsh": profile.manifest.table("dsh") | dsh,
        }
        for name, text in (profile.settings | {"package.json": json.dumps(manifest, indent=2)}).items():
            (folder / name).write_bytes(text.encode())
        self._write_patch(f"profiles/{profile.name}/{user_patch.FILE}", keys, home, folder)

    def _write_patch(self, label: str, keys: Collection[str], home: Path, folder: Path) -> None:
        if patch := self.snapshot.profile.patches.get(label):
            chosen = (item for item in self.items if item.key in keys and (item.kind, item.source) == ("entry", label))
            text = self._redirected(patch.only([self.first_lines[item.key] for item in chosen]), home, folder)
            ((home if label == user_patch.FILE else folder) / user_patch.FILE).write_bytes(text.encode())

    def _install(self, item: Item, modules: Path) -> None:
        """Link a package and its dependencies, hoisted as pnpm does. Nest them too if another version may be on top."""
        source = self.installed_in[item.key]
        for name in sorted(closure(source, item.name), key=lambda name: name != item.name):
            _link(source / name, modules / name)
            if item.added and name != item.name and not name.startswith(HOST_SCOPE):
                _link(source / name, modules / item.name / MODULES / name)

    def _redirected(self, text: str, home: Path, folder: Path) -> str:
        """Rewrite the paths in a text that lead into the real home, so that they lead into the copy."""
        profile = self.snapshot.profile
        places = {
            profile.folder: folder,
            profile.folder.resolve(): folder,
            profile.home: home,
            profile.home.resolve(): home,
        }
        spelled = {form(real): copy.as_posix() for real, copy in places.items() for form in (os.fspath, Path.as_posix)}
        pattern = "|".join(map(re.escape, sorted(spelled, key=len, reverse=True)))
        return re.sub(rf"(?:{pattern})(?![\w.-])", lambda found: spelled[found[0]], text)


def _moves_conversations(item: Item) -> bool:
    """Whether an item gives dsh another store for conversations, or changes its own."""
    names = [*(row.name for row in item.rows), *(one.target for one in item.overrides)]
    return any("session-persistence" in name for name in names)


def _link(source: Path, target: Path) -> None:
    """Copy a folder as hard links. The files are shared with the snapshot, and never with the real home."""
    if os.path.lexists(target) or not os.path.lexists(source):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if native.is_link(source):
        native.link_folder(target, source.readlink())
    else:
        shutil.copytree(source, target, symlinks=True, copy_function=os.link)


def _recordable(manifest: Manifest, name: str) -> dict[str, object]:
    """Return the parts of a manifest that may be recorded. Dependencies lose their addresses, which may hold tokens."""
    kept: dict[str, object] = {
        key: manifest.data[key]
        for key in ("version", "main", "exports", "engines", "os", "cpu")
        if key in manifest.data
    }
    dsh = {key: value for key, value in manifest.table("dsh").items() if key in ("bundle", "client")}
    tables = (*NEEDS, "peerDependenciesMeta")
    needs = {table: dict.fromkeys(manifest.table(table), "*") for table in tables if manifest.table(table)}
    return {"name": name, "version": "", **kept, "dsh": dsh, **needs}


def _without_values(row: Row) -> Row:
    is_path = row.name.startswith("file:") or Path(row.name).is_absolute()
    name = f"./{Path(row.name).name}" if is_path else row.name
    return replace(row, name=name, fields={"disabled": True} if row.fields.get("disabled") else {})
