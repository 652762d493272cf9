"""Take secrets, registry addresses and this machine's paths out of what is recorded."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

SHORTEST_SECRET = 6
# A value ends at white space, or at a quote or backslash so that JSON stays JSON.
_VALUE = rb"""[^\s"'\\<>]+"""
# A colour code or an escaped line end may stand right before a path, and ends in a letter.
PATH_START, PATH_END = rb"(?:(?<![\w>-])|(?<=\\n)|(?<=\dm))", rb"(?![\w-])"
CREDENTIALS = [
    (re.compile(rb"""(?<=://)[^\s/"'\\@<>]+@"""), b"<secret>@"),
    (re.compile(rb"([?&]token=|_authToken=|_password=|_auth=|Bearer |dsh-auth-[\w-]{1,80}=)" + _VALUE), rb"\1<secret>"),
]
# The installers' default registries are known to them alone, so every outside address in their output goes.
OUTSIDE_ADDRESSES = [
    (re.compile(rb"https?://(?:<secret>@)?(?!127\.0\.0\.1|localhost)[\w.-]+(?::\d+)?"), b"<registry>"),
    (re.compile(rb"(ENOTFOUND |EAI_AGAIN |host='|resolve '|[Cc]onnection to |\s//)[\w-]+\.[\w.-]+"), rb"\1<registry>"),
]


class Redactor:
    def __init__(self, paths: Mapping[str, str], literals: Mapping[str, str]) -> None:
        """Both map the text to hide to its placeholder. A path is hidden only where it is whole."""
        self._paths, self._literals = dict(paths), dict(literals)
        rules = {form: (mark, True) for path, mark in paths.items() if len(path) > 3 for form in _forms(path)}
        rules |= {form: (mark, False) for text, mark in literals.items() for form in _forms(text)}
        self._rules = sorted(rules.items(), key=lambda rule: (rule[1][1], -len(rule[0])))

    def including(self, paths: Mapping[str, str] | None = None, secrets: Iterable[str] = ()) -> "Redactor":
        return Redactor(self._paths | dict(paths or {}), self._literals | secret_marks(secrets))

    def __call__(self, data: bytes, *, installer: bool = False, xml: bool = False) -> bytes:
        def placeholder(mark: bytes) -> bytes:
            return mark.replace(b"<", b"&lt;") if xml else mark

        for text, (mark, is_path) in self._rules:
            if text in data:
                pattern_text = PATH_START + re.escape(text) + PATH_END if is_path else re.escape(text)
                data = re.sub(pattern_text, placeholder(mark.encode()), data)
        for pattern, mark_bytes in (*CREDENTIALS, *(OUTSIDE_ADDRESSES if installer else ())):
            data = pattern.sub(placeholder(mark_bytes), data)
        return data

    def text(self, text: str, *, installer: bool = False) -> str:
        return self(text.encode(errors="replace"), installer=installer).decode(errors="replace")


def secret_marks(secrets: Iterable[str]) -> dict[str, str]:
    return {secret: "<secret>" for secret in secrets if len(secret) >= SHORTEST_SECRET}


def _forms(text: str) -> set[bytes]:
    """Text as logs, JSON and file URLs spell it."""
    raw = text.encode(errors="surrogateescape")
    return {raw, json.dumps(text)[1:-1].encode(), quote(raw).encode()}
