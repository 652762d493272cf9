"""The messages that the catalogue must translate."""

from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from dsh_installcheck.catalogue import PACKAGE
from dsh_installcheck.language import CATALOGUES, CHINESE

CATALOGUE = CATALOGUES / CHINESE / "LC_MESSAGES" / "messages.po"
KEYWORDS = {"_": None, "N_": None, "ngettext": (1, 2)}


def messages():
    """Each message once, in the order of the source. One with a plural is a pair."""
    found = extract_from_dir(PACKAGE, [("**.py", "python"), ("**.html", "jinja2")], keywords=KEYWORDS)
    return list(dict.fromkeys(message for _, _, message, _, _ in found))


def translations():
    with CATALOGUE.open("rb") as stream:
        return {message.id: message.string for message in read_po(stream) if message.id}
