"""What a host offers, and what a plugin's code uses."""

from typing import Literal

from msgspec import Struct, field

# The purpose of the control that holds the surface, and the folder of the plugin's uses.
CONTROL, FOLDER = "surface", "api"
SURFACE, SPECIMEN, USES = "surface", "specimen", "uses"
SPECIMEN_MARK = "installcheck"

Side = Literal["server", "browser"]
Kind = Literal["package", "export", "service", "member", "event", "slot", "module", "program"]
# None where they cannot all be known, so that no name counts as absent.
Names = frozenset[str] | None


class Half(Struct, omit_defaults=True):
    services: dict[str, Names] = field(default_factory=dict)
    events: frozenset[str] = frozenset()
    slots: frozenset[str] = frozenset()
    # In a host, other texts that could be an event's name. In a plugin, the members that it puts on services.
    mentioned: frozenset[str] = frozenset()


class Surface(Struct):
    # By package, and then by subpath.
    packages: dict[str, dict[str, Names]]
    # What the page's `require` gives.
    modules: dict[str, Names]
    server: Half
    browser: Half

    def half(self, side: Side) -> Half:
        return self.server if side == "server" else self.browser


class Thing(Struct, frozen=True):
    kind: Kind
    owner: str
    name: str


class Use(Struct):
    side: Side
    kind: Kind
    owner: str
    name: str
    at: list[str]
    guarded: bool = False
    # Without it, this half of the plugin does not load.
    loads: bool = False
    # The code gets here only on a host that has all of these.
    needs: list[Thing] = field(default_factory=list)

    @property
    def thing(self) -> Thing:
        return Thing(self.kind, self.owner, self.name)


class Reading(Struct):
    uses: list[Use] = field(default_factory=list)
    # What the plugin offers itself.
    server: Half = field(default_factory=Half)
    browser: Half = field(default_factory=Half)
    files: int = 0
    # Why each of these was not read.
    unread: dict[str, str] = field(default_factory=dict)

    def half(self, side: Side) -> Half:
        return self.server if side == "server" else self.browser


def neighbour_note(number: int) -> str:
    return f"{USES}-with-{number}"


def label(side: Side, thing: Thing) -> str:
    where = "browser " if side == "browser" else ""
    if thing.kind == "export":
        return f"{thing.owner}: {where}export {thing.name}"
    if thing.kind == "member":
        return f"{where}member {thing.owner}.{thing.name}"
    return f"{'' if thing.kind == 'slot' else where}{thing.kind} {thing.name}"
