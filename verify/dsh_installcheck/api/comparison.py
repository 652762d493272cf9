"""Compare the API of two hosts, either whole or as far as one plugin refers to it."""

from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.api import facts, lookup
from dsh_installcheck.api.changes import Comparison, all_changes, changes_for
from dsh_installcheck.api.facts import Surface
from dsh_installcheck.api.guides import citations, guides_since
from dsh_installcheck.api.problems import is_brought, references_of
from dsh_installcheck.api.reading import read_plugin
from dsh_installcheck.api.references import Reading, Reference, Side
from dsh_installcheck.api.surface import surface_control
from dsh_installcheck.bundle import layout
from dsh_installcheck.errors import InputError, InstallcheckError, UnavailableError
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.formats.node_json import decode_from_node
from dsh_installcheck.hosts.host import HostRequest
from dsh_installcheck.hosts.provide import provide_host
from dsh_installcheck.plan.hosts import HostExpander
from dsh_installcheck.plan.model import HostRef
from dsh_installcheck.provision.plugins.fetch import fetch_plugin
from dsh_installcheck.provision.plugins.spec import pin_plugin
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import fit_engines, provide_tools
from dsh_installcheck.run.workspace import Testbed
from dsh_installcheck.scenario.model import DEFAULT_PROFILE, Scenario
from dsh_installcheck.system.scratch import scratch_folder

SCAN = Scenario(depth="scan")


@dataclass(frozen=True)
class _Read:
    version: str
    surface: Surface
    distrusted: set[tuple[Side, str]]
    program: Path


def compare_hosts(provisioner: Provisioner, old_spec: str, new_spec: str, plugin_spec: str | None) -> Comparison:
    with scratch_folder() as folder:
        refs = [HostExpander(provisioner).one(spec) for spec in (old_spec, new_spec)]
        plugin, references, unread = _plugin(provisioner, plugin_spec, folder) if plugin_spec else ("", [], {})
        old, new = (_host(provisioner, ref, folder) for ref in refs)
    found = changes_for(old.surface, new.surface, references) if plugin else all_changes(old.surface, new.surface)
    distrusted = old.distrusted | new.distrusted
    changes = [change for change in found if (change.side, change.kind) not in distrusted]
    guides = list(guides_since(old.version, new.program))
    for change in (change for change in changes if change.change != "added"):
        change.guides = citations(guides, change.thing)
    blind = (
        distrusted & {(reference.side, reference.kind) for reference in references if not reference.guarded}
        if plugin
        else distrusted
    )
    unread |= {f"{side} {kind}s": "this tool cannot read them on one of the hosts" for side, kind in sorted(blind)}
    hidden = (module for host in (old, new) for module in lookup.unreadable_owners(host.surface, references, "export"))
    unread |= dict.fromkeys(hidden, "this tool cannot read its exports on one of the hosts")
    return Comparison(old.version, new.version, plugin, changes, unread)


def _plugin(provisioner: Provisioner, spec: str, folder: Path) -> tuple[str, list[Reference], dict[str, str]]:
    try:
        plugin = fetch_plugin(provisioner, pin_plugin(provisioner, spec)[0], folder, SCAN)
    except UnavailableError as error:
        raise (InputError(error.message) if error.check == "plugin.absent" else error) from None
    package = plugin.package
    reading = decode_from_node(read_plugin(provide_tools(provisioner), plugin, folder), Reading)
    brought = {*package.manifest.table("dependencies"), *package.manifest.table("optionalDependencies")}
    references = [
        reference
        for reference in references_of(package, reading)
        if not is_brought(reference, [reading], brought if reference.side == "server" else ())
    ]
    unread = reading.unread or ({} if reading.files else {"the code": "no entry file is there; build it first"})
    return f"{plugin.record.name}@{plugin.record.version}", references, dict(unread)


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
    return _Read(host.record.version, surface, lookup.miscalibrated(surface, specimen), host.program)
