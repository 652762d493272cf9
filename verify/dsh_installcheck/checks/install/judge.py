"""`dsh plugin add`: whether it worked, why not, and what it put into the profile."""

import re
from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding, Installed
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.install.facts import DEPENDENCIES, Dependencies
from dsh_installcheck.checks.install.retry import retry, with_remedy_of_retry
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.installer_errors import (
    BLOCKED_BUILDS,
    GIT_PACKAGE,
    PREPARE_REFUSED,
    InstallerError,
    lost_optionals,
    package_name,
    unserved_package,
)
from dsh_installcheck.formats.lockfile import locked_versions
from dsh_installcheck.formats.manifest import excluding_ranges
from dsh_installcheck.formats.messages import REFUSAL, gist, listed
from dsh_installcheck.formats.versions import HOST_SCOPE, in_family
from dsh_installcheck.judge.faults import installer_fault, listed_ranges

FRAMEWORK = "@deepseek-ai/cordis"


def add(attempt: Attempt) -> list[Finding]:
    failure = _failure(attempt, attempt.journal, attempt.steps.add)
    return [with_remedy_of_retry(attempt, failure)] if failure else list(_optional(attempt))


def _failure(attempt: Attempt, journal: Journal, step: str) -> Finding | None:
    if journal.step(step) is None:
        # The control passed the same steps before the add, so a failure there is not the plugin's fault.
        last = journal.steps[-1].name if journal else step
        message = f"The step {last}, before the plugin was added, failed: {gist(journal.log(last))}"
        return installer_fault(journal, last) or finding("tool.error", message, log=journal.log_path(last))
    log, path = journal.log(step), journal.log_path(step)
    # pnpm 10 only warns, and leaves the package unbuilt.
    if blocked := BLOCKED_BUILDS.search(log):
        specs = [re.split(r"@(?:file:|git\+)", name.strip())[0].rstrip(". │") for name in blocked[1].split(",")]
        names = listed(specs)
        scripts = [
            name for name in ("preinstall", "install", "postinstall") if name in attempt.manifest.table("scripts")
        ]
        own = f" ({', '.join(scripts)})" if scripts and attempt.name in specs else ""
        message = f"pnpm blocked the build script of {_with_origins(attempt, specs)}{own}."
        return finding("install.build-script", message, log=path, cause=attempt.cause(names))
    if journal.succeeded(step):
        return None
    if refusal := REFUSAL.search(log):
        message = f"dsh {attempt.cell.host.version} refuses {attempt.name}, which requires {refusal[1]}."
        return finding("admission.refused", message, log=path)
    if fault := installer_fault(journal, step):
        return fault
    error = InstallerError.of(log)
    if error.code == PREPARE_REFUSED:
        return _prepare_refused(attempt, error, path)
    if missing := error.unserved or (None if error.code else unserved_package(log)):
        return _unserved(attempt, error, missing, path)
    return finding("install.add", f"`dsh plugin add` failed: {gist(log)}{_dependency_chain(attempt, error)}", log=path)


def _prepare_refused(attempt: Attempt, error: InstallerError, path: str) -> Finding:
    named = GIT_PACKAGE.search(error.text)
    if named and named[1] != attempt.name:
        message = f"pnpm refuses to build the git dependency {named[1]}.{_dependency_chain(attempt, error)}"
        return finding("install.git-prepare", message, log=path, cause=named[1])
    scripts = attempt.manifest.table("scripts")
    script = next((name for name in ("prepare", "prepublish", "prepack", "publish") if name in scripts), "prepare")
    why = "" if script == "prepare" else ", which it wants because the main file is not committed"
    message = f"Installed from git, {attempt.name} is refused: pnpm will not run its {script} script{why}."
    return finding("install.git-prepare", message, log=path, cause=script)


def _unserved(attempt: Attempt, error: InstallerError, missing: str, path: str) -> Finding:
    name, default_registry = package_name(missing), _dependencies(attempt).default_registry
    detail = f"{gist(error.text)}{_dependency_chain(attempt, error)}"
    by_name = attempt.cell.plugin.source == "registry" and name == attempt.name
    # dsh's packages are published together, so a gap among them or below them is a mirror's or a release's.
    of_host = any(in_family(package) for package in (name, *error.dependents) if package != attempt.name)
    # A record that does not say which registry answered cannot tell a wrong range in DeepSeek's scope from a gap.
    if by_name or of_host or (default_registry is None and name.startswith(HOST_SCOPE)):
        return finding("registry.unavailable", f"`dsh plugin add` could not fetch: {detail}", log=path)
    if default_registry is False:
        message = f"{missing} is not served by the registry in use, which is not npm's default: {detail}"
        return finding("install.unserved", message, log=path, cause=missing)
    return finding("install.add", f"`dsh plugin add` failed: {detail}", log=path, cause=missing)


