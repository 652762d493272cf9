"""Sealing and auditing."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs

from dsh_installcheck.audit.bundle import CELLS_WORTH_A_CORE, audited
from dsh_installcheck.bundle.record import encode
from dsh_installcheck.bundle.recorder import write_files
from dsh_installcheck.bundle.sealing import folder_digests, opened, seal
from dsh_installcheck.catalogue import RULESET
from dsh_installcheck.errors import DamagedEvidenceError
from dsh_installcheck.formats.archive import READ_AT_ONCE
from dsh_installcheck.report.statement import statement
from dsh_installcheck.report.summary import summary_markdown
from tests.support.bundles import cell_id, copy_cells, edit_json, rehash, rejudge, unpack
from tests.support.plugins import plugin_files, tarball
from tests.support.tool import COMMAND, NPM, ROOT, WHEEL

COMMITTED = sorted([*ROOT.glob("evidence/*.tar.gz"), *ROOT.glob("tests/bundles/**/*.tar.gz")])


def sealed(folder, archive):
    archive.parent.mkdir(exist_ok=True)
    with opened(folder) as (_, digests):
        seal(folder, digests, archive)
    return archive


@pytest.mark.parametrize(
    "bundle", [one for one in COMMITTED if not one.name.startswith("false-")], ids=lambda bundle: bundle.name
)
def test_every_committed_bundle_opens_whole_and_keeps_its_verdicts(bundle):
    with audited(bundle) as audit:
        assert {result.id: result.verdict for result in audit.results} == audit.recorded


def test_the_recorded_cases_keep_their_verdicts(recorded):
    with audited(recorded.root) as audit:
        assert {result.id: result.verdict for result in audit.results} == audit.recorded


@pytest.mark.parametrize(("name", "code"), [("ok-plain", 0), ("dup-host-id", 1)])
def test_audit_exits_with_the_verdict(cli, copy_of, tmp_path, name, code):
    folder = copy_of(name).root
    for bundle in (folder, sealed(folder, tmp_path / "b.tar.gz")):
        ran = cli("audit", bundle, "--json")
        assert (ran.code, ran.json["integrity"], ran.json["verdict"]) == (code, "intact", ran.json["recorded_verdict"])


def test_sealing_twice_gives_the_same_bytes(copy_of, tmp_path):
    first, second = copy_of("ok-plain").root, copy_of("ok-plain").root
    for path in second.rglob("*"):
        os.utime(path, (1, 1))
        path.chmod(0o700)

    assert sealed(first, tmp_path / "a/b.tar.gz").read_bytes() == sealed(second, tmp_path / "c/b.tar.gz").read_bytes()


def test_files_of_every_size_come_back_from_the_archive_and_from_tar(tmp_path):
    sizes = [edge + off for edge in (1, 512, READ_AT_ONCE, 3 * READ_AT_ONCE) for off in (-1, 0, 1)]
    files = {f"plan/{size}": os.urandom(size) for size in sizes}
    write_files(tmp_path / "in", files)

    seal(tmp_path / "in", folder_digests(tmp_path / "in"), tmp_path / "b.tar.gz")

    with opened(tmp_path / "b.tar.gz") as (evidence, _):
        assert {name: evidence.read(name) for name in evidence.names("plan")} == files
    subprocess.run(["tar", "-xf", "b.tar.gz"], cwd=tmp_path, check=True)
    assert {name: (tmp_path / "b" / name).read_bytes() for name in files} == files


@pytest.mark.parametrize("name", ["/etc/a", "../a", "plan/../../a", "plan/..", "C:/a", "plan\\a", "plan/\0"])
def test_a_name_outside_the_bundle_is_refused(copy_of, name):
    with opened(copy_of("ok-plain").root) as (evidence, _), pytest.raises(DamagedEvidenceError, match="outside"):
        evidence.read(name)


def test_changing_any_byte_of_any_file_fails(copy_of, tmp_path):
    folder = copy_of("ok-plain").root
    archive = sealed(folder, tmp_path / "b.tar.gz")

    @settings(max_examples=3, suppress_health_check=list(HealthCheck))
    @given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
    def flip(place, mask):
        for path in [archive, *(path for path in folder.rglob("*") if path.is_file())]:
            data = bytearray(original := path.read_bytes())
            data[int(place * len(data))] ^= mask
            path.write_bytes(data)
            with pytest.raises(DamagedEvidenceError), audited(archive if path == archive else folder):
                pass
            path.write_bytes(original)

    flip()


def drop_duplicate(copy):
    copy.replace("main/dump-added.stdout", "sample-dup-host-id\n- id: timer", "sample-dup-host-id\n- id: other")


def relabel(copy, **changes):
    copy.edit("cell.json", lambda r: r["host"].update(version="0.1.7-rc.2", reported_version="0.1.7-rc.2", **changes))
    copy.sound()


def record_as(copy, ruleset, **changes):
    """A consistent bundle, as a release with other rules would have written it."""
    result = structs.replace(copy.judge(), **changes)
    (copy.cell / "verdict.json").write_bytes(encode(result))
    (copy.cell / "statement.json").write_bytes(statement(result))
    (copy.root / "summary.md").write_text(summary_markdown([result]))
    edit_json(copy.root / "bundle.json", lambda index: index.update(ruleset=ruleset, judge=""))
    rehash(copy.root)


def turn_under_ruleset_1(copy):
    record_as(copy, 1, verdict="pass", observed="pass", blame=None, findings=[])


FORGERIES = {
    "a row taken out": (
        "ok-plain",
        lambda c: c.replace("main/dump-added.stdout", "- id: sample-ok-plain\n  name: sample-ok-plain\n", ""),
    ),
    "a duplicate renamed": ("dup-host-id", drop_duplicate),
    "a host row edited": ("ok-plain", lambda c: c.replace("main/dump-removed.stdout", "id: timer", "id: timex")),
    "the verdict turned": (
        "dup-host-id",
        lambda c: c.edit("verdict.json", lambda r: r.update(verdict="pass", blame=None, findings=[])),
    ),
    "the statement turned": ("dup-host-id", lambda c: c.replace("statement.json", "FAILED", "PASSED")),
    "the host renamed": (
        "ok-plain",
        lambda c: [c.replace(name, '"0.1.0-rc.8"', '"0.1.7-rc.2"') for name in ("cell.json", "verdict.json")],
    ),
    "the tarball swapped": ("ok-plain", lambda c: next(c.root.glob("plugins/*")).write_bytes(tarball(plugin_files()))),
    "the lock edited": ("ok-plain", lambda c: next(c.root.glob("hosts/*/pnpm-lock.yaml")).write_text("")),
    "a cell unlisted": ("ok-plain", lambda c: edit_json(c.root / "bundle.json", lambda index: index.update(cells=[]))),
    "a path outside": (
        "ok-plain",
        lambda c: c.edit("cell.json", lambda r: r["attempts"][0]["controls"].update(base="../..")),
    ),
    "the summary edited": ("dup-host-id", lambda c: c.replace("../../summary.md", "| fail |", "| pass |")),
    "the summary's heading edited": ("dup-host-id", lambda c: c.replace("../../summary.md", "1 failed", "1 passed")),
    "a message edited": (
        "dup-host-id",
        lambda c: [c.replace(name, "is used by 2 rows", "is fine") for name in ("verdict.json", "../../summary.md")],
    ),
    "the depth edited": ("ok-plain", lambda c: c.edit("verdict.json", lambda r: r.update(depth="install"))),
    "a failed boot left out": ("late-crash", lambda c: (c.set_scenario(depth="install"), c.sound())),
    "an operation edited": (
        "ok-plain",
        lambda c: c.replace("verdict.json", '"rollback": "unknown"', '"rollback": "passed"'),
    ),
    "the profile edited": ("ok-plain", lambda c: (c.edit("cell.json", lambda r: r.update(profile="sdk")), c.sound())),
    "Node edited": (
        "ok-plain",
        lambda c: (c.edit("cell.json", lambda r: r["toolchain"].update(node="26.0.0")), c.sound()),
    ),
    "the date edited": (
        "ok-plain",
        lambda c: (c.edit("cell.json", lambda r: r.update(started="2031-01-01T00:00:00Z")), c.sound()),
    ),
    "the host relabelled as of today": ("ok-plain", lambda c: relabel(c, resolve="today")),
    "the host relabelled as a wheel": ("ok-plain", lambda c: relabel(c, source="wheel")),
    "the host relabelled as a local one": ("ok-plain", lambda c: relabel(c, source="path")),
    "the verdict turned under an earlier ruleset": ("dup-host-id", turn_under_ruleset_1),
    "a broken record": ("ok-plain", lambda c: (c.cell / "cell.json").write_text("[]")),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_an_edit_is_exposed_even_when_it_is_hashed_again(cli, copy_of, forgery):
    name, forge = FORGERIES[forgery]
    copy = copy_of(name)
    forge(copy)
    rehash(copy.root)

    ran = cli("audit", copy.root, "--json")

    assert (ran.code, ran.json["integrity"]) == (4, "damaged")
    assert cli("report", copy.root).code == 4


def test_a_relabelled_wheel_is_exposed(cli, copy_of):
    relabel(copy := copy_of("ok-plain", WHEEL))

    assert "it was run from" in cli("audit", copy.root).err


@pytest.mark.parametrize("shard", [None, [1, 2]])
@pytest.mark.parametrize("planned", [1, 2])
def test_a_deleted_cell_is_exposed(cli, recorded, tmp_path, shard, planned):
    good, bad = (cell_id(recorded, "export-removed", host) for host in (NPM, WHEEL))
    bundle = copy_cells(recorded, [good, bad], tmp_path / "bundle")
    edit_json(bundle / "bundle.json", lambda index: index.update(shard=shard))
    assert cli("audit", rejudge(bundle)).code == 1
    shutil.rmtree(bundle / "cells" / bad)
    edit_json(bundle / "bundle.json", lambda index: index.update(cells=[good], planned=planned))
    rehash(bundle)

    assert cli("audit", bundle).code == 4


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("summary.md", "| fail |", "| pass |"),
        ("cells/*host-copy*/verdict.json", '"install": "failed"', '"install": "passed"'),
    ],
)
def test_an_edit_of_a_released_bundle_is_exposed(cli, tmp_path, name, old, new):
    (file,) = unpack(ROOT / "tests/bundles/c971329/failing.tar.gz", tmp_path).glob(name)
    file.write_text(file.read_text().replace(old, new))
    rehash(tmp_path / "bundle")

    assert cli("audit", tmp_path / "bundle").code == 4


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda root: (root / "extra").write_text(""), "extra is not listed"),
        (lambda root: (root / "link").symlink_to("bundle.json"), "link"),
        (lambda root: (root / "bundle.json").unlink(), "bundle.json is missing"),
        (lambda root: (root / "SHA256SUMS").rename(root / "progress.jsonl"), "incomplete"),
    ],
)
def test_damage_is_named(cli, copy_of, damage, complaint):
    root = copy_of("ok-plain").root
    damage(root)

    ran = cli("audit", root)

    assert ran.code == 4 and complaint in ran.err


@pytest.mark.parametrize(
    "content", [b"", b"plain text", gzip.compress(b"not a tar", mtime=0), tarball({"../escape": ""})]
)
def test_an_archive_that_is_no_bundle(cli, tmp_path, content):
    (tmp_path / "b.tar.gz").write_bytes(content)

    assert cli("audit", "b.tar.gz").code == 4


def test_another_ruleset_is_not_tampering(cli, copy_of):
    copy = copy_of("host-copy")
    record_as(copy, RULESET + 1, verdict="pass", observed="pass", blame=None, findings=[])

    report = cli("audit", copy.root, "--json").json

    assert (report["integrity"], report["recorded_verdict"], report["verdict"]) == ("intact", "pass", "fail")


def test_unknown_fields_are_ignored_and_an_unknown_format_is_not_damage(cli, copy_of):
    copy = copy_of("ok-plain")
    copy.edit("cell.json", lambda record: record.update(later=1))
    copy.set_scenario(later=1)
    rehash(copy.root)
    assert cli("audit", copy.root).code == 0

    (copy.root / "bundle.json").write_text(json.dumps({"format": 99}))
    rehash(copy.root)
    ran = cli("audit", copy.root)
    assert ran.code == 2 and "upgrade" in ran.err


def test_what_a_killed_audit_unpacked_is_removed_by_the_next(copy_of, tmp_path, short_temporary):
    archive, env = sealed(copy_of("ok-plain").root, tmp_path / "b.tar.gz"), {**os.environ, "TMPDIR": short_temporary}
    dies = "import os, sys, pathlib, dsh_installcheck.bundle.sealing as bundle\n"
    dies += "with bundle.opened(pathlib.Path(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", dies, archive], env=env, check=True)
    assert list(short_temporary.rglob("SHA256SUMS"))

    subprocess.run([*COMMAND, "audit", archive], env=env, capture_output=True, check=True)

    assert not list(short_temporary.iterdir())


def test_a_forgery_in_any_cores_share_of_a_large_bundle_is_exposed(recorded, tmp_path):
    """In a process of its own, since only one without threads shares the work."""
    folder = shutil.copytree(recorded.root, tmp_path / "bundle")
    ids = recorded.index.cells
    assert len(ids) >= 2 * CELLS_WORTH_A_CORE

    def audit():
        return subprocess.run([*COMMAND, "audit", folder, "--json"], capture_output=True, text=True)

    assert [cell["id"] for cell in json.loads(audit().stdout)["cells"]] == ids
    edit_json(folder / "cells" / ids[-1] / "verdict.json", lambda verdict: verdict.update(depth="scan"))
    rehash(folder)
    ran = audit()
    assert ran.returncode == 4 and ids[-1] in ran.stderr
