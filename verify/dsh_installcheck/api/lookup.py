"""Whether a host has a thing, and if not, where it went."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from dsh_installcheck.api.facts import SPECIMEN_MARK, Surface
from dsh_installcheck.api.references import Kind, Names, Reading, Reference, Side, Thing
from dsh_installcheck.formats.versions import HOST_SCOPE

# Every object or function has these members, and `await` reads `then`.
INHERITED = frozenset(
    {"constructor", "hasOwnProperty", "toString", "valueOf", "toJSON", "call", "apply", "bind", "__proto__", "then"}
)
# An older record does not list React's exports, data has none, and the members of `remote` are made at run time.
NEVER_LISTED = re.compile(r"react(-dom)?(/.*)?|.*\.json|remote")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
LEAST_LIKENESS = 0.62


def split_specifier(specifier: str) -> tuple[str, str]:
    scope, _, rest = specifier.partition("/")
    name, slash, subpath = rest.partition("/")
    return f"{scope}/{name}", f".{slash}{subpath}"


def has(surface: Surface, side: Side, thing: Thing) -> bool | None:
    """Whether the host has the thing. Return None if the surface cannot tell, or if the thing's owner is absent."""
    half, name = surface.half(side), thing.name
    if thing.kind == "package":
        package, subpath = split_specifier(name)
        offered = surface.packages.get(package, {})
        return subpath in offered or (None if any(fnmatchcase(subpath, pattern) for pattern in offered) else False)
    if thing.kind == "module":
        return surface.module_of(name) in surface.modules
    if thing.kind == "service":
        # A name such as remote.goals is made at run time.
        return name in half.services or (None if name.partition(".")[0] in half.services else False)
    if thing.kind == "event":
        return name in half.events or (None if name in half.mentioned or name.startswith("internal/") else False)
    if thing.kind == "slot":
        return name in half.slots
    names = _names_in(surface, side, thing)
    if names is None or (thing.kind == "member" and (name in INHERITED or f"{thing.owner}.{name}" in half.services)):
        return None
    # CommonJS interop gives a default.
    return name in names or (None if name == "default" and side == "browser" else False)


def is_reached(surface: Surface, reference: Reference) -> bool:
    return not reference.guarded and all(
        has(surface, reference.side, need) is not False and not _owner_is_absent(surface, reference.side, need)
        for need in reference.needs
    )


def unreadable_owners(surface: Surface, references: Iterable[Reference], kind: Kind) -> list[str]:
    """List the modules or services that the references need, and whose exports or members the surface lacks."""
    return sorted(
        {
            reference.owner
            for reference in references
            if reference.kind == kind and _names_in(surface, reference.side, reference.thing) is None
            if is_reached(surface, reference) and not _owner_is_absent(surface, reference.side, reference.thing)
            if reference.name not in (INHERITED if kind == "member" else ("default",))
            if not NEVER_LISTED.fullmatch(reference.owner)
        }
    )


def _owner_is_absent(surface: Surface, side: Side, thing: Thing) -> bool:
    return (owner := owner_of(side, thing)) is not None and has(surface, side, owner) is False


def owner_of(side: Side, thing: Thing) -> Thing | None:
    if thing.kind == "member":
        return Thing("service", "", thing.owner)
    return Thing("package" if side == "server" else "module", "", thing.owner) if thing.kind == "export" else None


def is_offered(side: Side, thing: Thing, plugins: Sequence[Reading]) -> bool:
    """Whether one of the plugins offers the thing itself. A plugin may also replace one of the host's services."""
    return any(
        thing.name in {"service": half.services, "event": half.events, "slot": half.slots}.get(thing.kind, ())
        or (thing.kind == "member" and thing.owner in half.services)
        or (thing.kind == "member" and f"{thing.owner}.{thing.name}" in half.mentioned)
        for half in (plugin.half(side) for plugin in plugins)
    )


def is_the_hosts(surface: Surface, reference: Reference) -> bool:
    """Whether the reference is to the host. Plugins also offer each other events, slots and modules."""
    half = surface.half(reference.side)
    if reference.kind == "event":
        family, slash, _ = reference.name.partition("/")
        return bool(slash) and any(name.startswith(f"{family}/") for name in half.events)
    if reference.kind == "slot":
        family, dot, _ = reference.name.partition(".")
        return not dot or any(name.partition(".")[0] == family for name in half.slots)
    return reference.kind != "module" or reference.name.startswith(HOST_SCOPE) or reference.loads


def miscalibrated(surface: Surface, specimen: Reading) -> set[tuple[Side, str]]:
    """Return each kind of reference for which the surface lacks the specimen's real names or has its invented one."""
    answers: dict[tuple[Side, str], set[tuple[bool, bool | None]]] = {}
    for reference in specimen.references:
        broken = SPECIMEN_MARK in reference.name
        answers.setdefault((reference.side, reference.kind), set()).add(
            (broken, has(surface, reference.side, reference.thing))
        )
    kinds: list[tuple[Side, str]] = [
        *(("server", kind) for kind in ("package", "export", "service", "member", "event")),
        *(("browser", kind) for kind in ("module", "export", "service", "member", "event", "slot")),
    ]
    return {kind for kind in kinds if not answers.get(kind, set()) >= {(False, True), (True, False)}}


