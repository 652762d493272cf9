"""Faults that the tarball shows by itself."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.api.ranges import ADMISSION, SURFACE_CONTROL, Admission
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.progress import added, refused
from dsh_installcheck.formats.lockfile import locked_versions
from dsh_installcheck.formats.manifest import (
    CLIENT_CONDITIONS,
    ENGINE,
    PACKAGE_NAME,
    Manifest,
    excluding_ranges,
    unmet_ranges,
)
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.judge.faults import absent_file, listed_ranges

LOCAL_PROTOCOLS = ("workspace:", "link:", "file:", "portal:", "catalog:")
IMPORT_CONDITIONS = ("node", "import", "module-sync", "default")
BARE_MODULE = re.compile(rf"({PACKAGE_NAME})(?:/.*)?", re.ASCII)
HOST_WORDS = re.compile("dsh|cordis|deepseek|harness|plugin", re.IGNORECASE)


def manifest_faults(attempt: Attempt) -> Iterator[Finding]:
    """Report manifests and patches that this tool cannot read or resolve, unless the host added and dumped them."""
    if attempt.journal.succeeded(attempt.steps.dump):
        return
    if attempt.manifest.has_bom:
        yield finding("packaging.bom", "package.json starts with a UTF-8 byte order mark (BOM).")
    for path, reason in attempt.patch.unreadable.items():
        yield finding("packaging.patch", f"{path} is not a valid patch: {reason}.")
    yield from _dependencies(attempt, "optionalDependencies", LOCAL_PROTOCOLS)


def tarball(attempt: Attempt) -> Iterator[Finding]:
    manifest, composed = attempt.manifest, attempt.journal.succeeded(attempt.steps.dump)
    if not manifest.patches:
        yield finding(
            "packaging.no-bundle", f"package.json of {attempt.name} has no dsh.bundle.patch, so no row is added."
        )
    # A scan lists a folder's files without its package manager, which would rewrite `workspace:` and run `prepack`.
    unpacked = attempt.scans and attempt.cell.plugin.source == "folder"
    # The script that pnpm refused may be what makes the files that are missing.
    unprepared = attempt.cell.plugin.as_git and not added(attempt) and manifest.builds_from_git(attempt.package.digests)
    if not unprepared:
        yield from _patches(attempt)
    # pnpm installs a link: dependency without complaint, as a link to nothing.
    yield from _dependencies(attempt, "dependencies", ("link:",) if composed or unpacked else LOCAL_PROTOCOLS)
    if attempt.name not in attempt.scenario.allow_builds and not unprepared:
        yield from _entries(attempt)
        yield from _client(attempt)
    if not (attempt.scans or added(attempt) or refused(attempt)):
        yield from _row_names(attempt)


def scan(attempt: Attempt) -> Iterator[Finding]:
    """Check the packaging in a scan, whose subject may also be a library or one of the host's own packages."""
    manifest, plugin = attempt.manifest, attempt.cell.plugin
    entries = _entry_candidates(manifest, ".")
    built_later = plugin.source in ("folder", "git") and manifest.table("scripts").keys() & {"prepare", "prepack"}
    if built_later and entries and attempt.package.digests.keys().isdisjoint(entries):
        message = f"The code was not observed: {entries[0]} is made by a script, which a scan does not run."
        yield finding("api.unobserved", message, severity="error")
    elif manifest.patches:
        yield from (*manifest_faults(attempt), *tarball(attempt))
    else:
        message = f"package.json of {attempt.name} has no dsh.bundle.patch, so its main file was read."
        yield finding("packaging.no-bundle", message, severity="note")
    yield from _foreseen_admission(attempt)


def _foreseen_admission(attempt: Attempt) -> Iterator[Finding]:
    ranges, host = attempt.manifest.host_ranges, f"dsh {attempt.cell.host.version}"
    admission = attempt.control(SURFACE_CONTROL).data(ADMISSION, Admission)
    if attempt.cell.plugin.source == "folder":
        # The package manager would rewrite ranges with a local protocol as it packs the folder.
        ranges = {name: wanted for name, wanted in ranges.items() if not wanted.startswith(LOCAL_PROTOCOLS)}
    unmet = unmet_ranges(ranges, attempt.cell.ranges)
    if admission and (refused := admission.refuses(unmet, has_engine=ENGINE in ranges)):
        ignoring = f" This release does not go by {ENGINE}." if ENGINE in ranges and ENGINE not in refused else ""
        message = f"{host} will refuse {attempt.name}, which requires {listed_ranges(refused)}.{ignoring}"
        yield finding("admission.refused", message)
    elif excluding := excluding_ranges(ranges, attempt.cell.ranges):
        outcome = "but does not refuse the plugin for that" if admission else "and may refuse the plugin"
        yield finding("admission.range", f"{host} is outside {listed_ranges(excluding)}, {outcome}.")


