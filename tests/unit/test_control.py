"""A cached control is used only by the code that made it."""

import shutil
from types import SimpleNamespace

import pytest

from dsh_installcheck import catalogue
from dsh_installcheck.bundle.record import HostRecord
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.run import workspace
from dsh_installcheck.run.control import Control, cached
from dsh_installcheck.scenario.model import Scenario


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy of the tool's files, which stands in for them."""
    copy = shutil.copytree(catalogue.PACKAGE, tmp_path / "source", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(catalogue, "PACKAGE", copy)
    yield copy
    catalogue.source_digest.cache_clear()


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("checks/conversation/observe.py", b"second"),
        ("run/probe/probe.mjs", b"second"),
        ("checks/calibration/checks.toml", b"second"),
        ("run/__pycache__/control.pyc", b"first"),
    ],
)
def test_a_control_is_made_again_after_an_edit_to_the_source(source, tmp_path, edited, expected):
    host = SimpleNamespace(generation="1", record=HostRecord("1.0.0", "npm"))
    tools = SimpleNamespace(node=SimpleNamespace(version="24.0.0"), pnpm_version="11.0.0")
    testbed = workspace.Testbed(Provisioner.open(tmp_path / "cache", None), tools, host, Scenario(), "web", tmp_path)

    def control(content):
        catalogue.source_digest.cache_clear()
        return cached(testbed, "boot", None, lambda: Control({"note": content}, worked=True))

    control(b"first")
    (source / edited).parent.mkdir(exist_ok=True)
    with (source / edited).open("a") as file:
        file.write("\n")

    assert control(b"second").files == {"note": expected}
