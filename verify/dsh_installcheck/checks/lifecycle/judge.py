from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.judge.attempt import judge_stages
from dsh_installcheck.judge.catalogue import blame_of, errors, finding, listed
from dsh_installcheck.sequence import LIFECYCLE


def main(attempt: Attempt) -> list[Finding]:
    return judge_stages(attempt, LIFECYCLE)


def retry(attempt: Attempt) -> Iterator[Finding]:
    exempt = attempt.inside(layout.EXEMPT)
    if not exempt.journal:
        return
    faults = errors(judge_stages(exempt, LIFECYCLE))
    if broken := [fault for fault in faults if blame_of(fault) == "plugin"]:
        message = f"Under allow-version the plugin is really broken on this host: {broken[0].message}"
        yield finding("admission.retry", message, log=broken[0].log, cause="broken")
    elif faults:
        message = f"The retry under allow-version was inconclusive: {faults[0].message}"
        yield finding("admission.retry", message, log=faults[0].log)
    else:
        how = "installs, starts and uninstalls" if attempt.boots else "installs (it was not started)"
        message = f"Under allow-version the plugin {how}, so the range is merely too narrow."
        yield finding("admission.retry", message, log=exempt.journal.log_path(layout.ADD), cause="too narrow")


def cut_logs(attempt: Attempt) -> Iterator[Finding]:
    for step in attempt.journal.steps:
        if step.cut:
            message = f"{sum(step.cut.values())} bytes were cut from the output of {step.name}."
            yield finding("tool.log-cut", message, log=attempt.journal.log_path(step.name))


def unobserved(attempt: Attempt) -> Iterator[Finding]:
    scenario, expect = attempt.scenario, attempt.scenario.expect
    asked = {
        "expectations": expect.services or expect.tools or expect.call or expect.route,
        "turns": scenario.turn,
        "the probe": scenario.probe,
        "the browser": scenario.browser,
        "the terminal": scenario.terminal,
        "seams": scenario.seam,
        "suites": scenario.suite,
    }
    if skipped := [name for name, wanted in asked.items() if wanted]:
        yield finding("tool.unobserved", f"Not observed at --depth install: {listed(skipped)}.")
