"""Get a host of any kind."""

import importlib

from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.hosts.host import Host, HostRequest
from dsh_installcheck.hosts.kinds import KINDS
from dsh_installcheck.provision.network.registry import Releases
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import Tools

# Failures that are remembered for the run, since trying again for each plugin of a fleet would not change them.
_unobtainable: dict[tuple[str, str, str], UnavailableError] = {}


def provide_host(provisioner: Provisioner, tools: Tools, request: HostRequest) -> Host:
    key = (provisioner.settings.run_id, request.source, request.value)
    if known := _unobtainable.get(key):
        raise UnavailableError(known.check, known.message)
    if request.source not in KINDS:
        raise UnavailableError("host.absent", f"This release knows no host of the kind {request.source}.")
    try:
        host: Host = importlib.import_module(f"dsh_installcheck.hosts.{request.source}.install").provide(
            provisioner, tools, request
        )
    except UnavailableError as error:
        if has_trait(error.check, "lasting"):
            _unobtainable[key] = error
        raise
    return host


def published_releases(provisioner: Provisioner, tools: Tools, source: str) -> Releases:
    releases: Releases = importlib.import_module(f"dsh_installcheck.hosts.{source}.install").releases(
        provisioner, tools
    )
    return releases
