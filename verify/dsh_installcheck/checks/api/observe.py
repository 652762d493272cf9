from concurrent.futures import Future, ThreadPoolExecutor

from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.checks.api import facts
from dsh_installcheck.checks.api.reading import read_tarball
from dsh_installcheck.checks.api.surface import surface_control
from dsh_installcheck.provision.plugin import PackedPlugin
from dsh_installcheck.run.attempt import Runner
from dsh_installcheck.run.workspace import Testbed

REMEMBERED = 64
_reader = ThreadPoolExecutor(1)
_readings: dict[tuple[str, str], Future[bytes]] = {}


def read_ahead(runner: Runner) -> None:
    """While dsh's commands run. The surface is read now, before any plugin could change the host."""
    for plugin in (runner.plugin, *runner.testbed.neighbours):
        _reading(runner.testbed, plugin)
    runner.use_control(facts.CONTROL, surface_control(runner.testbed, remember_failure=not runner.attempt.scans))


def uses(runner: Runner) -> None:
    recorder, testbed = Recorder(runner.testbed.provisioner.machine), runner.testbed
    recorder.attach(f"{facts.USES}.json", _reading(testbed, runner.plugin).result())
    for number, neighbour in enumerate(testbed.neighbours, 1):
        recorder.attach(f"{facts.neighbour_note(number)}.json", _reading(testbed, neighbour).result())
    runner.recording.files |= under(f"{runner.attempt.record.folder}/{facts.FOLDER}", recorder.files())


def _reading(testbed: Testbed, plugin: PackedPlugin) -> Future[bytes]:
    key = (testbed.provisioner.settings.run_id, plugin.record.sha256)
    known = _readings.pop(key, None)
    if known is None or (known.done() and known.exception()):
        known = _reader.submit(read_tarball, testbed.tools, plugin.tarball(testbed.tarballs), plugin.package)
    _readings[key] = known
    if len(_readings) > REMEMBERED:
        del _readings[next(iter(_readings))]
    return known
