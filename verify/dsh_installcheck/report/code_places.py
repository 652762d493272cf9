"""Findings at their places in a repository: as SARIF for code scanning and editors, and as GitHub's annotations."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from dsh_installcheck import __version__
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, check_of
from dsh_installcheck.judge.standing import Run
from dsh_installcheck.report.wording import counted, one_line, release_label

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub drops a result without a place, so a finding about the whole plugin stands here.
WHOLE_PLUGIN = "package.json:1"
# GitHub shows this many errors of a step, and as many warnings, and drops the others without a word.
MOST_ANNOTATIONS = 10


@dataclass
class _Placed:
    """One fault, however many hosts have it."""

    found: Finding
    places: list[tuple[str, int]]
    releases: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return one_line(f"{self.found.message} Seen on dsh {', '.join(dict.fromkeys(self.releases))}.")


def sarif(runs: Sequence[Run]) -> dict[str, object]:
    faults = _faults(runs)
    rules = [
        {"id": id, "shortDescription": {"text": _literal(check.meaning)}, "help": {"text": _literal(check.remedy)}}
        for id, check in {one.found.check: check_of(one.found.check) for one in faults}.items()
    ]
    results = [
        {
            "ruleId": one.found.check,
            "level": one.found.severity,
            "message": {"text": _literal(one.text)},
            "locations": [_location(*one.places[0])],
            "relatedLocations": [{"id": id, **_location(*place)} for id, place in enumerate(one.places[1:], 1)],
        }
        for one in faults
    ]
    # GitHub discards the whole upload of an unsuccessful execution, and leaves its alerts as they were.
    successful = bool(faults) or any(run.result.verdict != "inconclusive" for run in runs)
    level = "warning" if successful else "error"
    doubts = [{"level": level, "message": {"text": _literal(text)}} for text in _doubts(runs)]
    run = {
        "tool": {"driver": {"name": "dsh-installcheck", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": successful, "toolExecutionNotifications": doubts}],
        "results": results,
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def annotations(runs: Sequence[Run]) -> Iterator[str]:
    """Yield as many workflow commands as GitHub shows. Nothing in a plugin's text can end one, or begin another."""
    commands: dict[str, list[str]] = {"error": [], "warning": []}
    for one in _faults(runs):
        (file, line), text = one.places[0], _escaped(f"{one.text}\n{one.found.remedy}")
        name = _escaped(file).replace(":", "%3A").replace(",", "%2C")
        severity = one.found.severity
        commands[severity].append(f"::{severity} file={name},line={line},title={one.found.check}::{text}\n")
    commands["warning"] += [f"::warning title=inconclusive::{_escaped(text)}\n" for text in _doubts(runs)]
    left_out = []
    for kind, lines in commands.items():
        yield from lines[:MOST_ANNOTATIONS]
        if len(lines) > MOST_ANNOTATIONS:
            left_out.append(counted(len(lines) - MOST_ANNOTATIONS, f"more {kind}"))
    if left_out:
        yield f"::notice title=not shown::GitHub has no room for {' and '.join(left_out)}. The run's report has all.\n"


def _faults(runs: Sequence[Run]) -> list[_Placed]:
    faults: dict[object, _Placed] = {}
    for run in runs:
        result, directory = run.result, run.evidence.cell(run.result.id).plugin.directory
        for found in (one for one in result.findings if one.severity != "note" and blame_of(one) == "plugin"):
            places = [_in_repository(directory, place) for place in found.at or [WHOLE_PLUGIN]]
            key = (result.plugin.name, found.check, found.severity, places[0], found.cause or found.message)
            faults.setdefault(key, _Placed(found, places)).releases.append(release_label(result))
    return sorted(faults.values(), key=lambda one: one.found.severity != "error")


def _doubts(runs: Sequence[Run]) -> Iterator[str]:
    for result in (run.result for run in runs if run.result.verdict == "inconclusive"):
        why = next((found.message for found in result.findings if found.severity == "error"), "")
        yield one_line(f"{result.plugin.name} could not be checked on dsh {release_label(result)}. {why}")


def _in_repository(directory: str, place: str) -> tuple[str, int]:
    file, _, line = place.rpartition(":")
    number = int(line) if line.isdecimal() and len(line) < 10 else 1
    return posixpath.normpath(f"/{directory}/{file}").lstrip("/"), max(1, number)


def _location(file: str, line: int) -> dict[str, object]:
    return {"physicalLocation": {"artifactLocation": {"uri": quote(file)}, "region": {"startLine": line}}}


def _literal(text: str) -> str:
    """In a message of SARIF, braces mark a placeholder and [text](address) is a link."""
    return text.replace("{", "{{").replace("}", "}}").replace("](", "] (")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "## [")
