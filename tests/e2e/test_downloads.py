"""What a run with several cells asks of the registry and of git, and how often."""

import json
import shutil
import subprocess
import sys

from dsh_installcheck.provision.plugins.spec import WORTH_A_BATCH
from tests.support.plugins import commit_all, make_plugin, make_tarball, plugin_files
from tests.support.tool import NPM

# Each clone waits for a second one to begin.
SLOW_GIT = """#!{python}
import os, pathlib, sys, time
if "clone" in sys.argv:
    (begun := pathlib.Path(__file__).with_name("begun")).mkdir(exist_ok=True)
    (begun / str(os.getpid())).touch()
    deadline = time.monotonic() + 60
    while len(os.listdir(begun)) < 2:
        assert time.monotonic() < deadline, "no other clone began"
        time.sleep(0.05)
os.execv({git!r}, ["git", *sys.argv[1:]])
"""


USES_LIBRARY = """
import value from 'library'
export function apply() { if (value !== 'as published') throw new Error(value) }
"""
# It changes its own copy, which is a hard link to a file in its pnpm store.
VANDAL = """
import fs from 'node:fs'
import { createRequire } from 'node:module'
export function apply() {
  fs.writeFileSync(createRequire(import.meta.url).resolve('library'), "module.exports = 'changed'")
}
"""


def test_no_plugin_changes_a_dependency_that_another_gets(tool, registry, tmp_path):
    manifest = json.dumps({"name": "library", "version": "1.0.0"})
    registry.publish({"package.json": manifest, "index.js": "module.exports = 'as published'"})
    first, second = (
        make_tarball(tmp_path / f"{name}.tgz", name, code, dependencies={"library": "1"})
        for name, code in (("a", VANDAL), ("b", USES_LIBRARY))
    )

    ran = tool.check(first, second, "--no-use", "--profile", "bare", "--late-window", "0", "--jobs", "1")

    assert [cell["operations"]["start"] for cell in ran.json["cells"]] == ["passed"] * 2


def test_a_long_list_is_pinned_as_a_short_one_is(tool, registry, tmp_path):
    declares = {"bundle": {"patch": "./cordis.patch.yml"}, "compatibility": {"dshReleases": {NPM: "compatible"}}}
    for name in ("@scope/tagged", *(f"plain-{number}" for number in range(WORTH_A_BATCH))):
        registry.publish(plugin_files(name, dsh=declares))
    for version, tag in (("1.5.0", "old"), ("2.0.0-rc.1", "next")):
        registry.publish(plugin_files("@scope/tagged", version=version, dsh=declares), tag=tag)
    awkward = ["@scope/tagged@next", "absent", "@scope/tagged@^1.2", "plain-0@9.9.9", "plain-1@no-such-tag", "./gone"]
    registry.token = "planted-token"
    (tmp_path / "npmrc").write_text(f"//{registry.address}/:_authToken={registry.token}\n")
    tool.env["NPM_CONFIG_USERCONFIG"] = str(tmp_path / "npmrc")

    def planned(entries):
        (tmp_path / "plugins.txt").write_text("\n".join(entries))
        return tool("plan", "--plugins", "plugins.txt", "--host", "declared").out.splitlines()

    short = planned(awkward)
    registry.requests.clear()
    plain = [f"plain-{number}" for number in range(2, WORTH_A_BATCH)]

    assert planned([*awkward, *plain]) == [*short, *(f"{name}-1.0.0_on_npm-{NPM}" for name in plain)]
    assert short[0] == f"scope-tagged-2.0.0-rc.1_on_npm-{NPM}" and short[2].startswith("scope-tagged-1.5.0_")
    assert registry.requests.count("/plain-2") == 1

    registry.fail("/plain-3", 503, times=2)
    assert planned([*awkward, *plain])[-len(plain) :] == [f"{name}-1.0.0_on_npm-{NPM}" for name in plain]


def test_git_entries_are_fetched_as_many_at_once_as_there_are_jobs(tool, tmp_path):
    for name in "ab":
        commit_all(make_plugin(tmp_path / name, name), tag="v1")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").write_text(SLOW_GIT.format(python=sys.executable, git=shutil.which("git")))
    (tmp_path / "bin" / "git").chmod(0o755)
    addresses = [f"git+{(tmp_path / name).as_uri()}" for name in "ab"]

    ran = tool(
        *("run", *addresses, "--host", NPM, "--depth", "install", "--trust-plugins", "--jobs", "2", "--json"),
        env={"PATH": f"{tmp_path / 'bin'}:{tool.env['PATH']}"},
    )

    assert [cell["verdict"] for cell in ran.json["cells"]] == ["pass"] * 2


def test_a_tag_that_looks_like_a_commit_is_pinned_too(tool, tmp_path):
    commit_all(folder := make_plugin(tmp_path / "plugin"), tag="20260101")
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()

    for ref, pinned in (("20260101", commit), (commit[:8], commit[:8])):
        (cell,) = tool("plan", f"git+{folder.as_uri()}#{ref}", "--host", NPM, "--json").json["include"]
        assert cell["plugin"].endswith(f"#{pinned}")
