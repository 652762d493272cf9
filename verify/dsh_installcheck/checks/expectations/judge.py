from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.checks.expectations.facts import Probed
from dsh_installcheck.judge.catalogue import finding, listed
from dsh_installcheck.judge.faults import result_mismatch


def expectations(attempt: Attempt) -> Iterator[Finding]:
    journal, expect = attempt.journal, attempt.scenario.expect
    report, log = journal.report(layout.BOOT), journal.report_path(layout.BOOT)
    probed = journal.probed(layout.BOOT, Probed) or Probed()
    assert report
    control = attempt.control_report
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
    for call, result in zip(expect.call, probed.calls, strict=False):
        if mismatch := result_mismatch(result.text, result.is_error, call.result, call.error, result.matched):
            yield finding("expect.call", f"The tool {call.tool} {mismatch}", log=log)
    if len(probed.calls) < len(expect.call):
        yield finding("tool.error", "The probe did not report every call.", log=log)
    for route, response in zip(expect.route, probed.routes, strict=False):
        if response.status != route.status:
            message = (
                f"GET {route.path} answered {response.status or 'nothing'}, not {route.status}: {response.excerpt}"
            )
            yield finding("expect.route", message, log=log)
        elif response.fallback:
            yield finding("expect.route", f"No route serves {route.path}: the host answers with its own page.", log=log)
        elif not response.matched:
            yield finding("expect.route", f"The body of {route.path} lacks {route.body!r}: {response.excerpt}", log=log)
    if len(probed.routes) < len(expect.route):
        yield finding(
            "expect.route", f"The profile {attempt.cell.profile} has no web server to ask for routes.", log=log
        )
