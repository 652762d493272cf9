"""The sequence, the topics and the catalogue fit together."""

import ast
import re

import pytest
from mypy import api as mypy

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.catalogue import PACKAGE
from dsh_installcheck.judge.stages import topic_judges
from dsh_installcheck.run.observer import observers
from dsh_installcheck.topics import TOPICS
from tests.support.tool import ROOT

TOPIC = """
from collections.abc import Iterator
from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
def judge(attempt: Attempt) -> Iterator[Finding]: yield from ()
def observe(runner: Runner) -> None: ...
"""
RIGHT = ["sequence.Judge({sequence.BOOT: judge})", "Observer({sequence.BOOT: observe})"]
WRONG = [
    "sequence.Judge({sequence.BOOOT: judge})",
    "sequence.Judge({'boot': judge})",
    "sequence.Judge({sequence.BOOT: observe})",
    "sequence.Judge({}, summarize=None)",
    "Observer({sequence.BOOT: judge})",
    "Observer(at_bot={})",
    "Observer(at_boot={sequence.BOOT: observe})",
]


def test_a_misspelt_or_wrongly_typed_hook_fails_mypy(tmp_path):
    (topic := tmp_path / "topic.py").write_text(TOPIC + "\n".join([*RIGHT, *WRONG]))
    cache = ROOT / ".mypy_cache" / "linux"

    report, _, _ = mypy.run(["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(cache), str(topic)])

    lines = topic.read_text().splitlines()
    assert {lines[int(number) - 1] for number in re.findall(r"topic\.py:(\d+): error", report)} == set(WRONG)


@pytest.mark.parametrize("stage", [*sequence.CELL, *sequence.IN_ONE_HOME, sequence.SCAN], ids=lambda stage: stage.name)
def test_some_topic_takes_part_in_every_stage(stage):
    hooks = [*(judge.findings for judge in topic_judges()), *(observer.steps for observer in observers())]

    assert stage.inner or any(stage in table for table in hooks)


def test_every_topic_is_in_the_table_and_has_its_catalogue():
    with_catalogue = {file.parent.name for file in PACKAGE.glob("checks/*/checks.toml")}
    with_judge = {file.parent.name for file in PACKAGE.glob("checks/*/judge.py")}

    assert with_catalogue == with_judge == set(TOPICS)


def test_only_its_own_package_and_command_know_of_a_rehearsal():
    allowed = ("rehearsal/", "commands/rehearse.py", "commands/arguments.py", "report/", "bundle/migrations/")
    allowed += ("locale/",)
    files = [file for file in PACKAGE.rglob("*.*") if file.is_file() and file.suffix != ".pyc"]
    knowing = [file.relative_to(PACKAGE).as_posix() for file in files if b"rehears" in file.read_bytes().lower()]

    assert knowing and [name for name in knowing if not name.startswith(allowed)] == []


def test_no_step_name_is_spelled_twice():
    """Those that are also ordinary words of dsh's command line, or of a scenario, are left out."""
    names = {layout.DUMP_ADDED, layout.DUMP_REMOVED, layout.REBOOT, layout.EXEMPT, layout.RECORD}
    files = [
        file.name
        for file in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    ]

    assert files == ["layout.py"] * len(names)
