"""The `library` command: print the path of the library for tests in JavaScript."""

import argparse

from dsh_installcheck.testing import LIBRARY


def main(_arguments: argparse.Namespace) -> int:
    print(LIBRARY)
    return 0
