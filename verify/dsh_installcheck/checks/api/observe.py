from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.api import facts
from dsh_installcheck.api.frames import note_places
from dsh_installcheck.api.reading import read_plugin
from dsh_installcheck.api.references import FOLDER, OF_NEIGHBOURS, READING
from dsh_installcheck.api.surface import surface_control
from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Alerts, Runner
from dsh_installcheck.run.workspace import Testbed

REMEMBERED = 256
_reader = ThreadPoolExecutor(1)
_readings: dict[tuple[str, str], Future[bytes]] = {}


class _Offers(msgspec.Struct):
    server: dict[str, object] = {}
    browser: dict[str, object] = {}


def read_ahead(runner: Runner) -> None:
    """Start reading the plugins' code in the background. Read the host's surface before a plugin can change it."""
    readings = _readings_for(runner)
    runner.finish(sequence.SURFACE, _read_surface)
    if runner.alerts and not runner.attempt.scans:
        # The reader has one thread, so this runs when the readings above are done.
        _reader.submit(_alert, runner.snapshot(), runner.alerts, readings)


def _read_surface(runner: Runner) -> None:
    runner.record_control(facts.CONTROL, surface_control(runner.testbed, remember_failure=not runner.attempt.scans))


def _alert(runner: Runner, alerts: Alerts, readings: Sequence[Future[bytes]]) -> None:
    _record(runner, readings)
    alerts.show(runner.attempt, runner.judge(runner.attempt, [sequence.CODE]))


def references(runner: Runner) -> None:
    _record(runner, _readings_for(runner))


def _readings_for(runner: Runner) -> list[Future[bytes]]:
    return [_reading(runner.testbed, plugin) for plugin in (runner.plugin, *runner.testbed.neighbours)]


def _record(runner: Runner, readings: Sequence[Future[bytes]]) -> None:
    recorder, (own, *others) = Recorder(runner.testbed.provisioner.machine), readings
    recorder.attach(f"{READING}.json", own.result())
    if others:
        offers = [decode_from_node(reading.result(), _Offers) for reading in others]
        recorder.attach(f"{OF_NEIGHBOURS}.json", msgspec.json.encode(offers))
    runner.recording.files |= under(f"{runner.attempt.record.folder}/{FOLDER}", recorder.files())


def _reading(testbed: Testbed, plugin: PackedPlugin) -> Future[bytes]:
    key = (testbed.provisioner.settings.run_id, plugin.record.sha256)
    known = _readings.pop(key, None)
    if known is None or (known.done() and known.exception()):
        known = _reader.submit(read_plugin, testbed.tools, plugin, testbed.tarballs)
    _readings[key] = known
    if len(_readings) > REMEMBERED:
        del _readings[next(iter(_readings))]
    return known


OBSERVER = Observer(
    {
        sequence.CONTROL: lambda runner: runner.start_early(sequence.SURFACE, _read_surface),
        sequence.SURFACE: read_ahead,
        sequence.CODE: references,
        sequence.END: note_places,
    }
)
