"""Questions to the npm registry, asked through pnpm, and downloads."""

import json
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from dsh_installcheck.bundle.redaction import secret_marks
from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.formats.installer_errors import NOT_SERVED, InstallerError
from dsh_installcheck.formats.versions import HOST_PACKAGE, npm_order
from dsh_installcheck.provision.network.access import installer
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.node import npm_command, provide_node
from dsh_installcheck.provision.toolchain.tools import Tools


@dataclass(frozen=True)
class Releases:
    versions: list[str]
    tags: dict[str, str]
    times: dict[str, str]
    package: str = HOST_PACKAGE

    def absent(self, what: str) -> UnavailableError:
        served = ", ".join(self.versions[-20:]) or "no version"
        return UnavailableError(
            "host.absent", f"The registry does not serve {self.package} {what}. It serves {served}."
        )


def host_releases(provisioner: Provisioner, tools: Tools) -> Releases:
    answer = _view(provisioner, tools, HOST_PACKAGE, "versions", "dist-tags", "time") or {}
    return Releases(
        sorted(answer.get("versions") or [], key=npm_order), answer.get("dist-tags") or {}, answer.get("time") or {}
    )


def newest_supported(provisioner: Provisioner, tools: Tools, count: int) -> list[str]:
    """List the newest `count` releases of dsh. Like the DSH Store, skip canary and deprecated releases."""
    versions = (version for version in reversed(host_releases(provisioner, tools).versions) if "canary" not in version)
    fields = (
        (version, _view(provisioner, tools, f"{HOST_PACKAGE}@{version}", "version", "deprecated"))
        for version in versions
    )
    return [
        *islice(
            (version for version, found in fields if not (isinstance(found, dict) and found.get("deprecated"))), count
        )
    ][::-1]


def exact_release(provisioner: Provisioner, tools: Tools, spec: str) -> str:
    """The version that a spec means today, however young. `pnpm add` would prefer an older one."""
    return str(published_fields(provisioner, tools, spec)["version"])


def published_fields(provisioner: Provisioner, tools: Tools, spec: str, *fields: str) -> dict[str, Any]:
    answer = _view(provisioner, tools, spec, "name", "version", *fields)
    if not answer or not isinstance(answer.get("version"), str):
        raise plugin_absent(spec)
    return answer


def download_url(provisioner: Provisioner, url: str, folder: Path) -> Path:
    """Download a tarball with npm, which saves it unchanged and sends a token only to the token's own registry."""
    # A signed address has its credential in the query.
    provisioner.recorder.hide(literals=secret_marks([url.partition("?")[2]]))
    provisioner.hide(folder, "<scratch>")
    node = provide_node(provisioner)
    argv = [*npm_command(provisioner, node), "pack", url, "--ignore-scripts", "--pack-destination", folder]
    with installer(provisioner, [node.path.parent]) as (work, env):
        outcome = provisioner.fetch("download", argv, work, env)
    if not outcome.ok:
        raise provisioner.failure(outcome, "the plugin's tarball", "plugin.absent")
    return next(folder.glob("*.tgz"))


def plugin_absent(spec: str) -> UnavailableError:
    return UnavailableError(
        "plugin.absent", f"The registry does not serve {spec}, and there is no such folder or file."
    )


def _view(provisioner: Provisioner, tools: Tools, spec: str, *fields: str) -> dict[str, Any] | None:
    with installer(provisioner, tools.programs) as (work, env):
        outcome = provisioner.fetch("view", [tools.pnpm, "view", spec, *fields, "--json"], work, env, query=True)
    if outcome.ok:
        answer: dict[str, Any] = json.loads(outcome.stdout)
        return answer
    if InstallerError.of(outcome.output).code in NOT_SERVED:
        return None
    raise provisioner.failure(outcome, f"the versions of {spec}", "registry.unavailable")
