"""What the terminal says of recorded cells, and of commands that really fail."""

import re
import shlex
import subprocess
import sys

import pytest

from dsh_installcheck import sequence
from dsh_installcheck.catalogue import checks
from dsh_installcheck.commands.arguments import build_parser
from dsh_installcheck.commands.run import repeating
from dsh_installcheck.formats.command_failures import cause_of_failure
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.report.about import web_address
from dsh_installcheck.report.progress import Progress
from tests.support.bundles import cell_id, inconclusive
from tests.support.plugins import write_folder
from tests.support.tool import NODE_MODULES, NPM, ROOT, WHEEL

JARGON = re.compile(r"\b(seam|calibrat\w+|instrument|specimen|journal|stage|testbed|trial|cell)s?\b|_on_npm", re.I)


def said(cli, copy):
    return cli("audit", copy.sound()).out.partition("\n\n")[2]


def test_a_pass_lists_what_held_and_what_would_let_the_rest_run(cli, copy_of):
    text = said(cli, copy_of("ok-tool-trusts-its-service"))

    assert "  + It installs.\n" in text and "0 → 1 → 0" in text and not JARGON.search(text)
    assert re.search(r"Declined: tool sample_\w+\. It answered: \S", text) and "[[expect.call]]" in text
    assert "It loads, but nothing that it adds was seen to work." in text


@pytest.mark.parametrize(
    ("name", "host", "faults"),
    [
        ("press-kills-host", NPM, 1),
        ("export-removed", WHEEL, 1),
        ("manifest-bom", NPM, 1),
        ("projection-wrong-shape", NPM, 1),
        ("api-several-gone", WHEEL, 3),
    ],
)
def test_one_fault_is_one_finding(cli, copy_of, name, host, faults):
    text = said(cli, copy_of(name, host))

    assert len(re.findall(r"^  (error|warning) \[", text, re.M)) == faults and "The same fault: " in text


@pytest.mark.parametrize(
    ("name", "host", "remedy"),
    [
        ("command-throws", NPM, "A value is missing at that line."),
        ("tool-data-not-packed", NPM, 'Add that file to "files"'),
        ("prompt-braces", NPM, "Keep double braces out"),
        ("page-covers-composer", NPM, "Move or shrink that element"),
        ("api-member-gone", WHEEL, "Use what this release has instead"),
    ],
)
def test_the_remedy_fits_the_case(cli, copy_of, name, host, remedy):
    assert remedy in said(cli, copy_of(name, host)).partition("What to do: ")[2].partition("\n")[0]


def test_no_remedy_only_points_back_to_the_message():
    assert [name for name, check in checks().items() if "the message quotes" in check.remedy] == []


def test_an_inconclusive_finding_is_no_error(cli, copy_of):
    bundle = inconclusive(copy_of("ok-plain"))

    for text in (cli("audit", bundle).out, cli("report", bundle).out):
        assert re.search(r"inconclusive .host\.absent", text) and "error" not in text


@pytest.mark.parametrize("name", ["ok-page-widget", "page-covers-composer"])
def test_the_terminal_speaks_chinese(cli, copy_of, monkeypatch, name):
    monkeypatch.setenv("LANGUAGE", "zh")

    text = said(cli, copy_of(name))

    assert "dsh 0.1.0-rc.8 (npm) 上的" in text and not re.search(r"\b(the|its?|and)\b", text, re.I)


def test_a_log_gets_a_few_numbered_lines_for_a_cell(recorded, capsys):
    cell, progress = recorded.cell(cell_id(recorded, "ok-plain", NPM)), Progress()
    progress.begin(1, 0)
    progress.starting(cell)

    for activity in (
        sequence.NEW_CONTROL,
        "pack",
        *(stage.activity for stage in (*sequence.IN_ONE_HOME, *sequence.IN_ONE_PROFILE)),
    ):
        progress.step(cell.id, activity)

    first, why, *steps = (text := capsys.readouterr().err).splitlines()
    assert first == f"Checking sample-ok-plain@1.0.0 on dsh {NPM} (npm)." and "takes longer" in why
    assert [line[:5] for line in steps] == ["[1/4]", "[2/4]", "[3/4]", "[4/4]"] and not JARGON.search(text)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("tsc --noEmit a.ts", "a.ts(1,7): error TS2322: Type 'string' is not assignable"),
        ("esbuild b.js --bundle", 'Could not resolve "./gone" b.js:1:7'),
        ("no-such-bundler", "no-such-bundler: not found"),
        ("node --test c.test.mjs", "the total is wrong"),
        (f"{sys.executable} -m pytest -q test_d.py", "assert 1 == 2"),
    ],
)
def test_a_failed_command_is_explained_by_its_cause(tmp_path, script, cause):
    noise = "echo Error reporting is on. && "
    files = {
        "package.json": f'{{"scripts": {{"build": "{noise}PATH=$PATH:{NODE_MODULES}/.bin {script}"}}}}',
        "a.ts": "const count: number = 'one'",
        "b.js": "import './gone'",
        "c.test.mjs": "import test from 'node:test'\ntest('adds', () => { throw new Error('the total is wrong') })",
        "test_d.py": "def test_one():\n    assert 1 == 2\n",
    }

    done = subprocess.run(["npm", "run", "build"], cwd=write_folder(tmp_path, files), capture_output=True, text=True)

    explained = cause_of_failure(done.stdout + done.stderr)
    assert done.returncode and cause in explained and "reporting" not in explained and "npm error" not in explained


@pytest.mark.parametrize(
    ("field", "address"),
    [
        ("owner/name", "https://github.com/owner/name"),
        ("gitlab:owner/name", "https://gitlab.com/owner/name"),
        ({"url": "git+https://user:token@git.example/a/b.git#main"}, "https://git.example/a/b"),
        ("git@git.example:a/b.git", "https://git.example/a/b"),
        ("javascript:alert(1)//a/b", ""),
        (None, ""),
    ],
)
def test_a_repository_becomes_a_harmless_link(field, address):
    assert web_address(field) == address


def test_the_tutorial_shows_todays_failure(cli):
    command, shown = re.search(
        r"dsh-installcheck audit (\S+)\n```\n\n```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S
    ).groups()

    assert cli("audit", ROOT / command).out == shown


def test_the_command_to_repeat_a_fault_keeps_the_options_that_bear_on_it(copy_of):
    parse = build_parser().parse_args
    options = "--node 24 --with ./b --build --network --timeout 300 --fail-on warning --profile web --pnpm 11"
    given = parse(["run", "my plugin", "--host", NPM, *options.split()])

    printed = repeating(given)(copy_of("ok-tool").judge(), "it's")

    assert vars(parse(shlex.split(printed)[1:])) == vars(given) | {"only": "it's"}


def test_a_missing_shared_library_is_quoted_among_other_lines():
    line = "node: error while loading shared libraries: libatomic.so.1: cannot open shared object file"

    assert gist(f"{line}\none\ntwo\nthree") == line
