"""What released versions wrote and accepted. tests/bundles/COMMIT holds what that commit made."""

import json
import re

import pytest

from dsh_installcheck.arguments import build_parser
from dsh_installcheck.plan.model import read_plan
from tests.support.tool import ROOT

RELEASED = ROOT / "tests" / "bundles" / "c971329"
SURFACE = json.loads((RELEASED / "surface.json").read_text())


def shape(value):
    """Every path to a field of JSON data."""
    if isinstance(value, dict):
        return {f"{key}.{rest}" for key, item in value.items() for rest in ("", *shape(item))}
    return {path for item in value for path in shape(item)} if isinstance(value, list) else set()


@pytest.mark.parametrize("name", SURFACE["audits"])
def test_a_released_bundle_gives_the_same_verdicts_fields_and_exit_code(cli, name):
    then, ran = SURFACE["audits"][name], cli("audit", RELEASED / name, "--json")

    assert (ran.code, [cell["verdict"] for cell in ran.json["cells"]]) == (then["exit"], then["verdicts"])
    assert set(then["fields"]) <= shape(ran.json)


@pytest.mark.parametrize("kind", ["markdown", "junit", "html", "badge", "predicate"])
def test_released_bundles_are_reported_together(cli, kind):
    ran = cli("report", *RELEASED.glob("*.tar.gz"), "--format", kind)

    assert ran.code == 0 and re.search("fail", ran.out, re.I)


def test_every_released_command_and_option_is_still_taken():
    (commands,) = [action.choices for action in build_parser()._actions if action.dest == "command"]

    for name, options in SURFACE["options"].items():
        assert set(options) <= {option for action in commands[name]._actions for option in action.option_strings}


def test_every_released_check_id_is_still_known():
    from dsh_installcheck.judge.catalogue import checks

    assert set(SURFACE["checks"]) <= checks().keys()


def test_a_released_frozen_plan_opens():
    assert [cell.id for cell in read_plan(RELEASED / "plan.json").cells] == [
        f"{name}-1.0.0_on_npm-0.1.0-rc.8" for name in "ab"
    ]
