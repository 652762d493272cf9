"""Take secrets, registry addresses and this machine's paths out of what is recorded."""

import os
import re
from collections.abc import Iterable, Mapping

from dsh_installcheck.bundle.encodings import encoded_forms, without_encoded
from dsh_installcheck.bundle.spellings import longest_word, path_pattern, text_pattern

SECRET = "<secret>"
SHORTEST_SECRET = 6
# A value ends at white space, or at a quote or backslash so that JSON stays JSON.
_VALUE = rb"""[^\s"'\\<>]+"""
CREDENTIALS = [
    (re.compile(rb"""(?<=://)[^\s/"'\\<>]+@"""), b"<secret>@"),
    (re.compile(rb"([?&]token=|_authToken=|_password=|_auth=|Bearer |dsh-auth-[\w-]{1,80}=)" + _VALUE), rb"\1<secret>"),
]
# Only an installer knows its default registry, so every outside address in its output is hidden.
OUTSIDE_ADDRESSES = [
    (re.compile(rb"https?://(?:<secret>@)?(?!127\.0\.0\.1|localhost)[\w.-]+(?::\d+)?"), b"<registry>"),
    (re.compile(rb"(ENOTFOUND |EAI_AGAIN |host='|resolve '|[Cc]onnection to |\s//)[\w-]+\.[\w.-]+"), rb"\1<registry>"),
]
# Any other variable of the user's is a secret, whatever it is called.
HARMLESS_VARIABLE = re.compile(
    r"LANG|LANGUAGE|LC_(ALL|COLLATE|CTYPE|MESSAGES|NUMERIC|TIME)|TZ|TERM|COLORTERM|SHLVL|CI|OS|PATHEXT|NO_PROXY|no_proxy"
    r"|PROCESSOR_ARCHITE(CTURE|W6432)|NUMBER_OF_PROCESSORS|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PROGRAM(DATA|FILES.*)"
    r"|NODE_ENV|npm_package_(name|version)|npm_lifecycle_event|npm_command|RUNNER_(OS|ARCH)"
    r"|GITHUB_(ACTIONS|EVENT_NAME|REF|REF_NAME|REPOSITORY|REPOSITORY_OWNER|SHA)"
)


class Redactor:
    def __init__(self, paths: Mapping[str, str], literals: Mapping[str, str], variables: Iterable[str] = ()) -> None:
        """Both mappings give the placeholder for each text to hide. A path is hidden only where it is whole.

        `variables` names those whose values are too short to recognise. Such a value is hidden where it follows its
        name.
        """
        self._paths, self._literals, self._variables = dict(paths), dict(literals), sorted(variables)
        rules = [(text, mark, False) for text, mark in literals.items()]
        rules += [(path, mark, True) for path, mark in paths.items() if len(path) > 3]
        rules.sort(key=lambda rule: (rule[2], -len(rule[0])))
        self._encoded = {form for text, mark in literals.items() if mark == SECRET for form in encoded_forms(text)}
        self._rules = [(longest_word(text), text, mark, is_path) for text, mark, is_path in rules]

    def including(
        self, paths: Mapping[str, str] | None = None, literals: Mapping[str, str] | None = None
    ) -> "Redactor":
        return Redactor(self._paths | dict(paths or {}), self._literals | dict(literals or {}), self._variables)

    def for_environment(self, env: Mapping[str, str]) -> "Redactor":
        """Return a redactor that also hides the values of the user's variables in `env`, which a command may print."""
        inherited = {
            name: value
            for name, value in env.items()
            if value and os.environ.get(name) == value and not HARMLESS_VARIABLE.fullmatch(name)
        }
        if not inherited:
            return self
        paths = {value: "<path>" for value in inherited.values() if os.path.isabs(value) and os.path.exists(value)}  # noqa: PTH110, PTH117 - these take any text
        secrets = secret_marks(value for value in inherited.values() if value not in paths)
        short = [name for name, value in inherited.items() if len(value) < SHORTEST_SECRET and value not in paths]
        return Redactor(paths | self._paths, secrets | self._literals, short)

    def __call__(self, data: bytes, *, installer: bool = False, xml: bool = False) -> bytes:
        def placeholder(mark: bytes) -> bytes:
            return mark.replace(b"<", b"&lt;") if xml else mark

        for word, text, mark, is_path in self._rules:
            if word in data:
                data = (path_pattern if is_path else text_pattern)(text).sub(placeholder(mark.encode()), data)
        data = without_encoded(data, self._encoded, placeholder(SECRET.encode()))
        for name in self._variables:
            if (spelled := os.fsencode(name)) in data:
                start = rb"((?<![^\W_])" + re.escape(spelled) + rb"""\\?["']?\s*[=:]\s*(?:\x1b\[\d+m)?\\?["']?)"""
                value = text_pattern(os.environ.get(name, SECRET)).pattern
                data = re.sub(start + value, rb"\1" + placeholder(SECRET.encode()), data)
        for pattern, mark_bytes in (*CREDENTIALS, *(OUTSIDE_ADDRESSES if installer else ())):
            data = pattern.sub(placeholder(mark_bytes), data)
        return data

    def text(self, text: str, *, installer: bool = False) -> str:
        raw = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
        return self(raw, installer=installer).decode(errors="replace")


def secret_marks(secrets: Iterable[str]) -> dict[str, str]:
    """Map each secret, and each of its lines, to the placeholder.

    A key of several lines is often printed line by line, or has its line ends written as \\n.
    """
    parts = (part.strip() for secret in secrets for part in (secret, *re.split(r"[\r\n]|\\n", secret)))
    return {part: SECRET for part in parts if len(part) >= SHORTEST_SECRET}
