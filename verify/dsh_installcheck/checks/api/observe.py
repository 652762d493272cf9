from concurrent.futures import Future, ThreadPoolExecutor

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.api import facts
from dsh_installcheck.api.reading import read_tarball
from dsh_installcheck.api.references import FOLDER, OF_NEIGHBOURS, READING
from dsh_installcheck.api.surface import surface_control
from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner
from dsh_installcheck.run.workspace import Testbed

REMEMBERED = 256
_reader = ThreadPoolExecutor(1)
_readings: dict[tuple[str, str], Future[bytes]] = {}


class _Offers(msgspec.Struct):
    server: dict[str, object] = {}
    browser: dict[str, object] = {}


def read_ahead(runner: Runner) -> None:
    """Start reading the plugins' code in the background. Read the host's surface before a plugin can change it."""
    for plugin in (runner.plugin, *runner.testbed.neighbours):
        _reading(runner.testbed, plugin)
    runner.record_control(facts.CONTROL, surface_control(runner.testbed, remember_failure=not runner.attempt.scans))


def references(runner: Runner) -> None:
    recorder, testbed = Recorder(runner.testbed.provisioner.machine), runner.testbed
    recorder.attach(f"{READING}.json", _reading(testbed, runner.plugin).result())
    if testbed.neighbours:
        readings = (decode_from_node(_reading(testbed, one).result(), _Offers) for one in testbed.neighbours)
        recorder.attach(f"{OF_NEIGHBOURS}.json", msgspec.json.encode(list(readings)))
    runner.recording.files |= under(f"{runner.attempt.record.folder}/{FOLDER}", recorder.files())


def _reading(testbed: Testbed, plugin: PackedPlugin) -> Future[bytes]:
    key = (testbed.provisioner.settings.run_id, plugin.record.sha256)
    known = _readings.pop(key, None)
    if known is None or (known.done() and known.exception()):
        known = _reader.submit(read_tarball, testbed.tools, plugin.tarball(testbed.tarballs), plugin.package)
    _readings[key] = known
    if len(_readings) > REMEMBERED:
        del _readings[next(iter(_readings))]
    return known


OBSERVER = Observer({sequence.SURFACE: read_ahead, sequence.CODE: references})
