"""Follow the frames of the recorded stack traces through the plugin's source maps."""

import msgspec

from dsh_installcheck.api.reading import read_plugin
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.recorder import Recorder, under
from dsh_installcheck.run.runner import Runner

MOST_FRAMES = 2000


def note_places(runner: Runner) -> None:
    attempt, testbed, files = runner.attempt, runner.testbed, runner.recording.files
    own = [data for name, data in files.items() if name.startswith(f"{attempt.record.folder}/")]
    texts = (data.decode(errors="replace") for data in own if b"node_modules" in data)
    if frames := list(dict.fromkeys(frame for text in texts for frame in attempt.frames(text)))[:MOST_FRAMES]:
        answer = msgspec.json.decode(read_plugin(testbed.tools, runner.plugin, testbed.tarballs, frames))
        if places := {frame: answer[frame] for frame in frames if frame in answer}:
            (recorder := Recorder(testbed.provisioner.machine)).note(attempt.package.sha256[:12], places)
            files |= under(f"{attempt.record.folder}/{layout.PLACES}", recorder.files())
