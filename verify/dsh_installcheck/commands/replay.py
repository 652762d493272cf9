"""`replay`: the archived tarball on the archived host."""

import argparse
import re
import sys
from functools import partial

from msgspec import structs

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import SEQUENCE, CellRecord, HostRecord, Problem, Result
from dsh_installcheck.commands.output import conclude
from dsh_installcheck.commands.selection import open_provisioner
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError
from dsh_installcheck.formats.versions import exact_version
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.judge.catalogue import check_of, listed
from dsh_installcheck.judge.verdict import overall
from dsh_installcheck.pipeline.run_folder import new_run_folder
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.pipeline.worker import perform
from dsh_installcheck.provision.node import node_request
from dsh_installcheck.provision.plugin import PackedPlugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain import pnpm_request
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.scenario.file import check_coherence
from dsh_installcheck.scenario.model import Scenario

NOT_REPLAYED = ("suite.", "probe.")
# What differs between two runs of one fault: times, ports and generated names.
VARIABLE = re.compile(r"\b[0-9a-f-]{8,}\b|\d+")


def main(arguments: argparse.Namespace) -> int:
    with audited(arguments.bundle) as audit, open_provisioner(Scenario()) as provisioner, open_progress() as progress:
        archived = {result.id: result for result in audit.results if result.host.digest and result.plugin.sha256}
        if any(audit.evidence.cell(id).rehearsal for id in archived):
            raise InputError(
                "A rehearsal's bundle holds neither the plugins' code nor the patches, so it cannot be replayed."
            )
        if not archived:
            raise InputError(
                "No cell of this bundle got as far as a host and a tarball, so there is nothing to replay."
            )
        progress.begin(len(archived), 0)
        with new_run_folder(arguments.out) as folder:
            run_id = provisioner.settings.run_id
            for cell in map(audit.evidence.cell, archived):
                task = _task(provisioner, audit.evidence, cell, run_id, isolate=arguments.isolate)
                done = perform(task, partial(progress.step, cell.id))
                if done.record.host.digest not in ("", cell.host.digest):
                    done.record.problems.append(Problem("host.inexact", "The host served now is not the archived one."))
                if done.disturbed:
                    done.record.problems.append(Problem("tool.error", f"Found changed: {', '.join(done.disturbed)}."))
                progress.finished(folder.store(done, task.plugins, task.tarballs))
            name = f"replay_{next(iter(archived)) if len(archived) == 1 else f'{len(archived)}-cells'}"
            sealed = folder.seal(name, list(archived), run_id, len(archived), None)
            lacking = {id for id in archived if audit.evidence.cell(id).scenario.session.start_from}
    outcomes = {result.id: _reproduces(archived[result.id], result) for result in sealed.results}
    # A stored session is private, and is not archived.
    outcomes |= {id: None for id in lacking if not outcomes[id]}
    verdict = overall("inconclusive" if same is None else "pass" if same else "fail" for same in outcomes.values())
    conclude(sealed, as_json=arguments.json, reproduces=None if verdict == "inconclusive" else verdict == "pass")
    words = {True: "reproduces", False: "does not reproduce", None: "could not be reproduced here"}
    for result in sealed.results:
        then, same = archived[result.id], outcomes[result.id]
        verdicts = f"{then.observed}, now {result.observed}"
        if same is False and then.observed == result.observed == "fail":
            verdicts += f" for another reason: {listed(sorted(check for check, _ in _faults(result)))}"
        line = f"{result.id}: the verdict {words[same]} ({verdicts})"
        print(line, file=sys.stderr if arguments.json else sys.stdout)
    return EXIT_BY_VERDICT[verdict]


def _reproduces(then: Result, now: Result) -> bool | None:
    """A failure is reproduced only by the same faults."""
    was, left_out = _faults(then), {fault for fault in _faults(then) if fault[0].startswith(NOT_REPLAYED)}
    if now.observed == "inconclusive" and (then.observed, was) != (now.observed, _faults(now)):
        return None
    if left_out and was == left_out and now.observed == "pass":
        return None
    return (then.observed, then.rows, was - left_out) == (now.observed, now.rows, _faults(now))


def _faults(result: Result) -> set[tuple[str, str]]:
    """An expected failure has its errors turned into notes, so those are found by their checks."""
    expected = result.observed == "fail" and result.verdict != "fail"
    faults = (f for f in result.findings if (check_of(f.check).severity if expected else f.severity) == "error")
    return {(found.check, VARIABLE.sub("", found.cause or found.message)) for found in faults}


def _task(provisioner: Provisioner, evidence: Evidence, cell: CellRecord, run_id: str, *, isolate: bool) -> Task:
    """A bundle may be a stranger's, so its commands and paths are not used, and its versions are checked."""
    recorded = cell.scenario
    if recorded.suite or recorded.probe:
        print(f"{cell.id}: [[suite]] and [probe] need the plugin's repository, and are not replayed.", file=sys.stderr)
    scenario = structs.replace(
        recorded,
        suite=[],
        probe=None,
        use=recorded.use and cell.sequence > 1,
        session=structs.replace(recorded.session, start_from=None),
        profile=cell.profile,
        isolate=isolate or recorded.isolate,
        pnpm=pnpm_request(cell.toolchain.pnpm),
    )
    check_coherence(scenario)
    plugins = [
        PackedPlugin(plugin, contents=evidence.package(plugin.sha256) if plugin.sha256 else None)
        for plugin in cell.plugins
    ]
    blank = CellRecord(
        id=cell.id,
        plugin=cell.plugin,
        host=HostRecord(cell.host.version, cell.host.source, resolve=cell.host.resolve),
        profile=cell.profile,
        scenario=scenario,
        started=cell.started,
        sequence=SEQUENCE,
        node_request=cell.node_request,
        neighbours=cell.neighbours,
        previous=cell.previous,
    )
    return Task(
        record=blank,
        scenario=scenario,
        hosts=[_archived(evidence, host) for host in (cell.host, *cell.resume_hosts)],
        plugins=plugins,
        tarballs=evidence.tarballs_folder(cell),
        cache=provisioner.store.root,
        run_id=run_id,
        node=node_request(cell.toolchain.node),
        user_patch=evidence.read(layout.cell_folder(cell.id, layout.USER_PATCH)),
    )


def _archived(evidence: Evidence, host: HostRecord) -> HostRequest:
    if not kind_of(host.source).published or exact_version(host.version) is None:
        return HostRequest(
            host.source, "", problem=Problem("host.absent", "A host given as path:FILE is not archived.")
        )
    lock = evidence.lock(host.digest).encode()
    return HostRequest(host.source, host.version, host.resolve, (host, lock) if lock else None)
