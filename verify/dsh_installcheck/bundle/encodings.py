"""Find a secret that a program has printed in base64 or in hexadecimal."""

import base64
import re
from collections.abc import Collection

LINE_END = rb"(?:\r?\n|(?:\\+r)?\\+n)"
# Encoders break long lines, and Node prints a buffer with a space after each byte.
GAP = re.compile(LINE_END + rb"| ")
ENCODED_RUN = re.compile(
    rb"(?:[0-9a-fA-F]{2} ){5,}[0-9a-fA-F]{2}|(?:[\w+/-]{60,76}" + LINE_END + rb")*[\w+/-]{4,}={0,2}"
)
# A shorter form would be found by chance.
SHORTEST_FORM = 7


def encoded_forms(secret: str) -> set[bytes]:
    """Return the secret in hexadecimal and base64. Its base64 form depends on how many bytes come before it."""
    raw = secret.encode(errors="replace")
    forms = {raw.hex().encode(), raw.hex().upper().encode()}
    for before in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            # The letters at both ends also have bits of the neighbouring bytes.
            forms.add(encode(bytes(before) + raw)[(before * 8 + 5) // 6 : (before + len(raw)) * 8 // 6])
    return {form for form in forms if len(form) >= SHORTEST_FORM}


def without_encoded(data: bytes, forms: Collection[bytes], mark: bytes) -> bytes:
    def holds_one(text: bytes) -> bool:
        joined = GAP.sub(b"", text)
        return any(form in joined for form in forms)

    def replace(run: re.Match[bytes]) -> bytes:
        # In JSON, the run can begin with the letter of an escape.
        escape = run[0][:1] if data[max(0, run.start() - 1) : run.start()] == b"\\" else b""
        return escape + mark if holds_one(run[0]) else run[0]

    return ENCODED_RUN.sub(replace, data) if forms and holds_one(data) else data
