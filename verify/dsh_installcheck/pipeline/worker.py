"""Provision and run one cell."""

import traceback
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.evidence.record import CellRecord, Problem, Toolchain
from dsh_installcheck.evidence.recorder import under
from dsh_installcheck.pipeline.guard import Guard
from dsh_installcheck.pipeline.task import DEFAULT_PROFILE, Done, Task
from dsh_installcheck.plan.model import HostRef, portable
from dsh_installcheck.provision.host import Host, local_host
from dsh_installcheck.provision.npm_host import archived_host, npm_host
from dsh_installcheck.provision.store import PLATFORM
from dsh_installcheck.provision.supply import Supply
from dsh_installcheck.provision.toolchain import Tools, provide_tools
from dsh_installcheck.run.attempt import Trial
from dsh_installcheck.run.workspace import Rig
from dsh_installcheck.scenario.file import is_profile_name
from dsh_installcheck.system import linux
from dsh_installcheck.system.scratch import scratch_folder

USER_PATCH = "user-patch.yml"
# Answers that asking again, for each plugin of a fleet, would not change.
SETTLED = ("host.absent", "host.incomplete", "host.no-times", "host.too-young")
_unobtainable: dict[tuple[str, str], UnavailableError] = {}


def perform(task: Task, announce: Callable[[str], None] = lambda _step: None) -> Done:
    done = Done(task.blank_record())
    folder = f"cells/{task.cell.id}"
    with ExitStack() as stack:
        cache = task.cache or stack.enter_context(scratch_folder(keep=task.keep))
        supply = Supply.open(cache, task.scenario.timeout, announce, isolate=task.scenario.isolate, run_id=task.run_id)
        guard = Guard(task.run_id, supply.entries, runs_plugin_code=task.runs_plugin_code)
        try:
            _run(task, supply, done, guard)
        except Exception as error:
            done.record.problems.append(Problem.of(error))
            if not isinstance(error, UnavailableError):
                supply.recorder.attach("traceback.txt", traceback.format_exc().encode(errors="replace"))
        done.disturbed = guard.changed()
    supply.recorder.hide(literals=supply.network_placeholders)
    machine = supply.machine.including(literals=supply.network_placeholders)
    for problem in done.record.problems:
        problem.message = supply.recorder.redact.text(problem.message, installer=True)
    done.files |= under(f"{folder}/provision", supply.recorder.files())
    if task.user_patch is not None:
        done.files[f"{folder}/{USER_PATCH}"] = machine(task.user_patch)
    redacted = machine(msgspec.json.encode(done.record.scenario))
    done.record.scenario = msgspec.json.decode(redacted, type=type(done.record.scenario))
    return done


def _run(task: Task, supply: Supply, done: Done, guard: Guard) -> None:
    record, scenario = done.record, task.scenario
    if scenario.isolate:
        linux.require_sandbox()
    if scenario.browser and scenario.depth == "boot":
        from dsh_installcheck.run.browser import find_browser

        find_browser()
    # The pinned pnpm installs every host, so that --pnpm changes the profile's installer and not the host's digest.
    installer = provide_tools(supply, task.cell.node)
    tools = provide_tools(supply, task.cell.node, scenario.pnpm) if scenario.pnpm else installer
    record.toolchain = Toolchain(tools.node.version, tools.node.source, tools.pnpm_version, PLATFORM)
    host = (
        archived_host(supply, installer, *task.archived_host)
        if task.archived_host
        else _host(task, supply, installer, task.cell.host)
    )
    record.host = host.record
    resume_hosts = [_host(task, supply, installer, ref) for ref in task.resume_hosts if scenario.depth == "boot"]
    record.resume_hosts = [other.record for other in resume_hosts]
    for used in (host, *resume_hosts):
        done.files |= under(f"hosts/{used.record.digest}", used.recipe)
    if not all(plugin.record.sha256 for plugin in task.plugins):
        return
    rig = _rig(task, supply, tools, host, record)
    done.kept = rig.kept
    for number in range(1, scenario.repeat + 1):
        folder = f"cells/{record.id}" + (f"/attempt-{number}" if number > 1 else "")
        trial = Trial(rig, task.plugin, folder, done.files, guard)
        record.attempts.append(trial.record)
        trial.run(task.previous, resume_hosts)


def _rig(task: Task, supply: Supply, tools: Tools, host: Host, record: CellRecord) -> Rig:
    """Fit the scenario to this host and plugin, and record how."""
    manifest = task.plugin.package(task.shelf).manifest
    ranges = [*manifest.host_ranges.values(), *task.scenario.host_ranges]
    answers = dict(zip(ranges, tools.satisfies([(host.record.version, wanted) for wanted in ranges]), strict=True))
    scenario = task.scenario.for_host({wanted for wanted, matched in answers.items() if matched})
    declared = manifest.declared_profile
    record.profile = scenario.profile or (declared if declared and is_profile_name(declared) else DEFAULT_PROFILE)
    record.ranges = {key: bool(answers[wanted]) for key, wanted in manifest.host_ranges.items()}
    record.scenario = portable(scenario)
    return Rig(
        supply,
        tools,
        host,
        scenario,
        record.profile,
        task.shelf,
        task.neighbours,
        task.user_patch,
        task.keep,
        _needs_settings(task),
    )


def _host(task: Task, supply: Supply, tools: Tools, ref: HostRef) -> Host:
    if ref.problem:
        raise UnavailableError(ref.problem.check, ref.problem.message)
    if known := _unobtainable.get((task.run_id, ref.spec)):
        raise UnavailableError(known.check, known.message)
    try:
        if ref.source == "npm":
            return npm_host(supply, tools, ref.version, task.scenario.resolve)
        if ref.source == "wheel":
            from dsh_installcheck.provision.wheel_host import wheel_host

            return wheel_host(supply, tools, ref.version)
        return local_host(supply, tools, Path(ref.version))
    except UnavailableError as error:
        if error.check in SETTLED:
            _unobtainable[task.run_id, ref.spec] = error
        raise


def _needs_settings(task: Task) -> bool:
    """A tarball without dependencies is installed without a registry. Its code could still print a credential."""
    tables = ("dependencies", "optionalDependencies")
    manifests = [plugin.package(task.shelf).manifest for plugin in task.plugins]
    return (
        task.runs_plugin_code
        or task.user_patch is not None
        or any(plugin.by_name for plugin in task.plugins)
        or any(manifest.table(table) for manifest in manifests for table in tables)
    )
