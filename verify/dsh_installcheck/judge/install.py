"""`dsh plugin add`: whether it worked, why not, and what it put into the profile."""

from collections.abc import Iterator

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Finding, Installed, PluginRecord
from dsh_installcheck.formats.lockfile import locked_versions
from dsh_installcheck.formats.messages import BLOCKED_BUILDS, REFUSAL, REGISTRY_FAULT, gist, unserved_package
from dsh_installcheck.formats.versions import HOST_SCOPE, in_family
from dsh_installcheck.judge.case import Case, machine_fault
from dsh_installcheck.judge.catalogue import finding, listed

FRAMEWORK = "@deepseek-ai/cordis"


def add_failure(case: Case, journal: Journal, step: str = "add") -> Finding | None:
    if journal.step(step) is None:
        # The control went through the same steps before the add, so they are not the plugin's to fail.
        last = journal.steps[-1].name if journal else step
        message = f"The step {last}, before the plugin was added, failed: {gist(journal.log(last))}"
        return machine_fault(journal, last) or finding("tool.error", message, log=journal.log_path(last))
    log, path = journal.log(step), journal.log_path(step)
    # pnpm 10 only warns, and leaves the package unbuilt.
    if blocked := BLOCKED_BUILDS.search(log):
        names = listed(name.strip().partition("@file:")[0].rstrip(". │") for name in blocked[1].split(","))
        scripts = [name for name in ("preinstall", "install", "postinstall") if name in case.manifest.table("scripts")]
        own = f" ({', '.join(scripts)})" if scripts and case.name in names else ""
        message = f"pnpm blocked the build script of {names}{own}."
        return finding("install.build-script", message, log=path, cause=case.cause(names))
    if journal.succeeded(step):
        return None
    if refusal := REFUSAL.search(log):
        message = f"dsh {case.cell.host.version} refuses {case.name}, which requires {refusal[1]}."
        return finding("admission.refused", message, log=path)
    if fault := machine_fault(journal, step):
        return fault
    missing = unserved_package(log) or ""
    by_name = case.cell.plugin.source == "registry" and f"{missing}@".startswith(f"{case.name}@")
    # A gap among DeepSeek's packages is a mirror's or a release's, whoever depends on them.
    if REGISTRY_FAULT.search(log) or missing.startswith(HOST_SCOPE) or by_name:
        return finding("registry.unavailable", f"`dsh plugin add` could not fetch: {gist(log)}", log=path)
    return finding("install.add", f"`dsh plugin add` failed: {gist(log)}", log=path, cause=missing)


def check_contents(case: Case, journal: Journal, step: str, plugin: PluginRecord) -> Iterator[Finding]:
    installed, path = journal.data(f"{step}.installed", Installed), journal.log_path(step)
    if installed is None or installed.version != plugin.version:
        found = installed.version if installed and installed.version else "nothing"
        yield finding(
            "install.contents", f"{plugin.name}@{plugin.version} was added, but {found} is installed.", log=path
        )
    elif installed.differing and plugin.name not in case.scenario.allow_builds:
        yield finding(
            "install.contents", f"Installed files differ from the tarball: {listed(installed.differing)}.", log=path
        )


def check_installed(case: Case, journal: Journal) -> Iterator[Finding]:
    yield from check_contents(case, journal, "add", case.cell.plugin)
    if approved := case.scenario.allow_builds:
        yield finding("install.builds-approved", f"Build scripts were approved for {listed(approved)}.")
    installed = journal.data("add.installed", Installed)
    with_neighbours = journal.data(f"with-{len(case.cell.neighbours)}.installed", Installed)
    brought = set(installed.packages if installed else ()) - set(with_neighbours.packages if with_neighbours else ())
    if suspects := {name for name in brought if (in_family(name) or name == FRAMEWORK) and name != case.name}:
        shipped = {
            FRAMEWORK,
            *locked_versions(case.evidence.lock(case.cell.host.digest)),
            *case.control_report.host_packages,
            *(row.name for row in case.baseline),
        }
        if copies := sorted(suspects & shipped):
            message = (
                f"The profile now holds a second copy of {listed(copies)}, which takes the place of the host's own."
            )
            yield finding("packaging.host-copy", message, log=journal.log_path("add"), cause=copies[0])


def excluding_ranges(ranges: dict[str, str], satisfied: dict[str, bool]) -> dict[str, str]:
    """The ranges that should make a host refuse. A satisfied `engines.dsh` overrides the peers."""
    if satisfied.get("engines.dsh"):
        return {}
    return {name: wanted for name, wanted in ranges.items() if satisfied.get(name) is False}


def check_prediction(case: Case) -> Iterator[Finding]:
    if excluding := excluding_ranges(case.manifest.host_ranges, case.cell.ranges):
        ranges = listed(f"{name} {wanted}" for name, wanted in excluding.items())
        yield finding(
            "admission.range", f"dsh {case.cell.host.version} admitted the plugin, though it is outside {ranges}."
        )
