"""What the scenario expects of the booted host, and the maintainer's own probe."""

import json
from collections.abc import Iterator

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.judge.activation import check_boot
from dsh_installcheck.judge.case import Case
from dsh_installcheck.judge.catalogue import blame_of, errors, finding, listed
from dsh_installcheck.judge.install import add_failure


def check_expectations(case: Case, journal: Journal) -> Iterator[Finding]:
    expect, report, log = case.scenario.expect, journal.report("boot"), f"{journal.folder}/boot.probe.json"
    assert report
    control = case.control_report
    for kind, wanted, present, usual in (
        ("service", expect.services, list(report.services), list(control.services)),
        ("tool", expect.tools, report.tools, control.tools),
    ):
        for name in wanted:
            if name not in present:
                added = listed(other for other in present if other not in usual) or "none"
                yield finding(
                    f"expect.{kind}", f"The {kind} {name} is not registered. The plugin adds: {added}.", log=log
                )
    for call, result in zip(expect.call, report.calls, strict=False):
        if mismatch := result_mismatch(result.text, result.is_error, call.result, call.error):
            yield finding("expect.call", f"The tool {call.tool} {mismatch}", log=log)
    for route, response in zip(expect.route, report.routes, strict=False):
        if response.status != route.status:
            message = (
                f"GET {route.path} answered {response.status or 'nothing'}, not {route.status}: {response.excerpt}"
            )
            yield finding("expect.route", message, log=log)
        elif response.fallback:
            yield finding("expect.route", f"No route serves {route.path}: the host answers with its own page.", log=log)
        elif not response.matched:
            yield finding("expect.route", f"The body of {route.path} lacks {route.body!r}: {response.excerpt}", log=log)
    if len(report.routes) < len(expect.route):
        yield finding("expect.route", f"The profile {case.cell.profile} has no web server to ask for routes.", log=log)


def result_mismatch(text: str, is_error: bool, wanted: str | None, wants_error: bool) -> str | None:
    if is_error != wants_error:
        return f"failed: {text}" if is_error else f"should have failed, and returned {text!r}."
    return f"returned {text!r}, which lacks {wanted!r}." if wanted and wanted not in text else None


def check_own_probe(case: Case) -> Iterator[Finding]:
    journal = case.journal("probe")
    if failure := add_failure(case, journal):
        yield failure
        return
    report, log = journal.report("boot"), f"{journal.folder}/boot.probe.json"
    own = report.own if report else None
    if own and own.error:
        yield finding("probe.failed", f"The probe failed: {own.error}", log=log)
    elif faults := errors(check_boot(case, journal, "boot")):
        message = f"With the probe and its overlay: {faults[0].message}"
        yield finding("probe.failed", message, log=faults[0].log) if blame_of(faults[0]) == "plugin" else faults[0]
    elif own is None:
        yield finding("tool.error", "The probe was not run.", log=log)
    else:
        yield finding("probe.summary", f"The probe returned {json.dumps(own.summary, ensure_ascii=False)}", log=log)
