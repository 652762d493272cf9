"""Find the references that a host cannot satisfy, and describe each."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from dsh_installcheck.api import lookup
from dsh_installcheck.api.facts import Surface
from dsh_installcheck.api.references import Reading, Reference, Side, Thing
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.versions import HOST_SCOPE

MOST_PLACES = 10


@dataclass
class Problem:
    side: Side
    thing: Thing
    loads: bool = False
    at: list[str] = field(default_factory=list)


def references_of(package: Package, reading: Reading) -> list[Reference]:
    """List the references in the plugin's code, and the host's packages that its rows name."""
    of_rows = [
        Reference(
            "server", "package", "", row.name, [f"{row.layer}:{row.line}"], guarded=bool(row.fields.get("disabled"))
        )
        for row in package.patch.inserted
        if row.name.startswith(HOST_SCOPE) and not package.manifest.owns(row.name)
    ]
    return [reference for reference in (*reading.references, *of_rows) if reference.kind != "program"]


def is_brought(reference: Reference, plugins: Sequence[Reading], packages: Collection[str]) -> bool:
    """Whether the plugin or a neighbour supplies the thing. `packages` has their names and their dependencies."""
    if reference.kind not in ("package", "module", "export"):
        return lookup.is_offered(reference.side, reference.thing, plugins)
    specifier = reference.owner or reference.name
    return (lookup.split_specifier(specifier)[0] if specifier[:1] == "@" else specifier.partition("/")[0]) in packages


def problems(surface: Surface, references: Sequence[Reference]) -> list[Problem]:
    found: dict[tuple[Side, Thing], Problem] = {}
    referenced = {(reference.side, reference.thing) for reference in references}
    for reference in sorted(references, key=lambda reference: not reference.loads):
        absent = lookup.has(surface, reference.side, reference.thing) is False
        if absent and lookup.is_reached(surface, reference) and lookup.is_the_hosts(surface, reference):
            problem = found.setdefault(
                (reference.side, reference.thing), Problem(reference.side, reference.thing, reference.loads)
            )
            problem.at = list(dict.fromkeys([*problem.at, *reference.at]))[:MOST_PLACES]
    return [
        problem for problem in found.values() if not has_other_name(surface, problem.side, problem.thing, referenced)
    ]


def has_other_name(surface: Surface, side: Side, thing: Thing, referenced: Collection[tuple[Side, Thing]]) -> bool:
    """Whether the plugin also names this event or slot as another release does. The absent one never throws."""
    if thing.kind not in ("event", "slot"):
        return False
    return (side, Thing(thing.kind, "", lookup.likely_name(surface, side, thing))) in referenced


def describe(surface: Surface, problem: Problem, references: Sequence[Reference], host: str) -> str:
    side, thing = problem.side, problem.thing
    who, name = "The browser half" if side == "browser" else "The plugin", thing.name
    sentences = {
        "package": f"{who} loads {name}, which {host} does not have",
        "module": f"{who} requires {name}, which the page of {host} does not have",
        "export": f"{who} uses {name} from {thing.owner}, which does not export it on {host}",
        "service": f"{who} {'waits for' if problem.loads else 'needs'} the service {name}, which {host} does not have",
        "member": f"{who} uses {thing.owner}.{name}, which {host} does not have",
        "event": f"{who} listens for the event {name}, which {host} never sends",
        "slot": f"{who} fills the slot {name}, which {host} does not have",
    }
    return " ".join([f"{sentences[thing.kind]} (at {problem.at[0]}).", *_advice(surface, problem, references)])


def _advice(surface: Surface, problem: Problem, references: Sequence[Reference]) -> Iterator[str]:
    side, thing = problem.side, problem.thing
    taken = dict.fromkeys(
        reference.name
        for reference in references
        if (reference.side, reference.kind, reference.owner) == (side, "export", thing.name)
    )
    moved = [f"{name} is in {homes[0]}" for name in taken if (homes := lookup.exporters(surface, side, name))]
    if home := lookup.new_home(surface, side, thing):
        yield f"It is in {home}." if thing.kind == "export" else f"The service {home} has one of that name."
    elif thing.kind in ("package", "module") and moved:
        yield f"{'; '.join(moved[:5])}."
    elif likely := lookup.likely_name(surface, side, thing):
        yield f"The nearest name there is {likely}."
