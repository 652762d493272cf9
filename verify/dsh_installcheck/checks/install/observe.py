from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.checks.install.facts import DEPENDENCIES, Dependencies
from dsh_installcheck.errors import InputError
from dsh_installcheck.facts.progress import refused
from dsh_installcheck.formats.installer_errors import InstallerError, package_name
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.yamltree import YamlSyntaxError, parse_yaml
from dsh_installcheck.run.install import add_plugin
from dsh_installcheck.run.modules import installed_manifests, needs
from dsh_installcheck.run.observer import Observer
from dsh_installcheck.run.runner import Runner


def add(runner: Runner) -> None:
    workspace, step = runner.workspace, runner.attempt.steps.add
    added = add_plugin(workspace, step, runner.plugin)
    modules = workspace.profile_folder / "node_modules"
    facts = _installed(modules, runner.plugin.package.manifest)
    if not added:
        facts.optional_missing = []
        if missing := InstallerError.of(workspace.journal.log(step)).unserved:
            facts.default_registry = workspace.network.is_default_for(package_name(missing))
    if facts != Dependencies():
        workspace.recorder.note(layout.note_of(step, DEPENDENCIES), facts)


def retry(runner: Runner) -> None:
    """Override the refusal or the block, to tell whether anything else is wrong with the plugin."""
    name = runner.attempt.name
    testbed = (
        replace(runner.testbed, exempt=name) if refused(runner.attempt) else replace(runner.testbed, built_offline=name)
    )
    replace(runner, attempt=runner.attempt.second_try, testbed=testbed).walk(sequence.SECOND_TRY)


def _installed(modules: Path, plugin: Manifest) -> Dependencies:
    direct = needs(plugin)
    if not direct:
        return Dependencies()
    present: dict[str, list[Manifest]] = {}
    for name, manifest in installed_manifests(modules):
        present.setdefault(name, []).append(manifest)
    origin, optional = {name: name for name in direct}, set(plugin.table("optionalDependencies"))
    # Breadth first, so that the shortest way is the one named.
    for name in (reached := list(direct)):
        for manifest in present.get(name, ()):
            optional |= manifest.table("optionalDependencies").keys()
            further = [other for other in needs(manifest) if other not in origin]
            origin |= dict.fromkeys(further, origin[name])
            reached.extend(further)
    absent = (optional & origin.keys()) - present.keys()
    return Dependencies(
        {name: first for name, first in origin.items() if name != first and (name in present or name in absent)},
        sorted(absent - _skipped_by_pnpm(modules)) if absent else [],
    )


def _skipped_by_pnpm(modules: Path) -> set[str]:
    """Return the packages that pnpm skipped for another platform or engine. It does not list failed downloads."""
    with suppress(OSError, InputError, YamlSyntaxError, AttributeError, TypeError):
        state = parse_yaml((modules / ".modules.yaml").read_text("utf-8", errors="replace"), ".modules.yaml")
        return {package_name(str(spec)) for spec in state.get("skipped") or ()}
    return set()


OBSERVER = Observer({sequence.ADD: add, sequence.RETRY: retry})