def things_of(surface: Surface) -> Iterator[tuple[Side, Thing]]:
    for package, subpaths in surface.packages.items():
        for subpath, names in subpaths.items():
            if "*" not in subpath and subpath != "./package.json":
                yield "server", Thing("package", "", specifier := package + subpath[1:])
                yield from (("server", Thing("export", specifier, name)) for name in sorted(names or ()))
    for module, names in surface.modules.items():
        yield "browser", Thing("module", "", module)
        yield from (("browser", Thing("export", module, name)) for name in sorted(names or ()))
    sides: tuple[Side, Side] = ("server", "browser")
    for side in sides:
        half = surface.half(side)
        for service, names in half.services.items():
            yield side, Thing("service", "", service)
            yield from ((side, Thing("member", service, name)) for name in sorted(names or ()))
        yield from ((side, Thing("event", "", name)) for name in sorted(half.events))
        yield from ((side, Thing("slot", "", name)) for name in sorted(half.slots))


def new_home(surface: Surface, side: Side, thing: Thing, old: Surface | None = None) -> str:
    """Return the module that now has an export, or the only related service with a member of this distinct name."""
    if thing.kind == "export":
        had = exporters(old, side, thing.name) if old else []
        return min(exporters(surface, side, thing.name), key=had.__contains__, default="")
    if thing.kind != "member" or len(_words(thing.name)) < 2:
        return ""
    homes = [service for service, names in surface.half(side).services.items() if thing.name in (names or ())]
    related = len(homes) == 1 and _words(homes[0]) & _words(thing.owner)
    return homes[0] if related and not (old and has(old, side, Thing("member", homes[0], thing.name))) else ""


def exporters(surface: Surface, side: Side, name: str) -> list[str]:
    """List the modules that export this name. Names that every plugin exports give none, as they prove no move."""
    if name in ("default", "apply", "inject", "name", "Config"):
        return []
    if side == "browser":
        return [module for module, names in surface.modules.items() if name in (names or ())]
    found = [
        package + subpath[1:]
        for package, subpaths in surface.packages.items()
        for subpath, names in subpaths.items()
        if name in (names or ())
    ]
    return sorted(found, key=lambda specifier: specifier.count("/"))


def likely_name(surface: Surface, side: Side, thing: Thing, old: Surface | None = None) -> str:
    """Guess the new name of a thing that is gone. Names that the `old` host did not have are preferred."""
    half = surface.half(side)
    others: dict[str, Iterable[str]] = {
        "package": (one.name for _, one in things_of(surface) if one.kind == "package"),
        "module": surface.modules,
        "service": half.services,
        "event": half.events,
        "slot": half.slots,
    }
    if thing.kind == "module" and (bare := thing.name.removesuffix("/client")) in surface.modules:
        return bare
    if thing.kind == "event":
        family = thing.name.partition("/")[0]
        others["event"] = [name for name in half.events if name.startswith(family)]
    names = list(others.get(thing.kind) or _names_in(surface, side, thing) or ())
    if thing.kind == "package":
        names = [name for name in names if name.count("/") == thing.name.count("/")]
    fresh = [name for name in names if not (old and has(old, side, Thing(thing.kind, thing.owner, name)))]
    # A method may also be merged into an existing one, as dsh merged listSnapshots into list.
    return nearest(thing.name, fresh) or (nearest(thing.name, names) if thing.kind == "member" else "")


def nearest(name: str, candidates: Iterable[str]) -> str:
    """Find the most similar name. Renames keep most words: IconPlusOutline16 became IconPlusOutlineRegular."""
    prefix = f"{HOST_SCOPE}dsh-"
    words = _words(name.removeprefix(prefix))

    def likeness(other: str) -> float:
        theirs = _words(other.removeprefix(prefix))
        shared = len(words & theirs)
        return 2 * shared / (len(words) + len(theirs)) if shared else 0

    scored = [(score, other) for other in candidates if (score := likeness(other)) >= LEAST_LIKENESS]
    best = sorted(other for score, other in scored if score == max(scored)[0] and not other.startswith("_"))
    # Of an icon's weights, the regular one is what the old name drew.
    regular = [other for other in best if other.endswith("Regular")]
    return next(iter(difflib.get_close_matches(name, regular or best, n=1, cutoff=0)), "")


def _words(name: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in WORD.findall(name) if not word.isdigit()}


def _names_in(surface: Surface, side: Side, thing: Thing) -> Names:
    if thing.kind == "member":
        return surface.half(side).services.get(thing.owner)
    if side == "browser":
        return surface.modules.get(surface.module_of(thing.owner))
    package, subpath = split_specifier(thing.owner)
    return surface.packages.get(package, {}).get(subpath)
