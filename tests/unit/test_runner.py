"""Each thread of a run writes only its own record."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import AttemptRecord, CellRecord, HostRecord, PluginRecord
from dsh_installcheck.checks.calibration.facts import SOUND, Specimens, attempt_of
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.run.control import Control
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.recording import Recording
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.scenario.model import Scenario

FIRST, LATER = sequence.Stage("first"), sequence.Stage("later")
BASE, NEWER, TOUR = (Control({"note.json": text}, worked=True) for text in (b'"base"', b'"newer"', b'"tour"'))


@pytest.fixture
def make_runner():
    """Make a runner with a spare thread and a control, whose only topic has these steps."""
    with ThreadPoolExecutor(1) as spare:

        def make(steps):
            cell = CellRecord(
                "a", PluginRecord("a", "1.0.0", "file", ""), HostRecord("1", "npm"), "web", Scenario(), ""
            )
            recording = Recording({}, {})
            attempt = Attempt(recording, cell, AttemptRecord("cells/a"))
            runner = Runner(
                attempt, recording, None, None, None, judge_stages, [Observer(steps)], outer_stages=[LATER], spare=spare
            )
            runner.record_control("base", BASE)
            return runner

        yield make


def starting(work):
    """A step that starts the work early, and waits until the other thread has done it."""
    done = threading.Event()

    def early(branch):
        try:
            work(branch)
        finally:
            done.set()

    def step(runner):
        runner.start_early(LATER, early)
        assert done.wait(10)

    return step


def tour(runner):
    runner.record_control("browser", TOUR)


def finishing(runner):
    runner.finish(LATER, lambda _: pytest.fail("The work was done twice."))


def test_early_work_joins_the_record_when_its_stage_comes_and_brings_back_no_older_control(make_runner):
    def later(runner):
        assert not runner.attempt.has_control("browser")
        runner.record_control("base", NEWER)
        finishing(runner)

    runner = make_runner({FIRST: starting(tour), LATER: later})

    runner.walk([FIRST, LATER])

    assert runner.attempt.record.controls == {"base": NEWER.folder, "browser": TOUR.folder}
    assert runner.attempt.control("browser").data("note", str) == "tour"


def test_early_work_whose_stage_does_not_come_leaves_nothing(make_runner, tmp_path):
    def keeping(branch):
        tour(branch)
        branch.recording.kept["cells/a/browser"] = tmp_path

    runner = make_runner({FIRST: starting(keeping)})

    runner.walk([FIRST])

    assert runner.attempt.record.controls == {"base": BASE.folder}
    assert list(runner.recording.files) == [f"{BASE.folder}/note.json"]
    assert not tmp_path.exists()


def test_early_work_that_raises_keeps_what_it_recorded(make_runner):
    def failing(branch):
        tour(branch)
        raise OSError("no space")

    runner = make_runner({FIRST: starting(failing), LATER: finishing})

    with pytest.raises(OSError, match="no space"):
        runner.walk([FIRST, LATER])

    assert runner.attempt.has_control("browser")
    assert runner.attempt.record.unfinished == ["later"]


def test_a_branch_reads_what_its_runner_records_later(make_runner):
    runner = make_runner({})
    branch = runner.branch()

    runner.recording.files["cells/a/main/note.json"] = b'"booted"'

    assert branch.attempt.journal.data("note", str) == "booted"


def test_a_specimen_reads_its_parents_controls_and_never_writes_them(make_runner):
    parent = make_runner({}).attempt
    specimens = Specimens({SOUND: {"package.json": '{"name": "sound", "version": "1.0.0"}'}}, Scenario(), {})
    specimen = attempt_of(SOUND, specimens, "calibration", parent)

    specimen.record.controls["browser"] = TOUR.folder

    assert specimen.base.data("note", str) == "base"
    assert parent.record.controls == {"base": BASE.folder}
