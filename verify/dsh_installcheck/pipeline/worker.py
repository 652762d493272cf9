"""Provision and run one cell."""

import copy
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import replace

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.private import Private
from dsh_installcheck.bundle.record import AttemptRecord, CellRecord, Finding, Problem, Toolchain
from dsh_installcheck.bundle.recorder import under
from dsh_installcheck.catalogue import errors
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.hosts.host import Host
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.judge.stages import judge_attempt, judge_stages
from dsh_installcheck.pipeline.alerts import EarlyErrors
from dsh_installcheck.pipeline.cache_watch import CacheWatch
from dsh_installcheck.pipeline.private_values import private_for, private_values, scrubbed_scenario
from dsh_installcheck.pipeline.task import Done, Task
from dsh_installcheck.provision.network.access import asking_ahead
from dsh_installcheck.provision.plugins.spec import FETCHED_KINDS
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.sandbox import provide_sandbox
from dsh_installcheck.provision.toolchain.tools import Tools, fit_engines, provide_tools
from dsh_installcheck.run import keeping
from dsh_installcheck.run.observer import observers
from dsh_installcheck.run.recording import Recording
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Testbed
from dsh_installcheck.scenario.file import is_profile_name
from dsh_installcheck.scenario.model import DEFAULT_PROFILE
from dsh_installcheck.system.machine import PLATFORM
from dsh_installcheck.system.native import native
from dsh_installcheck.system.scratch import scratch_folder


def perform(
    task: Task, announce: Callable[[str], None] = lambda _step: None, alert: Callable[[Finding], None] | None = None
) -> Done:
    """Run a cell. `announce` is told each step as it begins, and `alert` each error as soon as it is known."""
    done, scenario = Done(copy.deepcopy(task.record)), task.scenario
    record, problems = done.record, list[Problem]()
    record.started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with ExitStack() as stack:
        cache = task.cache or stack.enter_context(scratch_folder(keep=task.keep))
        provisioner = Provisioner.open(
            cache,
            scenario.timeout,
            announce,
            trusting=scenario.is_trusting,
            run_id=task.run_id,
            disposable=task.disposable,
        )
        if values := private_values(scenario, task.user_patch):
            provisioner.recorder.hide_private(Private(values))
        watch = CacheWatch(task.run_id, provisioner.entries, lambda: done.may_have_written_shared_state(task))
        try:
            _run(task, provisioner, done, watch, EarlyErrors(alert) if alert and task.alerts else None)
        except Exception as error:
            problems.append(Problem.of(error))
            if not isinstance(error, UnavailableError):
                provisioner.recorder.attach("traceback.txt", traceback.format_exc().encode(errors="replace"))
        done.disturbed = watch.changed()
    recorder, machine = provisioner.recorder, provisioner.machine.including(literals=provisioner.network_placeholders)
    recorder.hide(literals=provisioner.network_placeholders)
    problems = [Problem(problem.check, recorder.redact.text(problem.message, installer=True)) for problem in problems]
    problems += [Problem(problem.check, recorder.redact.text(problem.message)) for problem in record.problems]
    record.problems = list({problem.message: problem for problem in problems}.values())
    done.files |= under(layout.cell_folder(record.id, layout.PROVISION), recorder.files())
    done.files |= under(layout.cell_folder(record.id, layout.FETCH), task.fetch_journal)
    record.scenario = msgspec.json.decode(machine(msgspec.json.encode(record.scenario)), type=type(record.scenario))
    return done


