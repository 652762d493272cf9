"""Run Windows programs under Wine."""

import subprocess
from pathlib import Path

from tests.support.tool import ROOT, Ran
from tests.wine.prefix import PROGRAMS, environment

# Wine takes TEMP from its registry, whatever it is started with. Node hangs on a pipe of Linux, so it gets Python's.
LAUNCHER = """
import os, subprocess, sys
os.environ["TEMP"] = os.environ["TMP"] = sys.argv[1]
done = subprocess.run(sys.argv[2:], stdin=subprocess.DEVNULL, capture_output=True)
sys.stdout.buffer.write(done.stdout)
sys.stderr.buffer.write(done.stderr)
sys.exit(done.returncode)
"""
TOOL = ("python.exe", "-m", "dsh_installcheck")
SECONDS = 1200


def windows(word):
    return "Z:" + str(word).replace("/", "\\") if isinstance(word, Path) else word


class Wine:
    def __init__(self, cwd, temporary, cache):
        self.cwd, self.temporary = cwd, temporary
        places = {"WINEPATH": PROGRAMS, "PYTHONPATH": ROOT / "verify", "DSH_INSTALLCHECK_CACHE": cache}
        self.env = environment() | {name: windows(path) for name, path in places.items()}

    def start(self, *words, **env):
        return subprocess.Popen(
            ["wine", "python.exe", "-c", LAUNCHER, *map(windows, (self.temporary, *words))],
            cwd=self.cwd,
            env=self.env | {name: windows(value) for name, value in env.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def finish(self, process):
        try:
            out, err = process.communicate(timeout=SECONDS)
        finally:
            process.kill()
        assert "Traceback" not in err, err
        return Ran(process.returncode, out, err, self.cwd)

    def __call__(self, *words, **env):
        return self.finish(self.start(*words, **env))
