"""What a run with several cells fetches, beside the last release."""

import os
import shutil
from contextlib import closing
from itertools import accumulate

from tests.bench.measure import RELEASED
from tests.support.plugins import commit_all, make_plugin, make_tarball
from tests.support.registry import Registry
from tests.support.tool import NPM

JOBS = 2
INSTALL = ("--host", NPM, "--depth", "install", "--trust-plugins", "--jobs", JOBS)
# The tool's own clone takes a second longer, as one over a network does. pnpm clones a local copy of it again.
NOTING_GIT = """#!/bin/sh
case "$*" in clone*--filter=*) ;; *) exec {git} "$@";; esac
echo 1 >> {log}; sleep 1; {git} "$@"; status=$?; echo -1 >> {log}; exit $status
"""


def downloads(bench):
    plugins = [make_tarball(bench.folder / f"{name}.tgz", name, dependencies={"library": "1"}) for name in "abcd"]

    def count(env):
        with closing(Registry()) as registry:
            registry.publish_library("library", "1.0.0")
            bench.tool("run", *plugins, *INSTALL, env=env | registry.env)
            return sum(path.endswith(".tgz") for path in registry.requests)

    ours, theirs = count({}), count(bench.released)
    bench.report("downloads of a dependency of four cells", f"{ours}, and {theirs} at {RELEASED}", "1", ours == 1)


def git_entries(bench):
    folders, programs = [make_plugin(bench.new_folder(), f"from-git-{n}") for n in range(8)], bench.new_folder()
    for folder in folders:
        commit_all(folder, tag="v1")
    log = programs / "log"
    (programs / "git").write_text(NOTING_GIT.format(git=shutil.which("git"), log=log))
    (programs / "git").chmod(0o755)

    def most_at_once(env):
        log.write_text("")
        path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        ran = bench.tool("run", *(f"git+{folder.as_uri()}" for folder in folders), *INSTALL, env=env | path)
        return max(accumulate(map(int, log.read_text().split()))), ran.seconds

    for env in ({}, bench.released):
        bench.tool("run", bench.plugin, *INSTALL, env=env)
    (ours, fast), (theirs, slow) = most_at_once({}), most_at_once(bench.released)
    value = f"{ours} in {fast:.1f} s, and {theirs} in {slow:.1f} s at {RELEASED}"
    bench.report("clones at once, of eight git entries", value, f"{JOBS}, as --jobs", ours == JOBS)
