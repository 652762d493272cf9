from collections.abc import Iterator

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.judge.attempt import judge_stages
from dsh_installcheck.judge.catalogue import USES_OF_THE_ABSENT, blame_of, checks, errors, finding, listed
from dsh_installcheck.judge.network import for_want_of_network
from dsh_installcheck.sequence import API, LIFECYCLE, running


def main(attempt: Attempt) -> list[Finding]:
    return judge_stages(attempt, LIFECYCLE)


def retry(attempt: Attempt) -> Iterator[Finding]:
    exempt = attempt.inside(layout.EXEMPT)
    if not exempt.journal:
        return
    ignored = {entry.check for entry in attempt.scenario.ignore}
    of_code = [one for one in judge_stages(attempt, [API]) if one.check in USES_OF_THE_ABSENT]
    found = [*for_want_of_network(exempt, judge_stages(exempt, LIFECYCLE)), *of_code]
    flagged = [one for one in found if one.severity != "note" and one.check not in ignored]
    faults, log = errors(flagged), exempt.journal.log_path(layout.ADD)
    if broken := [fault for fault in faults if blame_of(fault) == "plugin"]:
        how = (
            "is really broken on this host"
            if checks()[broken[0].check].instrument or broken[0] in of_code
            else "fails too"
        )
        message = f"Under allow-version the plugin {how}: {broken[0].message}"
        yield finding("admission.retry", message, log=broken[0].log, cause="broken", at=broken[0].at)
    elif faults:
        message = f"The retry under allow-version was inconclusive: {faults[0].message}"
        yield finding("admission.retry", message, log=faults[0].log)
    elif doubt := flagged[0].message if flagged else _not_shown(exempt):
        message = (
            f"Under allow-version the plugin {'starts' if running(exempt) else 'installs'},"
            f" which does not show that it works here. {doubt}"
        )
        yield finding("admission.retry", message, log=log, cause="not shown to work")
    else:
        message = (
            "Under allow-version the plugin installs, starts, survives its first use and uninstalls,"
            " so the range is merely too narrow."
        )
        yield finding("admission.retry", message, log=log, cause="too narrow")


def _not_shown(exempt: Attempt) -> str:
    use = exempt.journal.conversations(layout.BOOT).use
    if not running(exempt) or exempt.distrusted:
        return "Its start was not observed."
    if not (use and use.turn.completed):
        return "Its first use was not observed."
    return "Its browser half was not run." if exempt.manifest.has_client else ""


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
        "expected rows": attempt.scans and expect.rows,
        "the upgrade": attempt.scans and attempt.cell.previous,
    }
    if skipped := [name for name, wanted in asked.items() if wanted]:
        yield finding("tool.unobserved", f"Not observed at --depth {scenario.depth}: {listed(skipped)}.")
