"""Judge the plugin's logs, and the errors that it catches.

A logged error counts only if the control shows that the host lacks what it names.
"""

from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.formats.manifest import PROGRAM_PROFILES
from dsh_installcheck.formats.messages import MISSING_EXPORT, MISSING_METHOD, MISSING_PACKAGE, listed, plain
from dsh_installcheck.formats.versions import HOST_SCOPE
from dsh_installcheck.judge.faults import caught

LINE_LIMIT = 2000


def logs(attempt: Attempt) -> Iterator[Finding]:
    yield from _standard_output(attempt)
    yield from _caught(attempt)


def _standard_output(attempt: Attempt) -> Iterator[Finding]:
    if attempt.cell.profile not in PROGRAM_PROFILES or attempt.scenario.terminal:
        return
    usual = {_shape(line) for line in plain(attempt.base.stdout(layout.BOOT)).splitlines()}
    if lines := [
        line[:200]
        for line in plain(attempt.journal.stdout(layout.BOOT)).splitlines()
        if line.strip() and _shape(line) not in usual
    ]:
        message = (
            f"The plugin writes to standard output, which programs read in the profile {attempt.cell.profile}:"
            f" {listed(lines, 3)}"
        )
        yield finding("logs.stdout", message, log=f"{attempt.journal.folder}/{layout.BOOT}.stdout")


def _shape(line: str) -> str:
    return "".join(letter for letter in line if not letter.isdigit())


def _caught(attempt: Attempt) -> Iterator[Finding]:
    journal, control = attempt.journal, attempt.control_report
    report = journal.report(layout.BOOT) or Report("")
    turn = (use := conversations(journal, layout.BOOT).use) and use.turn
    # What was not caught has its own finding, and what the control logs too is not the plugin's.
    uncaught = (
        [row.error for row in report.rows] + [fiber.error for fiber in report.nested] + ([turn.error] if turn else [])
    )
    elsewhere = {*uncaught, *control.logged, *attempt.base.log(layout.BOOT).splitlines()}
    known = {gone for text in elsewhere for gone in _missing_api(text, control)}
    sources = [(text, journal.report_path(layout.BOOT)) for text in report.logged]
    sources += [(line[:LINE_LIMIT], journal.log_path(layout.BOOT)) for line in journal.log(layout.BOOT).splitlines()]
    for text, log in sources:
        for gone in _missing_api(text, control):
            if gone not in known:
                known.add(gone)
                message = (
                    f"The plugin uses {gone}, which dsh {attempt.cell.host.version} does not have."
                    f" It catches the error and logs: {text.partition(chr(10))[0][:300]}"
                )
                yield finding("logs.caught", message, log=log, cause=gone, at=attempt.places(text))


def _missing_api(text: str, control: Report) -> Iterator[str]:
    for service, member in MISSING_METHOD.findall(text) if "is not a function" in text else ():
        if service in control.members and member not in control.members[service]:
            yield f"{service}.{member}"
    for module, name in MISSING_EXPORT.findall(text):
        if "/".join(module.split("/")[:2]) in control.host_packages:
            yield f"{name} from {module}"
    for package in MISSING_PACKAGE.findall(text):
        if package.startswith(HOST_SCOPE) and control.host_packages and package not in control.host_packages:
            yield package


def caught_mistakes(attempt: Attempt) -> Iterator[Finding]:
    for journal in attempt.journals:
        for step in journal.steps:
            for throw in (journal.report(step.name) or Report("")).mistakes:
                yield caught(attempt, "The server half", throw, journal.report_path(step.name))


def cut_logs(attempt: Attempt) -> Iterator[Finding]:
    for step in attempt.journal.steps:
        if step.cut:
            message = f"{sum(step.cut.values())} bytes were cut from the output of {step.name}."
            yield finding("tool.log-cut", message, log=attempt.journal.log_path(step.name))


JUDGE = sequence.Judge({sequence.FIRST_USE: logs, sequence.BROWSER: caught_mistakes, sequence.END: cut_logs})
