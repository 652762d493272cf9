"""A result in the words of someone who uses plugins and does not write them."""

import re
import shlex
from collections.abc import Sequence

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import CellRecord, Finding, Result
from dsh_installcheck.catalogue import check_of
from dsh_installcheck.language import N_, _
from dsh_installcheck.report import wording

NEEDS_A_PART = N_("{name} needs a part of dsh that this release does not have.")
# Plain words for a failure, by the start of the check's id. The first match is taken.
PLAIN = {
    "neighbour.clash": N_("{name} fails beside another plugin, although each works alone."),
    "admission.refused": N_("{name} says that it is not made for this release, so dsh will not load it."),
    "rehearsal.stale-patch": N_("{name} changes something that this release does not have, so it has no effect."),
    "rehearsal.conversation": N_("{name} keeps some of your old conversations from opening or going on."),
    **dict.fromkeys(("api.load", "boot.missing-export", "boot.missing-package"), NEEDS_A_PART),
    "boot.row-pending": N_("{name} waits for a part that is not there, and never starts."),
    "boot.hang": N_("{name} never finishes starting."),
    "boot.crash": N_("{name} makes dsh crash soon after it starts."),
    "boot.failed": N_("{name} keeps dsh from starting."),
    "boot.host-rows": N_("{name} breaks a part of dsh itself."),
    "boot.nested-failed": N_("A part of {name} does not start."),
    "boot.row-failed": N_("{name} does not start."),
    "rows.unique": N_("{name} takes a name that dsh already uses."),
    "rows.": N_("{name} cannot be loaded."),
    "install.": N_("{name} cannot be installed."),
    "packaging.host-copy": N_("{name} installs a second copy of a part of dsh, which can break other plugins."),
    "packaging.": N_("The package of {name} is incomplete or wrongly made."),
    "use.reopen": N_("{name} leaves conversations that cannot be opened again."),
    "use.": N_("{name} breaks conversations."),
    "restart.failed": N_("{name} fails when dsh is started a second time."),
    "browser.error": N_("{name} fails as dsh's page loads."),
    **dict.fromkeys(("browser.", "client."), N_("{name} has a fault in dsh's page.")),
    "feature.": N_("{name} has a tool, command or other feature that fails."),
    "removal.": N_("{name} cannot be removed cleanly."),
    "": N_("{name} fails one of the checks."),
}
EXTENTS = {
    "scan only": N_("Only its code was read. It was neither installed nor started."),
    "install only": N_("It installs, and can be removed. It was never started."),
    "not started": N_("It installs switched off, so it was never started."),
}
# The notes that limit what a pass means.
CAVEATS = {
    "host.repaired": N_("This build of dsh started only after a broken part of it was switched off."),
    "browser.supplied": N_("This build of dsh lacks a part of its page, which was imitated."),
    "browser.off": N_("Its part of dsh's page was not tried."),
    "profile.stand-in": N_("The conversation was held without dsh's page, since this build cannot hold one there."),
    "install.builds-approved": N_("You must approve its build scripts when you install it."),
}


def failure_in_words(check: str, name: str) -> str:
    return _(next(words for start, words in PLAIN.items() if check.startswith(start)), name=name)


def cause_of(result: Result) -> Finding | None:
    """Find the error behind a failure. One that the scenario expects is stored as a note."""
    demoted = (one for one in result.findings if check_of(one.check).severity == "error" and not one.ignored)
    return wording.first_error(result) or (next(demoted, None) if result.observed == "fail" else None)


def outcome_in_words(result: Result) -> str:
    if result.observed == "inconclusive":
        return _("The check could not tell. That says nothing against the plugin.")
    if result.observed == "fail":
        cause = cause_of(result)
        retried = any(found.check == "admission.retry" for found in result.findings)
        retry = [_("A separate try with that refusal overridden is among the findings.")] * retried
        return " ".join([failure_in_words(cause.check if cause else "", result.plugin.name), *retry])
    sentences = [_(EXTENTS[result.extent]) if result.extent else _("It works, as far as it was tried.")]
    if any(found.ignored and check_of(found.check).severity == "error" for found in result.findings):
        sentences.append(_("It fails a check that its author has chosen to ignore."))
    found = {found.check for found in result.findings}
    return " ".join([*sentences, *(_(words) for check, words in CAVEATS.items() if check in found)])


def releases_in_words(results: Sequence[Result]) -> str:
    """Say on which releases a plugin works. A release with several cells has the worst of their outcomes."""

    def releases(chosen: Sequence[Result]) -> list[str]:
        return list(dict.fromkeys(wording.release_label(one) for one in sorted(chosen, key=wording.host_order)))

    failing = releases([one for one in results if one.observed == "fail"])
    working = [name for name in releases([one for one in results if works(one)]) if name not in failing]
    others = [name for name in releases(results) if name not in (*failing, *working)]
    sentences = (
        (N_("It works on dsh {releases}."), working),
        (N_("It fails on dsh {releases}."), failing),
        (N_("Whether it works on dsh {releases} is not known."), others),
    )
    return " ".join(_(words, releases=_(", ").join(names)) for words, names in sentences if names)


def works(result: Result) -> bool:
    return result.observed == "pass" and not result.extent


def install_command(cell: CellRecord) -> str:
    """Return a command with the address that gave the very bytes that were checked, if there is such an address.

    A package's own name is none, since a stranger may have published under it. Nor is an address with a hidden part.
    """
    plugin = cell.plugin
    if plugin.source == "registry":
        return _add_command(cell, f"{plugin.name}@{plugin.version}")
    if not re.fullmatch(r"(?:https?|ssh|git)://[^<>\s]+|[\w.-]+@[\w.-]+:[^<>\s]+", plugin.spec):
        return ""
    if plugin.source == "url":
        return _add_command(cell, plugin.spec)
    # What a build made of a commit is not what the user's own build will make of it.
    if plugin.packed_by == "git" and re.search(r"#[0-9a-f]{40}(&|$)", plugin.spec):
        return _add_command(cell, f"git+{plugin.spec}" if "://" in plugin.spec else plugin.spec)
    return ""


def command_from_bundle(cell: CellRecord) -> str:
    return _add_command(cell, f"./{layout.tarball_path(cell.plugin.sha256)}")


def _add_command(cell: CellRecord, spec: str) -> str:
    return wording.one_line(shlex.join(["dsh", "plugin", "--profile", cell.profile, "add", spec]))
