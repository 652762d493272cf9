"""The checks, and how a finding is made."""

import functools
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import structs

from dsh_installcheck.bundle.record import Blame, Finding, Severity
from dsh_installcheck.formats.digests import bytes_digest
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.formats.userfiles import read_toml
from dsh_installcheck.language import N_
from dsh_installcheck.topics import TOPICS

# Raise this when a stored record can get another verdict, check or severity, so that audits do not call it tampering.
# Then set `revised` of each check that such a record can gain or lose as an error.
RULESET = 4
MESSAGE_LIMIT = 1500
PACKAGE = Path(__file__).resolve().parent

# The keys of a result's `steps`.
StepName = Literal[
    "code", "install", "start", "conversation", "second_start", "features", "browser", "scenario", "upgrade", "removal"
]
Trait = Literal[
    # Where the fault lies.
    "static",  # In the tarball or its ranges, which are the same on every platform.
    "of-composition",  # In the profile's rows, before any code has run.
    "unresolved",  # In an import or a service that a row does not get.
    "of-running-code",  # In server code that ran, and may have wanted a file or a key of the user's.
    "of-shared-state",  # In damage to what cells share, which counts on every platform.
    "of-one-feature",  # In one feature or view, so dsh stays usable.
    "of-whole-host",  # In a host that ended. The cause quotes its log, which lists every plugin that failed.
    # What can bring it about, or excuse it.
    "may-need-network",  # A refused connection can cause it.
    "follows-a-row",  # It can fail merely because a row has failed.
    "may-wait",  # Its message may say that the plugin waits for a service.
    "never-expected",  # It fails a cell even if the scenario expects a failure.
    # Whether another try shows it.
    "late",  # A rehearsal sees it only in a full trial.
    "lasting",  # Asking for the host again in the same run would not change it.
    "not-replayed",  # It needs files that a bundle does not hold, so `replay` cannot find it.
    # What its finding holds.
    "absent-api",  # The cause is a reference to a part of the API that the host lacks.
    "foretells",  # The cause is the message of an error. A finding that saw what came of that error takes its place.
    "names-host-part",  # The names in the cause are the host's, so reports keep them when they group causes.
    "quotes-error",  # The message quotes an error of the plugin's, so a remedy for that kind of error fits better.
    "quotes-library",  # The message quotes a library, whose wording differs from machine to machine.
    # Which reports show it.
    "always-shown",  # The summary shows it even as a note.
    "about-the-run",  # It is the same for every cell, so a fleet's report gives it once.
    "broken-today",  # It is no news, since the user's present dsh has it too.
    "untried-part",  # It names a part that was not tried, so a rehearsal that passes shows it.
    "in-features",  # The list of features says the same, so the terminal leaves it out.
    "in-advice",  # A rehearsal's advice says it in its own words, so the details leave it out.
]


class Check(msgspec.Struct, forbid_unknown_fields=True):
    """An entry of a checks.toml. The file's table `defaults` gives the keys that an entry leaves out."""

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
    # The steps of a result that an error of this check fails. The first is the one that looks for it.
    steps: tuple[StepName, ...] = ()
    # All else that the code outside checks/ needs to know about the check.
    traits: frozenset[Trait] = frozenset()
    # The checks whose findings follow from a fault of this one. Reports show them as one fault.
    explains: frozenset[str] = frozenset()
    # The failure in the words of a plugin's user. `{name}` is the plugin.
    words: str = N_("{name} fails one of the checks.")
    # For a note that limits what a pass means: that limit, in the words of a plugin's user.
    caveat: str = ""


@functools.cache
def procedures() -> list[str]:
    """List the packages that run and judge a cell with a procedure of their own."""
    return sorted(file.parent.name for file in PACKAGE.glob("*/judge.py"))


@functools.cache
def checks() -> dict[str, Check]:
    folders = ["checks", *(f"checks/{topic}" for topic in TOPICS), *procedures()]
    files = [PACKAGE / folder / "checks.toml" for folder in folders]
    entries = {name: entry for file in files for name, entry in _entries(file).items()}
    return msgspec.convert(entries, dict[str, Check])


def _entries(file: Path) -> dict[str, Any]:
    tables = read_toml(file)
    defaults = tables.pop("defaults", {})
    return {name: defaults | entry for name, entry in tables.items()}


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
    found = finding(
        check,
        f"{summary}: {inner.message}",
        log=inner.log,
        cause=inner.cause,
        severity=severity,
        at=inner.at,
        quote=inner.quote,
    )
    return structs.replace(found, mistake=inner.mistake, fatal=inner.fatal)


def check_of(name: str) -> Check:
    """Look up a check, or return a placeholder for one that only a later release of this tool has."""
    return checks().get(name) or Check("error", "plugin", "A check of a later release.", "Upgrade this tool.")


def has_trait(check: str, trait: Trait) -> bool:
    return trait in check_of(check).traits


def blame_of(found: Finding) -> Blame:
    return checks()[found.check].blame


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [found for found in findings if found.severity == "error"]


@functools.cache
def source_digest() -> str:
    """Hash every file of this tool. Two installations with the same digest make controls and word results alike."""
    contents = []
    for folder, folders, files in os.walk(PACKAGE):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        contents += [Path(folder, name).read_bytes() for name in sorted(files) if not name.startswith(".")]
    return bytes_digest(b"\0".join(contents))[:16]
