"""The sequence, the topics and the catalogue fit together."""

import ast
import graphlib
import re

import grimp
import pytest
from mypy import api as mypy

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.catalogue import PACKAGE, checks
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
    allowed += ("catalogue.py",)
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


def tables_of_checks(source):
    """The lines on which a collection, or the arguments of a call, hold several check ids or starts of ids."""

    def names_checks(node):
        text = node.value if isinstance(node, ast.Constant) else None
        return isinstance(text, str) and "." in text and any(name.startswith(text) for name in checks())

    def count(node):
        if isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Dict | ast.Starred):
            return sum(map(count, ast.iter_child_nodes(node)))
        return int(names_checks(node))

    nodes = ast.walk(ast.parse(source))
    return [one.lineno for one in nodes if sum(map(count, one.args if isinstance(one, ast.Call) else [one])) > 1]


@pytest.mark.parametrize(
    "table",
    [
        "found.check in ('boot.hang', 'boot.crash')",
        "LATE = ['use.', *('restart.',)]",
        "WORDS = {'a': ('boot.hang', 'hangs'), 'b': ('boot.crash', 'crashes')}",
        "status(ran, 'install.', 'rows.')",
    ],
)
def test_a_table_of_check_ids_is_noticed(table):
    assert tables_of_checks(table) == [1]


def test_no_table_of_check_ids_stands_outside_the_checks():
    files = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*.py")}
    outside = {name: file for name, file in files.items() if not name.startswith(("checks/", "bundle/migrations/"))}

    tables = [f"{name}:{line}" for name, file in outside.items() for line in tables_of_checks(file.read_bytes())]

    assert tables == []


def test_no_modules_import_each_other_in_a_circle():
    """The graph also has the imports that are inside a function, or only for types."""
    graph = grimp.build_graph("dsh_installcheck", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
