"""The seam, and what can be tried of macOS here. Linux without its subreaper is an imitation of it."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.system import descendants, posix
from dsh_installcheck.system.process import Command, run
from dsh_installcheck.system.scratch import scratch_folder
from tests.support.tool import eventually

SYSTEM = Path(posix.__file__).parent
DETACH = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], stdout=-3, stderr=-3, {options})
print(child.pid)
"""


def test_nothing_outside_the_seam_asks_for_the_platform():
    asking = re.compile(r"sys\.platform|os\.name\b|platform\.system|import (fcntl|winreg|msvcrt|pwd|resource)\b")
    files = [file for file in SYSTEM.parent.rglob("*.py") if file.parent != SYSTEM]

    assert len(files) > 200 and not [file.name for file in files if asking.search(file.read_text("utf-8"))]


def test_windows_has_every_name_that_is_asked_of_the_seam():
    source = "\n".join(file.read_text("utf-8") for file in SYSTEM.parent.rglob("*.py"))
    asked = set(re.findall(r"(?<![\w.])native\.(\w+)", source))
    tree = ast.parse((SYSTEM / "windows.py").read_bytes())
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    defined |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}

    assert "runnable" in asked and asked <= defined & set(dir(posix))


@pytest.mark.parametrize(
    "options",
    ["start_new_session=True, cwd='/'", "env={}, cwd='/'", "start_new_session=True, env={}"],
    ids=["by its variable", "by its session", "by its folder"],
)
def test_without_a_subreaper_a_detached_child_is_seen_and_ended(monkeypatch, options):
    monkeypatch.setattr(descendants, "adopt_orphans", lambda: False)

    with scratch_folder() as folder:
        argv = [sys.executable, "-c", DETACH.format(options=options)]
        outcome = run(Command(argv, folder, {"PATH": os.defpath}, 60, leak_grace=0.1))

    assert ["time.sleep(600)" in survivor.command for survivor in outcome.survivors] == [True]
    pid = int(outcome.stdout)
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


KILLED_AS_ITS_COMMAND_STARTS = """
import os, subprocess
from dsh_installcheck.system.descendants import Descendants

def spawn():
    print(subprocess.Popen(["sleep", "30"], stdout=subprocess.DEVNULL, **tracked.options(os.environ)).pid, flush=True)
    os.kill(os.getpid(), 9)

tracked = Descendants(None)
tracked.start(spawn)
"""


def test_a_command_is_ended_if_the_tool_is_killed_before_it_knows_the_commands_id():
    done = subprocess.run([sys.executable, "-c", KILLED_AS_ITS_COMMAND_STARTS], stdout=subprocess.PIPE, check=False)

    def has_ended():
        try:
            return psutil.Process(int(done.stdout)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert done.returncode == -9 and eventually(has_ended, seconds=15)


def test_a_temporary_path_of_macos_is_hidden_with_and_without_private():
    forms = posix.spellings(Path("/private/var/folders/x1/T/run"))
    redact = Redactor({os.fspath(form): "<workspace>" for form in forms}, {})

    hidden = redact.text("/var/folders/x1/T/run/a and file:///private/var/folders/x1/T/run/b")

    assert "folders" not in hidden and "private" not in hidden and hidden.count("<workspace>") == 2
