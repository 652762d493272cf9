"""Faults that the tarball shows by itself."""

import posixpath
from collections.abc import Iterator

from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.judge.case import Case
from dsh_installcheck.judge.catalogue import finding

LOCAL_PROTOCOLS = ("workspace:", "link:", "file:", "portal:", "catalog:")
IMPORT_CONDITIONS = ("node", "import", "module-sync", "default")
CLIENT_CONDITIONS = ("browser", "import", "require", "default")


def check_packaging(case: Case, *, composed: bool) -> Iterator[Finding]:
    """`composed` says that the host added and dumped the plugin, which overrules this tool's own reading."""
    manifest = case.manifest
    if manifest.has_bom and not composed:
        yield finding("packaging.bom", "package.json starts with a UTF-8 byte order mark (BOM).")
    if not manifest.patches:
        yield finding(
            "packaging.no-bundle", f"package.json of {case.name} has no dsh.bundle.patch, so no row is added."
        )
    yield from _patches(case, composed=composed)
    yield from _dependencies(case, composed=composed)
    if case.name not in case.scenario.allow_builds:
        yield from _entries(case)
        yield from _client(case)


def absent_file(case: Case, path: str, role: str, log: str = "") -> Finding:
    """Tell a file that `files` leaves out from one that was never made."""
    subject, plugin = f"{path}, {role},", case.cell.plugin
    if path in plugin.unpacked:
        message = f'{subject} is in the folder but not in the tarball: "files" or an ignore file leaves it out.'
        return finding("packaging.file-left-out", message, log=log)
    # Of a plugin that came as a tarball, the folder is unknown.
    reason = "it was never built" if plugin.packed_by else 'it was never built, or "files" leaves it out'
    return finding("packaging.not-built", f"{subject} is not in the tarball: {reason}.", log=log)


def _patches(case: Case, *, composed: bool) -> Iterator[Finding]:
    patch, paths = case.patch, case.manifest.patches
    absent = [path for path in paths if path not in case.package.digests]
    for path in absent:
        yield absent_file(case, path, "the patch that dsh.bundle.patch names")
    if not composed:
        for path, reason in patch.unreadable.items():
            yield finding("packaging.patch", f"{path} is not a valid patch: {reason}.")
    if paths and not (absent or patch.unreadable or patch.inserted or patch.overrides):
        yield finding("packaging.patch", f"{', '.join(paths)} is empty: it inserts no row and changes none.")


def _dependencies(case: Case, *, composed: bool) -> Iterator[Finding]:
    data = case.manifest.data
    bundled = data.get("bundleDependencies") or data.get("bundledDependencies") or []
    tables = ["dependencies", *([] if composed else ["optionalDependencies"])]
    for name, wanted in (pair for table in tables for pair in case.manifest.table(table).items()):
        # pnpm installs a link: dependency without complaint, as a link to nothing.
        fails = str(wanted).startswith(("link:",) if composed else LOCAL_PROTOCOLS)
        packed = f"{posixpath.normpath(str(wanted).partition(':')[2])}/package.json" in case.package.digests
        if fails and not packed and bundled is not True and name not in str(bundled):
            message = f'The packed package.json depends on "{name}": "{wanted}", which exists only beside the source.'
            yield finding("packaging.local-dependency", message, cause=str(wanted).partition(":")[0])


def _entries(case: Case) -> Iterator[Finding]:
    manifest = case.manifest
    for name in dict.fromkeys(row.name for row in case.patch.inserted if not row.fields.get("disabled")):
        if name != case.name and not name.startswith(f"{case.name}/"):
            continue
        subpath = "." + name.removeprefix(case.name)
        if "exports" in manifest.data:
            candidates = list(filter(None, [manifest.export_target(subpath, IMPORT_CONDITIONS)]))
        elif subpath == ".":
            main = posixpath.normpath(str(manifest.data.get("main") or "index.js"))
            candidates = [main, *(f"{main}{end}" for end in (".js", ".json", ".node", "/index.js")), "index.js"]
        else:
            candidates = [posixpath.normpath(subpath)]
        if candidates and not any(path in case.package.digests for path in candidates):
            yield absent_file(case, candidates[0], "the plugin's entry")


def _client(case: Case) -> Iterator[Finding]:
    if case.manifest.table("dsh", "client").get("platform") != "web":
        return
    target = case.manifest.export_target("./client", CLIENT_CONDITIONS)
    if target and target not in case.package.digests:
        yield finding("client.missing", absent_file(case, target, "the client bundle that dsh.client declares").message)
