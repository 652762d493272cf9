"""All the findings of one attempt, in the order of its steps."""

from collections.abc import Iterator

from dsh_installcheck.evidence.journal import Journal
from dsh_installcheck.evidence.record import Finding
from dsh_installcheck.judge.activation import check_boot
from dsh_installcheck.judge.case import Case
from dsh_installcheck.judge.catalogue import blame_of, errors, finding, listed
from dsh_installcheck.judge.client import check_browser, check_client
from dsh_installcheck.judge.expectations import check_expectations, check_own_probe
from dsh_installcheck.judge.install import add_failure, check_installed, check_prediction
from dsh_installcheck.judge.packaging import check_packaging
from dsh_installcheck.judge.removal import check_removal
from dsh_installcheck.judge.rows import check_composition, dumped_rows
from dsh_installcheck.judge.seams import check_seams
from dsh_installcheck.judge.shutdown import check_dialogue, check_shutdown
from dsh_installcheck.judge.suites import check_suites
from dsh_installcheck.judge.testbed import check_control
from dsh_installcheck.judge.turns import check_turns
from dsh_installcheck.judge.upgrade import check_upgrade


def judge_attempt(case: Case) -> list[Finding]:
    found = list(check_control(case))
    if not errors(found) and not dumped_rows(case.base, "dump"):
        found.append(
            finding(
                "tool.error",
                "The host's own dump holds no row that this tool can read.",
                log=case.base.log_path("dump"),
            )
        )
    if not errors(found):
        main = case.journal("main")
        found += [*_lifecycle(case, main), *_retry(case), *_beyond_the_lifecycle(case, main)]
    if case.attempt.disturbed:
        message = (
            f"While {case.name} ran, it changed {listed(case.attempt.disturbed)}. What it touched is not used again."
        )
        # A host that the plugin has damaged fails its own checks too, and that is no longer the host's fault.
        found = [finding("integrity.shared", message), *(f for f in found if blame_of(f) == "plugin")]
    return list({(f.check, f.message): f for f in found}.values())


def _lifecycle(case: Case, journal: Journal) -> Iterator[Finding]:
    failure = add_failure(case, journal)
    if failure and blame_of(failure) != "plugin":
        yield failure
        return
    composition = [] if failure else list(check_composition(case, journal))
    if voiding := [found for found in errors(composition) if blame_of(found) != "plugin"]:
        yield from voiding
        return
    yield from check_packaging(case, composed=journal.succeeded("dump-added"))
    if failure:
        yield failure
        return
    yield from check_installed(case, journal)
    if journal.step("allow-version") is None:
        yield from check_prediction(case)
    yield from composition
    if case.scenario.depth == "boot" and journal.succeeded("dump-added"):
        yield from check_dialogue(case, journal)
        yield from check_boot(case, journal, "boot")
        if journal.booted("boot"):
            yield from check_client(case, journal)
            yield from check_expectations(case, journal)
        yield from check_shutdown(case, journal)
    yield from check_removal(case, journal)
    for step in journal.steps:
        if step.cut:
            message = f"{sum(step.cut.values())} bytes were cut from the output of {step.name}."
            yield finding("tool.log-cut", message, log=journal.log_path(step.name))


def _retry(case: Case) -> Iterator[Finding]:
    if not (journal := case.journal("exempt")):
        return
    faults = errors(_lifecycle(case, journal))
    if broken := [fault for fault in faults if blame_of(fault) == "plugin"]:
        message = f"Under allow-version the plugin is really broken on this host: {broken[0].message}"
        yield finding("admission.retry", message, log=broken[0].log, cause="broken")
    elif faults:
        yield finding(
            "admission.retry", f"The retry under allow-version was inconclusive: {faults[0].message}", log=faults[0].log
        )
    else:
        how = "installs, starts and uninstalls" if case.scenario.depth == "boot" else "installs (it was not started)"
        message = f"Under allow-version the plugin {how}, so the range is merely too narrow."
        yield finding("admission.retry", message, log=journal.log_path("add"), cause="too narrow")


def _beyond_the_lifecycle(case: Case, main: Journal) -> Iterator[Finding]:
    scenario, expect = case.scenario, case.scenario.expect
    if case.cell.previous and main.succeeded("add"):
        yield from check_upgrade(case)
    if scenario.depth == "install":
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
        return
    yield from check_seams(case)
    if not main.booted("boot"):
        return
    if scenario.turn:
        yield from check_turns(case)
    if scenario.probe:
        yield from check_own_probe(case)
    if scenario.browser:
        yield from check_browser(case)
    elif case.manifest.has_client or expect.page_text or expect.selectors:
        yield finding("tool.unobserved", "The browser half was not run. Pass --browser to open it in Chromium.")
    yield from check_suites(case)
