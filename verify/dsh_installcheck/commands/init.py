"""The `init` command: write a scenario, a noxfile and workflows into a plugin's repository."""

import argparse
import os
import sys
from pathlib import Path

from dsh_installcheck.publishing.scaffold import choose, write_scaffold


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.resolve()
    choices = choose(
        arguments.folder, arguments.hosts or ["declared"], arguments.source, arguments.systems or ["linux"]
    )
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
