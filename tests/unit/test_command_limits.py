"""A command that takes too much of the machine is killed. The limits are set low, and each command stops by itself."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from dsh_installcheck.bundle.recorder import Recorder
from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.system import linux, meter
from dsh_installcheck.system.limits import DISK_SETTING, MEMORY_SETTING
from dsh_installcheck.system.linux import Sandbox
from dsh_installcheck.system.process import Command, run
from dsh_installcheck.system.scratch import scratch_folder
from dsh_installcheck.system.terminal import run_on_terminal

MEMORY, DISK = "more than 0.1 GB of memory", "more than 0.05 GB of disk space"
TAKES_40_MB = "import time; kept = b'x' * 40_000_000; time.sleep(20)"
FOUR_TAKERS = f'for n in 1 2 3 4; do "$PYTHON" -c "{TAKES_40_MB}" & done; wait'


def writes(megabytes, *files):
    return "; ".join(f"head -c {megabytes}M /dev/zero > {file}" for file in files)


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setenv(MEMORY_SETTING, "0.1")
    monkeypatch.setenv(DISK_SETTING, "0.05")
    with scratch_folder() as folder:

        def make(script, *, sandboxed=True):
            python = [Path(sys.prefix), Path(sys.base_prefix)]
            sandbox = Sandbox(shutil.which("bwrap")).arguments(readable=python, writable=[folder]) if sandboxed else []
            env = {"PATH": "/usr/bin:/bin", "PYTHON": sys.executable, "TMPDIR": str(folder)}
            return Command(["sh", "-c", script], folder, env, 30, sandbox)

        yield make


@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_memory_of_all_processes_counts_together_and_the_kill_is_recorded(command, sandboxed):
    recorder = Recorder(Redactor({}, {}))

    recorder.run("boot", command(FOUR_TAKERS, sandboxed=sandboxed))

    (step,) = json.loads(recorder.files()["journal.json"])
    assert (step["over_limit"], step["exit"], step["timed_out"], step["leaks"]) == (MEMORY, -9, False, [])


def test_a_command_on_a_terminal_has_the_same_limit(command):
    outcome, _ = run_on_terminal(command(FOUR_TAKERS), [], lambda _played: False)

    assert (outcome.over_limit, outcome.exit) == (MEMORY, -9)


def test_address_space_and_shared_pages_are_not_memory(command):
    code = "import mmap, os, time; reserved = mmap.mmap(-1, 2**40, mmap.MAP_PRIVATE, 0); kept = b'x' * 40_000_000"

    outcome = run(command(f'"$PYTHON" -c "{code}; os.fork(); os.fork(); time.sleep(0.6)"'))

    assert (outcome.over_limit, outcome.exit) == ("", 0) and outcome.peak_bytes > 2**30 / 10


@pytest.mark.parametrize("takes_sizes", [True, False])
def test_the_files_that_a_sandbox_holds_in_memory_count_as_memory(command, monkeypatch, takes_sizes):
    monkeypatch.setattr(linux, "_takes_sizes", lambda _sandbox: takes_sizes)

    outcome = run(command(f"{writes(28, '/tmp/a', '/var/tmp/a', '/dev/shm/a', '/a')}; sleep 20"))

    assert (outcome.over_limit, outcome.exit) == (MEMORY, -9)


def test_no_folder_in_memory_can_grow_past_the_limit_between_two_looks(command):
    outcome = run(command("df -k --output=size / /tmp /var/tmp /dev/shm; touch /dev/a || echo refused > /dev/stdout"))

    _, *sizes, device = outcome.output.partition("touch:")[0].split()
    assert [int(size) // 1024 for size in sizes] == [102] * 4 and device == "refused"


@pytest.mark.parametrize("sandboxed", [True, False])
def test_files_on_disk_are_limited(command, monkeypatch, sandboxed):
    # Other programs free space on the real disk at any time.
    free = iter(range(2**50, 0, -(2**30)))
    monkeypatch.setattr(meter.Meter, "_free", lambda _meter: next(free))

    small = run(command(f"{writes(30, 'a')}; ln a b; sleep 0.4; rm a b", sandboxed=sandboxed))
    large = run(command(f"{writes(30, 'a', '$TMPDIR/b')}; sleep 20", sandboxed=sandboxed))

    assert [(small.over_limit, small.exit), (large.over_limit, large.exit)] == [("", 0), (DISK, -9)]


def test_the_number_of_processes_is_limited(command, monkeypatch):
    monkeypatch.setattr(meter, "MOST_PROCESSES", 8)

    assert run(command("for n in $(seq 10); do sleep 20 & done; wait")).over_limit == "more than 8 processes"


@pytest.mark.parametrize("value", ["much", "0", "nan", "-1"])
def test_a_limit_that_is_no_size_is_bad_input(cli, monkeypatch, value):
    monkeypatch.setenv(MEMORY_SETTING, value)

    ran = cli("plan", "sample@1.0.0", "--host", "1.0.0")

    assert ran.code == 2 and MEMORY_SETTING in ran.err
