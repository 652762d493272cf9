"""The words of a rehearsal that its progress and its answer share."""

from collections.abc import Sequence

from dsh_installcheck.language import N_, _, sentences
from dsh_installcheck.report.for_users import failure_in_words
from dsh_installcheck.report.retelling import retold
from dsh_installcheck.report.wording import joined_with_and, named

TRIALS = {
    "full": N_("Try {number}: starting and using dsh {version} with {plugins}"),
    "start": N_("Try {number}: starting dsh {version} with {plugins}"),
    "restart": N_("Try {number}: starting dsh {version} twice with {plugins}"),
    "features": N_("Try {number}: calling the features of {plugins} on dsh {version}"),
    "browser": N_("Try {number}: using the page of dsh {version} with {plugins}"),
    "conversations": N_("Try {number}: opening your data and conversations in dsh {version} with {plugins}"),
}


def trial_in_words(number: int, depth: str, version: str, plugins: Sequence[str]) -> str:
    return _(TRIALS[depth], number=number, version=version, plugins=named(plugins, 3) or _("no plugin"))


def culprit_in_words(check: str, plugins: Sequence[str], settings: Sequence[str], files: Sequence[str]) -> str:
    names, entries, data = (joined_with_and(texts) for texts in (plugins, [retold(one) for one in settings], files))
    if not (names or entries):
        return _("dsh itself does not work with what is stored in {files}.", files=data or _("your dsh folder"))
    if check == "neighbour.clash":
        fault = _("{names} do not work together, although each works alone.", names=names)
    else:
        fault = failure_in_words(check, names or capitalised(entries))
    return sentences(
        [
            fault,
            _("That happens with {setting}.", setting=entries) if names and entries else "",
            _("That happens only with the data that is stored in {files}.", files=data) if data else "",
        ]
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