def _row_names(attempt: Attempt) -> Iterator[Finding]:
    """Report a row that still has the plugin's former name, for when no boot can show it.

    A row may name any package that ends up in the profile. So this applies only if no row loads the plugin's own
    code, and nothing is installed with the plugin that could bring another plugin.
    """
    manifest, patch = attempt.manifest, attempt.patch
    tables = ("dependencies", "optionalDependencies", "peerDependencies")
    declared = {name for table in tables for name in manifest.table(table)}
    installs = {name for table in tables[:2] for name in manifest.table(table) if not name.startswith(HOST_SCOPE)}
    named = {match[1] for row in patch.inserted if (match := BARE_MODULE.fullmatch(row.name))}
    if (
        not any(path in attempt.package.digests for path in _entry_candidates(manifest, "."))
        or named & {attempt.name, *declared}
        or any(row.name.startswith((".", "/", "file:")) for row in patch.inserted)
        or any(HOST_WORDS.search(name) for name in installs)
        or attempt.cell.neighbours
        or attempt.scenario.user_patch
    ):
        return
    of_host = {*attempt.control_report.host_packages, *locked_versions(attempt.source.lock(attempt.cell.host.digest))}
    changed = {override.target for override in patch.overrides}
    for row in patch.inserted:
        match = BARE_MODULE.fullmatch(row.name)
        if not match or row.parents or "disabled" in row.fields or row.id in changed:
            continue
        shipped = match[1] in of_host or any(row.name == other.name for other in attempt.baseline)
        if not (shipped or row.name.startswith((HOST_SCOPE, "@cordisjs/"))):
            message = f"The row {row.label} ({row.layer} line {row.line}) names {row.name}"
            yield finding("packaging.row-name", f"{message}, but the package is {attempt.name}.")


def _patches(attempt: Attempt) -> Iterator[Finding]:
    patch, paths = attempt.patch, attempt.manifest.patches
    absent = [path for path in paths if path not in attempt.package.digests]
    for path in absent:
        yield absent_file(attempt, path, "the patch that dsh.bundle.patch names")
    if paths and not (absent or patch.unreadable or patch.inserted or patch.overrides):
        yield finding("packaging.patch", f"{', '.join(paths)} is empty: it inserts no row and changes none.")


def _dependencies(attempt: Attempt, table: str, protocols: tuple[str, ...]) -> Iterator[Finding]:
    data = attempt.manifest.data
    bundled = data.get("bundleDependencies") or data.get("bundledDependencies") or []
    by_protocol: dict[str, list[str]] = {}
    for name, wanted in attempt.manifest.table(table).items():
        path = posixpath.normpath(str(wanted).partition(":")[2])
        packed = not attempt.package.digests.keys().isdisjoint((path, f"{path}/package.json"))
        is_bundled = bundled is True or (isinstance(bundled, list | dict) and name in bundled)
        if str(wanted).startswith(protocols) and not packed and not is_bundled:
            by_protocol.setdefault(str(wanted).partition(":")[0], []).append(f'"{name}": "{wanted}"')
    which = "committed" if attempt.cell.plugin.as_git else "packed"
    for protocol, entries in by_protocol.items():
        message = f"The {which} package.json depends on {listed(entries, 3)}, which exists only beside the source."
        yield finding("packaging.local-dependency", message, cause=protocol)


def _entries(attempt: Attempt) -> Iterator[Finding]:
    for name in dict.fromkeys(row.name for row in attempt.patch.inserted if not row.fields.get("disabled")):
        if name != attempt.name and not name.startswith(f"{attempt.name}/"):
            continue
        candidates = _entry_candidates(attempt.manifest, "." + name.removeprefix(attempt.name))
        if candidates and not any(path in attempt.package.digests for path in candidates):
            yield absent_file(attempt, candidates[0], "the plugin's entry")


def _entry_candidates(manifest: Manifest, subpath: str) -> list[str]:
    if "exports" in manifest.data:
        return list(filter(None, [manifest.export_target(subpath, IMPORT_CONDITIONS)]))
    if subpath != ".":
        return [posixpath.normpath(subpath)]
    main = posixpath.normpath(str(manifest.data.get("main") or "index.js"))
    return [main, *(f"{main}{end}" for end in (".js", ".json", ".node", "/index.js")), "index.js"]


def _client(attempt: Attempt) -> Iterator[Finding]:
    if attempt.manifest.table("dsh", "client").get("platform") != "web":
        return
    target = attempt.manifest.export_target("./client", CLIENT_CONDITIONS)
    if target and target not in attempt.package.digests:
        absent = absent_file(attempt, target, "the client bundle that dsh.client declares")
        found = finding("client.missing", absent.message)
        yield structs.replace(found, remedy=absent.remedy) if "--build" in absent.remedy else found


JUDGE = sequence.Judge(
    {sequence.MANIFEST: manifest_faults, sequence.TARBALL: tarball, sequence.SCAN: scan},
    notes={ADMISSION: Admission},
)
