"""Start the host with the probe mounted, and wait for the probe to stop it."""

import functools
import json
import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import CLEAN_EXITS
from dsh_installcheck.formats.messages import PROBE_ROW, WEB_ADDRESS
from dsh_installcheck.provision.network.settings import preloading, with_node_options
from dsh_installcheck.run import dsh
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.process import Command, Outcome

PROBE = Path(__file__).resolve().with_name("probe") / "row.mjs"
PRELOAD, SUPPLY = PROBE.with_name("preload.cjs"), PROBE.with_name("supply.cjs")
BOOT_SECONDS = 120.0
# A row outside the host that shows no progress for this long is hung, unless the scenario sets a timeout.
STALL_SECONDS = 30.0
REPORT_SECONDS = 3.0
# A process that still runs this long after the host has stopped counts as kept alive.
LINGER_SECONDS = 3.0
SHORT_WAIT_SECONDS = 0.1
ATTACHMENT_LIMIT = 16 * 1024 * 1024
LOADER_VARIABLES = ("LD_", "GCONV_", "GLIBC_", "MALLOC_", "LOCPATH", "NLSPATH")
# The orders (the input) for each topic's part of the probe, keyed by the file of that part.
Parts = dict[Path, Any]


def start_host(
    workspace: Workspace,
    step: str,
    launch: Launch,
    parts: Parts | None = None,
    *,
    core: Mapping[str, object] | None = None,
    window: float = 0,
    dialogue: bool = False,
    overlays: Sequence[Path] = (),
    supplied: Sequence[str] = (),
    wrap: Callable[[Command], Command] | None = None,
    folder: Path | None = None,
    without_variable: bool = False,
    in_control: bool = False,
    counts_blocks: bool = False,
    on_settled: Callable[[bytes], None] | None = None,
) -> Outcome:
    """Start the host with the probe, wait until it ends, and record the step and the probe's report.

    `core` has switches of the probe's core, and `window` is the number of seconds to watch for a late crash.
    `supplied` are packages that the host lacks, which get empty imitations. `wrap` puts a driver around the host,
    which shares `folder` with the probe. `without_variable` unsets DSH_HOME.
    `on_settled` gets the first report that has the rows.
    With `counts_blocks`, V8 counts each block of code that runs, and so does each Node that the host starts.
    Only with `in_control` does a silent probe end the step early, since an idle plugin can block the whole host.
    """
    scenario = workspace.testbed.scenario
    folder = folder or workspace.new_folder("probe")
    workspace.before_plugin_code()
    seconds = scenario.timeout or BOOT_SECONDS
    on_terminal = scenario.terminal and wrap is None
    timing = {
        "deadline": (time.time() + seconds) * 1000,
        "stallMs": (scenario.timeout or STALL_SECONDS) * 1000,
        "windowMs": window * 1000,
        "lingerMs": 1000 * (SHORT_WAIT_SECONDS if workspace.testbed.skips_waits else LINGER_SECONDS),
    }
    port = workspace.model_port if scenario.converses else None
    orders: dict[str, Any] = {
        **timing,
        "terminal": on_terminal,
        "modelPort": port,
        "plugin": launch.plugin,
        "ownPackages": launch.members or [launch.plugin],
        "answersAnyModel": workspace.testbed.answers_any_model,
        **(core or {}),
    }
    for_preload = {"DSH_INSTALLCHECK_BLOCKS": os.fspath(folder / "counts")} if counts_blocks else {}
    for_preload |= {"DSH_INSTALLCHECK_PACKAGES": "|".join(orders["ownPackages"])} if launch.plugin else {}
    orders["services"] = scenario.service if launch.plugin else []
    for_preload |= {"DSH_INSTALLCHECK_TASK": os.fspath(folder / "task.json")} if orders["services"] else {}
    for_preload |= {"DSH_INSTALLCHECK_SUPPLY": json.dumps(supplied)} if supplied else {}
    orders["childCounts"] = os.fspath(folder / "counts")
    orders["tools"] = os.fspath(workspace.testbed.tools.parser)
    orders["addressFile"] = os.fspath(address := workspace.stage / f"{folder.name}.address")
    orders["parts"] = [{"module": os.fspath(module), "orders": own} for module, own in (parts or {}).items()]
    (folder / "task.json").write_bytes(msgspec.json.encode(orders))
    # The name is a file URL, because Node would take a Windows drive letter for the scheme of a URL.
    probe = {"id": PROBE_ROW, "name": PROBE.as_uri(), "config": {"folder": str(folder)}}
    # dsh reads the overlay as YAML, and JSON is valid YAML.
    (overlay := folder / "overlay.json").write_bytes(
        msgspec.json.encode([*launch.overlay(workspace), {"insert": [probe]}])
    )

    def has_reached(*phases: str) -> bool:
        report = read_attachment(folder / "report.json") or b""
        return any(f'"phase":"{phase}"'.encode() in report for phase in phases)

    argv = dsh.launch_argv(workspace, [*overlays, overlay], dsh.WEB_ARGUMENTS if launch.web else ())
    command = replace(
        workspace.command(argv, _model_variables(port) | for_preload),
        timeout=seconds + REPORT_SECONDS,
        keep_stdin_open=True,
        on_stdout=_AddressWatcher(address),
        meanwhile=_once_settled(folder / "report.json", on_settled),
        # The deadline is for starting. A host that has started gets as long again to be inspected and to stop.
        overtime=lambda: (
            window + max(seconds, 20) * (1 + len(scenario.turn) + 2 * bool(wrap))
            if has_reached("settled", "observed")
            else 0
        ),
        overdue=(lambda: not (folder / "report.json").exists()) if in_control else None,
    )
    # Without a sandbox, Node would add each plugin's code to the cache.
    if workspace.testbed.sandbox:
        is_bare = in_control and not (workspace.testbed.neighbours or workspace.testbed.user_patch or scenario.env)
        command = dsh.with_compile_cache(workspace, command, may_write=is_bare)
    if workspace.testbed.skips_waits:
        command = replace(command, leak_grace=SHORT_WAIT_SECONDS)
    # A control is watched too, so that what the watching costs is not counted against the plugin.
    is_watched = bool(launch.plugin) or step in (layout.BOOT, layout.SECOND_START)
    preloads = map(preloading, [*[PRELOAD] * is_watched, *[SUPPLY] * bool(supplied)])
    variables = functools.reduce(with_node_options, [*preloads, scenario.env], dict[str, str]())
    command = _with_variables(wrap(command) if wrap else command, variables, without_variable)
    if on_terminal:
        from dsh_installcheck.system.terminal import run_on_terminal

        lines = [(line.expect, line.send) for line in scenario.dialogue] if dialogue else []
        # A plugin may ask its questions only the first time.
        due = 0 if step in (layout.SECOND_START, layout.WITH_VARIABLE) else len(lines)
        outcome, played = run_on_terminal(command, lines, lambda played: played >= due and has_reached("observed"))
        workspace.recorder.step(step, command, outcome)
        workspace.remove_planted_links()
        workspace.recorder.note(layout.note_of(step, layout.PLAYED), played)
    else:
        outcome = workspace.run(step, command)
    if (report := read_attachment(folder / "report.json")) is not None:
        workspace.recorder.attach(layout.report_file(step), report)
    elif in_control and outcome.timed_out and outcome.seconds < seconds:
        workspace.recorder.note(layout.note_of(step, layout.SILENT), True)
    for kind in ("requests", "events"):
        if data := read_attachment(folder / f"{kind}.jsonl"):
            workspace.recorder.attach(f"{step}.{kind}.jsonl", data)
    return outcome


