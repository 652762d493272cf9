"""What a PLUGIN argument means, pinned to one version or commit."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.manifest import PACKAGE_NAME, Manifest, read_manifest
from dsh_installcheck.formats.package import read_package
from dsh_installcheck.formats.versions import exact_version
from dsh_installcheck.provision.network.look_up import Release, look_up
from dsh_installcheck.provision.network.registry import download_url, exact_release, published_fields
from dsh_installcheck.provision.plugins.git import clone, pin_commit
from dsh_installcheck.provision.plugins.monorepo import plugins_inside
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import provide_tools
from dsh_installcheck.scenario.file import anchor_spec
from dsh_installcheck.system.scratch import scratch_folder

GIT_URL = re.compile(r"git\+\w+://|git://|ssh://|[\w.-]+@[\w.-]+:[^/]|(?:github|gitlab|bitbucket):|(?:https?|file)://")
TARBALL_URL = re.compile(r"https?://[^?#\s]+/([^/?#\s]+)\.(?:tgz|tar\.gz)(?:\?[^#\s]*)?")
REGISTRY_SPEC = re.compile(rf"({PACKAGE_NAME})(?:@([\w\s.<>=^~*|+-]*))?", re.ASCII)
FETCHED_KINDS = ("registry", "git", "url")
# npm takes about as long to start as pnpm takes for this many answers.
WORTH_A_BATCH = 16


class PluginRef(Struct, omit_defaults=True):
    kind: str  # folder, tarball, url, git or registry
    # A path, a URL, URL#COMMIT with any &path:/FOLDER, or NAME@VERSION.
    source: str
    name: str
    version: str = ""
    problem: Problem | None = None


def entry_problem(error: Exception) -> Problem:
    """The result of a plugin that could not be pinned or fetched."""
    if isinstance(error, InputError):
        return Problem("plugin.unusable", str(error))
    if isinstance(error, FileNotFoundError | PermissionError) and error.filename:
        return Problem("plugin.unusable", f"Cannot use {Path(error.filename).name}: {error.strerror}.")
    return Problem.of(error)


def plugin_kind(spec: str) -> str:
    if (path := Path(anchor_spec(spec, Path.cwd()))).is_absolute():
        if not os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it takes any name
            raise InputError(f"There is no folder or file at {spec}.")
        return "folder" if path.is_dir() else "tarball"
    if TARBALL_URL.fullmatch(spec):
        return "url"
    if GIT_URL.match(spec) and not spec.endswith((".tgz", ".tar.gz")):
        return "git"
    if REGISTRY_SPEC.fullmatch(spec):
        return "registry"
    shown = re.sub(r"//[^/@]*@", "//", spec)
    raise InputError(f"{shown!r} is not a folder, a tarball, a git URL or a registry spec.")


def pin_plugin(provisioner: Provisioner, spec: str) -> tuple[PluginRef, Manifest | None]:
    """Pin a plugin to one version or commit. Also return its manifest, if that can be read without fetching."""
    spec = spec.strip()
    kind = plugin_kind(spec)
    if kind == "git":
        source = pin_commit(provisioner, spec)
        return PluginRef(kind, str(source), source.name, source.ref[:12]), None
    if url := TARBALL_URL.fullmatch(spec):
        return PluginRef(kind, spec, url[1]), None
    if kind == "registry":
        name, wanted = split_spec(spec)
        version = exact_version(wanted) or exact_release(
            provisioner, provide_tools(provisioner), f"{name}@{wanted or 'latest'}"
        )
        return PluginRef(kind, f"{name}@{version}", name, version), None
    path = Path(anchor_spec(spec, Path.cwd())).resolve()
    if kind == "folder" and (plugins := plugins_inside(path)):
        raise InputError(f"{spec} is not a plugin; name one of the folders in it: {plugins}.")
    manifest = read_manifest(path) if kind == "folder" else read_package(path, path.name).manifest
    return PluginRef(kind, os.fspath(path), manifest.name, manifest.version), manifest


def pin_together(
    provisioner: Provisioner, specs: Sequence[str], *, wants_manifest: bool
) -> dict[str, tuple[PluginRef, Manifest | None]]:
    """Pin many registry plugins with one npm process. Ranges and failed lookups are left for `pin_plugin`."""
    asked: dict[str, Release] = {}
    for spec in specs:
        name, wanted = split_spec(spec.strip())
        with suppress(InputError, OSError, ValueError):
            if plugin_kind(spec.strip()) == "registry" and (wants_manifest or not exact_version(wanted)):
                asked[spec] = (name, exact_version(wanted) or wanted or "latest")
    found = {}
    if len(asked) >= WORTH_A_BATCH:
        with suppress(UnavailableError):
            found = look_up(provisioner, list(asked.values()), manifests=wants_manifest)
    return {
        spec: (
            PluginRef("registry", f"{release[0]}@{fields['version']}", release[0], fields["version"]),
            Manifest(fields, has_bom=False) if wants_manifest else None,
        )
        for spec, release in asked.items()
        if (fields := found.get(release))
    }


def fetch_manifest(provisioner: Provisioner, ref: PluginRef) -> Manifest | None:
    """Enough of a fetched plugin's manifest to know which hosts it declares."""
    if ref.kind == "registry":
        return Manifest(published_fields(provisioner, provide_tools(provisioner), ref.source, "dsh"), has_bom=False)
    with scratch_folder() as folder:
        if ref.kind == "url":
            return read_package(download_url(provisioner, ref.source, folder), ref.name).manifest
        return read_manifest(clone(provisioner, ref.source, folder / "checkout"))


def split_spec(spec: str) -> tuple[str, str]:
    match = REGISTRY_SPEC.fullmatch(spec)
    return (match[1], match[2] or "") if match else (spec, "")
