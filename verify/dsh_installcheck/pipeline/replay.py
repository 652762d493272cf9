"""Run a bundle's archived tarballs on its archived hosts again."""

import re
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from dsh_installcheck.audit.bundle import Audited
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import SEQUENCE, CellRecord, HostRecord, Problem, Result, encode
from dsh_installcheck.catalogue import check_of, has_trait
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.user_patch import UserPatch, parse_user_patch, read_user_patch
from dsh_installcheck.formats.versions import exact_version
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.pipeline.coordinator import execute_prepared
from dsh_installcheck.pipeline.private_values import FREE_TEXT, scrubbed_scenario
from dsh_installcheck.pipeline.run_folder import Sealed
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.node import node_request
from dsh_installcheck.provision.toolchain.sandbox import refuse_without_sandbox
from dsh_installcheck.provision.toolchain.tools import pnpm_request
from dsh_installcheck.report.progress import Progress
from dsh_installcheck.scenario.file import check_coherence
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.scenario.portable import HIDDEN_VALUE

# What differs between two runs of one fault: times, ports and generated names.
VARIABLE = re.compile(r"\b[0-9a-f-]{8,}\b|\d+")


@dataclass(frozen=True)
class Replayed:
    then: Result
    now: Result
    # None if that cannot be told on this machine.
    reproduces: bool | None

    @property
    def faults(self) -> list[str]:
        return sorted(check for check, _ in _faults(self.now))


def replay(
    provisioner: Provisioner, audit: Audited, own: Scenario, given: Scenario, out: Path | None, progress: Progress
) -> tuple[Sealed, list[Replayed]]:
    """Run the cells again. `own` has the command line's permissions, and `given` the values that no bundle holds."""
    archived = [result for result in audit.results if result.host.digest and result.plugin.sha256]
    cells = [audit.evidence.cell(result.id) for result in archived]
    if not cells:
        raise InputError("No cell of this bundle got as far as a host and a tarball, so there is nothing to replay.")
    for cell in cells:
        if cell.procedure:
            raise InputError(
                f"A {cell.procedure}'s bundle holds no plugin's code and no patch, so it cannot be replayed."
            )
        if cell.scenario.depth != "scan":
            refuse_without_sandbox(provisioner, own, "the bundle's plugin")
        if cell.scenario.suite or cell.scenario.probe:
            progress.say(f"{cell.id}: [[suite]] and [probe] need the plugin's repository, and are not replayed.")
    tasks = [_task(provisioner, audit.evidence, cell, own, given) for cell in cells]
    sealed = execute_prepared(
        tasks, f"replay_{cells[0].id if len(cells) == 1 else f'{len(cells)}-cells'}", out, progress
    )
    outcomes = []
    for cell, then, now in zip(cells, archived, sealed.results, strict=True):
        same = _reproduces(then, now, cell.sequence)
        # A stored session is private, and is not archived.
        outcomes.append(Replayed(then, now, None if cell.scenario.session.start_from and not same else same))
    return sealed, outcomes


def _reproduces(then: Result, now: Result, sequence: int) -> bool | None:
    """Whether two runs found the same faults, among those that this `sequence` could find. None if that is unknown."""
    was, found = ({fault for fault in _faults(one) if check_of(fault[0]).since <= sequence} for one in (then, now))
    left_out = {fault for fault in was if has_trait(fault[0], "not-replayed")}
    if now.observed == "inconclusive" and (then.observed, was) != (now.observed, found):
        return None
    if left_out and was == left_out and not found:
        return None
    return (then.rows, was - left_out) == (now.rows, found) and (then.observed == "inconclusive") == (
        now.observed == "inconclusive"
    )


def _faults(result: Result) -> set[tuple[str, str]]:
    """Return the check and cause of each error. An expected failure has notes instead, so its checks decide."""
    expected = result.observed == "fail" and result.verdict != "fail"
    faults = (f for f in result.findings if (check_of(f.check).severity if expected else f.severity) == "error")
    return {(found.check, VARIABLE.sub("", found.cause or found.message)) for found in faults}


def _task(provisioner: Provisioner, evidence: Evidence, cell: CellRecord, own: Scenario, given: Scenario) -> Task:
    """Make the task that replays a cell.

    The bundle may be a stranger's, so its commands, paths and permissions are ignored, and its versions are checked.
    """
    recorded, patch = _with_values(cell.scenario, given), _user_patch(evidence, cell, given)
    scenario = structs.replace(
        recorded,
        suite=[],
        probe=None,
        session=structs.replace(recorded.session, start_from=None),
        profile=cell.profile,
        isolate=own.isolate,
        trust_plugins=own.trust_plugins,
        network=own.network and recorded.network,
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
        scenario=scrubbed_scenario(scenario, patch),
        started=cell.started,
        sequence=SEQUENCE,
        node_request=cell.node_request,
        neighbours=cell.neighbours,
        previous=cell.previous,
        successor=cell.successor,
    )
    return Task(
        record=blank,
        scenario=scenario,
        hosts=[_archived(evidence, host) for host in (cell.host, *cell.resume_hosts)],
        plugins=plugins,
        tarballs=evidence.path(layout.PLUGINS),
        cache=provisioner.store.root,
        run_id=provisioner.settings.run_id,
        node=node_request(cell.toolchain.node),
        user_patch=patch,
    )


def _with_values(recorded: Scenario, given: Scenario) -> Scenario:
    fitted = given.for_host({when.hosts for when in recorded.when})
    hidden = [key for key in ("env", *FREE_TEXT) if HIDDEN_VALUE[:-1].encode() in encode(getattr(recorded, key))]
    lacking = [name for name, value in recorded.env.items() if value == HIDDEN_VALUE and name not in given.env]
    if lacking := lacking or [key for key in hidden if getattr(fitted, key) == getattr(Scenario(), key)]:
        raise InputError(
            f"The bundle does not hold the values of {listed(lacking)}; pass --scenario FILE to give them again."
        )
    return structs.replace(recorded, **{key: getattr(fitted, key) for key in hidden})


def _user_patch(evidence: Evidence, cell: CellRecord, given: Scenario) -> UserPatch | None:
    if not cell.scenario.user_patch:
        return None
    if given.user_patch:
        return read_user_patch(Path(given.user_patch), user_patch.FILE)
    # Bundles of rulesets 1 and 2 hold the patch.
    if (stored := evidence.read(layout.cell_folder(cell.id, layout.USER_PATCH))) is None:
        raise InputError(
            f"The bundle does not hold {cell.scenario.user_patch}; pass --user-patch FILE to give it again."
        )
    return parse_user_patch(stored.decode(errors="replace"), user_patch.FILE, layout.USER_PATCH)


def _archived(evidence: Evidence, host: HostRecord) -> HostRequest:
    if not kind_of(host.source).published or exact_version(host.version) is None:
        return HostRequest(
            host.source, "", problem=Problem("host.absent", "A host given as path:FILE is not archived.")
        )
    lock = evidence.lock(host.digest).encode()
    return HostRequest(host.source, host.version, host.resolve, (host, lock) if lock else None, host.digest)
