"""From a cell's record to its result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import (
    USE_STEPS,
    AttemptRecord,
    CellRecord,
    Finding,
    HostName,
    PluginName,
    Result,
    Rows,
    Severity,
    overall,
)
from dsh_installcheck.catalogue import errors, finding
from dsh_installcheck.errors import LimitError
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.judge.completeness import check_completeness
from dsh_installcheck.judge.policy import apply_expected_outcome, apply_policy, decide, policy_notes
from dsh_installcheck.judge.provisioning import check_provisioning
from dsh_installcheck.judge.stages import judge_attempt, procedure_judges, topic_judges
from dsh_installcheck.judge.steps import FIRST_STEPS, PARTIAL, extent_of, operations_of, steps_of

SEVERITY_ORDER = {"error": 0, "warning": 1, "note": 2}


def judge_cell(evidence: Evidence, cell_id: str) -> Result:
    cell = evidence.cell(cell_id)
    try:
        findings = list(check_provisioning(evidence, cell))
        return _judge(evidence, cell, cell.attempts if _can_be_judged(cell, findings) else [], findings)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, LimitError) as error:
        # Hosts and plugins write parts of the record. One cell that cannot be read must not end a whole run.
        return _judge(evidence, cell, [], [finding("tool.error", f"The record cannot be judged: {error!r}")])


def _judge(evidence: Evidence, cell: CellRecord, records: Sequence[AttemptRecord], findings: list[Finding]) -> Result:
    judged = [Attempt(evidence, cell, record) for record in records]
    if not judged and not errors(findings):
        findings.append(finding("tool.error", "The record holds no attempt."))
    attempts = [apply_policy(cell.scenario, judge_attempt(attempt)) for attempt in judged]
    shown = _worst_attempt(attempts)
    findings += [
        *_findings_of(attempts, shown),
        *_flakiness(
            [found for found, one in zip(attempts, judged, strict=True) if errors(found) or not one.record.unfinished]
        ),
        *policy_notes(cell.scenario),
        *(check_completeness(evidence, cell) if judged else ()),
        *(_no_sandbox(cell) if judged else ()),
    ]
    observed, _ = decide(findings)
    findings = sorted(apply_expected_outcome(cell.scenario, findings), key=lambda found: SEVERITY_ORDER[found.severity])
    verdict, blame = decide(findings)
    result = Result(
        id=cell.id,
        plugin=PluginName(cell.plugin.name, cell.plugin.version, cell.plugin.sha256),
        host=HostName(cell.host.version, cell.host.source, cell.host.digest),
        verdict=verdict,
        blame=blame,
        rows=Rows(),
        findings=findings,
        observed=observed,
        depth=cell.scenario.depth,
        profile=cell.profile,
        node=cell.toolchain.node,
        date=cell.started[:10],
        declared=_declared(evidence, cell),
        use=dict.fromkeys(USE_STEPS, "unknown"),
        isolated=bool(cell.isolated),
        isolation=cell.isolation,
        session_format=judged[shown].record.session_format if judged else None,
    )
    judges = (procedure_judges(cell) or topic_judges()) if judged else []
    blind = frozenset(found.cause for found in findings if found.check.startswith("calibration."))
    for judge in judges:
        if judge.summarise and judge.summary_needs.is_part_of(judged[shown]):
            judge.summarise(replace(judged[shown], distrusted=blind), result)
    if not cell.procedure:
        result.steps = steps_of(judged[shown], result) if judged else dict.fromkeys(FIRST_STEPS, "not reached")
    # A procedure has no steps, and its summary gives the operations that it has observed.
    result.operations = operations_of(result) | result.operations
    # The probe talks to the host even if the plugin has not started, and that says nothing about the plugin.
    if observed == "inconclusive" or (result.steps or {}).get("conversation") == "not reached":
        result.use = dict.fromkeys(USE_STEPS, "unknown")
    result.extent = PARTIAL if cell.scenario.only else extent_of(result)
    return result


def _no_sandbox(cell: CellRecord) -> Iterator[Finding]:
    if cell.disposable:
        yield finding("isolation.off", "The plugin ran without a sandbox, on a machine that is thrown away.")
    elif cell.isolated is False and cell.scenario.depth != "scan":
        why = "it is trusted" if cell.scenario.is_trusting else "this machine can have none"
        yield finding(
            "isolation.off", f"The plugin ran without a sandbox, since {why}. It could reach the user's files."
        )


def _can_be_judged(cell: CellRecord, findings: Sequence[Finding]) -> bool:
    """Whether to judge the attempts. If this tool failed midway they still count, unless the machine was failing."""
    faults = errors(findings)
    interrupted = any(attempt.unfinished for attempt in cell.attempts)
    return not faults or (interrupted and len(faults) == 1 and faults[0].check != "machine.resources")


def _worst_attempt(attempts: Sequence[list[Finding]]) -> int:
    """Return the index of the first attempt with the worst verdict."""
    verdicts = [decide(findings)[0] for findings in attempts]
    return verdicts.index(overall(verdicts)) if verdicts else 0


def _findings_of(attempts: Sequence[list[Finding]], shown: int) -> list[Finding]:
    """Return the shown attempt's findings, and each kind of warning that only another attempt had."""
    own = attempts[shown] if attempts else []
    warnings = {found.check: found for other in attempts for found in other if found.severity == "warning"}
    return [*own, *(found for check, found in warnings.items() if all(check != mine.check for mine in own))]


def _flakiness(attempts: Sequence[list[Finding]]) -> list[Finding]:
    verdicts = [decide(findings)[0] for findings in attempts]
    if len(set(verdicts)) < 2:
        return []
    # An inconclusive attempt among passes is the testbed's doing, and its own finding decides the verdict.
    severity: Severity | None = None if {"pass", "fail"} <= set(verdicts) else "note"
    return [
        finding("repeat.flaky", f"Flaky: the {len(verdicts)} attempts gave {', '.join(verdicts)}.", severity=severity)
    ]


def _declared(evidence: Evidence, cell: CellRecord) -> str | None:
    status = (
        evidence.package(cell.plugin.sha256).manifest.declared_releases.get(cell.host.version)
        if cell.plugin.sha256
        else None
    )
    return plain(status)[:40] if isinstance(status, str) else None
