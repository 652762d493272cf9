"""How far an attempt has come. Each answer rests on earlier stages alone, so the runner and the judge agree."""

from dsh_installcheck.bundle import layout
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.features import callable_features, inventory
from dsh_installcheck.facts.traces import left_no_trace
from dsh_installcheck.formats.installer_errors import BLOCKED_BUILDS
from dsh_installcheck.formats.messages import REFUSAL
from dsh_installcheck.scenario.portable import HIDDEN_VALUE


def always(_attempt: Attempt) -> bool:
    return True


def control_works(attempt: Attempt) -> bool:
    return attempt.failed_step(attempt.base) is None and bool(attempt.baseline)


def added(attempt: Attempt) -> bool:
    """Whether the add worked. A blocked build counts as a failure: pnpm 10 only warns, and leaves it unbuilt."""
    journal, step = attempt.journal, attempt.steps.add
    is_built = journal.step(layout.BUILD) is None or journal.succeeded(layout.BUILD)
    return journal.succeeded(step) and is_built and not BLOCKED_BUILDS.search(journal.log(step))


def refused(attempt: Attempt) -> bool:
    return not added(attempt) and bool(REFUSAL.search(attempt.journal.log(attempt.steps.add)))


def tries_again(attempt: Attempt) -> bool:
    """Whether to override what kept the plugin out. A build script that nobody approved runs only in a sandbox."""
    is_blocked = BLOCKED_BUILDS.search(attempt.journal.log(attempt.steps.add))
    return refused(attempt) or bool(is_blocked and attempt.boots and attempt.cell.isolation != "none")


def startable(attempt: Attempt) -> bool:
    return attempt.boots and attempt.journal.succeeded(attempt.steps.dump)


def booted(attempt: Attempt) -> bool:
    return attempt.boots and attempt.journal.booted(attempt.steps.boot)


def running(attempt: Attempt) -> bool:
    """Whether the host started, and so did at least one row of the plugin, if it has any."""
    report = attempt.journal.report(attempt.steps.boot)
    own = [row for row in report.rows if attempt.owns(row.id, row.name) and not row.group] if report else []
    return booted(attempt) and (not attempt.patch.inserted or any(row.state == "active" for row in own))


def tries_first_use(attempt: Attempt) -> bool:
    return attempt.uses and running(attempt)


def in_conversation(attempt: Attempt) -> bool:
    return tries_first_use(attempt) and attempt.holds_sessions


def has_turns(attempt: Attempt) -> bool:
    return attempt.converses and bool(attempt.scenario.turn) and attempt.holds_sessions


def restarts(attempt: Attempt) -> bool:
    return tries_first_use(attempt) or (has_turns(attempt) and booted(attempt))


def removed(attempt: Attempt) -> bool:
    return attempt.journal.succeeded(layout.REMOVE)


def aftermath_failed(attempt: Attempt) -> bool:
    """Whether a step failed that ran after the plugin was gone."""
    journal = attempt.journal
    rebooted = journal.step(layout.REBOOT) is None or journal.booted(layout.REBOOT)
    return added(attempt) and not (journal.succeeded(layout.DUMP_REMOVED) and rebooted)


def needs_boot_without(attempt: Attempt) -> bool:
    return attempt.boots and removed(attempt) and not left_no_trace(attempt)


def wants_browser(attempt: Attempt) -> bool:
    return bool(attempt.manifest.has_client or attempt.scenario.step or attempt.scenario.expect.on_page)


def opens_browser(attempt: Attempt) -> bool:
    return attempt.scenario.browser and wants_browser(attempt) and attempt.serves_page


def only_presses(attempt: Attempt) -> bool:
    """Whether `only` names a control, whose name begins with what is written on it, in quotes."""
    return (attempt.scenario.only or "").startswith('"')


def makes_up_input(attempt: Attempt) -> bool:
    """Whether this tool may call the plugin's features and press its controls, which could harm a machine."""
    return attempt.uses and attempt.scenario.features and attempt.cell.isolation != "none"


def presses_controls(attempt: Attempt) -> bool:
    """The page is opened with the scenario's own settings. With a network or a secret, a press could do real harm."""
    scenario = attempt.scenario
    has_secrets = scenario.env or scenario.user_patch or HIDDEN_VALUE[:-1] in str(scenario.config)
    return makes_up_input(attempt) and not (scenario.network or has_secrets)


def calls_features(attempt: Attempt) -> bool:
    has_a_reason = bool(callable_features(attempt)) or inventory(attempt.journal).asks
    return makes_up_input(attempt) and is_first_with_features(attempt) and has_a_reason


def is_first_with_features(attempt: Attempt) -> bool:
    """Whether this is the cell's own profile, or the one that stands in for it. Others would repeat the same calls."""
    whole = attempt.whole
    return attempt.scope in (whole.scope, whole.conversing.scope)


def may_install_live(attempt: Attempt) -> bool:
    """Whether the host can add a plugin while it runs. A plugin's build would need the network and an approval."""
    manages = {"pluginManager", "hmr"} <= attempt.control_report.services.keys()
    plain = not (attempt.scope or attempt.scenario.allow_builds or attempt.scenario.terminal)
    is_bundle = bool(attempt.manifest.patches)
    return manages and plain and is_bundle and attempt.uses and attempt.serves_page and attempt.holds_sessions


def installs_live(attempt: Attempt) -> bool:
    return may_install_live(attempt) and running(attempt)
