import re
import subprocess
import sys

import pytest
import yaml

from dsh_installcheck.scenario.file import load_scenario
from tests.support.plugins import commit_all, make_plugin, write_folder
from tests.support.tool import ROOT

SOURCE = "git+https://example.test/owner/repo@0123abc"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_changes_nothing_the_second_time_and_overwrites_only_by_force(cli, tmp_path):
    assert cli("init", "--no-features", make_plugin(tmp_path), "--from", SOURCE).code == 0
    first = files(tmp_path)
    assert cli("init", "--no-features", "--from", SOURCE).code == 0 and files(tmp_path) == first
    assert load_scenario(tmp_path / "scenarios" / "plugin.toml").hosts == ["declared"]
    assert all(
        SOURCE.encode() in first[path] for path in [tmp_path / "noxfile.py", *tmp_path.glob(".github/workflows/*")]
    )

    (tmp_path / "noxfile.py").write_text("mine")
    assert (
        "kept your own noxfile.py" in cli("init", "--no-features", "--from", SOURCE).out
        and (tmp_path / "noxfile.py").read_text() == "mine"
    )
    assert cli("init", "--no-features", "--from", SOURCE, "--force").code == 0 and files(tmp_path) == first


@pytest.mark.parametrize(
    "source", ["dsh-installcheck", 'https://example.test/"$(id)', "git+https://token@example.test/r"]
)
def test_init_refuses_a_bare_name_and_what_it_cannot_write_safely(cli, tmp_path, source):
    before = files(make_plugin(tmp_path))

    assert cli("init", "--no-features", "--from", source).code == 2 and files(tmp_path) == before


def nox(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "nox", *arguments], cwd=folder, capture_output=True, text=True)


def test_this_repository_lists_the_release_that_it_was_asked_for():
    listing = nox(ROOT, "-l").stdout

    assert "verify-0.1.7-rc.2" in listing and "verify-0.1.0-rc.8" in listing


def test_sessions_come_from_dsh_releases_and_from_the_command_line(tmp_path):
    make_plugin(tmp_path, dsh={"compatibility": {"dshReleases": {"0.3.0": "compatible"}}})
    (tmp_path / "noxfile.py").write_text("from dsh_installcheck.nox import register\nregister()\n")

    assert "verify-0.3.0" in nox(tmp_path, "-l").stdout
    assert "no folder or file at ./absent" in nox(tmp_path, "-s", "verify-v9.9.9-rc.1", "--", "./absent").stderr
    partial = nox(tmp_path, "--session=verify-0.1")
    assert partial.returncode == 1 and "not a full version" in partial.stderr


def test_init_looks_at_the_plugin_and_its_repository(cli, tmp_path):
    releases = {"0.3.0": "compatible", "0.4.0-rc.1+": "compatible"}
    dsh = {"client": {"platform": "web"}, "compatibility": {"dshReleases": releases}}
    built = make_plugin(tmp_path / "packages" / "a b", "built", main="lib/a.js", scripts={"build": "x"}, dsh=dsh)
    plain = make_plugin(tmp_path / "packages" / "plain", "@me/plain", scripts={"build": "x"})
    commit_all(tmp_path, "v1")
    write_folder(built, {"lib/a.js": "only on this machine"})

    assert cli("init", "--no-features", built, "--from", SOURCE, "--os", "linux", "--os", "windows").code == 0
    assert cli("init", "--no-features", plain, "--from", SOURCE).code == 0

    assert [load_scenario(folder / "scenarios/plugin.toml").build for folder in (built, plain)] == [True, False]
    jobs = [
        yaml.safe_load((tmp_path / f".github/workflows/dsh-check{end}.yml").read_text())["jobs"]["check"]
        for end in ("", "-me-plain")
    ]
    assert [job["steps"][1]["with"]["scenario"] for job in jobs] == [
        "packages/a b/scenarios/plugin.toml",
        "packages/plain/scenarios/plugin.toml",
    ]
    assert jobs[0]["strategy"]["matrix"]["runner"] == ["ubuntu-latest", "windows-latest"]
    assert "wrote" not in cli("init", "--no-features", plain, "--from", SOURCE).out and not (built / ".github").exists()
    for folder, sessions in ((built, ["verify-0.3.0", "verify-0.4.0-rc.1"]), (plain, ["verify"])):
        assert re.findall(r"\* (\S+)", nox(folder, "-l", "--script-mode", "none").stdout)[: len(sessions)] == sessions
