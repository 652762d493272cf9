"""The wording of dsh and Node. Every pattern over their log text is here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-_]?)")
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

PROBE_ROW = "dsh-installcheck-probe"
WEB_ADDRESS = re.compile(rb"dsh web: (http://127\.0\.0\.1:\d+[!-~]*)\s")
REFUSAL = re.compile(r"is incompatible with dsh \S+: (?:requirements|peerDependencies) (\{[^\n]*?\})")
SKIPPED_BUNDLE = re.compile(r'skipping profile bundle "([^"\n]+)": ([^\n]*)')
REFUSED_ROW = re.compile(r'disabling profile plugin row "([^"\n]+)"')
PATCH_WARNING = re.compile(r"^dsh: \[([^\n]+?)\] (patch\b[^\n]*)$", re.MULTILINE)
DROPPED_SECTION = re.compile(r"^settings: section (.+?) of .* was not imported", re.MULTILINE)
DUPLICATE_ID = re.compile(r"duplicate loader entry id: (\S+)")
MISSING_FILE = re.compile(r"Cannot find module '([^'\n]+)'")
MISSING_PACKAGE = re.compile(r"Cannot find (?:package|module) '((?:@[^/'\n]+/)?[^./'<\n][^/'\n]*)[^'\n]*'")
MISSING_EXPORT = re.compile(r"module '([^'\n]+)' does not provide an export named '([^'\n]+)'")
IMPORTED_BY_HOST = re.compile(r"imported from (?:<host>|/snapshot/)")
# What Node and dsh print as they give up over an error. One that is no Error has no stack.
FATAL = re.compile(r"^(?:dsh: fatal |Node\.js v\d|FATAL ERROR)", re.MULTILINE)
PORT_IN_USE = "EADDRINUSE"
CONNECTION_CODE = re.compile(r"\bE(?:CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH|HOSTUNREACH)\b")
MISSING_METHOD = re.compile(r"\b(\w{1,80})\??\.(\w{1,80}) is not a function")

# The loader wraps a row's error once for each enclosing entry; the innermost names the row.
_ROW_FAILURE = re.compile(
    r"failed to (import|apply) loader entry (\S+) \(([^)\n]*)\): (?!failed to \w+ loader)"
    r"([^\n]*(?:\n(?!\s+at |dsh: |\w*Error\b|.*failed to \w+ loader entry)[^\n]*){0,40})"
)
_ROW_PENDING = re.compile(r"^(?:(\S+) \((\S+)\)|(\S+)): pending \(waiting for services?: ([^)\n]*)\)", re.MULTILINE)
_ERROR_LINE = re.compile(
    r"^\s*(?:dsh: (?!warning|initialized)|\w*Error\b|bwrap:"
    r"|npm (?:error|ERR!)|ERROR|fatal:|\[?ERR_PNPM|╰─▶|\S+: error while loading shared libraries)"
)
# From 0.2 on, a host that cannot start lists each row that failed, and marks those that it cannot do without.
_DISPENSABLE_FAILURE = re.compile(r"^  \S+\n    Package: .*\n(?:    .*\n)*", re.MULTILINE)
_FRAME = re.compile(r"\s+at ")
# Node prints the causes of an error after it, each with its class and its frames.
_ERROR_START = r"[ \t]*(?:\[\w+\]: |dsh: [\w ]{1,40}: )?(?=\w*(?:Error|Exception)\b)"
_PRINTED_ERROR = re.compile(
    rf"^{_ERROR_START}(.*(?:\n(?![ \t]+at |{_ERROR_START}).*){{0,40}})\n((?:[ \t]+(?:at|\.\.\.) .*\n?)+)", re.MULTILINE
)
MOST_ERROR_LINES = 40


@dataclass(frozen=True)
class RowFailure:
    id: str
    name: str
    stage: str  # import, apply or pending
    detail: str


def plain(text: str) -> str:
    """Text without terminal escapes or control characters."""
    return CONTROLS.sub("", ESCAPES.sub("", text))


def shortened(text: str) -> str:
    """The start of a text, as one plain line."""
    return " ".join(plain(text).split())[:200]


def row_failures(log: str) -> list[RowFailure]:
    """The rows that a host names when it gives up on starting."""
    found = [
        RowFailure(m[2], m[3], m[1], m[4].strip()) for m in _ROW_FAILURE.finditer(log) if not m[3].startswith("cordis:")
    ]
    found += [RowFailure(m[1] or "", m[2] or m[3], "pending", m[4]) for m in _ROW_PENDING.finditer(log)]
    return list({(failure.id, failure.name): failure for failure in reversed(found)}.values())[::-1]


def without_dispensable_failures(log: str) -> str:
    return _DISPENSABLE_FAILURE.sub("", log) if " (required)\n    Package: " in log else log


def printed_errors(log: str) -> list[tuple[str, str]]:
    """List the errors that a log prints with a stack: the class and message of each, and its frames."""
    return _PRINTED_ERROR.findall(plain(log))


def gist(log: str, *, lines: int = 3, last: bool = False) -> str:
    """The few lines of a log that say what went wrong."""
    text = [line for line in plain(log).splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    errors = list(dict.fromkeys(_error_texts(plain(log).splitlines())))
    chosen = (errors[-lines:] if last else errors[:lines]) or text[-lines:]
    return " ".join(" ".join(line.replace("╰─▶", "").split())[:1000] for line in chosen) or "it printed nothing"


def _error_texts(lines: list[str]) -> Iterator[str]:
    """A thrown error's message goes on until its stack begins."""
    for start, line in enumerate(lines):
        if _ERROR_LINE.match(line):
            after = lines[start + 1 : start + 1 + MOST_ERROR_LINES]
            more = list(takewhile(lambda other: not (_FRAME.match(other) or _ERROR_LINE.match(other)), after))
            has_stack = len(more) < len(after) and _FRAME.match(after[len(more)])
            yield " ".join([line, *more]) if has_stack else line


def listed(names: Iterable[str], most: int = 8) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
