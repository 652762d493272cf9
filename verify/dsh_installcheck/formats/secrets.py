"""Recognise a secret setting by its name or its form, and make a harmless value of the same shape."""

import re
from collections.abc import Iterator
from typing import Any

PASSWORD_NAME = re.compile(r"(secret|passw(or)?d|pwd|passphrase|(?<![a-z])pin|密码|口令)s?$", re.IGNORECASE)
# These words also end harmless names, as in `sortKey: date` and `maxTokens: 4096`, whose values are short.
KEY_NAME = re.compile(r"(key|token|credential|auth|authorization|cookie|signature|webhook|密钥|令牌)s?$", re.IGNORECASE)
SHORTEST_KEY = 8
# A long run of letters and digits, a UUID, a login in an address, and a key in its query.
LOOKS_SECRET = re.compile(
    r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
    r"|(?<=://)[^/@\s]+(?=@)|(?:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=))[^&\s]+",
    re.IGNORECASE,
)
# The prefixes that a stand-in keeps, since plugins check for them and they reveal nothing.
KNOWN_START = re.compile(r"(?:Bearer |Basic |https?://)?(?:[a-z]{2,4}[-_](?=.{16}))?")
# In a file of any format: a name that may be a secret's, and then its value in quotes or up to the end of the line.
NAMED_VALUE = re.compile(
    r"(?<![\w.-])(?P<name>[\w.-]{0,40}?(?:secret|passw(?:or)?d|pwd|passphrase|\bpin|key|token|credential|auth|authorization|cookie"
    r"|signature|webhook|密码|口令|密钥|令牌)s?)[\"']?[ \t]*[:=][ \t]*"
    r"(?:\"(?P<double>(?:[^\"\\\n]|\\.)*)\"|'(?P<single>[^'\n]*)'|(?P<bare>[^\s\"'{\[|>&*!#,}][^\n\"',}]*))",
    re.IGNORECASE,
)
# Stored data is full of ids and digests, which must stay. So without a name, only these forms count as secrets.
UNMISTAKABLE = re.compile(
    r"(?<=\bsk-)[\w-]{16,}|(?<=\bgh[pousr]_)\w{20,}|(?<=\bBearer )[\w.~+/-]{16,}|(?<=://)[^/@\s\"]+:[^/@\s\"]+(?=@)"
    r"|(?<=PRIVATE KEY-----)[\w\s+/=\\]+"
)


def with_stand_ins(name: str, value: str) -> str:
    if value.startswith(("/", "./", "../", "~/")) or value.lower() in ("true", "false", "null"):
        return value
    if PASSWORD_NAME.search(name) or (KEY_NAME.search(name) and len(value) >= SHORTEST_KEY):
        start = found.end() if (found := KNOWN_START.match(value)) else 0
        return value[:start] + _stand_in(value[start:])
    return LOOKS_SECRET.sub(lambda found: _stand_in(found[0]), value)


def secrets_in(data: object, name: str = "") -> Iterator[str]:
    """The texts in JSON data that are secrets, or hold one."""
    if isinstance(data, dict):
        yield from (secret for key, item in data.items() for secret in secrets_in(item, str(key)))
    elif isinstance(data, list):
        yield from (secret for item in data for secret in secrets_in(item, name))
    elif isinstance(data, str) and with_stand_ins(name, data) != data:
        yield data


def without_secrets(data: Any, name: str = "") -> Any:
    """Return JSON data with a stand-in for each secret."""
    if isinstance(data, dict):
        return {key: without_secrets(item, str(key)) for key, item in data.items()}
    if isinstance(data, list):
        return [without_secrets(item, name) for item in data]
    return with_stand_ins(name, data) if isinstance(data, str) else data


def text_without_secrets(text: str) -> str:
    """Put a stand-in for each secret in JSON, YAML, TOML or a file of variables. All else stays as it was written."""

    def replaced(found: re.Match[str]) -> str:
        group = found.lastgroup or ""
        name, value = found["name"], found[group]
        # `key` alone names the key of a record, and a number of `tokens` is a count.
        harmless = name.lower() in ("key", "keys") or (value.strip().isdigit() and not PASSWORD_NAME.search(name))
        start, end = (place - found.start() for place in found.span(group))
        return found[0] if harmless else found[0][:start] + with_stand_ins(name, value) + found[0][end:]

    return NAMED_VALUE.sub(replaced, UNMISTAKABLE.sub(lambda found: _stand_in(found[0]), text))


def _stand_in(secret: str) -> str:
    """Make a harmless value that is still a number, hexadecimal or base64 if the secret was. Escapes stay valid."""

    def like(found: re.Match[str]) -> str:
        one = found[0]
        return "1" if one.isdigit() else "A" if one.isupper() else "a" if one.isalpha() or len(one) == 6 else one

    return re.sub(r"\\u[\da-fA-F]{4}|\\[nrt\\\"]|\w", like, secret)
