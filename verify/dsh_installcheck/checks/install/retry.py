"""A plugin that the host refuses is tried again with the refusal overridden, to see whether it would work."""

from collections.abc import Iterator

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, checks, errors, finding, has_trait
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.features import callable_features
from dsh_installcheck.facts.progress import running
from dsh_installcheck.judge.network import for_want_of_network
from dsh_installcheck.judge.stages import judge_stages


def retry(attempt: Attempt) -> Iterator[Finding]:
    exempt = attempt.inside(layout.EXEMPT)
    if not exempt.journal:
        return
    of_code = [one for one in judge_stages(attempt, [sequence.CODE]) if has_trait(one.check, "absent-api")]
    found = [*for_want_of_network(exempt, judge_stages(exempt, sequence.IN_ONE_HOME)), *of_code]
    flagged = [one for one in found if one.severity != "note" and not attempt.ignores(one)]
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
    first_use = conversations(exempt.journal, layout.BOOT).use
    if not running(exempt) or exempt.distrusted:
        return "Its start was not observed."
    if not (first_use and first_use.turn.completed):
        return "Its first use was not observed."
    if callable_features(exempt):
        return "Its features were not called."
    return "Its browser half was not run." if exempt.manifest.has_client else ""
