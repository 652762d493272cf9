"""Do some work with the plugin on its first host, without a verdict or a bundle."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.facts.conversation import FALLBACK_PROFILE
from dsh_installcheck.facts.progress import control_works
from dsh_installcheck.judge.faults import control_failure
from dsh_installcheck.pipeline.fetch import Fetched
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.pipeline.worker import perform
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.provision.plugins.fetch import PackedPlugin, fetch_plugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.scenario.model import Scenario, Session
from dsh_installcheck.system.scratch import scratch_folder

# The work is given the runner, and a function that packs the plugin again.
Work = Callable[[Runner, Callable[[], PackedPlugin]], None]


def work_with(provisioner: Provisioner, scenario: Scenario, spec: str, work: Work) -> None:
    scenario = structs.replace(scenario, depth="boot", use=True, repeat=1, upgrade_from=None, session=Session())
    plan = build_plan(provisioner, scenario, {spec: ()}, fleet=False)
    with scratch_folder() as tarballs:
        packers = [
            partial(fetch_plugin, provisioner, ref, tarballs, scenario)
            for ref in (plan.cells[0].plugin, *plan.companions)
        ]

        def after_control(runner: Runner) -> None:
            runner.walk([sequence.CONTROL])
            if not control_works(attempt := runner.attempt):
                fault = control_failure(attempt, attempt.base)
                raise InstallcheckError(fault.message if fault else "dsh does not work without the plugin.")
            if not attempt.holds_sessions:
                runner.in_profile(FALLBACK_PROFILE).walk([sequence.CONTROL])
            work(runner, packers[0])

        task = TaskMaker(provisioner, plan).task(
            plan.cells[0], [Fetched(pack(), None, {}) for pack in packers], tarballs
        )
        procedure = Observer({sequence.PROCEDURE: after_control})
        done = perform(replace(task, procedure=procedure, stages=[sequence.PROCEDURE]), provisioner.recorder.announce)
    for problem in done.record.problems:
        raise InstallcheckError(problem.message)
