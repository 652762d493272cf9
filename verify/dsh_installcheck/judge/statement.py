"""A result as an in-toto test-result statement."""

from collections.abc import Sequence
from typing import Any

from dsh_installcheck.bundle.record import Result, encode

PREDICATE_TYPE = "https://in-toto.io/attestation/test-result/v0.1"


def statement(result: Result) -> bytes | None:
    """None for an inconclusive cell, for which in-toto has no result."""
    if result.observed == "inconclusive":
        return None
    subject = {"name": f"{result.plugin.name}@{result.plugin.version}", "digest": {"sha256": result.plugin.sha256}}
    body = {"subject": [subject], "predicateType": PREDICATE_TYPE, "predicate": predicate([result])}
    return encode({"_type": "https://in-toto.io/Statement/v1", **body})


def predicate(results: Sequence[Result]) -> dict[str, Any]:
    """Each conclusive cell is one test. A failure that the scenario expects is still a failure here."""
    conclusive = [result for result in results if result.observed != "inconclusive"]
    failed = [result.id for result in conclusive if result.observed == "fail"]
    warned = [r.id for r in conclusive if r.observed == "pass" and any(f.severity != "note" for f in r.findings)]
    flagged = {*failed, *warned}
    return {
        "result": "FAILED" if failed else "WARNED" if warned else "PASSED",
        "configuration": [
            {
                "name": f"dsh {result.host.version} ({result.host.source})",
                "digest": {"sha256": result.host.digest},
                "annotations": {"profile": result.profile, "depth": result.depth, "node": result.node},
            }
            for result in conclusive
        ],
        "passedTests": [result.id for result in conclusive if result.id not in flagged],
        "warnedTests": warned,
        "failedTests": failed,
    }
