import json
import shutil

from tests.support.bundles import cell_id, copy_cells, edit_json, rejudge
from tests.support.tool import NPM, PLUGINS, WHEEL


def test_claims_are_checked_against_the_evidence_and_written_from_it(tool, recorded, tmp_path):
    plugin = shutil.copytree(PLUGINS / "peer-range-stale", tmp_path / "plugin")
    manifest = plugin / "package.json"
    ids = [cell_id(recorded, "peer-range-stale", host) for host in (NPM, WHEEL)]
    bundle, unsure = (copy_cells(recorded, ids, tmp_path / name) for name in ("bundle", "unsure"))
    for id in ids:
        edit_json(
            unsure / "cells" / id / "cell.json",
            lambda cell: cell.update(problems=[{"check": "host.absent", "message": "gone"}]),
        )
    edit_json(manifest, lambda data: data["dsh"].update(compatibility={"dshReleases": {"0.2.1-rc.2": "compatible"}}))
    before = manifest.read_bytes()

    wrong = tool("claims", plugin, bundle)
    assert wrong.code == 1 and "contradicts it (wheel)" in wrong.out
    excluded = tool("claims", plugin, rejudge(unsure), "--write")
    assert excluded.code == 1 and "own ranges exclude it" in excluded.out and manifest.read_bytes() == before

    assert tool("claims", plugin, bundle, "--write").code == 0
    written = json.loads(manifest.read_bytes())["dsh"]["compatibility"]
    assert written["dshReleases"] == {"0.2.1-rc.2": "incompatible", NPM: "compatible"}
    assert written["dshOperations"]["0.2.1-rc.2"] == {
        "install": "failed",
        "start": "unknown",
        "uninstall": "unknown",
        "rollback": "unknown",
    }
