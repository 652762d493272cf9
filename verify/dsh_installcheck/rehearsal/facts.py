"""The record of a rehearsal. It holds no plugin's code and no value from the user's patches."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, Literal

from msgspec import Struct, field, structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import AttemptRecord, PluginRecord
from dsh_installcheck.facts.attempt import Attempt, WithPackage
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.patch import Override, Patch

FOLDER, NOTE, COMPOSED, PRESENT = "rehearsal", "rehearsal", "composed", "present"
# A trial's note of what its plugins looked for and the copy does not have.
SOUGHT = "sought"
WHOLE = "your set-up"
# The stages of a trial, which treats its plugins as one plugin. A short trial ends after the first start.
FIRST_START = (sequence.BOOT.regardless(), sequence.FIRST_USE)
TRIAL = (*FIRST_START, sequence.SECOND_START)
# A full trial then has its page opened, if a plugin has a browser half.
IN_BROWSER = (sequence.CALIBRATE_APART, sequence.BROWSER)
# The stages for a plugin that is added to the profile.
ADDITION = (sequence.ADD, sequence.INSTALLED)


class Item(Struct, omit_defaults=True):
    """Something that can be left out of the profile."""

    key: str
    # A plugin is a layer of the profile, and a library is only installed. A bundle is a layer that comes with dsh.
    kind: Literal["plugin", "library", "bundle", "entry"]
    # For an entry of a patch, the name is its file and lines.
    name: str
    version: str = ""
    # This is registry, alias, git, link or tarball. For an entry of a patch, it is the file.
    source: str = ""
    manifest: dict[str, Any] = field(default_factory=dict)
    scripts: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    # The items without which it cannot start.
    needs: list[str] = field(default_factory=list)
    # True if the item was not in the profile, and was added with `dsh plugin add`.
    added: bool = False
    # Whether this entry has a secret, which the copy replaces with a placeholder.
    has_secret: bool = False

    @property
    def folder(self) -> str:
        return f"{FOLDER}/{self.key}"


class Trial(Struct):
    number: int
    members: list[str]
    # True if the trial includes the late window and the second start.
    full: bool
    on_present: bool = False

    @property
    def folder(self) -> str:
        return f"{FOLDER}/trial-{self.number}"


class Update(Struct):
    """An attempt to fix a suspect by updating it to its newest version."""

    of: str
    # The key of the new version's item. None if it was not tried, and then `remark` says why.
    item: str | None = None
    trial: int | None = None
    remark: str = ""


class Suspicion(Struct):
    """The items that the search blames for a failed trial. The judge takes the findings from the trial itself."""

    members: list[str]
    trial: int
    # The members that the search left out of later trials.
    removed: list[str]
    # True if the host itself named the member. The trial may then hold other items too.
    named: bool = False
    present_trial: int | None = None
    updates: list[Update] = field(default_factory=list)


class Rehearsal(Struct):
    profile: str
    items: list[Item]
    # The keys of the items in the profile that the user asked about.
    asked: list[str]
    present: str = ""
    trials: list[Trial] = field(default_factory=list)
    suspicions: list[Suspicion] = field(default_factory=list)
    # The number of the trial with all the items that remain without the suspects.
    rest: int | None = None

    def item(self, key: str) -> Item:
        return next(item for item in self.items if item.key == key)

    def trial(self, number: int) -> Trial:
        return self.trials[number - 1]


class Composed(Struct):
    """A row of a dump, without its values."""

    id: str
    layer: str


def package_of_items(items: Collection[Item]) -> Package:
    """Combine the items into one package that has all their rows."""
    patch = Patch([row for item in items for row in item.rows], [one for item in items for one in item.overrides])
    plugins = [item for item in items if item.kind == "plugin"]
    has_client = any(Manifest(item.manifest, has_bom=False).has_client for item in plugins)
    manifest = (
        plugins[0].manifest if len(plugins) == 1 else {"name": WHOLE, "version": "", "dsh": {"client": has_client}}
    )
    scripts = dict.fromkeys(plugins[0].scripts if len(plugins) == 1 else (), "")
    return Package(" ".join(item.key for item in items), Manifest(manifest, has_bom=False), scripts, patch, {})


def attempt_of(parent: Attempt, items: Collection[Item], folder: str, neighbours: Iterable[Item] = ()) -> Attempt:
    """Build an attempt that treats the items as one plugin, with the parent's controls."""
    package = package_of_items(items)
    source = next((item.source for item in items if item.kind == "plugin"), "")
    plugin = PluginRecord(package.manifest.name, package.manifest.version, source, "", package.sha256)
    others = [PluginRecord(item.name, item.version, item.source, "") for item in neighbours]
    cell = structs.replace(parent.cell, plugin=plugin, neighbours=others, procedure="")
    record = AttemptRecord(f"{parent.record.folder}/{folder}", parent.record.controls)
    return replace(parent, source=WithPackage(parent.source, package), cell=cell, record=record, workspace=layout.MAIN)


def trial_attempt(parent: Attempt, record: Rehearsal, trial: Trial, items: Collection[Item] | None = None) -> Attempt:
    """Build a trial's attempt. `items` are judged as the plugin, and default to all the trial's members."""
    attempt = attempt_of(parent, items or [record.item(key) for key in trial.members], trial.folder)
    if not trial.on_present:
        return attempt
    host = structs.replace(parent.cell.host, version=record.present)
    return replace(attempt, scope=PRESENT, cell=structs.replace(attempt.cell, host=host))


def item_attempt(parent: Attempt, record: Rehearsal, item: Item) -> Attempt:
    """Build the attempt in which one item's code was read and the item was added."""
    others = [other for other in record.items if other.kind in ("plugin", "library") and other.name != item.name]
    return attempt_of(parent, [item], item.folder, others)
