"""`nox -s tests` runs this once every other test has run."""

import os
from pathlib import Path

from dsh_installcheck.catalogue import checks
from dsh_installcheck.commands.arguments import build_parser
from tests.support.produced import SETTING


def test_every_check_was_produced_by_some_test():
    produced = set(Path(os.environ[SETTING]).read_text().split())

    assert sorted(checks().keys() - produced) == []


def test_every_option_was_run_by_some_test():
    (commands,) = [action.choices for action in build_parser()._actions if action.dest == "command"]
    options = {
        f"{name}:{action.option_strings[-1]}"
        for name, command in commands.items()
        for action in command._actions
        if action.option_strings and action.dest != "help"
    }

    assert sorted(options - set(Path(os.environ[SETTING]).read_text().split())) == []
