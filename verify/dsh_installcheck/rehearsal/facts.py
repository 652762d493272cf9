"""The record of a rehearsal. It holds no plugin's code and no value from the user's patches."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from msgspec import Struct, field, structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.record import AttemptRecord, PluginRecord
from dsh_installcheck.facts.attempt import Attempt, Source
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.patch import Override, Patch

FOLDER, NOTE, COMPOSED, PRESENT = "rehearsal", "rehearsal", "composed", "present"
# A trial's note of what its plugins looked for and the copy does not have.
SOUGHT = "sought"
WHOLE = "your set-up"
# What each choice of plugins goes through, as if it were one plugin. A short trial ends after the first start.
FIRST_START = (sequence.BOOT.regardless(), sequence.FIRST_USE)
TRIAL = (*FIRST_START, sequence.SECOND_START)
# What a plugin goes through that is to join the profile.
ADDITION = (sequence.ADD, sequence.INSTALLED)


class Item(Struct, omit_defaults=True):
    """Something that can be left out of the profile."""

    key: str
    # A plugin is a layer of the profile, and a library is only installed. A bundle is a layer that comes with dsh.
    kind: Literal["plugin", "library", "bundle", "entry"]
    # For an entry of a patch, its file and lines.
    name: str
    version: str = ""
    # registry, git, link, tarball, or for an entry its file.
    source: str = ""
    manifest: dict[str, Any] = field(default_factory=dict)
    scripts: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    # The items without which it cannot start.
    needs: list[str] = field(default_factory=list)
    # It was not in the profile, and was added as `dsh plugin add` adds it.
    added: bool = False
    # Whether this entry has a secret, for which the copy gets a stand-in.
    has_secret: bool = False

    @property
    def folder(self) -> str:
        return f"{FOLDER}/{self.key}"


class Trial(Struct):
    number: int
    members: list[str]
    # With the late window and the second start.
    full: bool
    on_present: bool = False

    @property
    def folder(self) -> str:
        return f"{FOLDER}/trial-{self.number}"


class Update(Struct):
    """The newest version of a suspect."""

    of: str
    # None if it was not tried, and `remark` says why.
    item: str | None = None
    trial: int | None = None
    remark: str = ""


class Suspicion(Struct):
    """What the search made of a trial that failed. The judge takes the findings from that trial itself."""

    members: list[str]
    trial: int
    # Those that the search went on without.
    removed: list[str]
    # Whether the host itself named the member, so that the trial may hold others.
    named: bool = False
    present_trial: int | None = None
    updates: list[Update] = field(default_factory=list)


class Rehearsal(Struct):
    profile: str
    items: list[Item]
    # Those that make up the profile that was asked about.
    asked: list[str]
    present: str = ""
    trials: list[Trial] = field(default_factory=list)
    suspicions: list[Suspicion] = field(default_factory=list)
    # The trial of all that is left.
    rest: int | None = None

    def item(self, key: str) -> Item:
        return next(item for item in self.items if item.key == key)

    def trial(self, number: int) -> Trial:
        return self.trials[number - 1]


class Composed(Struct):
    """A dump without its values."""

    id: str
    layer: str


def package_of_items(items: Collection[Item]) -> Package:
    """Several plugins count as one, which has all their rows."""
    patch = Patch([row for item in items for row in item.rows], [one for item in items for one in item.overrides])
    plugins = [item for item in items if item.kind == "plugin"]
    manifest = plugins[0].manifest if len(plugins) == 1 else {"name": WHOLE, "version": ""}
    scripts = dict.fromkeys(plugins[0].scripts if len(plugins) == 1 else (), "")
    return Package(" ".join(item.key for item in items), Manifest(manifest, has_bom=False), scripts, patch, {})


@dataclass(frozen=True)
class _WithPackage:
    source: Source
    own: Package

    def journal(self, folder: str) -> Journal:
        return self.source.journal(folder)

    def package(self, _sha256: str) -> Package:
        return self.own

    def lock(self, host_digest: str) -> str:
        return self.source.lock(host_digest)


def attempt_of(parent: Attempt, items: Collection[Item], folder: str, neighbours: Iterable[Item] = ()) -> Attempt:
    """Against the parent's controls."""
    package = package_of_items(items)
    source = next((item.source for item in items if item.kind == "plugin"), "")
    plugin = PluginRecord(package.manifest.name, package.manifest.version, source, "", package.sha256)
    others = [PluginRecord(item.name, item.version, item.source, "") for item in neighbours]
    cell = structs.replace(parent.cell, plugin=plugin, neighbours=others, procedure="")
    record = AttemptRecord(f"{parent.record.folder}/{folder}", parent.record.controls)
    return replace(parent, source=_WithPackage(parent.source, package), cell=cell, record=record, workspace=layout.MAIN)


def trial_attempt(parent: Attempt, record: Rehearsal, trial: Trial, items: Collection[Item] | None = None) -> Attempt:
    """`items` are those to be judged as the plugin, by default all that were there."""
    attempt = attempt_of(parent, items or [record.item(key) for key in trial.members], trial.folder)
    if not trial.on_present:
        return attempt
    host = structs.replace(parent.cell.host, version=record.present)
    return replace(attempt, scope=PRESENT, cell=structs.replace(attempt.cell, host=host))


def item_attempt(parent: Attempt, record: Rehearsal, item: Item) -> Attempt:
    """Where its code was read, and where it was added."""
    others = [other for other in record.items if other.kind in ("plugin", "library") and other.name != item.name]
    return attempt_of(parent, [item], item.folder, others)
