"""Judge the plugin's references against the host's surface."""

import functools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from dsh_installcheck import sequence
from dsh_installcheck.api import facts, lookup
from dsh_installcheck.api.facts import Surface, label
from dsh_installcheck.api.problems import Problem, describe, is_brought, problems, references_of
from dsh_installcheck.api.references import FOLDER, OF_NEIGHBOURS, READING, Reading, Reference, Side
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Installed, Result
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.api.names import undefined_names
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.progress import booted
from dsh_installcheck.facts.row_states import observed_own_rows
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.scenario.model import DEFAULT_PROFILE

MOST_FINDINGS = 200
MOST_LISTED = 200
PLUGIN_WORDS = re.compile("dsh|cordis|deepseek|harness", re.IGNORECASE)


@dataclass(frozen=True)
class _Host:
    surface: Surface
    specimen: Reading
    distrusted: set[tuple[Side, str]]


def absent_api(attempt: Attempt) -> Iterator[Finding]:
    if (reading := _reading(attempt)) is None:
        yield finding("tool.record", "The record does not say what the plugin's code uses of the host.")
        return
    if host := _host(attempt):
        yield from (_finding(attempt, host, one, reading) for one in _problems(attempt, host, reading)[:MOST_FINDINGS])
        yield from undefined_names(attempt, reading, host.surface, host.specimen)
    for reference in reading.references:
        if reference.kind == "program":
            why = "Node refuses to start a batch file" if "." in reference.name else f"{reference.name} is a .cmd file"
            message = f"Starting {reference.name} without a shell (at {reference.at[0]}) fails on Windows, where {why}."
            yield finding("api.shell", message, cause=reference.name, at=reference.at)
    yield from _not_observed(attempt, host, reading)


def _not_observed(attempt: Attempt, host: _Host | None, reading: Reading) -> Iterator[Finding]:
    log = _journal_path(attempt)
    # In a scan this is an error, since a scan has no other observation.
    unobserved = functools.partial(finding, "api.unobserved", severity="error" if attempt.scans else None)
    if reading.files is None:
        yield unobserved(
            f"The plugin's code could not be read: {listed(reading.unread.values())}.", log=log, severity="error"
        )
    elif reading.unread:
        reasons = listed((f"{name}, since {reason}" for name, reason in reading.unread.items()), 3)
        yield unobserved(f"The use of the host's API was not observed in {reasons}.", log=log)
    elif attempt.scans and not reading.files and not attempt.manifest.patches:
        yield finding("api.unobserved", "The use of the host's API was not observed: the tarball has no entry file.")
    if host is None:
        control = attempt.control(facts.CONTROL)
        report = control.report(layout.BOOT)
        reason = (report and "".join(report.part_errors[:1]).partition("\n")[0]) or attempt.explain(
            control, layout.BOOT
        )
        message = f"The use of the host's API was not observed, since the host's surface could not be read: {reason}"
        yield unobserved(message, log=control.log_path(layout.BOOT), severity="error")
    elif blind := sorted(
        host.distrusted
        & {(reference.side, reference.kind) for reference in reading.references if not reference.guarded}
    ):
        yield unobserved(
            f"The use of {listed(f'{side} {kind}s' for side, kind in blind)} was not observed: this tool cannot"
            " check them on this host. The tool needs attention, not the plugin."
        )
    if host:
        yield from _unreadable_names(attempt, host, reading)


def _unreadable_names(attempt: Attempt, host: _Host, reading: Reading) -> Iterator[Finding]:
    trusted, where = _trusted_references(attempt, host, reading), f"dsh {attempt.cell.host.version}"
    if modules := lookup.unreadable_owners(host.surface, trusted, "export"):
        message = f"The use of {listed(modules)} was not observed: its exports cannot be read on {where}."
        yield finding("api.unobserved", message, severity="error" if attempt.scans else None)
    # A service can gain members at run time, so no better reading of the host could list them.
    if services := lookup.unreadable_owners(host.surface, trusted, "member"):
        message = f"The use of the service {listed(services)} was not observed: {where} does not list its members."
        yield finding("api.unobserved", message)


def summarise(attempt: Attempt, result: Result) -> None:
    reading, host = _reading(attempt), _host(attempt)
    if reading is None or host is None:
        return
    absent = {label(problem.side, problem.thing): "absent" for problem in _problems(attempt, host, reading)}
    answers = {
        label(reference.side, reference.thing): "present" if answer else "absent (guarded)"
        for reference in _trusted_references(attempt, host, reading)
        if (answer := lookup.has(host.surface, reference.side, reference.thing)) is not None
        if answer or lookup.is_the_hosts(host.surface, reference)
    }
    rest = sorted(answers.items(), key=lambda pair: (pair[1] == "present", pair[0]))
    states = [*absent.items(), *(pair for pair in rest if pair[0] not in absent)]
    # The names are interned, since the cells of a fleet share most of them.
    result.api = {sys.intern(name): state for name, state in states[:MOST_LISTED]}


