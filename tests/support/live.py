"""Plugins with tests of their own, as an author has them."""

import os
import shutil
import subprocess
import sysconfig

from dsh_installcheck.publishing.scaffold import TEMPLATES
from tests.support.tool import NODE_MODULES, NPM, ROOT

SLICE = ROOT / "tests" / "live" / "slice"
WEATHER = ROOT / "docs" / "examples" / "weather"
VITEST = ["node", NODE_MODULES / "vitest" / "vitest.mjs", "run"]


def checkout(source, folder):
    """Copy a plugin, and give it vitest and the file that `init` writes."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    (folder / "tests").mkdir(exist_ok=True)
    shutil.copy(TEMPLATES / "loader.txt", folder / "tests" / "dsh-installcheck.cjs")
    (folder / "node_modules").mkdir()
    (folder / "node_modules" / "vitest").symlink_to(NODE_MODULES / "vitest")
    return folder


def start_tests(tool, folder, command, host=NPM):
    path = os.pathsep.join([sysconfig.get_path("scripts"), tool.env["PATH"]])
    env = tool.env | {"PATH": path, "DSH_INSTALLCHECK_HOST": host, "NO_COLOR": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=folder, env=env, encoding="utf-8", **pipes)


def run_tests(*arguments, **options):
    with start_tests(*arguments, **options) as process:
        printed, _ = process.communicate(timeout=600)
    return process.returncode, printed
