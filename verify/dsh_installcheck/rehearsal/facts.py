"""The record of a rehearsal. It holds no plugin's code, and no text of the user's patches, data or conversations."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, Literal

from msgspec import Struct, field, structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Observed, Outcome
from dsh_installcheck.bundle.record import AttemptRecord, PluginRecord
from dsh_installcheck.facts.attempt import Attempt, WithPackage
from dsh_installcheck.facts.conversation import Exchange
from dsh_installcheck.facts.progress import wants_browser
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.patch import Override, Patch
from dsh_installcheck.language import N_

FOLDER, NOTE, COMPOSED, PRESENT = "rehearsal", "rehearsal", "composed", "present"
# A trial's note of what its plugins looked for and the copy does not have.
SOUGHT = "sought"
WHOLE = "your set-up"
OPTIONAL_NEEDS = ("optionalDependencies", "peerDependenciesMeta")
# The stages of a trial, which treats its plugins as one plugin. A short trial ends after the first start.
FIRST_START = (sequence.BOOT.regardless(), sequence.FIRST_USE)
TRIAL = (*FIRST_START, sequence.SECOND_START)
# A trial of conversations has one start, and may then have this step: a start of the present dsh in the same home.
GOING_BACK = "going-back"
# Its note of whether the new dsh has moved settings.yaml away.
LOST_SETTINGS = "lost-settings"
# Its note of the sections of that file which the new dsh has not taken over.
DROPPED = "dropped"
# A `restart` is a full trial without the features and the page. The last two are a short trial with one of those.
Part = Literal["restart", "features", "browser"]
Depth = Literal["start", "full", "conversations", Part]
# The stages for a plugin that is added to the profile.
ADDITION = (sequence.ADD, sequence.INSTALLED)
# The remarks of an update that was not tried.
NO_OTHER = N_("it has no other version")
NOT_LISTED = N_("its other versions could not be listed")
NOT_FETCHED = N_("its other versions could not be fetched")
NO_SANDBOX = N_("no other version was tried, since there is no sandbox here; pass --trust-plugins")


class Item(Struct, omit_defaults=True):
    """Something that can be left out of the profile."""

    key: str
    # A plugin is a layer of the profile, and a library is only installed. A bundle is a layer that comes with dsh.
    # Data is a file or folder of settings or stored data, whose name is not recorded.
    kind: Literal["plugin", "library", "bundle", "entry", "data"]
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
    # Whether this entry or data has a secret, which the copy replaces with a placeholder.
    has_secret: bool = False
    # Whether the copy has only a part of this data.
    is_partial: bool = False

    @property
    def folder(self) -> str:
        return f"{FOLDER}/{self.key}"

    @property
    def title(self) -> str:
        """Name an entry by what it does, since a user does not know it by its lines."""
        if self.kind != "entry":
            return self.name
        if self.rows:
            return f"your own entry {listed((row.label for row in self.rows), 3)}"
        targets = listed((one.target for one in self.overrides), 3)
        switches = all(one.keys == ["disabled"] for one in self.overrides)
        return f"your switch for {targets}" if switches else f"your setting for {targets}"


class Trial(Struct):
    number: int
    members: list[str]
    # True if the trial includes the late window, the second start, the features and the page.
    full: bool
    on_present: bool = False
    of_conversations: bool = False
    part: Part | None = None
    # For a restart, the number of the trial in which the members' features and page have worked.
    used_in: int | None = None

    @property
    def depth(self) -> Depth:
        return self.part or ("conversations" if self.of_conversations else "full" if self.full else "start")

    @property
    def folder(self) -> str:
        return f"{FOLDER}/trial-{self.number}"


class Update(Struct):
    """An attempt to fix a suspect with another version of it."""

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


class Conversations(Struct):
    """The sample of the user's conversations, and the numbers of the trials that opened it."""

    # The log format of each, newest conversation first.
    formats: list[int]
    among: int
    # On the present dsh: the profile as it is, and without the plugins that must go.
    today: int | None = None
    today_without: int | None = None
    # On the new dsh: no plugins at all, and the profile as the advice leaves it.
    bare: int | None = None
    advised: int | None = None
    # If the data is kept apart: the trial of all the data that is no culprit.
    rest: int | None = None


