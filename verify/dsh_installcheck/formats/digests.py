"""SHA-256 of files, streams and data."""

import hashlib
from pathlib import Path
from typing import IO

import msgspec


def stream_digest(stream: IO[bytes], algorithm: str = "sha256") -> str:
    digest = hashlib.new(algorithm)
    while chunk := stream.read(256 * 1024):
        digest.update(chunk)
    return digest.hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as stream:
        return stream_digest(stream, algorithm)


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def data_digest(*data: object) -> str:
    return bytes_digest(msgspec.json.encode(data, order="sorted"))
