"""Translate the wording of the terminal, the pages and the advice to users, through one gettext catalogue."""

import functools
import gettext
import io
import locale
import os
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel.messages import Catalog

ENGLISH, CHINESE = LANGUAGES = ("en", "zh")
CATALOGUES = Path(__file__).parent / "report" / "locale"
# gettext reads these variables in this order.
LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
WIDE_MARK = r"[\u201c\u201d\u3000-\u303f\uff00-\uff5e]"
# Chinese has no space between two of its characters, nor beside its own punctuation.
NEEDS_NO_SPACE = re.compile(rf"[\u4e00-\u9fff]{{2}}|{WIDE_MARK}.|.{WIDE_MARK}")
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
    return filled(translated(message), values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    return filled(_catalogue(_spoken.get()).ngettext(singular, plural, count), {"count": count, **values})


def filled(template: str, values: Mapping[str, object]) -> str:
    """Fill in a template, without the spaces beside its fields that Chinese does not have."""
    if _spoken.get() == ENGLISH:
        return template.format_map(values)
    pieces = list[str]()
    for literal, name, _format, _conversion in string.Formatter().parse(template):
        pieces += [*re.split(r"(^ | $)", literal), "" if name is None else str(values[name])]
    return _joined(pieces)


def sentences(parts: Iterable[str]) -> str:
    """Join the sentences that are not empty."""
    return _joined([piece for part in parts if part for piece in (" ", part)][1:])


def _joined(pieces: Iterable[str]) -> str:
    kept = ["", *filter(None, pieces), ""]
    return "".join(
        piece
        for before, piece, after in zip(kept, kept[1:], kept[2:], strict=False)
        if not (piece == " " and NEEDS_NO_SPACE.fullmatch(before[-1:] + after[:1]))
    )


def N_(message: str) -> str:
    """Mark a message of a table, which is translated where it is shown."""
    return message


def translated(text: str) -> str:
    """Translate a text that has no fields. A text that the catalogue lacks stays as it is."""
    return text and _catalogue(_spoken.get()).gettext(text)


def spoken() -> str:
    return _spoken.get()


@functools.cache
def messages_of(language: str) -> "Catalog":
    from babel.messages.pofile import read_po

    with (CATALOGUES / language / "LC_MESSAGES" / "messages.po").open("rb") as source:
        return read_po(source)


@functools.cache
def _catalogue(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo

    write_mo(compiled := io.BytesIO(), messages_of(language))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
