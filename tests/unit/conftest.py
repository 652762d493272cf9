import shutil
import signal

import pytest

from dsh_installcheck.cli import main
from tests.support.bundles import cell_id, copy_cells
from tests.support.cell_copy import Copy
from tests.support.produced import note_options
from tests.support.tool import NPM, Ran


@pytest.fixture
def cli(tmp_path, capsys, monkeypatch):
    """The command line, in this process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSH_INSTALLCHECK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def call(*arguments):
        note_options(arguments)
        try:
            code = main([str(word) for word in arguments])
        except SystemExit as stop:
            code = stop.code
        captured = capsys.readouterr()
        assert "Traceback" not in captured.err, captured.err
        return Ran(code, captured.out, captured.err, tmp_path)

    return call


@pytest.fixture
def copy_of(recorded, tmp_path_factory):
    def make(name, host=NPM, *, restarts_calibrated=False):
        id = cell_id(recorded, name, host)
        copy = Copy(copy_cells(recorded, [id], tmp_path_factory.mktemp("bundle")), id)
        if restarts_calibrated:
            # Only a cell whose second start was faulted has had the sound specimen started again.
            longer = recorded.cell(cell_id(recorded, "second-start-fails", host)).attempts[0].controls["calibration"]
            shutil.copytree(recorded.root / longer, copy.root / longer)
            copy.edit("cell.json", lambda record: record["attempts"][0]["controls"].update(calibration=longer))
        return copy

    return make
