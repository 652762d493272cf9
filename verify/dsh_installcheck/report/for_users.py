"""A result in the words of someone who uses plugins and does not write them."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import CellRecord, Finding, Result
from dsh_installcheck.catalogue import check_of
from dsh_installcheck.judge.steps import works
from dsh_installcheck.language import N_, _, sentences
from dsh_installcheck.report import wording

EXTENTS = {
    "scan only": N_("Only its code was read. It was neither installed nor started."),
    "install only": N_("It installs, and can be removed. It was never started."),
    "partial": N_("Only one feature was tried. This result supports no claim."),
    "not started": N_("It installs switched off, so it was never started."),
}


# The kinds of feature that a user installs a plugin for. The others, such as routes, serve these.
MAIN_KINDS = ("tool", "command", "provider", "skill", "view", "control")
Shown = Literal["works", "most unseen", "nothing seen"]
PASSES: dict[Shown, str] = {
    "works": N_("It works, as far as it was tried."),
    "most unseen": N_("It loads, but most of what it adds was not seen to work."),
    "nothing seen": N_("It loads, but nothing that it adds was seen to work."),
}
PASSES_ON: dict[Shown, str] = {
    "works": N_("It works on dsh {releases}."),
    "most unseen": N_("It loads on dsh {releases}, but most of what it adds was not seen to work."),
    "nothing seen": N_("It loads on dsh {releases}, but nothing that it adds was seen to work."),
}


def how_well_shown(result: Result) -> Shown:
    """Say how far a pass has shown the plugin's main features at work."""
    features = result.features or []
    main = [one for one in features if one.kind in MAIN_KINDS] or features
    worked = sum(one.state == "worked" for one in main)
    return "works" if 2 * worked >= len(main) else "most unseen" if worked else "nothing seen"


def failure_in_words(check: str, name: str) -> str:
    return _(check_of(check).words, name=name)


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
        return sentences([failure_in_words(cause.check if cause else "", result.plugin.name), *retry])
    said = [_(EXTENTS[result.extent] if result.extent else PASSES[how_well_shown(result)])]
    if any(found.ignored and check_of(found.check).severity == "error" for found in result.findings):
        said.append(_("It fails a check that its author has chosen to ignore."))
    caveats = dict.fromkeys(check_of(found.check).caveat for found in result.findings)
    return sentences([*said, *(_(caveat) for caveat in caveats if caveat)])


def releases_in_words(results: Sequence[Result]) -> str:
    """Say on which releases a plugin works. A release with several cells has the worst of their outcomes."""

    def releases(chosen: Sequence[Result]) -> list[str]:
        return list(dict.fromkeys(wording.release_label(one) for one in sorted(chosen, key=wording.host_order)))

    failing = releases([one for one in results if one.observed == "fail"])
    working = [name for name in releases([one for one in results if works(one)]) if name not in failing]
    others = [name for name in releases(results) if name not in (*failing, *working)]
    passes = [one for one in results if works(one) and wording.release_label(one) in working]
    groups = (
        *((words, releases([one for one in passes if how_well_shown(one) == how])) for how, words in PASSES_ON.items()),
        (N_("It fails on dsh {releases}."), failing),
        (N_("Whether it works on dsh {releases} is not known."), others),
    )
    return sentences(_(words, releases=_(", ").join(names)) for words, names in groups if names)


def install_command(cell: CellRecord) -> str:
    """Return a command with the address that gave the very bytes that were checked, if there is such an address.

    A package's own name is none, since a stranger may have published under it. Nor is an address with a hidden part.
    """
    plugin = cell.plugin
    if plugin.is_published:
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
