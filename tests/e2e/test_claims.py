import json
import shutil

from tests.support.bundles import cell_id, copy_cells, edit_json, rejudge
from tests.support.plugins import make_plugin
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

    right = tool("claims", plugin, bundle, "--write", "--json")
    assert right.code == 0
    assert right.json["claims"][0] == {
        "version": NPM,
        "declared": "compatible",
        "evidence": "compatible",
        "sources": "npm",
    }
    written = json.loads(manifest.read_bytes())["dsh"]["compatibility"]
    assert written["dshReleases"] == {"0.2.1-rc.2": "incompatible", NPM: "compatible"}
    assert written["dshOperations"]["0.2.1-rc.2"] == {
        "install": "failed",
        "start": "unknown",
        "uninstall": "unknown",
        "rollback": "unknown",
    }

    # Each claim is confirmed as it stands, and on the kind of host that it was verified on.
    confirmed = tool("run", plugin, "--host", "declared", "--depth", "install", "--json")
    cells = [(cell["host"]["source"], cell["verdict"], cell["observed"]) for cell in confirmed.json["cells"]]
    assert (confirmed.code, cells) == (0, [("npm", "pass", "pass"), ("wheel", "pass", "fail")])
    assert tool.install(plugin, "--since", confirmed.bundle, host=WHEEL).code == 1


def test_claims_are_read_from_the_packed_manifest(tool, recorded, tmp_path):
    claim = "npm pkg set dsh.compatibility.dshReleases[9.9.9]=compatible"
    plugin = make_plugin(
        tmp_path / "plugin",
        scripts={"prepack": f"cp package.json .saved; {claim}", "postpack": "mv .saved package.json"},
    )

    ran = tool("claims", plugin, copy_cells(recorded, [cell_id(recorded, "ok-plain", NPM)], tmp_path / "bundle"))

    assert ran.code == 1 and "9.9.9 is declared compatible" in ran.out and "Packing changes" in ran.out


def test_the_stores_newest_three_pass_over_canary_and_deprecated_releases(tool, recorded, registry, tmp_path):
    for version in ("1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.5.0-canary.1"):
        registry.publish_library("@deepseek-ai/dsh", version)
    registry.publish_library("@deepseek-ai/dsh", "1.4.0", deprecated="broken")
    bundle = copy_cells(recorded, [cell_id(recorded, "ok-plain", NPM)], tmp_path / "bundle")

    assert "newest three dsh releases (1.1.0, 1.2.0, 1.3.0)" in tool("claims", PLUGINS / "ok-plain", bundle).out
