"""Find contradictions between a bundle's raw record and what the bundle shows to a reader."""

import calendar
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import structs

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import CELL_ID, CellRecord, Result
from dsh_installcheck.catalogue import RULESET, check_of, checks, errors, has_trait, source_digest
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.hosts.kinds import KINDS, kind_of
from dsh_installcheck.report.statement import statement

FACTS = ("id", "plugin", "host", "depth", "profile", "node", "date", "declared")
# These fields of a result come from one attempt, and the ruleset decides which attempt that is.
OBSERVATIONS = ("session_format", "seams", "api")
# A cell may wait for a host that another run is installing, and a clock can be set meanwhile.
DATE_SLACK_SECONDS = 86400


def record_faults(evidence: Evidence, cell: CellRecord, cell_id: str, digests: dict[str, str]) -> Iterator[str]:
    """Yield the contradictions between cell.json, the files that it names, and the commands that were run."""
    inside = f"{layout.cell_folder(cell_id)}/"
    if not CELL_ID.fullmatch(cell_id):
        yield f"{cell_id!r} is not a cell id"
    if cell.id != cell_id or not all(f"{attempt.folder}/".startswith(inside) for attempt in cell.attempts):
        yield f"The record of {cell_id} belongs to another cell"
    yield from _tarball_faults(evidence, cell, digests)
    for host in (cell.host, *cell.resume_hosts):
        if host.source not in KINDS and evidence.index.ruleset <= RULESET:
            yield f"{cell_id} names an unknown kind of host"
        if host.digest and (reason := kind_of(host.source).mislabelling(host, evidence)):
            yield f"The host of {cell_id} is not dsh {host.version} ({host.source}): {reason}"
    listed = {attempt.folder for attempt in cell.attempts}
    following = layout.attempt_folder(cell_id, len(listed) + 1)
    if f"{following}/{layout.MAIN}/{layout.JOURNAL}" in digests or (listed and not cell.host.digest):
        yield f"The record of {cell_id} does not list the attempts that it holds"
    for record in cell.attempts:
        yield from (f"The record of {cell_id} {fault}" for fault in _journal_faults(Attempt(evidence, cell, record)))


def _tarball_faults(evidence: Evidence, cell: CellRecord, digests: dict[str, str]) -> Iterator[str]:
    for plugin in (plugin for plugin in cell.plugins if plugin.sha256):
        if digests.get(name := layout.tarball_path(plugin.sha256)) != plugin.sha256:
            yield f"{name} is not the file that {cell.id} was run with"
        manifest = evidence.package(plugin.sha256).manifest
        if (manifest.name, manifest.version) != (plugin.name, plugin.version):
            yield f"A tarball of {cell.id} is another package than its record says"


def _journal_faults(attempt: Attempt) -> Iterator[str]:
    cell, journal = attempt.cell, attempt.journal
    if not attempt.boots and (journal.step(layout.BOOT) or attempt.base.step(layout.BOOT)):
        yield "says --depth install, but the host was started"
    if attempt.scans and journal:
        yield "says --depth scan, but the plugin was installed"
    if not attempt.uses and conversations(journal, layout.BOOT).use:
        yield "says --no-use, but the plugin was used"
    for step in journal.steps:
        if "--profile" in step.argv[:-1] and (ran := step.argv[step.argv.index("--profile") + 1]) != cell.profile:
            # A name that is also a secret's is redacted among the arguments.
            yield from [f"names the profile {cell.profile}, but {ran} was run"] if "<" not in ran else []
    report = journal.report(layout.BOOT)
    if report and report.node and kind_of(cell.host.source).uses_our_node and report.node != f"v{cell.toolchain.node}":
        yield f"names Node {cell.toolchain.node}, but the host ran on {report.node}"
    if journal and attempt.record is cell.attempts[0]:
        waited = float("inf")
        with suppress(ValueError):
            waited = journal.steps[0].started - calendar.timegm(time.strptime(cell.started, "%Y-%m-%dT%H:%M:%SZ"))
        if abs(waited) > DATE_SLACK_SECONDS:
            yield "has another date than its steps"


