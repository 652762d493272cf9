"""Find a secret that a program has printed in base64 or in hexadecimal."""

import base64
import re
from collections.abc import Collection, Iterator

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


def encoded_places(data: bytes, forms: Collection[bytes]) -> Iterator[tuple[int, int]]:
    """Give the start and the end of each encoded run that holds one of the forms."""

    def holds_one(text: bytes) -> bool:
        joined = GAP.sub(b"", text)
        return any(form in joined for form in forms)

    if not (forms and holds_one(data)):
        return
    for run in ENCODED_RUN.finditer(data):
        if holds_one(run[0]):
            # In JSON, the run can begin with the letter of an escape.
            is_escape = data.endswith(b"\\", 0, run.start())
            yield run.start() + (1 if is_escape else 0), run.end()
