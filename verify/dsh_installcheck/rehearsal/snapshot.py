"""The profile's installed files, copied once. An upgrade leaves them as they are, so nothing is installed again."""

import os
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.rehearsal.home import Profile, read_json
from dsh_installcheck.system.native import native

MODULES = "node_modules"
# Files and folders that hold secrets, at any depth. A linked plugin is someone's working folder.
PRIVATE = shutil.ignore_patterns(
    *(".git", ".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".npmrc", ".yarnrc", ".yarnrc.yml", ".netrc"),
    *(".pypirc", ".git-credentials", ".credentials*", ".secrets*", ".ssh", ".aws", "id_rsa", "id_ed25519"),
)
SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")


@dataclass
class Snapshot:
    profile: Profile
    folder: Path
    # The paths outside the snapshot that linked plugins and the user's own rows load from.
    outside: list[Path] = field(default_factory=list)
    # The files with secrets inside those paths, which a sandbox hides.
    hidden: list[Path] = field(default_factory=list)
    # The user's folders, which no record may name.
    private: list[Path] = field(default_factory=list)

    @property
    def modules(self) -> Path:
        return self.folder / MODULES

    @property
    def of_home(self) -> Path:
        """The folder with the scripts that the user's rows name, at the same relative paths as in the home."""
        return self.folder / "home"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def conversations(self) -> Path:
        return self.folder / "conversations"


def take_snapshot(profile: Profile, folder: Path) -> Snapshot:
    snapshot = Snapshot(profile, folder, private=[profile.home, profile.home.resolve()])
    real = (profile.folder / MODULES).resolve()
    snapshot.modules.mkdir(parents=True)
    snapshot.of_home.mkdir()
    try:
        names = {name for dependency in profile.dependencies for name in closure(real, dependency)}
        names |= {
            name for name in (*profile.bundles, ".pnpm") if (real / name).exists() and not _is_host_package(real / name)
        }
        for number, name in enumerate(sorted(names)):
            (snapshot.modules / name).parent.mkdir(exist_ok=True)
            if (target := (real / name).resolve()).is_relative_to(real):
                _copy(real / name, snapshot.modules / name, real)
            else:
                native.link_folder(snapshot.modules / name, _copy_linked(snapshot, target, f"linked-{number}"))
        _copy_own_scripts(snapshot)
        snapshot.hidden = [path for place in dict.fromkeys(snapshot.outside) for path in _private_files(place)]
    except shutil.Error as error:
        raise InputError(f"Cannot read {error.args[0][0][0]}.") from None
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return snapshot


def closure(modules: Path, name: str) -> set[str]:
    """Return a package and the top-level packages that it brings, which go when it is removed."""
    found, pending, seen = {name} if (modules / name).exists() else set[str](), [modules / name], set()
    while pending:
        package = pending.pop()
        if package in seen or native.is_link(package) or not (package / "package.json").is_file():
            continue
        seen.add(package)
        manifest = Manifest({}, has_bom=False)
        with suppress(InputError):
            manifest = Manifest(read_json(package / "package.json"), has_bom=False)
        for other in (*manifest.table("dependencies"), *manifest.table("optionalDependencies")):
            above = [place / MODULES for place in (package, *package.parents) if place.is_relative_to(modules)]
            holder = next(
                (place for place in (*above, modules) if ".." not in other and (place / other).exists()), None
            )
            if holder:
                found |= {other} if holder == modules else set()
                pending.append(holder / other)
    return found


def _is_host_package(path: Path) -> bool:
    """Whether this is one of the host's packages, which some wheels link into the profile as they start."""
    return ".dsh-module-fallback" in path.resolve().parts


def _copy(source: Path, target: Path, within: Path) -> None:
    """Copy a tree without private files. Links that lead out of it are dropped, as a plugin could write there."""
    if native.is_link(source):
        if source.resolve().is_relative_to(within):
            link = native.link_folder if source.is_dir() else Path.symlink_to
            link(target, Path(os.path.relpath(source.resolve(), source.parent)))
    elif source.is_dir():
        target.mkdir(exist_ok=True)
        for child in _public_children(source):
            _copy(child, target / child.name, within)
    elif source.is_file():
        shutil.copy(source, target)


def _public_children(folder: Path) -> list[Path]:
    names = [child.name for child in folder.iterdir()]
    return [folder / name for name in {*names} - PRIVATE(folder, names)]


def _private_files(place: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(place):
        private = PRIVATE(parent, [*folders, *files])
        folders[:] = [name for name in folders if name not in private]
        yield from (Path(parent, name) for name in private)


def _copy_linked(snapshot: Snapshot, source: Path, name: str) -> Path:
    """Copy a linked plugin. Node resolves its imports from its real folder and above, not from the profile."""
    target = snapshot.folder / name / source.name
    target.mkdir(parents=True)
    for child in _public_children(source):
        if child.name != MODULES and not snapshot.profile.home.resolve().is_relative_to(child):
            _copy(child, target / child.name, source)
    above = next((place / MODULES for place in source.parents if (place / MODULES).is_dir()), None)
    for modules, place in ((source / MODULES, target), (above, target.parent)):
        # The old host's links to its own packages are left out, since the new host makes its own.
        if modules and modules.is_dir() and modules != (snapshot.profile.home / "profiles" / MODULES).resolve():
            native.link_folder(place / MODULES, modules)
            packages = (*modules.glob("[!.@]*"), *modules.glob("@*/*"))
            snapshot.outside += [
                modules,
                *(path.resolve() for path in packages if not path.resolve().is_relative_to(modules)),
            ]
    snapshot.private.append(source)
    return target


def _copy_own_scripts(snapshot: Snapshot) -> None:
    """Copy the scripts that the user's rows name, and the scripts beside them, but no data."""
    home = snapshot.profile.home.resolve()
    for label, patch in snapshot.profile.patches.items():
        names = [row.name.removeprefix("file://") for entry in patch.entries for row in entry.patch.inserted]
        bases = dict.fromkeys([(home / label).parent, snapshot.profile.folder])
        paths = [
            (base / name).resolve()
            for name in names
            if name.startswith(".") or Path(name).is_absolute()
            for base in bases
        ]
        for path in (path for path in paths if path.exists()):
            folder = path if path.is_dir() else path.parent
            inside, own = (
                folder.is_relative_to(home),
                (folder / "package.json").exists() and not home.is_relative_to(folder),
            )
            beside = [file for file in folder.iterdir() if file.suffix in SCRIPTS]
            if not inside:
                snapshot.outside += [folder] if own else [path, *beside]
                snapshot.private.append(folder)
                continue
            whole = folder not in (home, snapshot.profile.folder.resolve())
            for file in [*_files(folder)] if whole else beside:
                if file.suffix in SCRIPTS or file.name == "package.json":
                    (copy := snapshot.of_home / file.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, copy)


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in (MODULES, ".git")]
        yield from (path for name in files if (path := Path(parent, name)).is_file() and not native.is_link(path))


def pack_code(folder: Path, patches: list[str], tarball: Path) -> None:
    """Pack a plugin's code for the scanner. It never enters a bundle, as the folder may hold the user's data."""
    with tarfile.open(tarball, "w:gz", compresslevel=0, dereference=True, encoding="utf-8") as archive:
        for path in _files(folder):
            name = path.relative_to(folder).as_posix()
            if name in ("package.json", *patches) or path.suffix in (*SCRIPTS, ".map"):
                archive.add(path, f"package/{name}")
