"""Turn a row's error into a finding that names its real cause."""

import posixpath
import re

from dsh_installcheck.bundle.observation import RowState
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding, quoting
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import IMPORTED_BY_HOST, MISSING_EXPORT, MISSING_FILE, MISSING_PACKAGE, listed
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.judge.faults import absent_file, failure


def diagnose_failure(attempt: Attempt, row: RowState, log: str) -> Finding:
    return quoting(_diagnosis(attempt, row, log), row.error)


def _diagnosis(attempt: Attempt, row: RowState, log: str) -> Finding:
    subject, at = f"The row {row.id or row.name}", attempt.places(row.stack)
    if (export := MISSING_EXPORT.search(row.error)) and export[1].startswith(HOST_SCOPE):
        message = (
            f"{subject} imports {export[2]} from {export[1]}, which dsh {attempt.cell.host.version} does not export."
        )
        return finding("boot.missing-export", message, log=log, cause=f"{export[2]} from {export[1]}", at=at)
    if package := MISSING_PACKAGE.search(row.error):
        return _missing_package(attempt, row, package[1], log)
    if (file := MISSING_FILE.search(row.error)) and (path := _own_path(attempt, file[1])):
        return absent_file(attempt, path, f"which the row {row.id or row.name} imports", log)
    return failure(attempt, "boot.row-failed", f"{subject} failed", row, log)


def diagnose_waiting(attempt: Attempt, row: RowState, log: str) -> Finding:
    message = f"The row {row.id or row.name} waits for the service {listed(row.missing)}"
    if row.missing and all(is_broken_in_host(attempt, service) for service in row.missing):
        return finding("host.missing-part", f"{message}, whose row in this host is broken.", log=log)
    message += f", which nothing in the profile {attempt.cell.profile} provides."
    return finding("boot.row-pending", message, log=log, cause=listed(row.missing))


def is_broken_in_host(attempt: Attempt, service: str) -> bool:
    """Whether the host's row for a service is broken. An unloaded row lists none, but its id is the service's."""
    rows = [
        row
        for row in attempt.control_report.rows
        if row.state in ("failed", "pending") and row.name.startswith(HOST_SCOPE)
    ]
    lost = [*(name for row in rows for name in (row.id, *row.missing)), *(repair.id for repair in attempt.repairs)]
    return _normalised(service) in map(_normalised, lost)


def _normalised(name: str) -> str:
    return name.replace("-", "").lower()


def _missing_package(attempt: Attempt, row: RowState, package: str, log: str) -> Finding:
    subject, manifest = f"The row {row.id or row.name}", attempt.manifest
    if IMPORTED_BY_HOST.search(row.error):
        return finding("host.missing-part", f"{subject} needs host code that cannot load: {row.error}", log=log)
    if package.startswith(HOST_SCOPE):
        message = f"{subject} needs {package}, which dsh {attempt.cell.host.version} does not have."
        return finding("boot.missing-package", message, log=log, cause=package)
    if package in manifest.table("devDependencies") and package not in manifest.table("dependencies"):
        message = f"{subject} imports {package}, which is in devDependencies and so is not installed."
        return finding("packaging.dev-dependency", message, log=log, cause=package)
    if f"{row.name}/".startswith(f"{package}/") and package != attempt.name:
        if package in manifest.table("dependencies"):
            # pnpm puts a local or a second copy of a dependency below the plugin, and dsh looks from the profile.
            message = f"{subject} names {package}, a dependency that is installed where dsh does not look for rows."
            return finding("packaging.row-name", message, log=log)
        return finding("packaging.row-name", f"{subject} names {row.name}, but the package is {attempt.name}.", log=log)
    declared = "only a peer dependency" if package in manifest.table("peerDependencies") else "not installed"
    return finding("packaging.undeclared", f"{subject} imports {package}, which is {declared}.", log=log, cause=package)


def _own_path(attempt: Attempt, module: str) -> str | None:
    _, inside, path = module.rpartition(f"/node_modules/{attempt.name}/")
    if inside and "node_modules/" not in path:
        return path
    if not module.startswith("."):
        return None
    # `require` reports the path as it was written, perhaps without its suffix.
    wanted = posixpath.normpath(module).lstrip("./")
    pattern = re.compile(rf"(.*/)?{re.escape(wanted)}(\.\w+|/index\.js)?")
    return next((name for name in attempt.cell.plugin.unpacked if pattern.fullmatch(name)), wanted)