def _run(task: Task, provisioner: Provisioner, done: Done, watch: CacheWatch, alerts: EarlyErrors | None) -> None:
    record, scenario = done.record, task.scenario
    fetched = any(plugin.source in FETCHED_KINDS for plugin in record.plugins)
    needs_sandbox = scenario.depth != "scan" or scenario.isolate
    sandbox = provide_sandbox(provisioner, scenario, fetched=fetched) if needs_sandbox else None
    record.isolated = sandbox is not None
    record.disposable = task.disposable and needs_sandbox and not record.isolated
    if scenario.terminal and task.runs_plugin_code and not native.HAS_TERMINALS:
        raise UnavailableError("toolchain.unavailable", "terminal = true needs Linux or macOS.")
    # The pinned pnpm installs every host, so that --pnpm changes the profile's installer and not the host's digest.
    installer = provide_tools(provisioner, task.node)
    tools = provide_tools(provisioner, task.node, scenario.pnpm) if scenario.pnpm else installer
    record.toolchain = Toolchain(tools.node.version, tools.node.source, tools.pnpm_version, PLATFORM)
    hosts = []
    for request in task.hosts if scenario.depth == "boot" else task.hosts[:1]:
        if request.problem:
            raise UnavailableError(request.problem.check, request.problem.message)
        hosts.append(host := provide_host(provisioner, installer, request))
        if request.digest not in (None, host.record.digest):
            raise UnavailableError("host.inexact", "The host served now is not the archived one.")
        record.host, *record.resume_hosts = (used.record for used in hosts)
        done.files |= under(layout.host_folder(host.record.digest), host.recipe)
    # A Node that was asked for is used as it is.
    for host in () if task.node else hosts:
        tools = fit_engines(provisioner, tools, host.node_range)
        record.toolchain = Toolchain(tools.node.version, tools.node.source, tools.pnpm_version, PLATFORM)
    if not all(plugin.sha256 for plugin in record.plugins):
        return
    testbed = replace(_testbed(task, provisioner, tools, hosts[0], record), sandbox=sandbox)
    testbed = replace(testbed, private=private_for(testbed, task.plugins, task.user_patch))
    recording = Recording(done.files, {plugin.record.sha256: plugin.package for plugin in task.plugins})
    previous = task.plugins[1 + len(record.neighbours)] if record.previous else None
    successor, attempts = task.plugins[-1] if record.successor else None, list[Attempt]()
    try:
        # Two hosts need sandboxes without the network, to keep their processes and their ports apart.
        threads = (
            ThreadPoolExecutor(task.spare_cores) if task.spare_cores and not record.shares_ports else nullcontext()
        )
        with asking_ahead(provisioner) if task.runs_plugin_code else nullcontext(), threads as spare:
            for number in range(1, scenario.repeat + 1):
                record.attempts.append(AttemptRecord(layout.attempt_folder(record.id, number)))
                attempt = Attempt(recording, record, record.attempts[-1])
                runner = Runner(
                    attempt, recording, testbed, task.plugins[0], watch, judge_stages, observers(), previous, hosts[1:]
                )
                replace(runner, successor=successor, spare=spare, alerts=alerts).walk(
                    task.stages or sequence.stages_of(attempt), task.procedure
                )
                attempts.append(attempt)
    finally:
        if recording.kept:
            faults = (fault for attempt in attempts for fault in errors(judge_attempt(attempt)))
            done.kept = [keeping.choose(recording.kept, next(faults, None))]


def _testbed(task: Task, provisioner: Provisioner, tools: Tools, host: Host, record: CellRecord) -> Testbed:
    """Fit the scenario to this host and plugin, and record how."""
    manifest = task.plugins[0].package.manifest
    ranges = [*manifest.host_ranges.values(), *task.scenario.host_ranges]
    answers = dict(zip(ranges, tools.satisfies([(host.record.version, wanted) for wanted in ranges]), strict=True))
    scenario = task.scenario.for_host({wanted for wanted, matched in answers.items() if matched})
    declared = manifest.declared_profile
    record.profile = scenario.profile or (declared if declared and is_profile_name(declared) else DEFAULT_PROFILE)
    record.ranges = {key: bool(answers[wanted]) for key, wanted in manifest.host_ranges.items()}
    record.scenario = scrubbed_scenario(scenario, task.user_patch)
    return Testbed(
        provisioner=provisioner,
        tools=tools,
        host=host,
        scenario=scenario,
        profile=record.profile,
        tarballs=task.tarballs,
        neighbours=task.plugins[1 : 1 + len(record.neighbours)],
        user_patch=task.user_patch.text.encode() if task.user_patch else None,
        keep=task.keep,
        way=task.way,
        needs_settings=_needs_settings(task),
    )


def _needs_settings(task: Task) -> bool:
    """Whether the cell needs the user's network settings. A tarball without dependencies needs no registry."""
    tables = ("dependencies", "optionalDependencies")
    return task.scenario.depth != "scan" and (
        bool(task.scenario.allow_builds)
        or task.procedure is not None
        or task.user_patch is not None
        or any(plugin.by_name or any(map(plugin.package.manifest.table, tables)) for plugin in task.plugins)
    )
