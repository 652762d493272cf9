"""The packages in a node_modules folder, and what each needs."""

from collections.abc import Iterator
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.manifest import Manifest, read_manifest
from dsh_installcheck.system.native import native


def installed_folders(modules: Path) -> Iterator[tuple[str, Path]]:
    """Yield each installed package's folder, nested ones too, with the name by which it is imported."""
    for file in (*modules.glob("[!.@]*/package.json"), *modules.glob("@*/*/package.json")):
        yield file.parent.relative_to(modules).as_posix(), file.parent
        if not native.is_link(file.parent):
            yield from installed_folders(file.parent / "node_modules")


def installed_manifests(modules: Path) -> Iterator[tuple[str, Manifest]]:
    for name, folder in installed_folders(modules):
        try:
            manifest = read_manifest(folder)
        except (InputError, OSError):
            manifest = Manifest({}, has_bom=False)
        yield name, manifest


def needs(manifest: Manifest) -> list[str]:
    """List the dependencies that pnpm installs. It leaves bundled ones, and all that they need, as packed."""
    bundled = manifest.data.get("bundleDependencies") or manifest.data.get("bundledDependencies")
    names = [] if bundled is True else list(manifest.table("dependencies"))
    names += manifest.table("optionalDependencies")
    return [name for name in names if not (isinstance(bundled, list) and name in bundled)]
