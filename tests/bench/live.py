"""An author's own tests, and `run --only`."""

import os
import shlex
import subprocess
import sys
import time
from functools import partial

from tests.support.plugins import write_folder
from tests.support.tool import EXAMPLE, NPM, PLUGINS

SMALL_TEST = """
def test_{0}(dsh):
    turn = dsh.turn(calls=[{{"tool": "word_count", "arguments": {{"text": "a " * {0}}}}}])
    assert turn["results"][0]["text"] == "{0} words"
"""
OPTIONS = f"""import pytest
@pytest.fixture(scope="session")
def dsh_options():
    return {{"plugin": {os.fspath(EXAMPLE)!r}, "host": {NPM!r}}}
"""


def many_tests(bench):
    def seconds(count):
        tests = OPTIONS + "".join(map(SMALL_TEST.format, range(count)))
        folder = write_folder(bench.new_folder(), {"test_small.py": tests})
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - started

    bench.compare("twenty small tests, against one", partial(seconds, 20), partial(seconds, 1), rounds=3, target=2)


def only(bench):
    for case in ("command-throws", "page-button-throws"):
        whole = ("run", PLUGINS / case, "--host", NPM)
        printed = bench.tool(*whole, codes=(1,), env={"LANGUAGE": "en"}).out.read_text("utf-8")
        again = shlex.split(printed.partition("To repeat only this: dsh-installcheck ")[2].partition("\n")[0])
        ours, theirs = (partial(_failing, bench, words) for words in (again, whole))
        bench.compare(f"--only for {case}, against the whole run", ours, theirs, rounds=3, target=0.5)


def _failing(bench, words):
    return bench.tool(*words, codes=(1,)).seconds
