"""`dsh plugin add`: whether it worked, why not, and what it put into the profile."""

from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding, Installed
from dsh_installcheck.formats.lockfile import locked_versions
from dsh_installcheck.formats.manifest import excluding_ranges
from dsh_installcheck.formats.messages import BLOCKED_BUILDS, REFUSAL, REGISTRY_FAULT, gist, unserved_package
from dsh_installcheck.formats.versions import HOST_SCOPE, in_family
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.faults import machine_fault

FRAMEWORK = "@deepseek-ai/cordis"


def add(attempt: Attempt) -> list[Finding]:
    return list(filter(None, [_failure(attempt, attempt.journal, attempt.steps.add)]))


def _failure(attempt: Attempt, journal: Journal, step: str) -> Finding | None:
    if journal.step(step) is None:
        # The control went through the same steps before the add, so they are not the plugin's to fail.
        last = journal.steps[-1].name if journal else step
        message = f"The step {last}, before the plugin was added, failed: {gist(journal.log(last))}"
        return machine_fault(journal, last) or finding("tool.error", message, log=journal.log_path(last))
    log, path = journal.log(step), journal.log_path(step)
    # pnpm 10 only warns, and leaves the package unbuilt.
    if blocked := BLOCKED_BUILDS.search(log):
        names = listed(name.strip().partition("@file:")[0].rstrip(". │") for name in blocked[1].split(","))
        scripts = [
            name for name in ("preinstall", "install", "postinstall") if name in attempt.manifest.table("scripts")
        ]
        own = f" ({', '.join(scripts)})" if scripts and attempt.name in names else ""
        message = f"pnpm blocked the build script of {names}{own}."
        return finding("install.build-script", message, log=path, cause=attempt.cause(names))
    if journal.succeeded(step):
        return None
    if refusal := REFUSAL.search(log):
        message = f"dsh {attempt.cell.host.version} refuses {attempt.name}, which requires {refusal[1]}."
        return finding("admission.refused", message, log=path)
    if fault := machine_fault(journal, step):
        return fault
    missing = unserved_package(log) or ""
    by_name = attempt.cell.plugin.source == "registry" and f"{missing}@".startswith(f"{attempt.name}@")
    # A gap among DeepSeek's packages is a mirror's or a release's, whoever depends on them.
    if REGISTRY_FAULT.search(log) or missing.startswith(HOST_SCOPE) or by_name:
        return finding("registry.unavailable", f"`dsh plugin add` could not fetch: {gist(log)}", log=path)
    return finding("install.add", f"`dsh plugin add` failed: {gist(log)}", log=path, cause=missing)


def contents(attempt: Attempt) -> Iterator[Finding]:
    journal, step, plugin = attempt.journal, attempt.steps.add, attempt.cell.plugin
    installed, path = journal.data(layout.installed_note(step), Installed), journal.log_path(step)
    if installed is None or installed.version != plugin.version:
        found = installed.version if installed and installed.version else "nothing"
        yield finding(
            "install.contents", f"{plugin.name}@{plugin.version} was added, but {found} is installed.", log=path
        )
    elif installed.differing and plugin.name not in attempt.scenario.allow_builds:
        yield finding(
            "install.contents", f"Installed files differ from the tarball: {listed(installed.differing)}.", log=path
        )


def company(attempt: Attempt) -> Iterator[Finding]:
    """What came with the plugin, and what its admission says."""
    journal = attempt.journal
    if approved := attempt.scenario.allow_builds:
        yield finding("install.builds-approved", f"Build scripts were approved for {listed(approved)}.")
    installed = journal.data(layout.installed_note(layout.ADD), Installed)
    with_neighbours = journal.data(
        layout.installed_note(layout.neighbour_step(len(attempt.cell.neighbours))), Installed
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
            message = (
                f"The profile now holds a second copy of {listed(copies)}, which takes the place of the host's own."
            )
            yield finding("packaging.host-copy", message, log=journal.log_path(layout.ADD), cause=copies[0])
    excluding = excluding_ranges(attempt.manifest.host_ranges, attempt.cell.ranges)
    if excluding and journal.step(layout.ALLOW_VERSION) is None:
        ranges = listed(f"{name} {wanted}" for name, wanted in excluding.items())
        yield finding(
            "admission.range", f"dsh {attempt.cell.host.version} admitted the plugin, though it is outside {ranges}."
        )
