"""`nox -s tests` and `nox -s long` run this once their other tests have run."""

import os
from pathlib import Path

from dsh_installcheck.catalogue import checks
from dsh_installcheck.commands.arguments import build_parser
from tests.support.produced import SETTING

# Only the long tests produce these checks and run these options.
OF_LONG_TESTS = set(Path(__file__).with_name("of_long_tests.txt").read_text().split())


def options():
    (commands,) = [action.choices for action in build_parser()._actions if action.dest == "command"]
    return {
        f"{name}:{action.option_strings[-1]}"
        for name, command in commands.items()
        for action in command._actions
        if action.option_strings and action.dest != "help"
    }


def produced():
    return set(Path(os.environ[SETTING]).read_text().split())


def test_quick_tests_produced_every_other_check_and_ran_every_other_option():
    assert sorted({*checks(), *options()} - OF_LONG_TESTS - produced()) == []


def test_long_tests_produced_their_checks_and_ran_their_options():
    assert sorted(OF_LONG_TESTS - produced()) == []