def _optional(attempt: Attempt) -> Iterator[Finding]:
    """Report optional dependencies that pnpm left out, so that a later failure is not blamed on the plugin."""
    journal, step = attempt.journal, attempt.steps.add
    missing, path = _dependencies(attempt).optional_missing, journal.log_path(step)
    for spec, error in lost_optionals(journal.log(step)).items():
        if error.fault and error.status != 404 and package_name(spec) in missing:
            message = f"The optional dependency {_with_origins(attempt, [spec])} could not be fetched: {error.text}"
            yield finding("registry.unavailable", message, log=path)
    if missing:
        message = f"pnpm left out the optional {_with_origins(attempt, missing)}, though not for this platform's sake."
        yield finding("install.optional-missing", message, log=path, cause=missing[0])


def _dependencies(attempt: Attempt) -> Dependencies:
    return attempt.journal.data(layout.note_of(attempt.steps.add, DEPENDENCIES), Dependencies) or Dependencies()


def _with_origins(attempt: Attempt, specs: list[str]) -> str:
    """List the packages, each indirect one with the direct dependency that brought it."""
    origins = _dependencies(attempt).brought_by
    return listed(
        f"{spec} (brought by {origin})" if (origin := origins.get(package_name(spec))) else spec for spec in specs
    )


def _dependency_chain(attempt: Attempt, error: InstallerError) -> str:
    way = [name for name in error.dependents if name != attempt.name]
    further = f", through {listed(way[1:])}" if way[1:] else ""
    return f" It is brought by the dependency {way[0]}{further}." if way else ""


def what_is_installed(attempt: Attempt) -> Iterator[Finding]:
    yield from _contents(attempt)
    yield from _what_came_with_it(attempt)


def _contents(attempt: Attempt) -> Iterator[Finding]:
    journal, step, plugin = attempt.journal, attempt.steps.add, attempt.cell.plugin
    installed, path = journal.data(layout.note_of(step, layout.INSTALLED), Installed), journal.log_path(step)
    if installed is None or installed.version != plugin.version:
        found = installed.version if installed and installed.version else "nothing"
        yield finding(
            "install.contents", f"{plugin.name}@{plugin.version} was added, but {found} is installed.", log=path
        )
    elif installed.differing and plugin.name not in attempt.scenario.allow_builds:
        yield finding(
            "install.contents", f"Installed files differ from the tarball: {listed(installed.differing)}.", log=path
        )


def _what_came_with_it(attempt: Attempt) -> Iterator[Finding]:
    journal = attempt.journal
    if approved := attempt.scenario.allow_builds:
        yield finding("install.builds-approved", f"Build scripts were approved for {listed(approved)}.")
    installed = journal.data(layout.note_of(layout.ADD, layout.INSTALLED), Installed)
    with_neighbours = journal.data(
        layout.note_of(layout.neighbour_step(len(attempt.cell.neighbours)), layout.INSTALLED), Installed
    )
    brought = set(installed.packages if installed else ()) - set(with_neighbours.packages if with_neighbours else ())
    if suspects := {name for name in brought if (in_family(name) or name == FRAMEWORK) and name != attempt.name}:
        shipped = {
            FRAMEWORK,
            *locked_versions(attempt.source.lock(attempt.cell.host.digest)),
            *attempt.control_report.host_packages,
            *(row.name for row in attempt.baseline),
        }
        if copies := sorted(suspects & shipped):
            names = _with_origins(attempt, copies)
            message = f"The profile now holds a second copy of {names}, which takes the place of the host's own."
            yield finding("packaging.host-copy", message, log=journal.log_path(layout.ADD), cause=copies[0])
    excluding = excluding_ranges(attempt.manifest.host_ranges, attempt.cell.ranges)
    if excluding and journal.step(layout.ALLOW_VERSION) is None:
        ranges = listed_ranges(excluding)
        yield finding(
            "admission.range", f"dsh {attempt.cell.host.version} admitted the plugin, though it is outside {ranges}."
        )


JUDGE = sequence.Judge(
    {sequence.ADD: add, sequence.INSTALLED: what_is_installed, sequence.RETRY: retry},
    notes={layout.INSTALLED: Installed, DEPENDENCIES: Dependencies},
)
