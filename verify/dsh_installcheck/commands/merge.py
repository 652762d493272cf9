"""The `merge` command: join the shards of one plan into one bundle."""

import argparse

from dsh_installcheck.commands.output import conclude
from dsh_installcheck.pipeline.merging import merge_shards


def main(arguments: argparse.Namespace) -> int:
    return conclude(merge_shards(arguments.bundles, arguments.out), as_json=arguments.json)
