"""What a host offers."""

from msgspec import Struct

from dsh_installcheck.api.ranges import SURFACE_CONTROL
from dsh_installcheck.api.references import Half, Names, Side, Thing

# The purpose of the control that holds the surface, and its two notes.
CONTROL, SURFACE, SPECIMEN = SURFACE_CONTROL, "surface", "specimen"
SPECIMEN_MARK = "installcheck"


class Surface(Struct):
    # The exported names, by package and then by subpath.
    packages: dict[str, dict[str, Names]]
    # The modules that `require` gives in the page, each with its exports.
    modules: dict[str, Names]
    server: Half
    browser: Half
    # The modules that are browser halves of packages. The others are built into the page.
    served: frozenset[str] = frozenset()
    # The global names of the host's process.
    globals: frozenset[str] = frozenset()

    def module_of(self, specifier: str) -> str:
        """The page looks a built-in module up by its exact name, and a package's with or without /client."""
        package = specifier.removesuffix("/client")
        return package if package in self.served and specifier not in self.modules else specifier

    def half(self, side: Side) -> Half:
        return self.server if side == "server" else self.browser


def label(side: Side, thing: Thing) -> str:
    where = "browser " if side == "browser" else ""
    if thing.kind == "export":
        return f"{thing.owner}: {where}export {thing.name}"
    if thing.kind == "member":
        return f"{where}member {thing.owner}.{thing.name}"
    return f"{'' if thing.kind == 'slot' else where}{thing.kind} {thing.name}"
