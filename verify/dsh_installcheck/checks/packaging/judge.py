"""Faults that the tarball shows by itself."""

import posixpath
from collections.abc import Iterator

from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.judge.catalogue import finding
from dsh_installcheck.judge.faults import absent_file

LOCAL_PROTOCOLS = ("workspace:", "link:", "file:", "portal:", "catalog:")
IMPORT_CONDITIONS = ("node", "import", "module-sync", "default")
CLIENT_CONDITIONS = ("browser", "import", "require", "default")


def tarball(attempt: Attempt) -> Iterator[Finding]:
    # A host that added and dumped the plugin overrules this tool's own reading.
    manifest, composed = attempt.manifest, attempt.journal.succeeded(attempt.steps.dump)
    if manifest.has_bom and not composed:
        yield finding("packaging.bom", "package.json starts with a UTF-8 byte order mark (BOM).")
    if not manifest.patches:
        yield finding(
            "packaging.no-bundle", f"package.json of {attempt.name} has no dsh.bundle.patch, so no row is added."
        )
    yield from _patches(attempt, composed=composed)
    yield from _dependencies(attempt, composed=composed)
    if attempt.name not in attempt.scenario.allow_builds:
        yield from _entries(attempt)
        yield from _client(attempt)


def _patches(attempt: Attempt, *, composed: bool) -> Iterator[Finding]:
    patch, paths = attempt.patch, attempt.manifest.patches
    absent = [path for path in paths if path not in attempt.package.digests]
    for path in absent:
        yield absent_file(attempt, path, "the patch that dsh.bundle.patch names")
    if not composed:
        for path, reason in patch.unreadable.items():
            yield finding("packaging.patch", f"{path} is not a valid patch: {reason}.")
    if paths and not (absent or patch.unreadable or patch.inserted or patch.overrides):
        yield finding("packaging.patch", f"{', '.join(paths)} is empty: it inserts no row and changes none.")


def _dependencies(attempt: Attempt, *, composed: bool) -> Iterator[Finding]:
    data = attempt.manifest.data
    bundled = data.get("bundleDependencies") or data.get("bundledDependencies") or []
    tables = ["dependencies", *([] if composed else ["optionalDependencies"])]
    for name, wanted in (pair for table in tables for pair in attempt.manifest.table(table).items()):
        # pnpm installs a link: dependency without complaint, as a link to nothing.
        fails = str(wanted).startswith(("link:",) if composed else LOCAL_PROTOCOLS)
        packed = f"{posixpath.normpath(str(wanted).partition(':')[2])}/package.json" in attempt.package.digests
        if fails and not packed and bundled is not True and name not in str(bundled):
            message = f'The packed package.json depends on "{name}": "{wanted}", which exists only beside the source.'
            yield finding("packaging.local-dependency", message, cause=str(wanted).partition(":")[0])


def _entries(attempt: Attempt) -> Iterator[Finding]:
    manifest = attempt.manifest
    for name in dict.fromkeys(row.name for row in attempt.patch.inserted if not row.fields.get("disabled")):
        if name != attempt.name and not name.startswith(f"{attempt.name}/"):
            continue
        subpath = "." + name.removeprefix(attempt.name)
        if "exports" in manifest.data:
            candidates = list(filter(None, [manifest.export_target(subpath, IMPORT_CONDITIONS)]))
        elif subpath == ".":
            main = posixpath.normpath(str(manifest.data.get("main") or "index.js"))
            candidates = [main, *(f"{main}{end}" for end in (".js", ".json", ".node", "/index.js")), "index.js"]
        else:
            candidates = [posixpath.normpath(subpath)]
        if candidates and not any(path in attempt.package.digests for path in candidates):
            yield absent_file(attempt, candidates[0], "the plugin's entry")


def _client(attempt: Attempt) -> Iterator[Finding]:
    if attempt.manifest.table("dsh", "client").get("platform") != "web":
        return
    target = attempt.manifest.export_target("./client", CLIENT_CONDITIONS)
    if target and target not in attempt.package.digests:
        yield finding(
            "client.missing", absent_file(attempt, target, "the client bundle that dsh.client declares").message
        )
