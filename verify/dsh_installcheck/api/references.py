"""The references to the host that were found in a plugin's code. Several topics read them."""

from typing import Literal

from msgspec import Struct, field

# An attempt's folder for the references, and its notes: the plugin's own reading, and what each neighbour offers.
FOLDER, READING, OF_NEIGHBOURS = "api", "uses", "neighbours"

Side = Literal["server", "browser"]
Kind = Literal["package", "export", "service", "member", "event", "slot", "module", "program"]
# A set of exports or members. It is None if they cannot all be known, and then no name counts as absent.
Names = frozenset[str] | None


class Half(Struct, omit_defaults=True):
    services: dict[str, Names] = field(default_factory=dict)
    events: frozenset[str] = frozenset()
    slots: frozenset[str] = frozenset()
    # In a host, other texts that could be an event's name. In a plugin, the members that it puts on services.
    mentioned: frozenset[str] = frozenset()
    # In a plugin, the number of functions in each file that this half can reach.
    functions: dict[str, int] = field(default_factory=dict)
    # In a plugin, the names that this half uses and does not define, each with its places.
    unbound: dict[str, list[str]] = field(default_factory=dict)


class Thing(Struct, frozen=True):
    kind: Kind
    owner: str
    name: str


class Reference(Struct):
    side: Side
    kind: Kind
    owner: str
    name: str
    at: list[str]
    guarded: bool = False
    # True if this half of the plugin cannot load without the thing.
    loads: bool = False
    # The code gets here only on a host that has all of these.
    needs: list[Thing] = field(default_factory=list)

    @property
    def thing(self) -> Thing:
        return Thing(self.kind, self.owner, self.name)


class Reading(Struct):
    references: list[Reference] = field(default_factory=list, name="uses")
    # What the plugin offers itself.
    server: Half = field(default_factory=Half)
    browser: Half = field(default_factory=Half)
    # The number of files that were read. None if the reading did not finish.
    files: int | None = None
    # The files that were not read, each with the reason.
    unread: dict[str, str] = field(default_factory=dict)

    def half(self, side: Side) -> Half:
        return self.server if side == "server" else self.browser
