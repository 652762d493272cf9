"""Translate a text that is stored in English, such as a finding's message.

A bundle holds each message once, with its values filled in. So a message is matched against the templates that the
catalogue has in the context `finding`, and each value is retold in turn. What no template matches stays as it is.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_installcheck.language import ENGLISH, filled, messages_of, sentences, spoken, translated

CONTEXT = "finding"
FIELD = re.compile(r"\{(\w+)\}")
# A template that begins so is an addition to some other text.
ADDITION = re.compile(r", | [a-z(]")
# What follows a colon is often the plugin's or the host's own text. Only a template of this many letters applies there.
DISTINCT = 15
# A template that ends with a field reaches up to here.
END_OF_CLAUSE = r": | \(at \S+\)|$"
PLACE = re.compile(r" \(at \S+:\d+\)$")
DEEPEST = 12


@dataclass(frozen=True)
class _Template:
    # The texts before, between and after its fields.
    literals: list[str]
    names: list[str]
    translation: str

    @property
    def weight(self) -> int:
        return sum(map(len, self.literals))

    def match(self, text: str) -> tuple[list[str], str] | None:
        """Return the values of the fields, and the text that follows the template."""
        first, *others = self.literals
        if not text.startswith(first):
            return None
        values, place = [], len(first)
        for number, literal in enumerate(others, 1):
            is_last = number == len(others)
            takes_all = is_last and not literal and self.literals[-2].endswith(": ")
            if (end := len(text) if takes_all else _end_of_field(text, place, literal, is_last=is_last)) is None:
                return None
            values.append(text[place:end])
            place = end + len(literal)
        rest = text[place:]
        return (
            (values, rest) if not rest or rest.startswith((": ", " (at ", *" " * text[:place].endswith("."))) else None
        )


def _end_of_field(text: str, start: int, literal: str, *, is_last: bool) -> int | None:
    """A field does not end inside quotes, where the text is someone else's."""
    if literal not in text:
        return None
    ending = rf"{re.escape(literal)}(?=$|: | \(at |(?<=\.) [A-Z])" if literal else END_OF_CLAUSE
    ends = (found.start() for found in re.compile(ending if is_last else re.escape(literal)).finditer(text, start))
    return next((end for end in ends if end == len(text) or text.count('"', start, end) % 2 == 0), None)


def retold(text: str) -> str:
    return text if spoken() == ENGLISH else _retold(text, spoken(), 0, 0)


@functools.lru_cache(maxsize=4096)
def _retold(text: str, language: str, least: int, depth: int) -> str:
    # A single word inside a message is most likely a name.
    if translated(text) != text and (" " in text or not depth):
        return translated(text)
    for template in _templates(language) if " " in text and depth < DEEPEST else ():
        if (template.weight >= least or template.literals == [text]) and (match := template.match(text)):
            values = [_value(*pair, language, depth + 1) for pair in zip(template.literals, match[0], strict=False)]
            head = filled(template.translation, dict(zip(template.names, values, strict=True)))
            return _followed(head, match[1], language, depth)
    if (place := PLACE.search(text)) and place.start() and depth < DEEPEST:
        return _followed(_retold(text[: place.start()], language, least, depth + 1), place[0], language, depth)
    head, colon, rest = text.partition(": ")
    return head + colon + _retold(rest, language, DISTINCT, depth + 1) if rest and depth < DEEPEST else text


def _value(before: str, value: str, language: str, depth: int) -> str:
    """What stands in quotes is never this tool's own."""
    return value if before.endswith(('"', "`")) else _retold(value, language, DISTINCT * before.endswith(": "), depth)


def _followed(head: str, rest: str, language: str, depth: int) -> str:
    if rest.startswith(": "):
        return head + translated(": ") + _retold(rest[2:], language, DISTINCT, depth + 1)
    if rest.startswith(" (at "):
        return head + _retold(rest, language, 0, depth + 1)
    return sentences([head, _retold(rest.strip(), language, 0, depth + 1)])


@functools.cache
def _templates(language: str) -> list[_Template]:
    """List the templates with the longest first, since a short one may match a part of what a long one means."""
    return sorted(_read_templates(language), key=lambda template: -template.weight)


def _read_templates(language: str) -> Iterator[_Template]:
    for message in messages_of(language):
        if message.context == CONTEXT:
            head = "{head}" if ADDITION.match(str(message.id)) else ""
            pieces = FIELD.split(f"{head}{message.id}".strip().removesuffix(":"))
            yield _Template(pieces[::2], pieces[1::2], f"{head}{message.string}")
