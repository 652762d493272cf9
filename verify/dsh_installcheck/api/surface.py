"""Read a host's surface from inside it, once for each host."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from dsh_installcheck.api import facts
from dsh_installcheck.api.admission import SPECIMENS, try_admission
from dsh_installcheck.api.ranges import ADMISSION
from dsh_installcheck.api.reading import read_files
from dsh_installcheck.bundle import layout
from dsh_installcheck.formats.digests import data_digest, file_digest
from dsh_installcheck.formats.package import package_of
from dsh_installcheck.provision.toolchain.tools import Tools
from dsh_installcheck.run.baseline import boot_with_repairs
from dsh_installcheck.run.control import Control, cached
from dsh_installcheck.run.launch import Launch
from dsh_installcheck.run.workspace import Testbed, open_workspace
from dsh_installcheck.scenario.model import DEFAULT_PROFILE, Scenario

HERE = Path(__file__).parent
_of_this_run: dict[tuple[str, str], Control] = {}


class _Probed(msgspec.Struct):
    surface: dict[str, Any]


def surface_control(testbed: Testbed, *, remember_failure: bool = False) -> Control:
    """Return the control with the host's surface. If it worked it holds no times, so its folder never varies."""
    key = (testbed.provisioner.settings.run_id, testbed.host.record.digest)
    if known := _of_this_run.get(key):
        return known
    own = testbed.scenario
    scenario = Scenario(use=False, timeout=own.timeout if (own.timeout or 0) > 120 else None)
    bare = replace(
        testbed, scenario=scenario, profile=DEFAULT_PROFILE, neighbours=(), user_patch=None, private=None, keep=False
    )
    readers = data_digest([file_digest(path) for path in sorted(HERE.rglob("*.*js*"))], SPECIMENS)
    control = cached(bare, facts.CONTROL, readers, lambda: _read(bare))
    if control.worked or remember_failure:
        for stale in [other for other in _of_this_run if other[0] != key[0]]:
            del _of_this_run[stale]
        _of_this_run[key] = control
    return control


def _read(testbed: Testbed) -> Control:
    with open_workspace(testbed) as workspace:
        parts = {HERE / "probe.mjs": str(testbed.tools.parser)}
        boot_with_repairs(workspace, Launch(web=True, turn_rows=[]), parts, core={"abrupt": True})
        if (probed := workspace.journal.probed(layout.BOOT, _Probed)) is None:
            return Control(workspace.recorder.files(), worked=False)
        admission = try_admission(workspace)
    files = {facts.SURFACE: msgspec.json.encode(probed.surface), facts.SPECIMEN: _specimen(testbed.tools)}
    if admission:
        files[ADMISSION] = msgspec.json.encode(admission)
    return Control({f"{name}.json": data for name, data in files.items()}, worked=True)


def _specimen(tools: Tools) -> bytes:
    texts = {path.name: path.read_text("utf-8") for path in sorted((HERE / "specimen").iterdir())}
    files = [(name, len(text.encode()), io.BytesIO(text.encode())) for name, text in texts.items()]
    return read_files(tools, files, package_of(texts))
