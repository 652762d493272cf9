"""`changes`."""

import argparse
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.uses import Reading, Side, Use
from dsh_installcheck.checks.api import facts, lookup
from dsh_installcheck.checks.api.changes import all_changes, changes_for
from dsh_installcheck.checks.api.facts import Surface
from dsh_installcheck.checks.api.guide import Guide
from dsh_installcheck.checks.api.problems import is_brought, uses_of
from dsh_installcheck.checks.api.reading import read_tarball
from dsh_installcheck.checks.api.surface import surface_control
from dsh_installcheck.commands.output import print_json
from dsh_installcheck.commands.selection import open_provisioner
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError, InstallcheckError, UnavailableError
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.plan.hosts import HostExpander
from dsh_installcheck.plan.model import HostRef
from dsh_installcheck.provision.plugin import fetch_plugin
from dsh_installcheck.provision.plugin_spec import pin_plugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain import fit_engines, provide_tools
from dsh_installcheck.report.progress import open_progress
from dsh_installcheck.run.workspace import Testbed
from dsh_installcheck.scenario.model import DEFAULT_PROFILE, Scenario
from dsh_installcheck.system.scratch import scratch_folder

SCAN = Scenario(depth="scan")


@dataclass(frozen=True)
class _Read:
    version: str
    surface: Surface
    distrusted: set[tuple[Side, str]]


def main(arguments: argparse.Namespace) -> int:
    with open_progress() as progress, open_provisioner(SCAN) as provisioner, scratch_folder() as folder:
        provisioner.recorder.announce = partial(progress.step, "")
        refs = [HostExpander(provisioner).one(spec) for spec in (arguments.old, arguments.new)]
        plugin, uses, unread = _plugin(provisioner, arguments.plugin, folder) if arguments.plugin else ("", [], {})
        old, new = (_host(provisioner, ref, folder) for ref in refs)
    found = changes_for(old.surface, new.surface, uses) if plugin else all_changes(old.surface, new.surface)
    distrusted = old.distrusted | new.distrusted
    changes = [change for change in found if (change.side, change.kind) not in distrusted]
    blind = distrusted & {(use.side, use.kind) for use in uses if not use.guarded} if plugin else distrusted
    unread |= {f"{side} {kind}s": "this tool cannot read them on one of the hosts" for side, kind in sorted(blind)}
    hidden = (module for host in (old, new) for module in lookup.unreadable_owners(host.surface, uses, "export"))
    unread |= dict.fromkeys(hidden, "this tool cannot read its exports on one of the hosts")
    if arguments.json or arguments.format == "json":
        print_json(old=old.version, new=new.version, changes=changes, not_observed=unread)
    else:
        guide = Guide(old.version, new.version, plugin, changes, unread)
        sys.stdout.writelines(
            f"{line}\n" for line in (guide.markdown if arguments.format == "markdown" else guide.text)()
        )
    exposed = any(change.guarded is False for change in changes)
    return EXIT_BY_VERDICT["fail" if exposed else "inconclusive" if plugin and unread else "pass"]


def _plugin(provisioner: Provisioner, spec: str, folder: Path) -> tuple[str, list[Use], dict[str, str]]:
    try:
        plugin = fetch_plugin(provisioner, pin_plugin(provisioner, spec)[0], folder, SCAN)
    except UnavailableError as error:
        raise (InputError(error.message) if error.check == "plugin.absent" else error) from None
    package = plugin.package
    reading = decode_from_node(read_tarball(provide_tools(provisioner), plugin.tarball(folder), package), Reading)
    brought = {*package.manifest.table("dependencies"), *package.manifest.table("optionalDependencies")}
    uses = [
        use
        for use in uses_of(package, reading)
        if not is_brought(use, [reading], brought if use.side == "server" else ())
    ]
    unread = reading.unread or ({} if reading.files else {"the code": "no entry file is there; build it first"})
    return f"{plugin.record.name}@{plugin.record.version}", uses, dict(unread)


def _host(provisioner: Provisioner, ref: HostRef, folder: Path) -> _Read:
    if ref.problem:
        raise UnavailableError(ref.problem.check, ref.problem.message)
    tools = provide_tools(provisioner)
    host = provide_host(provisioner, tools, HostRequest(ref.source, ref.version))
    tools = fit_engines(provisioner, tools, host.node_range)
    control = surface_control(Testbed(provisioner, tools, host, SCAN, DEFAULT_PROFILE, folder))
    surface, specimen = control.journal.data(facts.SURFACE, Surface), control.journal.data(facts.SPECIMEN, Reading)
    if surface is None or specimen is None:
        reason = gist(control.journal.log(layout.BOOT))
        raise InstallcheckError(f"The surface of dsh {host.record.version} could not be read: {reason}")
    return _Read(host.record.version, surface, lookup.miscalibrated(surface, specimen))
