"""Turn the cells of a plan into tasks."""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from dsh_installcheck import __version__
from dsh_installcheck.bundle.identity import ask, identify
from dsh_installcheck.bundle.record import SEQUENCE, CellRecord, HostRecord, PluginRecord
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.formats.user_patch import read_user_patch
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.pipeline.fetch import Fetched
from dsh_installcheck.pipeline.private_values import private_digest, scrubbed_scenario
from dsh_installcheck.pipeline.task import Task
from dsh_installcheck.plan.model import Cell, Plan
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.scenario.model import AS_DECLARED, DEFAULT_PROFILE, When
from dsh_installcheck.scenario.portable import portable
from dsh_installcheck.system.machine import PLATFORM


class TaskMaker:
    def __init__(self, provisioner: Provisioner, plan: Plan, *, keep: bool = False) -> None:
        self._provisioner, self._plan, self._keep = provisioner, plan, keep
        scenario = plan.scenario
        patch = self._user_patch = (
            read_user_patch(Path(scenario.user_patch), user_patch.FILE) if scenario.user_patch else None
        )
        files = [file_digest(Path(path)) for path in scenario.files]
        files += [private_digest(scenario, patch)] if patch or scenario.env else []
        self._scenario = scrubbed_scenario(scenario, patch)
        self._asked = ask(portable(scenario), [ref.name for ref in plan.neighbours], plan.previous is not None, files)

    def blank_record(self, cell: Cell, plugins: Sequence[PluginRecord]) -> CellRecord:
        """Make a cell's record before it runs. `plugins` has its plugin, and then the plan's companions."""
        plan, scenario = self._plan, self._scenario
        record = CellRecord(
            id=cell.id,
            plugin=plugins[0],
            host=HostRecord(cell.host.label, cell.host.source, resolve=scenario.resolve),
            profile=scenario.profile or DEFAULT_PROFILE,
            scenario=scenario,
            started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            sequence=SEQUENCE,
            asked=self._asked,
            node_request=cell.node,
            neighbours=list(plugins[1 : 1 + len(plan.neighbours)]),
            previous=plugins[1 + len(plan.neighbours)] if plan.previous else None,
            successor=plugins[-1] if plan.successor else None,
        )
        # A suite and a local host depend on files that no digest here covers.
        published = all(host.kind.published for host in (cell.host, *plan.resume_hosts))
        if published and not scenario.suite and all(plugin.sha256 for plugin in plugins):
            day = record.started[:10] if scenario.resolve == "today" else None
            also = ["confirms"] * cell.confirms_failure + ["disposable"] * self._provisioner.disposable
            record.inputs = data_digest(identify(record).request, plan.resume_hosts, day, PLATFORM, __version__, *also)
        return record

    def task(self, cell: Cell, fetched: Sequence[Fetched], tarballs: Path) -> Task:
        record, scenario = self.blank_record(cell, [one.plugin.record for one in fetched]), self._plan.scenario
        record.problems = [one.problem for one in fetched if one.problem]
        hosts = (cell.host, *self._plan.resume_hosts)
        # The packed manifest decides, since users get that one. The scenario's own `when` comes later and overrides it.
        packed = fetched[0].plugin.contents
        if cell.confirms_failure and packed and packed.manifest.is_declared_incompatible(cell.host.version):
            scenario = structs.replace(scenario, when=[When(cell.host.version, "fail", AS_DECLARED), *scenario.when])
        return Task(
            record=record,
            scenario=scenario,
            hosts=[HostRequest(host.source, host.version, scenario.resolve, problem=host.problem) for host in hosts],
            plugins=[one.plugin for one in fetched],
            tarballs=tarballs,
            cache=self._provisioner.store.root,
            run_id=self._provisioner.settings.run_id,
            node=cell.node,
            user_patch=self._user_patch,
            keep=self._keep,
            disposable=self._provisioner.disposable,
            fetch_journal=next((one for one in fetched if one.problem), fetched[0]).journal,
        )
