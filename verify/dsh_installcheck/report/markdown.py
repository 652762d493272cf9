"""The release table in a user's own document."""

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.package import TABLE_END, TABLE_SECTION, TABLE_START


def with_section(document: bytes, table: str, label: str) -> bytes:
    """The document with the marked section replaced, and every other byte as it was."""
    bom, body = (document[:3], document[3:]) if document.startswith(b"\xef\xbb\xbf") else (b"", document)
    if len(TABLE_SECTION.findall(body)) != 1:
        raise InputError(f"{label} must be UTF-8 and have one line {TABLE_START}, followed by one {TABLE_END}.")
    section = f"{TABLE_START}\n\n{table}\n{TABLE_END}".replace("\n", "\r\n" if b"\r\n" in body else "\n")
    return bom + TABLE_SECTION.sub(lambda _: section.encode(), body)
