from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import Script, conversations
from dsh_installcheck.facts.expectations import Answers, Probed, result_mismatch, route_mismatch
from dsh_installcheck.formats.messages import listed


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
            if name not in present and not (kind == "tool" and report.tools_error and not control.tools_error):
                added = listed(other for other in present if other not in usual) or "none"
                yield finding(
                    f"expect.{kind}", f"The {kind} {name} is not registered. The plugin adds: {added}.", log=log
                )
    if report.part_errors:
        return
    yield from _answers(attempt, probed, log, late=False)
    if probed.after_turns and all(
        turn.history for turn in (conversations(journal, layout.BOOT).script or Script()).turns
    ):
        yield from _answers(attempt, probed.after_turns, log, late=True)
    elif not attempt.holds_sessions and expect.after_turns:
        message = (
            f"Nothing was checked after the turns: the profile {attempt.cell.profile} of this host holds no session."
        )
        yield finding("turn.control", message, log=attempt.base.report_path(layout.BOOT))


def _answers(attempt: Attempt, answers: Answers, log: str, *, late: bool) -> Iterator[Finding]:
    calls = [call for call in attempt.scenario.expect.call if call.after_turns == late]
    routes = [route for route in attempt.scenario.expect.route if route.after_turns == late]
    for call, result in zip(calls, answers.calls, strict=False):
        if mismatch := result_mismatch(result.text, result.is_error, call.result, call.error, result.matched):
            yield finding("expect.call", f"The tool {call.tool} {mismatch}", log=log)
    if len(answers.calls) < len(calls):
        yield finding("tool.error", "The probe did not report every call.", log=log)
    for route, response in zip(routes, answers.routes, strict=False):
        if fault := route_mismatch(route, response):
            yield finding("expect.route", fault, log=log)
    if len(answers.routes) < len(routes):
        yield finding(
            "expect.route", f"The profile {attempt.cell.profile} has no web server to ask for routes.", log=log
        )


def unobserved(attempt: Attempt) -> Iterator[Finding]:
    scenario, expect = attempt.scenario, attempt.scenario.expect
    asked = {
        "expectations": expect.services or expect.tools or expect.call or expect.route,
        "turns": scenario.turn,
        "the probe": scenario.probe,
        "the browser": scenario.step or expect.on_page,
        "the terminal": scenario.terminal,
        "seams": scenario.seam,
        "suites": scenario.suite,
        "expected rows": attempt.scans and expect.rows,
        "the upgrade": attempt.scans and attempt.cell.previous,
    }
    if not attempt.boots and (skipped := [name for name, wanted in asked.items() if wanted]):
        yield finding("tool.unobserved", f"Not observed at --depth {scenario.depth}: {listed(skipped)}.")


JUDGE = sequence.Judge({sequence.RUNNING: expectations, sequence.END: unobserved}, notes={layout.PROBE: Probed})
