"""The checks, and how a finding is made."""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from dsh_installcheck.bundle.record import Blame, Finding, Severity
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.formats.userfiles import read_toml
from dsh_installcheck.topics import TOPICS

# Raise this when a stored record can get another verdict, check or severity, so that audits do not call it tampering.
# Then set `revised` of each check that such a record can gain or lose as an error.
RULESET = 3
MESSAGE_LIMIT = 1500
PACKAGE = Path(__file__).resolve().parent
# The cause of these checks' findings names a part of the API that the host lacks.
REFERENCES_TO_THE_ABSENT = ("api.load", "api.absent")


class Check(msgspec.Struct):
    severity: Severity
    blame: Blame
    meaning: str
    remedy: str
    essential: bool = False
    # The ruleset in which the check was added or last changed.
    revised: int = 1
    # The first version of the sequence that could produce this check.
    since: int = 1
    # The instrument that the check depends on. If that fails its calibration, the check's findings are dropped.
    instrument: str = ""


@functools.cache
def procedures() -> list[str]:
    """List the packages that run and judge a cell with a procedure of their own."""
    return sorted(file.parent.name for file in PACKAGE.glob("*/judge.py"))


@functools.cache
def checks() -> dict[str, Check]:
    folders = ["checks", *(f"checks/{topic}" for topic in TOPICS), *procedures()]
    files = [PACKAGE / folder / "checks.toml" for folder in folders]
    entries = {name: entry for file in files for name, entry in read_toml(file).items()}
    return msgspec.convert(entries, dict[str, Check])


def finding(
    check: str,
    message: str,
    *,
    log: str = "",
    cause: str = "",
    severity: Severity | None = None,
    at: Sequence[str] = (),
    quote: str = "",
) -> Finding:
    entry = checks()[check]
    text = " ".join(plain(message).split())
    text = text if len(text) <= MESSAGE_LIMIT else f"{text[:MESSAGE_LIMIT]}..."
    places = [plain(place) for place in at]
    text += f" (at {places[0]})" if places and places[0] not in text else ""
    return quoting(
        Finding(check, severity or entry.severity, text, entry.remedy, log, plain(cause)[:200], at=places), quote
    )


def quoting(found: Finding, text: str) -> Finding:
    """Note the text that a finding was made from. A host may log an error without its class, so that is dropped."""
    found.quote = re.sub(r"^\w*Error(?: \[\w+\])?: ", "", " ".join(plain(text).strip().partition("\n")[0].split()))[
        :200
    ]
    return found


def restated(check: str, summary: str, inner: Finding, *, severity: Severity | None = None) -> Finding:
    """Report a fault of the plugin under the check of a larger step. Return any other finding unchanged."""
    if blame_of(inner) != "plugin":
        return inner
    return finding(
        check,
        f"{summary}: {inner.message}",
        log=inner.log,
        cause=inner.cause,
        severity=severity,
        at=inner.at,
        quote=inner.quote,
    )


def check_of(name: str) -> Check:
    """Look up a check, or return a placeholder for one that only a later release of this tool has."""
    return checks().get(name) or Check("error", "plugin", "A check of a later release.", "Upgrade this tool.")


def blame_of(found: Finding) -> Blame:
    return checks()[found.check].blame


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [found for found in findings if found.severity == "error"]


@functools.cache
def judge_digest() -> str:
    """Hash this tool's source. Two installations with the same digest word every result alike."""
    files = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".toml"))
    return bytes_digest(b"".join(path.read_bytes() for path in files))[:16]
