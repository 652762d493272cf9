"""A plugin that is kept out by its range or its build script gets a second try, to see whether it would work."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, checks, errors, finding, has_trait
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.features import callable_features
from dsh_installcheck.facts.progress import calls_features, opens_browser, refused, running
from dsh_installcheck.formats.command_failures import cause_of_failure
from dsh_installcheck.judge.network import for_want_of_network
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.language import N_

BROKEN = N_("it also fails without that obstacle")
UNPROVEN = N_("a second try could not show whether it works")


@dataclass(frozen=True)
class Obstacle:
    """What kept the plugin out, in the words of the second try's finding."""

    check: str
    overridden: str
    # The cause if nothing else is wrong, and the end of the sentence that says so.
    only_fault: str
    conclusion: str
    # The remedy of the first finding, if nothing else is wrong and if something is.
    enough: str
    not_enough: str


RANGE = Obstacle(
    "admission.retry",
    "Under allow-version",
    N_("it works, and only its range is too narrow"),
    "the range is merely too narrow",
    N_("Widen the range in package.json. That is enough: a second try, with the refusal overridden, passed."),
    N_("Widening the range is not enough. First correct the fault that the second try found."),
)
BUILD = Obstacle(
    "install.retry",
    "With its build approved,",
    N_("it works once its build is approved"),
    "only the blocked build is in the way",
    N_("Ship built files and drop the script, or tell users to approve it. That is enough: a second try passed."),
    N_("Approving the build is not enough. First correct the fault that the second try found."),
)


def with_remedy_of_retry(attempt: Attempt, first: Finding) -> Finding:
    """Say in the remedy of the finding that kept the plugin out what its second try has shown."""
    obstacle = _obstacle(attempt)
    for second in retry(attempt) if attempt.workspace == layout.MAIN else ():
        first.remedy = {obstacle.only_fault: obstacle.enough, BROKEN: obstacle.not_enough}.get(
            second.cause, first.remedy
        )
    return first


def retry(attempt: Attempt) -> Iterator[Finding]:
    exempt, obstacle = attempt.second_try, _obstacle(attempt)
    if not exempt.journal:
        return
    if exempt.journal.step(layout.BUILD) and not exempt.journal.succeeded(layout.BUILD):
        message = "The second try was inconclusive, since the build failed. It may need the network, and had none: "
        yield finding(
            obstacle.check,
            message + cause_of_failure(exempt.journal.log(layout.BUILD)),
            log=exempt.journal.log_path(layout.BUILD),
        )
        return
    if obstacle is BUILD:
        approved = structs.replace(attempt.scenario, allow_builds=[*attempt.scenario.allow_builds, attempt.name])
        exempt = replace(exempt, cell=structs.replace(attempt.cell, scenario=approved))
    of_code = [one for one in judge_stages(attempt, [sequence.CODE]) if has_trait(one.check, "absent-api")]
    found = [*for_want_of_network(exempt, judge_stages(exempt, sequence.SECOND_TRY)), *of_code]
    flagged = [one for one in found if one.severity != "note" and not attempt.ignores(one)]
    faults, log, start = errors(flagged), exempt.journal.log_path(layout.ADD), f"{obstacle.overridden} the plugin"
    if broken := [fault for fault in faults if blame_of(fault) == "plugin"]:
        is_certain = checks()[broken[0].check].instrument or broken[0] in of_code
        message = f"{start} {'is really broken on this host' if is_certain else 'fails too'}: {broken[0].message}"
        yield finding(obstacle.check, message, log=broken[0].log, cause=BROKEN, at=broken[0].at)
    elif faults:
        yield finding(obstacle.check, f"The second try was inconclusive: {faults[0].message}", log=faults[0].log)
    elif doubt := flagged[0].message if flagged else _not_shown(exempt):
        message = f"{start} {'starts' if running(exempt) else 'installs'}, which does not show that it works here."
        yield finding(obstacle.check, f"{message} {doubt}", log=log, cause=UNPROVEN)
    else:
        message = f"{start} installs, starts, survives its use and uninstalls, so {obstacle.conclusion}."
        yield finding(obstacle.check, message, log=log, cause=obstacle.only_fault)


def _obstacle(attempt: Attempt) -> Obstacle:
    return RANGE if refused(attempt) else BUILD


def _not_shown(exempt: Attempt) -> str:
    first_use = conversations(exempt.journal, layout.BOOT).use
    if not running(exempt) or exempt.distrusted:
        return "Its start was not observed."
    if not (first_use and first_use.turn.completed):
        return "Its first use was not observed."
    if callable_features(exempt) and not (sequence.FEATURES.is_part_of(exempt) and calls_features(exempt)):
        return "Its features were not called."
    if exempt.manifest.has_client and not (sequence.BROWSER.is_part_of(exempt) and opens_browser(exempt)):
        return "Its browser half was not run."
    return ""
