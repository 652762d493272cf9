"""The plugin's own test commands."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dsh_installcheck import sequence
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.suites.facts import JUNIT, NOTE, STEP, SuiteRecord, workspace_name
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.command_failures import cause_of_failure
from dsh_installcheck.formats.messages import listed, shortened
from dsh_installcheck.judge.faults import machine_fault

if TYPE_CHECKING:
    from junitparser import TestCase

NOT_STARTED = 127


def suites(attempt: Attempt) -> Iterator[Finding]:
    for number, suite in enumerate(attempt.scenario.suite, 1):
        journal, name = attempt.inside(workspace_name(number)).journal, f"`{' '.join(suite.command)}`"
        record, step = journal.data(NOTE, SuiteRecord) or SuiteRecord(), journal.step(STEP)
        if record.problem or step is None:
            log = journal.log_path(journal.steps[-1].name) if journal else ""
            yield finding("suite.source", record.problem.message if record.problem else f"{name} was not run.", log=log)
            continue
        log, counts = journal.log_path(STEP), _junit_counts(journal)
        source = f" against commit {record.commit[:12]} (version {record.version_on_disk})" if record.commit else ""
        tally = f": {counts[0]} passed, {len(counts[1])} failed, {counts[2]} skipped" if counts else ""
        if not step.ok and (fault := machine_fault(journal, STEP)):
            yield fault
        elif step.exit == NOT_STARTED or (counts and not counts[0] and not counts[1]):
            yield finding("suite.unrun", f"{name} ran no test: {cause_of_failure(journal.log(STEP))}", log=log)
        elif not step.ok or (counts and counts[1]):
            reason = listed(counts[1], 5) if counts and counts[1] else cause_of_failure(journal.log(STEP))
            yield finding("suite.failed", f"{name} exited {step.exit}{source}{tally}. {reason}", log=log)
        else:
            unread = f", and wrote no readable {suite.junit}" if suite.junit and not counts else ""
            yield finding("suite.passed", f"{name} exited 0{source}{tally}{unread}.", log=log)
        if record.changed:
            yield finding(
                "suite.changed-source", f"{name} changed the host's clone: {listed(record.changed)}.", log=log
            )


def _junit_counts(journal: Journal) -> tuple[int, list[str], int] | None:
    """Return the number of passed tests, the failed ones with their reasons, and the number of skipped ones."""
    if not (data := journal.raw(JUNIT)):
        return None
    from xml.etree import ElementTree

    from junitparser import TestCase

    try:
        # Node's runner puts test cases directly under <testsuites>, where junitparser's own walk misses them.
        cases = [TestCase.fromelem(element) for element in ElementTree.fromstring(data).iter("testcase")]
    except ElementTree.ParseError:
        return None
    failed = [_with_reason(test) for test in cases if not test.is_passed and not test.is_skipped]
    skipped = sum(test.is_skipped for test in cases)
    return len(cases) - len(failed) - skipped, failed, skipped


def _with_reason(test: "TestCase") -> str:
    reason = shortened((test.result[0].message or "").partition("\n")[0])
    return f"{test.name} ({reason})" if reason else str(test.name)


JUDGE = sequence.Judge({sequence.SUITES: suites}, notes={NOTE: SuiteRecord})
