"""The `init` command: write a scenario, a noxfile and workflows into a plugin's repository."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.record import Feature
from dsh_installcheck.errors import InstallcheckError
from dsh_installcheck.pipeline.planned import Options, run_plan
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.publishing.scaffold import SCENARIO, Choices, choose, write_scaffold
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.report.wording import finding_text, first_error
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.system.scratch import scratch_folder


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.resolve()
    choices = choose(
        arguments.folder, arguments.hosts or ["declared"], arguments.source, arguments.systems or ["linux"]
    )
    if arguments.features and (arguments.force or not (folder / SCENARIO).exists()):
        choices = replace(choices, features=_find_features(folder, choices))
    for outcome, path in write_scaffold(folder, choices, force=arguments.force):
        print(f"{outcome} {Path(os.path.relpath(path, folder)).as_posix()}")
    if choices.build:
        print("A fresh clone of this plugin has to be built first, so the scenario says build = true.")
    if "file:" in choices.source:
        print(
            "The files install this tool from a local path, which CI cannot reach. Use --from URL --force.",
            file=sys.stderr,
        )
    return 0


def _find_features(folder: Path, choices: Choices) -> list[Feature]:
    """Run the plugin on the first host. If that fails, the files are still written, with an example instead."""
    scenario = Scenario(hosts=list(choices.hosts), build=choices.build, browser=False, late_window=0, isolate=True)
    try:
        with open_progress() as progress, open_provisioner(scenario) as provisioner, scratch_folder() as out:
            progress.say("Running the plugin once, to find its tools and routes. --no-features skips this.")
            plan = build_plan(provisioner, scenario, {os.fspath(folder): ()}, fleet=False)
            (result,) = run_plan(
                provisioner, structs.replace(plan, cells=plan.cells[:1]), Options(out), progress
            ).results
    except InstallcheckError as error:
        print(f"The plugin's calls were not found: {error}", file=sys.stderr)
        return []
    if not result.features and (cause := first_error(result)):
        print(f"The plugin's calls were not found: {finding_text(cause)}", file=sys.stderr)
    return result.features or []