def verdict_faults(evidence: Evidence, today: Result, then: Result) -> Iterator[str]:
    """Yield where verdict.json and statement.json contradict today's judgement. Facts hold under every ruleset."""
    index = evidence.index
    if today.rows != then.rows:
        counts = [f"{rows.before}, {rows.after_add}, {rows.after_remove}" for rows in (today.rows, then.rows)]
        yield f"The dumps of {then.id} give the rows {counts[0]}, but {counts[1]} is recorded"
    as_recorded = (then.isolated, then.isolation or today.isolation, then.extent)
    if index.ruleset == RULESET and (today.isolated, today.isolation, today.extent) != as_recorded:
        yield f"The verdict of {today.id} says that more was tried, or more safely, than its record does"
    same_view = index.ruleset == RULESET or today.observed == then.observed
    for name in (*FACTS, *(OBSERVATIONS if same_view and index.ruleset <= RULESET else ())):
        if getattr(today, name) != getattr(then, name):
            yield f"The verdict of {today.id} names another {name.replace('_', ' ')} than its record"
    if index.ruleset <= RULESET and (
        detail := (_by_these_rules if index.ruleset == RULESET else _by_earlier_rules)(today, then, index.ruleset)
    ):
        yield f"The verdict of {then.id} ({then.verdict}) does not follow: {detail}"
    if index.judge == source_digest() and _without_quotations(today) != _without_quotations(then):
        yield f"The verdict of {then.id} is not worded as its record gives it"
    stored, due = evidence.read(layout.cell_folder(today.id, layout.STATEMENT)), statement(then)
    if index.ruleset <= RULESET and _parsed(stored) != _parsed(due):
        yield f"The in-toto statement of {today.id} does not follow from its record"


def _by_these_rules(today: Result, then: Result, _ruleset: int) -> str | None:
    kinds = [Counter((found.check, found.severity) for found in result.findings) for result in (today, then)]
    if (today.verdict, today.blame, today.observed, kinds[0]) != (then.verdict, then.blame, then.observed, kinds[1]):
        differing = ", ".join(sorted({check for check, _ in (kinds[0] - kinds[1]) + (kinds[1] - kinds[0])}))
        return f"its record gives {today.verdict}" + (f", and differs in {differing}" if differing else "")
    if (today.operations, today.use, today.activation.keys()) != (then.operations, then.use, then.activation.keys()):
        return "its record gives other operations, use or rows"
    return None


def _by_earlier_rules(today: Result, then: Result, ruleset: int) -> str | None:
    """Describe a contradiction in a verdict of an older ruleset, which may differ only through a revised check."""

    def unrevised(result: Result) -> list[str]:
        known = [(found.check, checks().get(found.check)) for found in errors(result.findings)]
        return [name for name, check in known if check and check.revised <= ruleset]

    if ruleset == 1 and then.use:
        return "those rules knew no first use"
    if (then.verdict == "pass") == bool(errors(then.findings)):
        return "its own findings give another"
    if then.observed == "pass" and (missed := unrevised(today)):
        return f"its record gives {missed[0]}, under those rules too"
    if today.observed == "pass" and (invented := unrevised(then)) and len(invented) == len(errors(then.findings)):
        return f"its record does not give {invented[0]}, under those rules either"
    if {found.check for found in errors(today.findings)} != {found.check for found in errors(then.findings)}:
        return None
    differing = [
        name for name, _ in today.operations.items() ^ then.operations.items() if not _may_have_moved(name, then)
    ]
    return f"its record gives another result for the operation {differing[0]}" if differing else None


def _may_have_moved(operation: str, then: Result) -> bool:
    """Whether an operation may differ from today's, since earlier rules drew it from the errors and not the steps."""
    found = {one.check for one in then.findings}
    blames = (check.blame for check in map(check_of, found) if check.severity == "error")
    # An ignored error now fails its step, and one that is not the plugin's leaves steps undecided.
    if any(one.ignored for one in then.findings) or any(blame != "plugin" for blame in blames):
        return True
    if operation == "start":
        # Faults of the package, the page and the second start counted against it, and disabled rows did not.
        return (then.observed == "fail" and then.operations.get("start") == "failed") or "boot.row-disabled" in found
    return operation == "install" and "packaging.patch" in found


def _without_quotations(result: Result) -> Result:
    findings = [
        structs.replace(found, message="") if has_trait(found.check, "quotes-library") else found
        for found in result.findings
    ]
    return structs.replace(result, findings=findings)


def _parsed(document: bytes | None) -> object:
    try:
        return document and msgspec.json.decode(document)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return document
