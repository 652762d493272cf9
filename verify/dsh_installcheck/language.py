"""Translate the wording for plugin users, through a gettext catalogue."""

import functools
import gettext
import io
import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

ENGLISH, CHINESE = LANGUAGES = ("en", "zh")
CATALOGUES = Path(__file__).with_name("locale")
# gettext reads these variables in this order.
LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_spoken = ContextVar("language", default=ENGLISH)


def language_of_locale() -> str:
    """Choose the user's language. Windows sets none of the variables, and names a locale such as Chinese_China."""
    wishes = next(filter(None, map(os.environ.get, LOCALE_VARIABLES)), None) or locale.getlocale()[0] or ""
    # LANGUAGE is a list, of which gettext takes the first that it has. C ends the list.
    for name in wishes.lower().split(":"):
        if name.startswith(("zh", "chinese")):
            return CHINESE
        if name.startswith("en") or name.partition(".")[0] in ("c", "posix"):
            break
    return ENGLISH


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)


def _(message: str, /, **values: object) -> str:
    """Translate a message, and fill in its `{name}` fields."""
    return translated(message).format(**values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    return _catalogue(_spoken.get()).ngettext(singular, plural, count).format(count=count, **values)


def N_(message: str) -> str:
    """Mark a message of a table, which is translated where it is shown."""
    return message


def translated(text: str) -> str:
    """Translate a text that has no fields. A text that the catalogue lacks stays as it is."""
    return text and _catalogue(_spoken.get()).gettext(text)


@functools.cache
def _catalogue(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    with (CATALOGUES / language / "LC_MESSAGES" / "messages.po").open("rb") as source:
        write_mo(compiled := io.BytesIO(), read_po(source))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
