"""No pass stands in for another cell's failure."""

import base64
import os
import shutil
import zlib

import msgspec
import pytest

from dsh_installcheck.bundle.identity import Slot
from dsh_installcheck.publishing.tracking_issue import MARK, OVERFLOW, SLOTS, SLOTS_LIMIT, TITLE
from tests.support.bundles import cell_id, copy_cells, edit_json, inconclusive, rejudge
from tests.support.github import GitHub
from tests.support.tool import NPM, WHEEL


def failing(copy):
    copy.set_step("boot", exit=1)
    return copy


def later(copy):
    copy.edit("cell.json", lambda cell: cell.update(started=cell["started"][:17] + "59Z"))
    return copy


def earlier(copy):
    copy.edit("cell.json", lambda cell: cell.update(started=cell["started"][:17] + "00Z"))
    return copy


DIFFERENCES = {
    "scenario": lambda copy: copy.set_scenario(expect={"tools": ["absent"]}),
    "tarball": lambda copy: copy.repack(),
    "platform": lambda copy: copy.edit("cell.json", lambda cell: cell["toolchain"].update(platform="darwin-arm64")),
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_a_later_pass_does_not_hide_another_cells_failure(cli, copy_of, difference):
    bad, good = earlier(failing(copy_of("ok-plain"))), later(copy_of("ok-plain"))
    DIFFERENCES[difference](bad)
    bundles = (bad.sound(), good.sound())

    rows = [line.split(" | ") for line in cli("report", *bundles).out.splitlines() if "0 → 1 → 0" in line]
    predicate = cli("report", *bundles, "--format", "predicate").json

    assert len(rows) == 2 and rows[0][0] != rows[1][0]
    assert (predicate["result"], len(predicate["failedTests"]), len(predicate["passedTests"])) == ("FAILED", 1, 1)
    assert cli("report", *bundles, "--format", "badge").json["color"] == "red"
    assert 'failures="1"' in cli("report", *bundles, "--format", "junit").out


def test_two_plugins_of_one_name_and_version_have_an_answer_each(cli, copy_of):
    bad, good = failing(copy_of("ok-plain")), copy_of("ok-plain")
    bad.repack()

    page = cli("report", bad.sound(), good.root, "--format", "html").out

    assert page.count("<h1>sample-ok-plain@1.0.0 (tarball ") == 2
    assert page.count(f"It fails on dsh {NPM} (npm).") == page.count(f"It works on dsh {NPM} (npm).") == 1


def test_the_latest_run_of_one_cell_counts_and_the_disagreement_is_shown(cli, copy_of):
    bundles = (later(copy_of("ok-plain")).sound(), earlier(failing(copy_of("ok-plain"))).sound())

    out = cli("report", *bundles, inconclusive(copy_of("ok-plain"))).out

    assert ": 1 passed." in out and "warning `repeat.disagreement`: `This same cell gave fail at" in out
    assert cli("report", *bundles, "--format", "predicate").json["result"] == "WARNED"


def test_a_pass_at_another_depth_fixes_nothing(cli, copy_of):
    shallow = copy_of("ok-plain")
    shallow.make_shallow()

    changes = cli("diff", failing(copy_of("ok-plain")).sound(), shallow.sound(), "--json").json

    assert [len(changes[group]) for group in ("fixed", "new", "gone")] == [0, 1, 1]
    assert "the depth boot -> install" in changes["new"][0]["moved"]


class TestTrack:
    @pytest.fixture
    def is_open_after(self, cli, tmp_path, monkeypatch):
        self.github = GitHub(tmp_path / "github")
        monkeypatch.setenv("PATH", str(self.github.folder))

        def track(bundle):
            assert cli("track", bundle).code == 0
            return bool(self.github.state["issues"])

        return track

    def outage(self, copy):
        """As a run records `--host latest` when the registry does not answer."""
        unknown = {"host": {"version": "latest", "source": "npm"}, "attempts": [], "id": "sample_on_npm-latest"}
        problems = [{"check": "registry.unavailable", "message": "503"}]
        copy.edit("cell.json", lambda cell: cell.update(unknown, problems=problems))
        shutil.rmtree(copy.cell / "main")
        copy.cell.rename(copy.cell.with_name(unknown["id"]))
        edit_json(copy.root / "bundle.json", lambda index: index.update(cells=[unknown["id"]]))
        return copy.sound()

    def test_an_outage_closes_nothing(self, is_open_after, copy_of):
        bundles = (failing(copy_of("ok-plain")).sound(), self.outage(copy_of("ok-plain")), copy_of("ok-plain").root)

        assert [is_open_after(bundle) for bundle in bundles] == [True, True, False]

    def test_a_failure_is_remembered_while_another_is_reported(self, is_open_after, copy_of):
        first, second = failing(copy_of("ok-plain", WHEEL)).sound(), failing(copy_of("ok-plain")).sound()
        bundles = (first, second, copy_of("ok-plain").root, copy_of("ok-plain", WHEEL).root)

        assert [is_open_after(bundle) for bundle in bundles] == [True, True, True, False]

    def test_another_scenarios_pass_closes_nothing(self, is_open_after, copy_of):
        copies = [failing(copy_of("ok-plain")), copy_of("ok-plain"), copy_of("ok-plain")]
        for copy, name in zip(copies, "aba", strict=True):
            copy.set_scenario(name=name)

        assert [is_open_after(copy.sound()) for copy in copies] == [True, True, False]

    def test_an_issue_of_an_earlier_release_is_taken_up(self, is_open_after, copy_of):
        copy = copy_of("ok-plain")
        body = f"<!-- dsh-installcheck:tracking -->\n<!-- failing: {copy.id} -->\n"
        self.github.open_issue("dsh-installcheck: the plugin fails on a dsh release", body)

        assert [is_open_after(bundle) for bundle in (self.outage(copy_of("ok-plain")), copy.root)] == [True, False]

    def test_the_issue_stays_within_githubs_limit(self, is_open_after, recorded, tmp_path):
        ids = [cell_id(recorded, name, host) for name in ("ok-plain", "ok-tool") for host in (NPM, WHEEL)]
        bundle = copy_cells(recorded, ids, tmp_path / "bundle")
        for id in ids:
            long = {"expect": {"tools": [f"{number}-{'x' * 1400}" for number in range(12)]}}
            edit_json(bundle / "cells" / id / "cell.json", lambda cell, long=long: cell["scenario"].update(long))

        assert is_open_after(rejudge(bundle)) and 30_000 < len(self.github.state["issues"][0]["body"]) < 65_536

    def test_failures_past_the_issues_room_hold_it_open_until_every_cell_has_a_verdict(self, is_open_after, copy_of):
        crowd = [Slot(f"plugin-{os.urandom(16).hex()}", NPM, "npm", None, "web", "") for _ in range(SLOTS_LIMIT // 10)]
        packed = base64.b64encode(zlib.compress(msgspec.json.encode(crowd))).decode()
        self.github.open_issue(TITLE, f"{MARK}\n<!-- cells: {packed} -->\n")

        assert is_open_after(failing(copy_of("ok-plain")).sound())

        body = self.github.state["issues"][0]["body"]
        assert len(packed) > SLOTS_LIMIT > len(SLOTS.search(body)[1]) and len(body) < 65_536
        kept = msgspec.json.decode(zlib.decompress(base64.b64decode(SLOTS.search(body)[1])), type=list[Slot])
        assert kept[0] == crowd[0] and kept[-1] == OVERFLOW
        only_overflow = base64.b64encode(zlib.compress(msgspec.json.encode([OVERFLOW]))).decode()
        self.github.open_issue(TITLE, f"{MARK}\n<!-- cells: {only_overflow} -->\n")
        bundles = (self.outage(copy_of("ok-plain")), copy_of("ok-plain").root)
        assert [is_open_after(bundle) for bundle in bundles] == [True, False]
