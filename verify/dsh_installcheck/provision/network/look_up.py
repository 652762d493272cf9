"""Ask the registry about many plugins in one process, since starting pnpm for each takes longer than its answer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dsh_installcheck.provision.network.access import installer
from dsh_installcheck.provision.network.settings import preloading
from dsh_installcheck.provision.provisioner import FETCHES_AT_ONCE, Provisioner
from dsh_installcheck.provision.toolchain.node import npm_command, provide_node
from dsh_installcheck.system.process import Command, run

PRELOAD = Path(__file__).with_name("look_up.cjs")
# What has not been answered by then is asked again, one by one.
BATCH_SECONDS = 60.0
Release = tuple[str, str]


def look_up(provisioner: Provisioner, wanted: Sequence[Release], *, manifests: bool) -> dict[Release, dict[str, Any]]:
    """Look up each (name, version or tag). Return the name, version and, with `manifests`, `dsh` of each one found."""
    node = provide_node(provisioner)
    argv = [*npm_command(provisioner, node), "config", "get", "registry"]
    with installer(provisioner, [node.path.parent]) as (work, env):
        (work / "wanted.json").write_text(
            json.dumps({"wanted": wanted, "atOnce": FETCHES_AT_ONCE, "manifests": manifests}), "utf-8"
        )
        seconds = min(BATCH_SECONDS, provisioner.timeout)
        outcome = run(Command(argv, work, env | preloading(PRELOAD), seconds, stdout_limit=2**25))
    found = {}
    for line in outcome.stdout.splitlines():
        with suppress(ValueError, TypeError, LookupError):
            number, fields = json.loads(line)
            if isinstance(fields["version"], str):
                found[wanted[number]] = fields
    return found
