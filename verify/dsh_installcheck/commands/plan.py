"""The `plan` command: list the cells that `run` would run, or freeze them in a file."""

import argparse
import json
from functools import partial

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.record import encode
from dsh_installcheck.commands.selection import chosen_plugins, chosen_scenario
from dsh_installcheck.pipeline.fetch import open_fetcher
from dsh_installcheck.pipeline.reuse import settled
from dsh_installcheck.pipeline.tasks import TaskMaker
from dsh_installcheck.plan.build import build_plan
from dsh_installcheck.plan.model import Cell
from dsh_installcheck.provision.provisioner import open_provisioner
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.report.wording import one_line


def main(arguments: argparse.Namespace) -> int:
    scenario = chosen_scenario(arguments)
    specs = chosen_plugins(arguments, scenario)
    fleet = len(specs) > 1 or arguments.plugin_list is not None
    with open_progress() as progress, open_provisioner(scenario) as provisioner:
        provisioner.recorder.announce = partial(progress.step, "")
        plan = build_plan(provisioner, scenario, specs, fleet=fleet)
        cells = plan.shard(arguments.shard)
        with open_fetcher(provisioner, plan, cells, fleet=fleet) as fetcher:
            tasks = TaskMaker(provisioner, plan)
            for bundle in arguments.since or ():
                with audited(bundle) as earlier:
                    done = set(settled(cells, earlier, tasks, fetcher))
                cells = [cell for cell in cells if cell.id not in done]
    if arguments.freeze:
        arguments.freeze.write_bytes(encode(plan))
    if arguments.json:
        # GitHub takes every other top-level key for a dimension of the matrix, and an output for one line.
        print(json.dumps({"include": [_matrix_entry(cell) for cell in cells]}))
    else:
        for cell in cells:
            problem = cell.plugin.problem or cell.host.problem
            print(cell.id + (f"  (will be inconclusive: {one_line(problem.message)})" if problem else ""))
    return 0


def _matrix_entry(cell: Cell) -> dict[str, str]:
    source = (
        f"git+{cell.plugin.source}" if cell.plugin.kind == "git" and "://" in cell.plugin.source else cell.plugin.source
    )
    return {"id": cell.id, "plugin": source, "host": cell.host.spec, **({"node": cell.node} if cell.node else {})}
