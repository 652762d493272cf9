import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.removal.facts import DELETED, STORE_CHANGED
from dsh_installcheck.provision.cache.fingerprint import fingerprint
from dsh_installcheck.run import dsh
from dsh_installcheck.run.boot import start_host
from dsh_installcheck.run.keeping import set_aside
from dsh_installcheck.run.listing import dsh_home_paths, host_state, list_files
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Workspace


@contextmanager
def watching_the_home(runner: Runner) -> Iterator[None]:
    workspace = runner.workspace
    store, present = _store_state(workspace), dsh_home_paths(workspace)
    yield
    # This is noted now, since the host's next command writes some of its files again.
    workspace.recorder.note(DELETED, [name for name, path in present.items() if not os.path.lexists(path)])
    if _store_state(workspace) != store:
        workspace.recorder.note(STORE_CHANGED, True)


def remove(runner: Runner) -> None:
    runner.watcher.plugin_stopped()
    if runner.testbed.keep:
        set_aside(runner.workspace)
    dsh.remove(runner.workspace, layout.REMOVE, runner.attempt.name)


def residue(runner: Runner) -> None:
    runner.workspace.recorder.note(layout.FILES, list_files(runner.workspace))
    if runner.attempt.uses:
        runner.workspace.recorder.note(layout.HOST_STATE, host_state(runner.workspace))


def boot_without(runner: Runner) -> None:
    parts = runner.orders(lambda topic: topic.at_boot_without)
    start_host(runner.workspace, layout.REBOOT, runner.launch, parts, core={"abrupt": True})


def _store_state(workspace: Workspace) -> str:
    with suppress(OSError):
        return fingerprint(workspace.pnpm_state / "store")[0]
    return ""


OBSERVER = Observer(
    {sequence.REMOVE: remove, sequence.RESIDUE: residue, sequence.BOOT_WITHOUT: boot_without},
    around_boot={sequence.REMOVE: watching_the_home},
)
