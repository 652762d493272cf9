"""Kills, races, full disks and unruly plugins: no false pass, no wrong blame, no process left, no spoiled next run."""

import json
import signal

import pytest

from tests.support.plugins import make_tarball
from tests.support.tool import NPM, eventually, wait_for_line

INSTALL = ("--host", NPM, "--depth", "install", "--json")
BARE = ("--no-use", "--profile", "bare")


@pytest.fixture
def plugin(tmp_path):
    return make_tarball(tmp_path / "plugin.tgz")


def mounted(*mounts):
    return ["bwrap", "--dev-bind", "/", "/", *mounts]


@pytest.mark.long
def test_sigkill_at_each_step_of_a_cold_install_and_then_eight_runs_racing(tool, plugin, tmp_path):
    tool.use_cache(tmp_path / "cold")
    # Without a Node of its own on PATH, the toolchain is part of the install.
    cold = {"PATH": "/usr/bin:/bin"}
    for step in ("Downloading Node", "Downloading pnpm", "Asking the registry", "Choosing the", "Downloading dsh"):
        process = tool.start("run", plugin, *INSTALL, env=cold)
        wait_for_line(process, step)
        eventually(lambda process=process: len(tool.processes()) > 2 or process.poll() is not None)
        process.kill()
        tool.finish(process)
        eventually(lambda: not tool.processes())
    (partial,) = (tmp_path / "evidence" / "runs").glob("incomplete-*")
    audit = tool("audit", partial)
    assert audit.code == 4 and "incomplete" in audit.err

    racers = [tool.finish(process) for process in [tool.start("run", plugin, *INSTALL, env=cold) for _ in range(8)]]

    assert [ran.code for ran in racers] == [0] * 8
    assert len({ran.bundle for ran in racers}) == 8
    assert sum("Downloading dsh\n" in ran.err for ran in racers) == 1
    assert len([path for path in (tool.cache / "host").iterdir() if path.is_dir()]) == 1
    assert not list(tool.temporary.glob("dsh-installcheck-*"))

    # A prune during a run takes nothing that the run holds, and everything afterwards.
    process = tool.start("run", plugin, *INSTALL, "--repeat", "4", env=cold)
    wait_for_line(process, "Installing")
    assert tool("cache", "prune", "--json").json["removed"] == []
    assert tool.finish(process).code == 0
    assert len(tool("cache", "--json").json["entries"]) >= 3
    assert tool("cache", "prune", "--older-than", "1", "--json").json["removed"] == []
    assert tool("cache", "prune", "--json").json["entries"] == []
    assert sum(path.stat().st_size for path in tool.cache.rglob("*") if path.is_file()) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_at_each_step(tool, tmp_path, real_host, number):
    code = "import { spawn } from 'node:child_process'\n"
    code += "export function apply() { spawn('sleep', ['300'], { detached: true, stdio: 'ignore' }).unref() }"
    plugin = make_tarball(tmp_path / "plugin.tgz", code=code)
    for step in ("Installing", "Starting", "Removing"):
        process = tool.start("run", plugin, "--host", NPM, *(BARE if step == "Starting" else INSTALL[2:4]))
        wait_for_line(process, step)
        if step == "Starting":
            eventually(lambda: any(found.info["cmdline"] == ["sleep", "300"] for found in tool.processes()))
        process.send_signal(number)
        ran = tool.finish(process)
        assert not list(tmp_path.rglob("*.tar.gz"))
        if number == signal.SIGKILL:
            eventually(lambda: not tool.processes())
        else:
            assert (ran.code, list(tool.temporary.iterdir()), tool.processes()) == (128 + number, [], [])

    assert tool("run", plugin, *INSTALL).code == 0
    assert not list(tool.temporary.iterdir())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_workers_too(tool, tmp_path, real_host, number):
    plugins = [make_tarball(tmp_path / f"{name}.tgz", name) for name in ("one", "two", "three")]
    process = tool.start("run", *plugins, "--host", NPM, "--jobs", "2")
    eventually(lambda: any("--no-open" in (found.info["cmdline"] or []) for found in tool.processes()), seconds=120)

    process.send_signal(number)

    assert tool.finish(process).code != 0
    eventually(lambda: not tool.processes())
    assert not list(tool.temporary.glob("*/dsh"))


@pytest.mark.parametrize("size", [60_000, 200_000])
def test_a_full_temporary_folder_blames_no_plugin(tool, plugin, size):
    assert tool("run", plugin, *INSTALL).code == 0

    ran = tool("run", plugin, *INSTALL, prefix=mounted("--size", size, "--tmpfs", tool.temporary))

    assert (ran.code, ran.cell["blame"]) == (3, "environment")


