"""Find out which ranges a host refuses. It leaves a refused bundle out of the dump, by the rule that `add` applies."""

import json

from dsh_installcheck.api.ranges import Admission
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.recorder import write_files
from dsh_installcheck.formats.versions import HOST_PACKAGE
from dsh_installcheck.run import dsh
from dsh_installcheck.run.workspace import Workspace

NO_RELEASE = "<0.0.0-0"
STALE_PEERS = {"peerDependencies": {HOST_PACKAGE: NO_RELEASE}}
SOUND = "sound"
# The manifests to try. All but the sound one are named after the fields of Admission.
SPECIMENS: dict[str, dict[str, dict[str, str]]] = {
    SOUND: {"engines": {"dsh": "*"}, "peerDependencies": {HOST_PACKAGE: "*"}},
    "stale_peers": STALE_PEERS,
    "stale_engine": {"engines": {"dsh": NO_RELEASE}},
    "stale_peers_with_fitting_engine": {"engines": {"dsh": "*"}, **STALE_PEERS},
}


def try_admission(workspace: Workspace) -> Admission | None:
    """Find which specimens the host refuses, overwriting the profile. Return None if even the sound one is absent."""
    files: dict[str, object] = {"package.json": {"dsh": {"profile": {"bundles": list(SPECIMENS)}}}}
    for name, ranges in SPECIMENS.items():
        manifest = {"name": name, "version": "1.0.0", "dsh": {"bundle": {"patch": "./patch.yml"}}, **ranges}
        files[f"node_modules/{name}/package.json"] = manifest
        files[f"node_modules/{name}/patch.yml"] = [{"insert": [{"id": name, "name": name}]}]
    write_files(workspace.profile_folder, {name: json.dumps(data).encode() for name, data in files.items()})
    dsh.dump(workspace, layout.DUMP)
    admitted = {row.id for row in workspace.journal.rows(layout.DUMP) or ()}
    refused = {name: name not in admitted for name in SPECIMENS}
    return None if refused.pop(SOUND) else Admission(**refused)