def _once_settled(file: Path, tell: Callable[[bytes], None] | None) -> Callable[[], None]:
    def look() -> None:
        nonlocal tell
        if tell and b'"phase":"settled"' in (report := read_attachment(file) or b""):
            tell(report)
            tell = None

    return look


def _model_variables(port: int | None) -> dict[str, str]:
    address = f"http://127.0.0.1:{port}"
    return (
        {"DEEPSEEK_BASE_URL": address, "DEEPSEEK_SEARCH_BASE_URL": address, "DEEPSEEK_API_KEY": "scripted-key"}
        if port
        else {}
    )


def _with_variables(command: Command, variables: Mapping[str, str], without_dsh_home: bool) -> Command:
    env = {name: value for name, value in command.env.items() if not (without_dsh_home and name == "DSH_HOME")}
    # Loader variables are set only inside the sandbox: a replayed scenario may be a stranger's, and LD_PRELOAD would
    # act on the sandbox's own program. Other variables stay off the command line, which every local user can read.
    inside = {name: value for name, value in variables.items() if command.sandbox and name.startswith(LOADER_VARIABLES)}
    env = with_node_options(env, {name: value for name, value in variables.items() if name not in inside})
    settings = [f"{name}={value}" for name, value in inside.items()]
    return replace(command, env=env, sandbox=[*command.sandbox, *(["env", *settings] if settings else [])])


def ended_cleanly(outcome: Outcome) -> bool:
    return outcome.exit in CLEAN_EXITS


def read_attachment(path: Path) -> bytes | None:
    """Read a regular file of limited size, or return None. A plugin could make it a link, a pipe, or endless."""
    try:
        status = path.lstat()
        return path.read_bytes() if stat.S_ISREG(status.st_mode) and status.st_size <= ATTACHMENT_LIMIT else None
    except OSError:
        return None


class _AddressWatcher:
    """Hands the address that the web profile prints, token included, to the probe."""

    def __init__(self, target: Path) -> None:
        self._target, self._recent, self._found = target, b"", False

    def __call__(self, chunk: bytes) -> None:
        if self._found:
            return
        self._recent = self._recent[-1024:] + chunk
        if match := WEB_ADDRESS.search(self._recent):
            self._found = True
            draft = self._target.with_suffix(".draft")
            with draft.open("xb") as stream:
                stream.write(match[1])
            draft.replace(self._target)
