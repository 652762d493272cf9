"""A result as an in-toto test-result statement."""

from collections.abc import Sequence
from typing import Any

from dsh_installcheck.bundle.record import Result, encode
from dsh_installcheck.judge.steps import PARTIAL

PREDICATE_TYPE = "https://in-toto.io/attestation/test-result/v0.1"


def statement(result: Result) -> bytes | None:
    """Encode a cell's statement. An inconclusive cell gives None, since in-toto has no such result."""
    if not _attests(result):
        return None
    subject = {"name": f"{result.plugin.name}@{result.plugin.version}", "digest": {"sha256": result.plugin.sha256}}
    body = {"subject": [subject], "predicateType": PREDICATE_TYPE, "predicate": predicate([result])}
    return encode({"_type": "https://in-toto.io/Statement/v1", **body})


def _attests(result: Result) -> bool:
    return result.observed != "inconclusive" and result.extent != PARTIAL


def predicate(results: Sequence[Result]) -> dict[str, Any]:
    """Make the predicate, with one test for each conclusive cell. An expected failure is still a failure here."""
    conclusive = [result for result in results if _attests(result)]
    tests: dict[str, list[str]] = {"passedTests": [], "warnedTests": [], "failedTests": []}
    for result in conclusive:
        warned = any(found.severity != "note" for found in result.findings)
        outcome = "failedTests" if result.observed == "fail" else "warnedTests" if warned else "passedTests"
        notes = ", ".join(note for note in (result.plugin_note, result.host_note) if note)
        tests[outcome].append(f"{result.id} ({notes})" if notes else result.id)
    return {
        "result": "FAILED" if tests["failedTests"] else "WARNED" if tests["warnedTests"] else "PASSED",
        "configuration": [
            {
                "name": f"dsh {result.host.version} ({result.host.source})",
                "digest": {"sha256": result.host.digest},
                "annotations": {"profile": result.profile, "depth": result.depth, "node": result.node},
            }
            for result in conclusive
        ],
        **tests,
    }
