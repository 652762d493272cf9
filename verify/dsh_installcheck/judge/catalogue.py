"""The checks, and how a finding is made."""

import functools
from collections.abc import Iterable
from pathlib import Path

import msgspec

from dsh_installcheck.evidence.record import Blame, Finding, Severity
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.formats.userfiles import read_toml

# Raise this when a stored record can get another verdict, check or severity, so that audits do not call it tampering.
RULESET = 1
MESSAGE_LIMIT = 1500


class Check(msgspec.Struct):
    severity: Severity
    blame: Blame
    meaning: str
    remedy: str
    essential: bool = False


@functools.cache
def checks() -> dict[str, Check]:
    return msgspec.convert(read_toml(Path(__file__).with_name("checks.toml")), dict[str, Check])


def finding(check: str, message: str, *, log: str = "", cause: str = "", severity: Severity | None = None) -> Finding:
    entry = checks()[check]
    text = " ".join(plain(message).split())
    text = text if len(text) <= MESSAGE_LIMIT else f"{text[:MESSAGE_LIMIT]}..."
    return Finding(check, severity or entry.severity, text, entry.remedy, log, plain(cause)[:200])


def blame_of(found: Finding) -> Blame:
    return checks()[found.check].blame


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [found for found in findings if found.severity == "error"]


def listed(names: Iterable[str], most: int = 8) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
