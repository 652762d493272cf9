"""Run the tool as a user would."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.produced import note_options, note_output

ROOT = Path(__file__).resolve().parents[2]
PLUGINS = ROOT / "tests" / "plugins"
NODE_MODULES = ROOT / "tests" / "js" / "node_modules"
EXAMPLE = ROOT / "scenarios" / "example"
NPM, WHEEL = "0.1.0-rc.8", "wheel:0.2.1-rc.2"
OLD_WHEEL = "wheel:0.1.5-rc.1"
EACH_HOST = [NPM, pytest.param(WHEEL, marks=pytest.mark.long)]
COMMAND = [sys.executable, "-m", "dsh_installcheck"]


@dataclass
class Ran:
    code: int
    out: str
    err: str
    cwd: Path

    def __post_init__(self):
        note_output(self.out)

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def cell(self):
        (cell,) = self.json["cells"]
        return cell

    @property
    def bundle(self):
        return self.cwd / self.json["bundle"]

    @property
    def folder(self):
        return self.bundle.with_name(self.bundle.name.removesuffix(".tar.gz"))

    def read(self, name):
        return (self.folder / "cells" / self.cell["id"] / name).read_text("utf-8")

    def steps(self, journal="main"):
        return {step["name"]: step for step in json.loads(self.read(f"{journal}/journal.json"))}

    def everything(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())

    def said(self, check):
        return said(self.cell, check)

    @property
    def features(self):
        return {f"{one['kind']} {one['name']}": one["state"] for one in self.cell["features"]}

    @property
    def flagged(self):
        return flagged(self.cell)


def said(cell, check):
    """The messages of one check, joined. Fails if there is none."""
    messages = [found["message"] for found in cell["findings"] if found["check"] == check]
    assert messages, json.dumps(cell["findings"], indent=1)
    return "\n".join(messages)


def flagged(cell):
    return {found["check"]: found["message"] for found in cell["findings"] if found["severity"] != "note"}


class Tool:
    """Each test has its own working folder and temporary folder, so what a run leaves behind can be seen."""

    def __init__(self, cwd, temporary, cache):
        self.cwd, self.temporary, self.cache = cwd, temporary, cache
        self.env = {**os.environ, "DSH_INSTALLCHECK_CACHE": str(cache), "TMPDIR": str(temporary)}

    def use_cache(self, cache):
        self.cache, self.env["DSH_INSTALLCHECK_CACHE"] = cache, str(cache)

    def start(self, *arguments, env=None, prefix=()):
        note_options(arguments)
        return subprocess.Popen(
            [*map(str, prefix), *COMMAND, *map(str, arguments)],
            cwd=self.cwd,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def finish(self, process):
        try:
            out, err = process.communicate(timeout=900)
        finally:
            process.kill()
        assert "Traceback" not in err, err
        return Ran(process.returncode, out, err, self.cwd)

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def check(self, plugin, *arguments, host=NPM, default_jobs=False, **options):
        # Two tests run at once, so neither has a spare core. A later --jobs overrides this one.
        jobs = [] if default_jobs else ["--jobs", 1]
        return self("run", "--host", host, "--json", *jobs, plugin, *arguments, **options)

    def install(self, plugin, *arguments, **options):
        return self.check(plugin, *arguments, "--depth", "install", **options)

    def scenario(self, plugin, text, *arguments, **options):
        """These tests are not about late crashes, so they do not wait for one."""
        (self.cwd / "scenario.toml").write_text(f"late-window = 0\n{text}", "utf-8")
        return self.check(plugin, "--scenario", "scenario.toml", *arguments, **options)

    def start_only(self, plugin, text="", *arguments, host=NPM, **options):
        """Without first use, in the host's lightest profile. Each other choice costs a control and a calibration."""
        profile = "sdk-minimal" if host == WHEEL else "bare"
        return self.scenario(plugin, f'use = false\nprofile = "{profile}"\n{text}', *arguments, host=host, **options)

    def processes(self):
        """What is running in, or was started from, this test's folders."""
        marks = (str(self.temporary), str(self.cwd))
        found = []
        for process in psutil.process_iter(["cwd", "cmdline", "environ", "status", "ppid"]):
            places = [process.info["cwd"] or "", (process.info["environ"] or {}).get("TMPDIR", "")]
            if process.info["status"] != psutil.STATUS_ZOMBIE and any(place.startswith(marks) for place in places):
                found.append(process)
        return found


def wait_for_line(process, text):
    """Read the tool's progress up to a line that holds `text`."""
    seen = []
    for line in process.stderr:
        seen.append(line)
        if text in line:
            return
    raise AssertionError(f"{text!r} never came: {seen}")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