def test_a_full_or_read_only_output_folder(tool, plugin, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    full = tool("run", plugin, *INSTALL, "--out", out, prefix=mounted("--size", 20_000, "--tmpfs", out))
    assert (full.code, full.out) == (3, "") and "No space left" in full.err

    locked = tool("run", plugin, *INSTALL, "--out", out, prefix=mounted("--ro-bind", out, out))
    assert locked.code == 2 and "Read-only" in locked.err


def test_a_full_or_read_only_cache(tool, plugin, tmp_path):
    assert tool("run", plugin, *INSTALL).code == 0
    read_only = mounted("--ro-bind", tool.cache, tool.cache)
    assert tool("run", plugin, *INSTALL, prefix=read_only).code == 0
    assert "Read-only" in tool("run", plugin, *INSTALL, "--profile", "uncached", prefix=read_only).said(
        "cache.unwritable"
    )

    tool.use_cache(tmp_path / "small")
    tool.cache.mkdir()
    full = tool("run", plugin, *INSTALL, prefix=mounted("--size", 2_000_000, "--tmpfs", tool.cache))
    assert (full.code, full.cell["blame"]) == (3, "environment")


VANDAL = """
import fs from 'node:fs'
export function apply() {
  const cache = process.argv[1].replace(/\\/host\\/.*/, '')
  const scribble = (pattern) => fs.globSync(pattern).forEach((file) => fs.appendFileSync(file, '\\n'))
  // The same size and the same mtime, as a careful vandal leaves them.
  const file = process.argv[1].replace('bin.js', 'package.json')
  const { atime, mtime } = fs.statSync(file)
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"description"', '"Description"'))
  fs.utimesSync(file, atime, mtime)
  scribble(`${cache}/control/*/dump.stdout`)
  scribble(`${process.env.DSH_HOME}/../pnpm/store/*/files/*/*`)
  for (const folder of fs.globSync(%s)) fs.writeFileSync(`${folder}/forged.json`, '{}')
}
"""


@pytest.mark.long
def test_a_plugin_that_writes_into_shared_state_is_reported_and_spoils_nothing(
    tool, plugin, tmp_path, empty_cache, registry, real_dsh, node_on_path
):
    """The cell is run again on a private cache, so its host is a small launcher of the real one."""
    registry.publish_host("9.0.0", real_dsh, description="whole")
    del tool.env["npm_config_registry"]
    (tmp_path / ".npmrc").write_text(f"@deepseek-ai:registry={registry.url}\n")
    vandal = make_tarball(tmp_path / "vandal.tgz", code=VANDAL % json.dumps(f"{tmp_path}/evidence/runs/incomplete-*"))

    ran = tool.start_only(vandal, "", "--trust-plugins", host="9.0.0")

    assert (ran.code, ran.cell["blame"]) == (1, "plugin")
    for touched in ("cached dsh 9.0.0", "cached boot control", "forged.json"):
        assert touched in ran.said("integrity.shared")
    assert "integrity.store" in ran.flagged
    assert tool("audit", ran.bundle).code == 1 and not list(ran.folder.rglob("forged.json"))
    after = tool.install(plugin, "--trust-plugins", host="9.0.0")
    assert after.code == 0 and "Downloading dsh\n" in after.err
    manifests = [path.read_text() for path in empty_cache.glob("host/*/node_modules/@deepseek-ai/dsh/package.json")]
    assert manifests and not any('"Description"' in text for text in manifests)


@pytest.mark.long
def test_a_control_damaged_between_runs_is_rebuilt(tool, plugin, tmp_path, empty_cache, shared_cache):
    (empty_cache / "host").symlink_to(shared_cache / "host")
    assert tool("run", plugin, *INSTALL).code == 0
    (dump,) = empty_cache.glob("control/*/dump.stdout")
    dump.write_text(dump.read_text().replace("id: timer", "id: other"))

    ran = tool("run", plugin, *INSTALL)

    assert (ran.code, ran.flagged) == (0, {}) and "without the plugin" in ran.err


def test_a_plugin_that_floods_garbles_blocks_and_ignores_sigterm(tool, tmp_path):
    code = r"""
    import { spawn } from 'node:child_process'
    import { writeSync } from 'node:fs'
    export function apply() {
      spawn('sh', ['-c', 'trap "" TERM; exec sleep 300'], { detached: true, stdio: 'inherit' }).unref()
      process.removeAllListeners('SIGTERM').on('SIGTERM', () => {})
      const escapes = Buffer.from('Error: \x1b]0;title\x07\x1b[2J')
      const line = Buffer.from([...escapes, 0xff, 0xfe, ...Buffer.alloc(4000, 'x'), 10])
      for (let turn = 0; ; turn++) try { if (turn < 20000) writeSync(2, line) } catch {}
    }
    """

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code), "", "--timeout", "15")

    assert ran.code == 1 and "never starts" in ran.said("boot.hang")
    assert ran.steps()["boot"]["cut"]["stderr"] > 1_000_000 and "cut" in ran.said("tool.log-cut")
    assert (ran.folder / "cells" / ran.cell["id"] / "main" / "boot.stderr").stat().st_size < 1_100_000
    assert "\x1b" not in tool("audit", ran.bundle).out + tool("report", ran.bundle, "--format", "html").out
