"""Choose a few of the user's conversations, such that each log format and each kind of event is among them."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import zstandard

SESSIONS = "sessions"
DATABASES = (".db", ".sqlite", ".sqlite3")
LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
# The type of an event, the plugin that a message came from, and the preset of a conversation.
KIND = re.compile(rb'\n\{"type":"([^"]{1,100})"|"(?:plugin|agentPreset)":"([^"]{1,100})"')
SAMPLE_SIZE, NEWEST, OF_EACH_FORMAT = 20, 6, 2
# A larger conversation is not chosen. The first limit is for its file, and the second for its text.
FILE_LIMIT, TEXT_LIMIT = 8 * 2**20, 32 * 2**20
# The search for further kinds of event ends after this much text.
SEARCH_LIMIT = 256 * 2**20


@dataclass(frozen=True)
class Log:
    path: Path
    format: int
    changed: float


@dataclass(frozen=True)
class Conversation:
    log: Log
    id: str
    # The working folder of the conversation, if it has one that still exists.
    cwd: str
    kinds: frozenset[str]


@dataclass(frozen=True)
class Sample:
    conversations: Sequence[Conversation] = ()
    # How many conversations the home has.
    among: int = 0


def take_sample(home: Path, target: Path) -> Sample:
    """Copy a sample of the home's conversations to the same paths below `target`."""
    logs = sorted(_logs(home / SESSIONS), key=lambda log: -log.changed)
    chosen: dict[Log, Conversation] = {}
    for number in dict.fromkeys(log.format for log in logs):
        chosen |= islice(_opened([log for log in logs if log.format == number]), OF_EACH_FORMAT)
    chosen |= islice(_opened(logs), NEWEST)
    known = {kind for conversation in chosen.values() for kind in conversation.kinds}
    for log, conversation in _opened(_spread(logs)) if len(logs) > SAMPLE_SIZE else ():
        if len(chosen) < SAMPLE_SIZE and not conversation.kinds <= known:
            chosen[log], known = conversation, known | conversation.kinds
    chosen |= islice(_opened([log for log in logs if log not in chosen]), max(0, SAMPLE_SIZE - len(chosen)))
    copied = [one for one in chosen.values() if _copy(one.log.path, target / one.log.path.relative_to(home))]
    return Sample(sorted(copied, key=lambda one: -one.log.changed), len(logs))


def has_database(home: Path) -> bool:
    """Whether the home has conversations in SQLite. dsh's index for searching them holds none."""
    files = (*home.glob("session*.*"), *(home / SESSIONS).glob("*.*"))
    return any(file.suffix in DATABASES and not re.search("query|index|search|cache", file.name) for file in files)


def read_log(path: Path) -> bytes:
    """Read a log's text, up to just past the limit. dsh appends one zstd frame after another."""
    with path.open("rb") as stream:
        if path.suffix not in (".zstd", ".zst"):
            return stream.read(TEXT_LIMIT + 1)
        frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
        return b"".join(islice(iter(lambda: frames.read(2**18), b""), TEXT_LIMIT // 2**18 + 1))


def _logs(root: Path) -> Iterator[Log]:
    """Yield the log of each conversation. After a migration its folder has several, and dsh uses the newest format."""
    for folder, _, names in os.walk(root):
        if formats := {int(found[1] or 0): name for name in names if (found := LOG_NAME.fullmatch(name))}:
            path = Path(folder, formats[max(formats)])
            with suppress(OSError):
                if 0 < (status := path.stat()).st_size <= FILE_LIMIT:
                    yield Log(path, max(formats), status.st_mtime)


def _spread(logs: Sequence[Log]) -> list[Log]:
    """Order the logs so that a search which ends early has still seen some of every age."""
    return list(chain.from_iterable(logs[start::64] for start in range(64)))


def _opened(logs: Sequence[Log]) -> Iterator[tuple[Log, Conversation]]:
    """Read logs until the limit is reached. Pass over those that a user cannot open, such as a subagent's."""
    room = SEARCH_LIMIT
    for log in logs:
        if room <= 0:
            return
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, zstandard.ZstdError):
            room -= len(text := read_log(log.path))
            header = json.loads(text.partition(b"\n")[0])
            if len(text) <= TEXT_LIMIT and not (header.get("delegationDepth") or header.get("origin") == "subagent"):
                kinds = frozenset(b"".join(groups).decode(errors="replace") for groups in set(KIND.findall(text)))
                cwd = header.get("cwd") or ""
                yield log, Conversation(log, str(header["id"]), cwd if os.path.isdir(cwd) else "", kinds)  # noqa: PTH112


def _copy(source: Path, target: Path) -> bool:
    try:
        target.parent.mkdir(parents=True)
        shutil.copyfile(source, target)
    except FileNotFoundError:
        return False
    return True
