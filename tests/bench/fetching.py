"""How many plugins a run clones from git at once."""

import os
import shutil
from itertools import accumulate

from tests.support.plugins import commit_all, make_plugin
from tests.support.tool import NPM

JOBS = 2
INSTALL = ("--host", NPM, "--depth", "install", "--trust-plugins", "--jobs", JOBS)
# The tool's own clone takes a second longer, as one over a network does. pnpm clones a local copy of it again.
NOTING_GIT = """#!/bin/sh
case "$*" in clone*--filter=*) ;; *) exec {git} "$@";; esac
echo 1 >> {log}; sleep 1; {git} "$@"; status=$?; echo -1 >> {log}; exit $status
"""


def git_entries(bench):
    folders, programs = [make_plugin(bench.new_folder(), f"from-git-{n}") for n in range(8)], bench.new_folder()
    for folder in folders:
        commit_all(folder, tag="v1")
    log = programs / "log"
    (programs / "git").write_text(NOTING_GIT.format(git=shutil.which("git"), log=log))
    (programs / "git").chmod(0o755)

    bench.tool("run", bench.plugin, *INSTALL)
    path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    ran = bench.tool("run", *(f"git+{folder.as_uri()}" for folder in folders), *INSTALL, env=path)
    most = max(accumulate(map(int, log.read_text().split())))
    bench.report("clones at once, of eight git entries", f"{most} in {ran.seconds:.1f} s", "as --jobs", most == JOBS)
