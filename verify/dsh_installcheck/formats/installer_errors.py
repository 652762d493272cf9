"""Find why an installer failed. pnpm's error code decides, since packages can write any text into the log."""

import re
from dataclasses import dataclass
from typing import Literal

Fault = Literal["machine", "integrity", "transient", "refused"]

_CODE = r"ERR_[A-Z0-9_]+|E[A-Z0-9_]{3,}|FETCH_ERROR"
# pnpm 12, 11 and 10 (with thin spaces), then `pnpm view --json` and npm. A script's lines never start like this:
# pnpm puts the script's name before each of them.
_BEFORE_CODE = r'^(?:Error: |\[|[ \u2009]| +"code": "|npm (?:error|ERR!) code )'
_HEADING = re.compile(rf'{_BEFORE_CODE}({_CODE})(?=[\]\s":]|$)', re.MULTILINE)
_SCRIPT_FAILED = re.compile(r"ELIFECYCLE|ERR_PNPM_\w*LIFECYCLE\w*")
# The error codes that are a package's fault: they are about what it asked for, or what it runs.
_PACKAGE_FAULT = re.compile(
    rf"{_SCRIPT_FAILED.pattern}|ERR_PNPM_(?:NO_MATCHING_VERSION|SPEC_NOT_SUPPORTED\w*|WORKSPACE_PKG_NOT_FOUND"
    r"|INVALID_\w+|IGNORED_BUILDS|GIT_DEP_PREPARE_NOT_ALLOWED)"
)
# A sign-in page that is served as 200 is BROKEN_METADATA_JSON, or DECODE_ERROR to pnpm 12.
_REGISTRY_CODE = (
    r"ERR_PNPM_(?:FETCH_(?!404)\w+|META_FETCH_FAIL|BROKEN_METADATA_JSON|MALFORMED_METADATA|\w*NETWORK_ERROR"
    r"|\w*DECODE_ERROR|(?!TARBALL_READ_LOCAL)\w*TARBALL\w*)|E(?!404)[45]\d\d|FETCH_ERROR|EINTEGRITY"
)
# Out of file handles, pnpm 10 cannot start a thread, and pnpm 11 cannot open its store's index.
_MACHINE_CODE = re.compile(r"ERR_WORKER_INIT_FAILED|ERR_SQLITE_ERROR")
_EXHAUSTED = re.compile(
    r"(?<![\w@/.-])(?:EMFILE|ENFILE|ENOSPC|EDQUOT|ENOMEM)(?![\w@/-])|[Tt]oo many open files|No space left on device"
    r"|Disk quota exceeded|Cannot allocate memory|shared object file: Error 2[34]"
)
# Text that packages control: a script's output, a quoted name or range, and the chain of dependents.
_PACKAGE_TEXT = re.compile(
    r'^\S+ (?:(?:pre|post)?install|prepare)[:$] .*|"[^"\n]*@[^"\n]*"|Failed to resolve \S+@.*'
    r"|This error happened while .*|^ at \S+$",
    re.MULTILINE,
)
_STATUS = re.compile(r"(?:FETCH_|\bE|returned HTTP |HTTP status \w+ error \()([45]\d\d)\b")
_ADDRESS = re.compile(r"(?:GET|metadata from|returned HTTP \d+ for) (https?://\S+?):?(?:\s|$)")
_UNSERVED = re.compile(
    r"No matching version found for (@?[^@\s]+@\S+)|GET \S*?/((?:@[^/\s]+?(?:/|%2[fF]))?[^/\s]+): Not Found"
)
# pnpm 12 repeats the sentence for each package, and the others go on with ` at NAME@VERSION`.
_DEPENDENT = re.compile(r"(?:while installing the dependencies of|^ at) (@?[^@\s]+)@\d\S*$", re.MULTILINE)
_OPTIONAL_LOST = re.compile(
    r"^\[WARN\] (\S+) is an optional dependency that could not be fetched\..*\n(ERR_PNPM_\w+): (.*)", re.MULTILINE
)

