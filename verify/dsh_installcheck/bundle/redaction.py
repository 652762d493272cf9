"""The one step that takes secrets, the user's values, registry addresses and this machine's paths out of a record.

It gets each text as it was observed. An observer may cut a text, fold its white space or leave it out, and must change
it in no other way: `traces.py` recognises what those leave of a secret. Judges and reports word what is left.
"""

import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import yaml

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.encodings import encoded_forms, encoded_places
from dsh_installcheck.bundle.private import Private, is_common
from dsh_installcheck.bundle.spellings import longest_word, path_pattern, text_pattern
from dsh_installcheck.bundle.traces import SECRET, SHORTEST_SECRET, Span, Traces, traces_of
from dsh_installcheck.formats.node_json import decode_from_node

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
# In these tables, a plugin chose the keys. In other tables, a key that looks like a field name is none of the user's.
TABLES_OF_NAMES = ("services", "tried", "members", "summary")
FIELD = re.compile(r"[a-z][A-Za-z_]{0,19}")


@dataclass(frozen=True)
class Redactor:
    # Both mappings give the placeholder for each text to hide. A path is hidden only where it is whole.
    paths: Mapping[str, str] = field(default_factory=dict)
    literals: Mapping[str, str] = field(default_factory=dict)
    # The variables whose values are too short to recognise. Such a value is hidden where it follows its name.
    variables: Sequence[str] = ()
    private: Private | None = None

    def including(
        self, paths: Mapping[str, str] | None = None, literals: Mapping[str, str] | None = None
    ) -> "Redactor":
        return replace(self, paths={**self.paths, **(paths or {})}, literals={**self.literals, **(literals or {})})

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
        return Redactor({**paths, **self.paths}, {**secrets, **self.literals}, sorted(short), self.private)

    def __call__(self, data: bytes, *, installer: bool = False, xml: bool = False) -> bytes:
        def placeholder(mark: bytes) -> bytes:
            return mark.replace(b"<", b"&lt;") if xml else mark

        pieces, done = list[bytes](), 0
        # Of two spans that overlap, the outer one hides the inner. Of two equal ones, the first that was found stays.
        for span in sorted(self._spans(data), key=lambda span: (span.start, -span.end)):
            continues_a_path = span.is_path and span.start == done > 0
            if span.end > done and not continues_a_path:
                pieces += [data[done : span.start], placeholder(span.mark.encode())]
                done = span.end
        data = b"".join([*pieces, data[done:]])
        for pattern, mark in (*self._after_names, *CREDENTIALS, *(OUTSIDE_ADDRESSES if installer else ())):
            data = pattern.sub(placeholder(mark), data)
        if self.private and self.private.sieve:
            return self.private.sieve.text(data.decode(errors="replace")).encode()
        return data

    def text(self, text: str, *, installer: bool = False) -> str:
        raw = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
        return self(raw, installer=installer).decode(errors="replace")

    def data(self, value: object, *, kept: Container[str] = (), named: bool = False) -> object:
        """Redact the texts in JSON data, except for the values under the keys in `kept`."""
        if isinstance(value, list):
            return [self.data(item, kept=kept) for item in value]
        if not isinstance(value, dict):
            return self.text(value) if isinstance(value, str) else value
        fields = self.private.sieve.fields(value) if self.private and self.private.sieve else value
        table = {}
        for key, item in fields.items():
            redact = self._of_machine if FIELD.fullmatch(key) and not named else self
            table[redact.text(key)] = item if key in kept else self.data(item, kept=kept, named=key in TABLES_OF_NAMES)
        return table

    def file(self, name: str, data: bytes, *, installer: bool = False) -> bytes | None:
        """Redact a recorded file, or return None if it must be left out.

        A user's value can be a number or a common word, so it is replaced only in the texts of a file with a structure.
        """
        if self.private and self.private.sieve and not self.private.sieve.keeps(name):
            return None
        is_picture = name.endswith(layout.PICTURES)
        if is_picture or (b"\0" in data[:1000] and not name.endswith((".stdout", ".stderr"))):
            if self.private and self.private.secrets:
                return None
            return data if is_picture else self._of_machine(data)
        with suppress(ValueError, msgspec.DecodeError, RecursionError, AttributeError, yaml.YAMLError):
            if self.private and name.endswith(".json"):
                value = decode_from_node(data.decode(errors="replace").encode(), object)
                return json.dumps(self.data(value), indent=1).encode()
            if self.private and layout.is_dump(name) and name.endswith(".stdout"):
                return self._of_machine(self.private.without_patched_values(data.decode(errors="replace")).encode())
        return self(data, installer=installer, xml=name.endswith(".xml"))

    def _spans(self, data: bytes) -> Iterator[Span]:
        """Find all that is known by its text. Nothing is replaced yet, so hiding one thing cannot disguise another."""
        for word, text, mark, is_path in self._places:
            if word in data:
                pattern = path_pattern(text) if is_path else text_pattern(text)
                yield from (Span(*found.span(), mark, is_path) for found in pattern.finditer(data))
        lowered, is_public = data.lower(), self.private.is_public if self.private else is_common
        for of_head, of_tail, traces, mark in self._traces:
            if of_head in lowered or of_tail in lowered:
                yield from traces.spans(data, mark, is_public)
        yield from (Span(start, end, SECRET) for start, end in encoded_places(data, self._encoded))
        if self.private:
            yield from self.private.spans(data)

    @cached_property
    def _places(self) -> list[tuple[bytes, str, str, bool]]:
        paths = {**(self.private.folders if self.private else {}), **self.paths}
        rules = [(path, mark, True) for path, mark in paths.items() if len(path) > 3]
        rules += [(text, mark, False) for text, mark in self.literals.items() if mark != SECRET]
        return [(longest_word(text), text, mark, is_path) for text, mark, is_path in rules]

    @cached_property
    def _secrets(self) -> dict[str, str]:
        known = {text: mark for text, mark in self.literals.items() if mark == SECRET}
        return {**(self.private.secrets if self.private else {}), **known}

    @cached_property
    def _traces(self) -> list[tuple[bytes, bytes, Traces, str]]:
        known = ((traces_of(secret), mark) for secret, mark in self._secrets.items())
        return [(*traces.words, traces, mark) for traces, mark in known]

    @cached_property
    def _encoded(self) -> set[bytes]:
        return {form for secret in self._secrets for form in encoded_forms(secret)}

    @cached_property
    def _after_names(self) -> list[tuple[re.Pattern[bytes], bytes]]:
        rules = []
        for name in self.variables:
            spelled = re.escape(os.fsencode(name))
            start = rb"((?<![^\W_])" + spelled + rb"""\\?["']?\s*[=:]\s*(?:\x1b\[\d+m)?\\?["']?)"""
            rules.append((re.compile(start + text_pattern(os.environ.get(name, SECRET)).pattern), rb"\1<secret>"))
        return rules

    @cached_property
    def _of_machine(self) -> "Redactor":
        return replace(self, private=None)


def secret_marks(secrets: Iterable[str]) -> dict[str, str]:
    """Map each secret, and each of its lines, to the placeholder.

    A key of several lines is often printed line by line, or has its line ends written as \\n.
    """
    parts = (part.strip() for secret in secrets for part in (secret, *re.split(r"[\r\n]|\\n", secret)))
    return {part: SECRET for part in parts if len(part) >= SHORTEST_SECRET}
