"""The sequence, the topics and the catalogue fit together."""

import ast

import pytest

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout

STAGES = dict.fromkeys(sequence.EVERY_STAGE)


@pytest.mark.parametrize("stage", STAGES, ids=str)
def test_every_stage_is_judged(stage):
    assert sequence.function_of(stage.topic, "observe" if stage is sequence.READ_AHEAD else "judge", stage.name)


def test_every_topic_is_in_the_sequence_and_has_its_catalogue():
    with_catalogue = {file.parent.name for file in sequence.TOPICS.glob("*/checks.toml")}
    with_judge = {file.parent.name for file in sequence.TOPICS.glob("*/judge.py")}

    assert with_catalogue == with_judge == {stage.topic for stage in STAGES}


def test_no_step_name_is_spelled_twice():
    """Those that are also ordinary words of dsh's command line, or of a scenario, are left out."""
    names = {layout.DUMP, layout.DUMP_ADDED, layout.DUMP_REMOVED, layout.REBOOT, layout.EXEMPT, layout.RECORD}
    files = [
        file.name
        for file in sequence.TOPICS.parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    ]

    assert files == ["layout.py"] * len(names)
