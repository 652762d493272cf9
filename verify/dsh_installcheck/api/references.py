"""What a plugin's code uses of the host, as it was read. Several topics look at it."""

from typing import Literal

from msgspec import Struct, field

# An attempt's folder for them, and its notes: the plugin's own reading, and what each neighbour offers.
FOLDER, READING, OF_NEIGHBOURS = "api", "uses", "neighbours"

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
    # Without it, this half of the plugin does not load.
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
    # How many were read. None if the reading did not finish.
    files: int | None = None
    # Why each of these was not read.
    unread: dict[str, str] = field(default_factory=dict)

    def half(self, side: Side) -> Half:
        return self.server if side == "server" else self.browser
