"""Old version, new version, old version again."""

from collections.abc import Iterator

from msgspec import structs

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Finding, PluginRecord
from dsh_installcheck.judge.activation import check_boot
from dsh_installcheck.judge.case import Case
from dsh_installcheck.judge.catalogue import blame_of, errors, finding
from dsh_installcheck.judge.install import add_failure, check_contents
from dsh_installcheck.judge.rows import check_composition
from dsh_installcheck.scenario.model import Expect


def check_upgrade(case: Case) -> Iterator[Finding]:
    old, new, journal = case.cell.previous, case.cell.plugin, case.journal("upgrade")
    assert old
    for stage, plugin, check, summary in (
        ("old", old, "upgrade.previous", f"Version {old.version} does not work here"),
        ("new", new, "upgrade.failed", f"After upgrading {old.version} to {new.version}"),
        ("rollback", old, "upgrade.rollback", f"After rolling {new.version} back to {old.version}"),
    ):
        ignored = {entry.check for entry in case.scenario.ignore}
        if faults := [fault for fault in _stage_errors(case, journal, stage, plugin) if fault.check not in ignored]:
            fault = faults[0]
            yield finding(check, f"{summary}: {fault.message}", log=fault.log) if blame_of(fault) == "plugin" else fault
            return


def _stage_errors(case: Case, journal: Journal, stage: str, plugin: PluginRecord) -> list[Finding]:
    # The scenario's expectations describe the new version, and the main sequence has judged them.
    cell = structs.replace(case.cell, plugin=plugin, scenario=structs.replace(case.scenario, expect=Expect()))
    version = Case(case.evidence, cell, case.attempt)
    if failure := add_failure(version, journal, f"add-{stage}"):
        return [failure]
    found = [
        *check_contents(version, journal, f"add-{stage}", plugin),
        *check_composition(version, journal, f"dump-{stage}"),
    ]
    if journal.step(f"boot-{stage}"):
        found += check_boot(version, journal, f"boot-{stage}")
    return errors(found)
