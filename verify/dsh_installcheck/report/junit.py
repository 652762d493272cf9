"""JUnit XML. A failure is the plugin's; an inconclusive cell is an error."""

from collections.abc import Sequence
from xml.etree import ElementTree

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from dsh_installcheck.bundle.record import Result
from dsh_installcheck.report import wording


def junit_xml(results: Sequence[Result]) -> str:
    suite = TestSuite("dsh-installcheck")
    suite.add_testcases([_test_case(result) for result in results])
    report = JUnitXml("dsh-installcheck")
    report.add_testsuite(suite)
    report.update_statistics()
    ElementTree.indent(report._elem)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{report.tostring().decode().split("?>")[-1].strip()}\n'


def _test_case(result: Result) -> TestCase:
    node = f", Node {wording.one_line(result.node)}" if result.node else ""
    extent = f", {result.extent}" if result.extent else ""
    case = TestCase(f"dsh {wording.host_label(result)}{node}{extent}", wording.plugin_label(result))
    details = "\n".join(f"{wording.finding_line(found)} Remedy: {found.remedy}" for found in result.findings)
    if cause := wording.first_error(result):
        outcome = (Failure if result.verdict == "fail" else Error)(cause.message, cause.check)
        outcome.text = details
        case.result = [outcome]
    elif result.observed == "fail":
        case.result = [Skipped("fails as expected")]
    case.system_out = f"rows {wording.rows_label(result)}\n{details}".strip()
    return case
