"""What released versions wrote and accepted. tests/bundles/COMMIT holds what that commit made."""

import json
import re

import pytest

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.catalogue import checks
from dsh_installcheck.commands.arguments import build_parser
from dsh_installcheck.plan.model import read_plan
from tests.support.bundles import unpack
from tests.support.tool import ROOT

RELEASES = {"c971329": 1, "fe27488": 2, "6d1513d": 3}
BUNDLES = ROOT / "tests" / "bundles"
SURFACES = {commit: json.loads((BUNDLES / commit / "surface.json").read_text()) for commit in RELEASES}


def shape(value):
    """Every path to a field of JSON data."""
    if isinstance(value, dict):
        return {f"{key}.{rest}" for key, item in value.items() for rest in ("", *shape(item))}
    return {path for item in value for path in shape(item)} if isinstance(value, list) else set()


@pytest.mark.parametrize(
    ("commit", "name"), [(commit, name) for commit in RELEASES for name in SURFACES[commit]["audits"]]
)
def test_a_released_bundle_gives_the_same_verdicts_fields_and_exit_code(cli, commit, name):
    then, ran = SURFACES[commit]["audits"][name], cli("audit", BUNDLES / commit / name, "--json")

    assert (ran.code, [cell["verdict"] for cell in ran.json["cells"]]) == (then["exit"], then["verdicts"])
    assert set(then["fields"]) <= shape(ran.json)


@pytest.mark.parametrize("kind", ["markdown", "junit", "html", "badge", "predicate"])
def test_released_bundles_are_reported_together(cli, kind):
    ran = cli("report", *BUNDLES.glob("*/*.tar.gz"), "--format", kind)

    assert ran.code == 0 and re.search("fail", ran.out, re.I)


@pytest.mark.parametrize("commit", RELEASES)
def test_every_released_command_and_option_is_still_taken(commit):
    (commands,) = [action.choices for action in build_parser()._actions if action.dest == "command"]

    for name, options in SURFACES[commit]["options"].items():
        assert set(options) <= {option for action in commands[name]._actions for option in action.option_strings}


@pytest.mark.parametrize(("commit", "sequence"), RELEASES.items())
def test_every_released_check_id_is_still_known_and_each_newer_one_says_so(commit, sequence):
    assert set(SURFACES[commit]["checks"]) == {name for name, check in checks().items() if check.since <= sequence}


@pytest.mark.parametrize("commit", RELEASES)
def test_a_released_frozen_plan_opens(commit):
    assert [cell.id for cell in read_plan(BUNDLES / commit / "plan.json").cells] == [
        f"{name}-1.0.0_on_npm-0.1.0-rc.8" for name in "ab"
    ]


def test_a_false_pass_of_a_released_version_audits_and_now_fails(cli):
    ran = cli("audit", BUNDLES / "6d1513d" / "false-pass.tar.gz", "--json")

    assert (ran.code, list(ran.flagged)) == (1, ["browser.handler"])


@pytest.mark.long
def test_the_released_record_of_the_cases_keeps_its_verdicts(tmp_path):
    with audited(unpack(BUNDLES / "fe27488" / "cases.tar.xz", tmp_path)) as audit:
        assert {result.id: result.verdict for result in audit.results} == audit.recorded