def _finding(attempt: Attempt, host: _Host, problem: Problem, reading: Reading) -> Finding:
    message = describe(host.surface, problem, reading.references, f"dsh {attempt.cell.host.version}")
    others = _other_plugins(attempt) if problem.thing.kind in ("service", "module") else []
    if others and not problem.thing.name.startswith(HOST_SCOPE):
        message += f" If it comes from {listed(others, 3)}, check the plugin --with that."
    elif problem.loads and (problem.side == "server" or attempt.cell.profile == DEFAULT_PROFILE):
        return finding("api.load", message, cause=label(problem.side, problem.thing), at=problem.at)
    return finding("api.absent", message, cause=label(problem.side, problem.thing), at=problem.at)


def _other_plugins(attempt: Attempt) -> list[str]:
    """List the packages that the plugin names, that may be other plugins, and whose code was not read."""
    manifest = attempt.manifest
    client = manifest.table("dsh", "client")
    names = [
        *(name for table in ("dependencies", "peerDependencies") for name in manifest.table(table)),
        *(name for key in ("inject", "external") if isinstance(client.get(key), list) for name in client[key]),
    ]
    named = [
        *(name for name in map(str, names) if PLUGIN_WORDS.search(name)),
        *(row.name for row in attempt.patch.inserted if re.match(r"[@\w][^:]*$", row.name)),
    ]
    read = {attempt.name, "cordis", *(neighbour.name for neighbour in attempt.cell.neighbours)}
    return [name for name in named if not (name.startswith(HOST_SCOPE) or name in read or manifest.owns(name))]


def _problems(attempt: Attempt, host: _Host, reading: Reading) -> list[Problem]:
    found = problems(host.surface, _trusted_references(attempt, host, reading))
    rows = observed_own_rows(attempt)
    if booted(attempt) and rows and all(row.state == "active" for row in rows):
        # The plugin's rows did start, which overrules the prediction that its server half cannot load.
        found = [problem for problem in found if not (problem.loads and problem.side == "server")]
    return sorted(found, key=lambda problem: not problem.loads)


def _trusted_references(attempt: Attempt, host: _Host, reading: Reading) -> list[Reference]:
    plugins = [reading, *(attempt.inside(FOLDER).journal.data(OF_NEIGHBOURS, list[Reading]) or ())]
    installed = attempt.journal.data(layout.note_of(layout.ADD, layout.INSTALLED), Installed)
    neighbours = {neighbour.name for neighbour in attempt.cell.neighbours}
    brought = {*attempt.manifest.table("dependencies"), *attempt.manifest.table("optionalDependencies")}
    brought |= {*neighbours, *(installed.packages if installed else ())}
    live = (
        report.services.keys() - host.surface.server.services if (report := attempt.journal.report(layout.BOOT)) else ()
    )
    return [
        reference
        for reference in references_of(attempt.package, reading)
        if (reference.side, reference.kind) not in host.distrusted
        and not is_brought(reference, plugins, brought if reference.side == "server" else neighbours)
        and not ((reference.side, reference.kind) == ("server", "service") and reference.name in live)
    ]


def _reading(attempt: Attempt) -> Reading | None:
    return attempt.inside(FOLDER).journal.data(READING, Reading)


def _journal_path(attempt: Attempt) -> str:
    return attempt.inside(FOLDER).journal.note_path(READING)


def _host(attempt: Attempt) -> _Host | None:
    control = attempt.control(facts.CONTROL)
    return _decoded(control.raw(f"{facts.SURFACE}.json") or b"", control.raw(f"{facts.SPECIMEN}.json") or b"")


@functools.lru_cache(maxsize=8)
def _decoded(surface: bytes, specimen: bytes) -> _Host | None:
    try:
        decoded, reading = msgspec.json.decode(surface, type=Surface), msgspec.json.decode(specimen, type=Reading)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return _Host(decoded, reading, lookup.miscalibrated(decoded, reading)) if reading.files else None


JUDGE = sequence.Judge(
    {sequence.CODE: absent_api},
    summarise,
    notes={
        READING: Reading,
        OF_NEIGHBOURS: list[Reading],
        facts.SURFACE: Surface,
        facts.SPECIMEN: Reading,
        layout.PAGE_GLOBALS: list[str],
    },
)
