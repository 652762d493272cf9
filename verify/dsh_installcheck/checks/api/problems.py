"""The uses that a host cannot serve, and the words for each."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from dsh_installcheck.bundle.uses import Reading, Side, Thing, Use
from dsh_installcheck.checks.api import lookup
from dsh_installcheck.checks.api.facts import Surface
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.versions import HOST_SCOPE

MOST_PLACES = 10


@dataclass
class Problem:
    side: Side
    thing: Thing
    loads: bool = False
    at: list[str] = field(default_factory=list)


def uses_of(package: Package, reading: Reading) -> list[Use]:
    """Those in the code, and the host's packages that its rows name."""
    of_rows = [
        Use("server", "package", "", row.name, [f"{row.layer}:{row.line}"], guarded=bool(row.fields.get("disabled")))
        for row in package.patch.inserted
        if row.name.startswith(HOST_SCOPE) and not package.manifest.owns(row.name)
    ]
    return [use for use in (*reading.uses, *of_rows) if use.kind != "program"]


def is_brought(use: Use, plugins: Sequence[Reading], packages: Collection[str]) -> bool:
    """Whether it comes with the plugin or a neighbour. `packages` are their names, and what they depend on."""
    if use.kind not in ("package", "module", "export"):
        return lookup.is_offered(use.side, use.thing, plugins)
    specifier = use.owner or use.name
    return (lookup.split_specifier(specifier)[0] if specifier[:1] == "@" else specifier.partition("/")[0]) in packages


def problems(surface: Surface, uses: Sequence[Use]) -> list[Problem]:
    found: dict[tuple[Side, Thing], Problem] = {}
    used = {(use.side, use.thing) for use in uses}
    for use in sorted(uses, key=lambda use: not use.loads):
        absent = lookup.has(surface, use.side, use.thing) is False
        if absent and lookup.is_reached(surface, use) and lookup.is_the_hosts(surface, use):
            problem = found.setdefault((use.side, use.thing), Problem(use.side, use.thing, use.loads))
            problem.at = list(dict.fromkeys([*problem.at, *use.at]))[:MOST_PLACES]
    return [problem for problem in found.values() if not has_twin(surface, problem.side, problem.thing, used)]


def has_twin(surface: Surface, side: Side, thing: Thing, used: Collection[tuple[Side, Thing]]) -> bool:
    """Listening and filling never throw, so a plugin that spans releases simply does both under each name."""
    if thing.kind not in ("event", "slot"):
        return False
    return (side, Thing(thing.kind, "", lookup.likely_name(surface, side, thing))) in used


def describe(surface: Surface, problem: Problem, uses: Sequence[Use], host: str) -> str:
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
    return " ".join([f"{sentences[thing.kind]} (at {problem.at[0]}).", *_advice(surface, problem, uses)])


def _advice(surface: Surface, problem: Problem, uses: Sequence[Use]) -> Iterator[str]:
    side, thing = problem.side, problem.thing
    taken = dict.fromkeys(use.name for use in uses if (use.side, use.kind, use.owner) == (side, "export", thing.name))
    moved = [f"{name} is in {homes[0]}" for name in taken if (homes := lookup.exporters(surface, side, name))]
    if home := lookup.new_home(surface, side, thing):
        yield f"It is in {home}." if thing.kind == "export" else f"The service {home} has one of that name."
    elif thing.kind in ("package", "module") and moved:
        yield f"{'; '.join(moved[:5])}."
    elif likely := lookup.likely_name(surface, side, thing):
        yield f"The nearest name there is {likely}."