# The words of a temporary network fault. git, pip and conda have no codes, and pnpm passes on their words and Node's.
TRANSIENT = re.compile(
    r"FETCH_(?:408|429|5\d\d)|\bE(?:408|429|5\d\d)\b|NETWORK_ERROR|META_FETCH_FAIL|(?<![\w@/.-])ECONN\w+|ETIMEDOUT"
    r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|FETCH_ERROR|error sending request|error decoding response|socket hang up"
    r"|timed out|(?:HTTP|[Ss]tatus|returned error)\D{0,20}(?:408|429|5\d\d)\b"
    r"|Connection (?:reset|refused|broken|aborted)|Could not resolve host|too many 5\d\d|Too Many Requests"
    r"|Service Unavailable|Bad Gateway"
)
_WRONG_BYTES = re.compile(r"INTEGRITY|[Ii]ntegrity (?:check|mismatch|verif)|DO NOT MATCH THE HASHES|\s[Cc]hecksum[\s:]")
_REFUSED = re.compile(r"\scertificate[\s:]|_CERT_|returned HTTP [45]\d\d|returned error: 4(?:0[027]|10|51)\b")

# pnpm 10 reports blocked build scripts only as a warning, which it draws in a box.
BLOCKED_BUILDS = re.compile(
    r"^[^\w\n]*(?:(?:ERR_PNPM_IGNORED_BUILDS|WARN)[^\w\n]*)?Ignored build scripts: ([^\n]+)", re.MULTILINE
)
PREPARE_REFUSED = "ERR_PNPM_GIT_DEP_PREPARE_NOT_ALLOWED"
GIT_PACKAGE = re.compile(r'The git-hosted package "(@?[^@"\s]+)@')
NOT_SERVED = ("ERR_PNPM_FETCH_404", "ERR_PNPM_PACKAGE_NOT_FOUND", "ERR_PNPM_NO_MATCHING_VERSION")


@dataclass(frozen=True)
class InstallerError:
    # Empty if the installer gave none. The text is then the whole log.
    code: str
    text: str

    @classmethod
    def of(cls, log: str) -> "InstallerError":
        """Find the error in a log. The first heading counts, since a message can quote a range that holds another."""
        headings = list(_HEADING.finditer(log))
        # pnpm echoes a script's command as it is, before the error.
        heading = next((found for found in headings if _SCRIPT_FAILED.fullmatch(found[1])), next(iter(headings), None))
        return cls(heading[1], log[heading.start() :]) if heading else cls("", log)

    @property
    def fault(self) -> Fault | None:
        """What is to blame, if it is not a package."""
        if _PACKAGE_FAULT.fullmatch(self.code) or self.unserved:
            return None
        wording = _PACKAGE_TEXT.sub("", self.text)
        if _MACHINE_CODE.fullmatch(self.code) or _EXHAUSTED.search(wording):
            return "machine"
        # Any 404 that gets this far is about a tarball that the registry lists and does not serve.
        of_registry = bool(re.fullmatch(_REGISTRY_CODE, self.code)) or self.code == "ERR_PNPM_FETCH_404"
        if self.code.startswith("ERR_PNPM_") and not of_registry and "GIT" not in self.code:
            return None
        if of_registry and self.status:
            return "transient" if self.status in (408, 429) or self.status >= 500 else "refused"
        if _WRONG_BYTES.search(wording):
            return "integrity"
        if TRANSIENT.search(wording):
            return "transient"
        return "refused" if of_registry or _REFUSED.search(wording) else None

    @property
    def status(self) -> int | None:
        match = _STATUS.search(self.text)
        return int(match[1]) if match else None

    @property
    def address(self) -> str | None:
        match = _ADDRESS.search(self.text)
        return match[1] if match else None

    @property
    def unserved(self) -> str | None:
        """The NAME that the registry does not have, or the NAME@RANGE that no version of it matches."""
        missing = unserved_package(self.text) if self.code in NOT_SERVED else None
        return None if missing and "/-/" in (self.address or "") else missing

    @property
    def dependents(self) -> list[str]:
        """The packages on the way to the one that failed, outermost first. pnpm 12 leaves out a tarball's own."""
        return _DEPENDENT.findall(self.text)


def unserved_package(log: str) -> str | None:
    match = _UNSERVED.search(log)
    return re.sub("%2f", "/", match[1] or match[2], flags=re.IGNORECASE) if match else None


def lost_optionals(log: str) -> dict[str, InstallerError]:
    """The optional dependencies that pnpm 11 or 12 could not fetch, and went on without."""
    return {name: InstallerError(code, f"{code}: {text}") for name, code, text in _OPTIONAL_LOST.findall(log)}


def package_name(spec: str) -> str:
    """Return the NAME of a spec that is NAME or NAME@ANYTHING."""
    return spec[:1] + spec[1:].partition("@")[0]


def check_for(fault: Fault) -> str:
    if fault == "machine":
        return "machine.resources"
    return "registry.integrity" if fault == "integrity" else "registry.unavailable"