class Stored(Outcome):
    """What happened to one stored conversation. It opened if there is no error."""

    # Whether its history holds the turn that the new dsh took.
    has_turn: bool = False
    turn: Exchange | None = None
    # The plugins that write a type of event for which the host refused it.
    writers: list[str] = field(default_factory=list)


class Dropped(Struct):
    """A section of settings.yaml that the new dsh has refused. Its name is the user's data, and is not recorded."""

    # The plugins of the trial whose code names it. It is dsh's own if the present dsh has it without plugins.
    plugins: list[str]
    is_hosts: bool = False


class Opened(Observed):
    # The sample, and then a conversation that the trial began itself.
    stored: list[Stored] = field(default_factory=list)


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
    # The desktop app that owns the profile.
    app: str = ""
    # The other versions that were tried of plugins which could not even be added.
    alternatives: list[Update] = field(default_factory=list)
    # The trials on the present dsh that show what is broken today. Earlier releases made one.
    usual: list[int] | int | None = field(default_factory=list)
    conversations: Conversations | None = None
    # The user has conversations in a store that the sample cannot be taken from.
    has_unread_store: bool = False
    # Without a sandbox, a plugin could follow a stored path to the user's real files, or send the data away.
    # So a trial then has either the user's data and conversations, or anything else.
    keeps_data_apart: bool = False

    def is_data(self, keys: Iterable[str]) -> bool:
        return all(self.item(key).kind == "data" for key in keys)

    def may_meet(self, keys: Collection[str], depth: Depth) -> list[str]:
        """Choose those of the keys that one trial can have, in the profile's order."""
        items = [item for item in self.items if item.key in keys]
        has_data = depth == "conversations" or self.is_data(keys)
        return [item.key for item in items if not self.keeps_data_apart or (item.kind == "data") == has_data]

    @property
    def usual_trials(self) -> list[Trial]:
        numbers = self.usual if isinstance(self.usual, list) else [self.usual]
        return [self.trial(number) for number in numbers if number]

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
    key = " ".join(item.key for item in items)
    if len(plugins) == 1:
        return Package(key, Manifest(plugins[0].manifest, False), dict.fromkeys(plugins[0].scripts, ""), patch, {})
    manifests = [Manifest(item.manifest, has_bom=False) for item in plugins]
    whole = {
        "name": WHOLE,
        "version": "",
        "dsh": {"client": any(manifest.has_client for manifest in manifests)},
        **{table: {name: "*" for one in manifests for name in one.table(table)} for table in OPTIONAL_NEEDS},
    }
    scripts = {f"{item.name}/{script}": "" for item in plugins for script in item.scripts}
    return Package(key, Manifest(whole, has_bom=False), scripts, patch, {}, tuple(item.name for item in plugins))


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


def stages_in_use(attempt: Attempt, trial: Trial) -> list[sequence.Stage]:
    """List the stages that follow a trial's good start. The present dsh only excuses, so it is not calibrated."""
    stages = [sequence.FEATURES, *[sequence.BROWSER] * wants_browser(attempt)]
    stages = [stage for stage in stages if trial.depth in ("full", stage.name)]
    return [*[sequence.CALIBRATE_APART] * bool(stages and not trial.on_present), *stages]


def item_attempt(parent: Attempt, record: Rehearsal, item: Item) -> Attempt:
    """Build the attempt in which one item's code was read and the item was added."""
    others = [other for other in record.items if other.kind in ("plugin", "library") and other.name != item.name]
    return attempt_of(parent, [item], item.folder, others)
