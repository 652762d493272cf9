"""Migrate a workspace's steps and notes. Their own fields show which edition of the stages recorded them."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.migrations.reports import todays_report
from dsh_installcheck.bundle.migrations.visits import todays_visit
from dsh_installcheck.formats.messages import gist

SHORTAGE_FIELD, REFUSALS_FIELD, LIMIT_FIELD = b'"shortage"', b'"refused_connections"', b'"over_limit"'
# The browser's driver passed the host's -9 on as its own exit status.
DRIVER_AFTER_A_KILL = 247
MACHINE_FAULT = re.compile(r"\b(?:ENOSPC|No space left on device|EDQUOT|Disk quota exceeded|ENFILE|ENOMEM)\b")
REFUSED_ROW = b"disabling profile plugin row"
# In a sequence 2 rehearsal, an error with these words means that the plugin lacks something of the user's.
ASKS_IN_WORDS = re.compile(
    r"api[ _-]?key|credential|\b(log|sign)(ged|ed)?[ -]?in\b|unauthori[sz]ed|fetch failed"
    r"|(?<![a-z])(token|secret|password|network|offline|tty|terminal)(?![a-z])"
    r"|\bE(NOENT|ACCES|ROFS|HOSTUNREACH|TIMEDOUT|CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH)\b"
    r"|is not set|not configured|environment variable|未配置|未登录|密钥|凭据|凭证|令牌|网络",
    re.IGNORECASE,
)


def todays_journal(folder: str, read: Callable[[str], bytes | None]) -> Journal:
    steps = read(layout.JOURNAL) or b""
    if LIMIT_FIELD in steps or not steps:
        return Journal(folder, read)
    is_third_edition = REFUSALS_FIELD in steps

    def migrated(name: str) -> bytes | None:
        data = read(name)
        if data and name.endswith(f".{layout.PROBE}.json"):
            return todays_report(data, watched_connections=is_third_edition)
        if is_third_edition:
            return data
        if name == "sought.json":
            return msgspec.json.encode(["words"] * bool(ASKS_IN_WORDS.search(" ".join(_errors(journal)))))
        if data and name.endswith(".visit.json"):
            # What cannot be migrated is left unreadable.
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.DecodeError):
                return todays_visit(data)
            return b""
        if data and name.endswith((".stdout", ".stderr")) and SHORTAGE_FIELD not in steps:
            # The first edition did not count a refused row of the host. A second space hides that line from today's
            # check, and leaves a message that quotes it unchanged.
            return data.replace(REFUSED_ROW, REFUSED_ROW + b" ")
        return data

    journal = Journal(folder, migrated)
    _migrate_steps(journal, measured=SHORTAGE_FIELD in steps)
    return journal


def _migrate_steps(journal: Journal, *, measured: bool) -> None:
    for step in journal.steps:
        # The first edition did not measure the machine, so only the log tells that it was short of something.
        if not measured and not step.ok and (fault := MACHINE_FAULT.search(journal.log(step.name))):
            step.shortage = fault[0]
        if step.name == layout.BROWSER and step.exit == DRIVER_AFTER_A_KILL:
            step.exit = -9


def _errors(journal: Journal) -> Iterator[str]:
    for step in (layout.BOOT, layout.SECOND_START):
        report = (journal.raw(layout.report_file(step)) or b"").decode(errors="replace")
        yield from re.findall(
            r'"error": ?"((?:[^"\\]|\\.)*)"', json.dumps(json.loads(report or "0"), ensure_ascii=False)
        )
        yield gist(journal.stderr(step)) if journal.step(step) and not journal.booted(step) else ""
