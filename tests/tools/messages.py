"""The messages that the catalogue must translate."""

from typing import get_args

from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from dsh_installcheck.bundle.record import FeatureState, Severity
from dsh_installcheck.catalogue import PACKAGE, checks
from dsh_installcheck.language import CATALOGUES, CHINESE
from dsh_installcheck.report.for_users import EXTENTS

CATALOGUE = CATALOGUES / CHINESE / "LC_MESSAGES" / "messages.po"
KEYWORDS = {"_": None, "N_": None, "ngettext": (1, 2)}
# A page translates these values of a result as it finds them.
OF_RESULTS = (
    *get_args(Severity),
    *get_args(FeatureState),
    *EXTENTS,
    *("present", "absent", "absent (guarded)", "not checked"),
    *("tool", "command", "route", "remote", "provider", "skill", "hook", "view", "control", "preset"),
)


def messages():
    """Each message once, in the order of the source. One with a plural is a pair."""
    found = extract_from_dir(PACKAGE, [("**.py", "python"), ("**.html", "jinja2")], keywords=KEYWORDS)
    of_checks = (
        text for check in checks().values() for text in (check.meaning, check.remedy, check.words, check.caveat) if text
    )
    return list(dict.fromkeys([*(message for _, _, message, _, _ in found), *OF_RESULTS, *of_checks]))


def translations():
    with CATALOGUE.open("rb") as stream:
        return {message.id: message.string for message in read_po(stream) if message.id}
