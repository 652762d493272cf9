"""The copy in which a folder is packed, and what counts as its sources."""

import os
import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsh_installcheck.provision.plugins.source_digest import SourceDigest
from dsh_installcheck.provision.plugins.source_tree import SourceTree
from dsh_installcheck.provision.plugins.working_copy import WorkingCopy
from dsh_installcheck.system import scratch
from dsh_installcheck.system.linux import Sandbox
from dsh_installcheck.system.process import Command, run
from dsh_installcheck.system.scratch import scratch_folder
from tests.support.plugins import commit_all, contents_of, make_plugin, write_folder

WORKSPACE = {
    "package.json": "{}",
    "pnpm-workspace.yaml": "packages: [packages/*]",
    ".gitignore": "node_modules\nlib\n",
    "node_modules/.modules.yaml": "",
    "node_modules/compiler/index.js": "compiler",
    "packages/sibling/package.json": "{}",
    "packages/one/lib/index.js": "built",
}


@pytest.fixture
def plugin(tmp_path):
    folder = make_plugin(write_folder(tmp_path / "top", WORKSPACE) / "packages/one")
    (folder / "empty").mkdir()
    (folder / "node_modules/@own").mkdir(parents=True)
    (folder / "node_modules/@own/sibling").symlink_to("../../../sibling")
    (folder / "absolute").symlink_to(folder / "lib")
    commit_all(tmp_path / "top", "v1")
    return folder


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_script_has_all_that_the_folder_has_and_changes_none_of_it(plugin, tmp_path, sandboxed):
    sandbox = Sandbox(shutil.which("bwrap")) if sandboxed else None
    before = contents_of(tmp_path / "top")
    reads = "git describe --tags; git status --short; cat lib/index.js ../../node_modules/compiler/index.js"
    places = "empty/a absolute/a node_modules/@own/sibling/a ../../node_modules/compiler/index.js ../../.git/a"
    with scratch_folder() as folder:
        copy = WorkingCopy(SourceTree.read(plugin), folder / "source")
        copy.add_repository()
        copy.add_sources()
        copy.add_dependencies(sandbox)
        prefix = sandbox.arguments(readable=copy.borrowed, writable=[folder], overlays=copy.overlays) if sandbox else []
        script = f"{reads}; tee {places}; rm -r lib ../../node_modules/*"

        outcome = run(Command(["sh", "-ec", script], copy.folder, {"PATH": os.defpath}, 30, prefix))

        assert (copy.top / "packages/sibling/a").exists()
    assert (outcome.exit, outcome.output) == (0, "v1\n M absolute\nbuiltcompiler")
    assert contents_of(tmp_path / "top") == before and not folder.exists()


def test_without_a_script_no_dependency_is_copied(plugin, tmp_path):
    copy = WorkingCopy(SourceTree.read(plugin), tmp_path / "copy")

    copy.add_sources()
    copy.add_workspace_links()

    assert [path.name for path in (copy.top / "node_modules").iterdir()] == [".modules.yaml"]
    assert (copy.folder / "node_modules/@own/sibling").resolve() == copy.top / "packages/sibling"
    assert copy.folder.stat().st_mtime_ns == plugin.stat().st_mtime_ns


def test_a_repository_of_dot_files_is_not_copied_with_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = make_plugin(write_folder(tmp_path, {".netrc": ""}) / "plugin")
    commit_all(tmp_path, "v1")

    assert SourceTree.read(folder).top == folder


def test_what_init_writes_is_no_source(cli, plugin):
    def digest():
        return SourceDigest(SourceTree.read(plugin)).of_build(())

    before = digest()

    assert cli("init", "--no-features", plugin, "--from", "https://example.test/tool.whl").code == 0
    assert digest() == before
    write_folder(plugin, {"scenarios/read-by-the-build.toml": ""})
    assert digest() != before


def test_runs_take_turns_in_a_named_folder_and_do_not_wait_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    seen = []

    def visit():
        with scratch_folder(name="sample") as folder:
            seen.append((folder, (folder / "first").exists()))

    with scratch_folder(name="sample") as first:
        (first / "first").touch()
        with monkeypatch.context() as impatient:
            impatient.setattr(scratch, "TURN_SECONDS", 0)
            visit()
        (waiting := threading.Thread(target=visit)).start()
        waiting.join(0.2)
    waiting.join()

    assert seen[0][0] != first and seen[1] == (first, False)


def test_no_run_removes_the_folder_of_the_one_that_comes_next(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(scratch, "POLL_SECONDS", 0)

    def visit(number):
        with scratch_folder(name="sample") as folder:
            (folder / "own").write_text(str(number))
            time.sleep(0.001)
            return folder if (folder / "own").read_text() == str(number) else None

    with ThreadPoolExecutor(3) as threads:
        (place,) = set(threads.map(visit, range(100)))

    assert place.parent == tmp_path.resolve()
