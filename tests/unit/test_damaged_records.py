"""No record that is missing, unreadable or unknown yields a pass. The bundle is the published one, of real hosts."""

import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.errors import DamagedEvidenceError
from dsh_installcheck.judge.verdict import judge_cell
from tests.support.bundles import edit_json, unpack
from tests.support.produced import noted
from tests.support.tool import ROOT, WHEEL


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Its folder, and the id of its cell on the npm host."""
    (archive,) = (ROOT / "evidence").glob("*.tar.gz")
    root = unpack(archive, tmp_path_factory.mktemp("published"))
    (cell_id,) = (id for id in Evidence(root).index.cells if "_on_npm" in id)
    assert verdict_of(root, cell_id) == "pass"
    return root, cell_id


def verdict_of(root, cell_id):
    try:
        return noted(judge_cell(Evidence(root), cell_id)).verdict
    except DamagedEvidenceError:
        return "damaged"


def records_of(root, cell_id):
    """All that the run recorded, as found on disk."""
    folders = [f"cells/{cell_id}", *Evidence(root).cell(cell_id).attempts[0].controls.values()]
    files = sorted(path for folder in folders for path in (root / folder).rglob("*") if path.is_file())
    return [path for path in files if path.name not in ("verdict.json", "statement.json")]


def passing_with(damage, files, root, cell_id):
    """The files that can be damaged in that way, each in turn, while the cell still passes."""
    assert len(files) > 10
    passing = []
    for path in files:
        whole = path.read_bytes()
        path.unlink() if damage is None else path.write_bytes(damage(whole))
        try:
            passing += [path.relative_to(root).as_posix()] * (verdict_of(root, cell_id) == "pass")
        finally:
            path.write_bytes(whole)
    return passing


def test_no_file_can_be_missing(published):
    assert passing_with(None, records_of(*published), *published) == []


# Each example judges the cell once for each record, which is too slow to shrink.
@settings(max_examples=4, phases=[Phase.generate])
@given(st.floats(0, 0.9), st.sampled_from([b"", b"\xff\x00", b"<html>"]))
def test_no_record_can_be_cut_short_or_garbled(published, share, garbage):
    records = [path for path in records_of(*published) if path.suffix == ".json"]

    assert passing_with(lambda whole: whole[: int(len(whole) * share)] + garbage, records, *published) == []


@pytest.mark.parametrize("other", ['{"of": ["another", "kind"]}', '[["of", "another", "kind"]]', "null"])
def test_no_record_can_be_of_an_unknown_kind(published, other):
    records = [path for path in records_of(*published) if path.suffix == ".json"]

    assert passing_with(lambda _: other.encode(), records, *published) == []


def test_a_record_of_a_later_sequence_is_not_passed_on_what_this_release_knows_of_it(copy_of):
    copy = copy_of("ok-plain")
    copy.edit("cell.json", lambda record: record.update(sequence=99))

    assert copy.judge().verdict == "inconclusive"


def test_a_record_without_its_reading_does_not_pass(copy_of):
    copy = copy_of("ok-plain")
    (copy.cell / "api" / "uses.json").unlink()

    assert copy.judge().verdict == "inconclusive"


def test_half_a_surrogate_pair_loses_nothing_of_a_record(copy_of):
    copy = copy_of("api-client-module-gone", WHEEL)
    edit_json(copy.cell / "api" / "uses.json", lambda reading: reading["server"]["services"].update({"a\ud800": None}))

    assert json.dumps("\ud800")[1:-1] in (copy.cell / "api" / "uses.json").read_text()
    assert [found.check for found in copy.judge().findings if found.severity == "error"] == [
        "browser.error",
        "api.load",
    ]
