"""What was run, and what was not, in words. The terminal, the Markdown and the page all use these."""

from dsh_installcheck.bundle.record import CellRecord, Result, StepState
from dsh_installcheck.catalogue import check_of
from dsh_installcheck.language import N_, _, translated
from dsh_installcheck.report.wording import one_line, remarked

# Each step's name, and what it consists of.
STEPS = {
    "code": (N_("reading its code"), N_("What it uses of dsh is compared with what this release offers.")),
    "install": (N_("installing it"), N_("It is added with dsh's own command, to a new and empty dsh folder.")),
    "start": (N_("starting dsh with it"), N_("dsh must come up, and each part of the plugin must load.")),
    "conversation": (N_("a conversation"), N_("A program with fixed answers plays the model.")),
    "second_start": (N_("a second start"), N_("dsh is started again over what the plugin has stored.")),
    "features": (N_("calling its features"), N_("Its tools, commands and web addresses get made-up input.")),
    "browser": (N_("its part of dsh's page"), N_("The page is opened in a real browser.")),
    "scenario": (N_("the author's own checks"), N_("They are written in a file that is called the scenario.")),
    "upgrade": (N_("upgrading from an older version"), N_("The older version is then put back.")),
    "removal": (N_("removing it"), N_("dsh must be set up as it was before.")),
}
# What has held if a step passed without a warning.
HELD = {
    "code": N_("Its code was read, and uses nothing that this dsh lacks."),
    "install": N_("It installs."),
    "start": N_("dsh starts with it."),
    "conversation": N_("Conversations with a scripted model work."),
    "second_start": N_("dsh starts again over what it has stored."),
    "features": N_("None of its features broke when it was called."),
    "browser": N_("Its part of dsh's page loads, and the page stays usable."),
    "scenario": N_("The checks of your scenario hold."),
    "upgrade": N_("An upgrade from the older version works, and can be undone."),
    "removal": N_("It can be removed."),
}
RAN: dict[StepState, str] = {"passed": N_("passed"), "failed": N_("failed"), "undecided": N_("undecided")}
NOT_RUN: dict[StepState, str] = {
    "left out": N_("the run was told to leave it out"),
    "not reached": N_("the check stopped earlier"),
    "no sandbox": N_("that is done only in a sandbox, and there was none"),
    "disabled": N_("the plugin is switched off when it is installed"),
    "not in this host": N_("this build of dsh cannot do that, even without the plugin"),
    "not observed": N_("not observed"),
}


def shown_states(result: Result) -> dict[str, str]:
    """Give the state of each step. One that passed and found something to warn of has the state `warning`."""
    warned = {step for found in result.findings if found.severity == "warning" for step in check_of(found.check).steps}
    steps = (result.steps or {}).items()
    return {name: "warning" if state == "passed" and name in warned else state for name, state in steps}


def what_held(result: Result) -> list[str]:
    return [translated(HELD[name]) for name, state in shown_states(result).items() if state == "passed"]


def what_ran(result: Result) -> str:
    """List the steps that ran, with the outcome of each that did not pass."""
    return _(", ").join(
        translated(STEPS[name][0])
        if state == "passed"
        else remarked(translated(STEPS[name][0]), translated(RAN[state]))
        for name, state in (result.steps or {}).items()
        if state in RAN
    )


def what_did_not_run(result: Result) -> str:
    steps = result.steps or {}
    names = {why: [translated(STEPS[name][0]) for name in steps if steps[name] == why] for why in NOT_RUN}
    return _("; ").join(
        remarked(_(", ").join(found), translated(NOT_RUN[why])) for why, found in names.items() if found
    )


def ran_sentence(result: Result) -> str:
    return _("These steps ran: {steps}.", steps=ran) if (ran := what_ran(result)) else _("No step ran.")


def not_run_sentence(result: Result) -> str:
    return _("These steps did not run: {steps}.", steps=what_did_not_run(result))


def conditions(cell: CellRecord) -> str:
    """Say how a cell's set-up differs from that of a new user."""
    scenario = cell.scenario
    parts = {
        _("the profile {name}", name=cell.profile): True,
        _("a copy of a user's own plugins and settings"): cell.procedure,
        _("beside {names}", names=", ".join(plugin.name for plugin in cell.neighbours)): cell.neighbours,
        _("with settings from the scenario"): scenario.config or scenario.user_patch or scenario.env,
        _("with build scripts approved"): scenario.allow_builds,
        _("{count} times", count=scenario.repeat): scenario.repeat > 1,
    }
    return one_line(_(", ").join(part for part, applies in parts.items() if applies))
