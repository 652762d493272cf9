"""The paths inside a bundle, and the step names that topics share. A topic's own step names are in its facts.py."""

import re
from dataclasses import dataclass

SUMS, PROGRESS, INDEX, SUMMARY = "SHA256SUMS", "progress.jsonl", "bundle.json", "summary.md"
CELLS, CONTROLS, HOSTS, PLUGINS, PLAN = FOLDERS = ("cells", "controls", "hosts", "plugins", "plan")

# In a cell's folder.
RECORD, VERDICT, STATEMENT, USER_PATCH = "cell.json", "verdict.json", "statement.json", "user-patch.yml"
# In a host's folder.
LOCK = "pnpm-lock.yaml"
# The endings of screenshots.
PICTURES = (".webp", ".png")
# In the folder of any journal.
JOURNAL = "journal.json"

# The journals of a cell, and then those of an attempt.
FETCH, PROVISION = "fetch", "provision"
MAIN, EXEMPT, UPGRADE = "main", "exempt", "upgrade"
# This folder says where the source maps put the frames of the recorded stack traces.
PLACES = "places"
# The journals of the stages that have a home of their own in each profile.
FEATURES, LIVE, BROWSER = APART = ("features", "live", "browser")
# The purposes of controls.
BASE, RECHECK, CALIBRATION = "base", "recheck", "calibration"
# The parts of an attempt that have a separate testbed: another profile, or the plugin without its neighbours.
PROFILE, ALONE = "profile-", "alone"

# Step names. A control records DUMP, and a plugin's journal records DUMP_ADDED and DUMP_REMOVED.
INIT, ALLOW_VERSION, ADD, BOOT, REMOVE, REBOOT = "init", "allow-version", "add", "boot", "remove", "reboot"
BUILD = "build"
DUMP, DUMP_ADDED, DUMP_REMOVED = "dump", "dump-added", "dump-removed"
# The second start has no DSH_HOME. If it fails, it is tried once more with it.
SECOND_START, WITH_VARIABLE = "second-start", "second-start-with-dsh-home"
# The start in a home in which the features were called, or the page was used.
AFTER_USE = "start-after-use"
NEIGHBOUR = "with"
# The names that the manual and the reports give to steps.
STEP_NAMES = {
    DUMP_ADDED: DUMP,
    SECOND_START: "start again",
    WITH_VARIABLE: "start again, with DSH_HOME",
    AFTER_USE: "start again",
    DUMP_REMOVED: "dump without it",
    REBOOT: "boot without it",
}
# The names of notes, which are JSON attachments of a journal.
REPAIRS, FILES, HOST_STATE, RAN_IN_BROWSER = "repairs", "files", "host-state", "ran"
PAGE_GLOBALS, VISIT = "globals", f"{BROWSER}.visit"
# Notes about one step, which are stored as STEP.NOTE.json.
INSTALLED, PROBE, SILENT, PLAYED = "installed", "probe", "silent", "played"

# What a run leaves in its output folder: its folder while it runs, then the bundle, its archive and the checksum.
UNSEALED = "incomplete"
# A procedure may put files for the user into a folder with this ending, beside the bundle.
ADVICE = ".advice"
RUN_OUTPUT = re.compile(
    rf"{UNSEALED}-[0-9a-f]{{12}}(-[0-9a-f]{{8}})?|.+_\d{{8}}T\d{{6}}Z-[0-9a-f]{{4}}(\.tar\.gz(\.sha256|\.partial)?)?"
    rf"({re.escape(ADVICE)})?"
)


@dataclass(frozen=True)
class Steps:
    """The steps that put one version of a plugin to the test."""

    add: str = ADD
    dump: str = DUMP_ADDED
    boot: str = BOOT

    @classmethod
    def labelled(cls, label: str) -> "Steps":
        """Return step names with a suffix, for a journal that holds several versions of the plugin."""
        return cls(f"{ADD}-{label}", f"{DUMP}-{label}", f"{BOOT}-{label}")


OLD, NEW, ROLLBACK = map(Steps.labelled, ("old", "new", "rollback"))


def step_name(step: str) -> str:
    return STEP_NAMES.get(step, step)


def neighbour_step(number: int) -> str:
    return f"{NEIGHBOUR}-{number}"


def earlier_try(step: str, number: int | str = "") -> str:
    return f"{step}-try{number}"


def is_dump(step: str) -> bool:
    return step.startswith(DUMP)


def note_of(step: str, note: str) -> str:
    return f"{step}.{note}"


def report_file(step: str) -> str:
    """Name the file that holds the probe's report on a step."""
    return f"{note_of(step, PROBE)}.json"


def cell_folder(cell_id: str, name: str = "") -> str:
    return f"{CELLS}/{cell_id}/{name}".removesuffix("/")


def attempt_folder(cell_id: str, number: int) -> str:
    return cell_folder(cell_id, f"attempt-{number}" if number > 1 else "")


def control_folder(name: str) -> str:
    return f"{CONTROLS}/{name}"


def host_folder(digest: str, name: str = "") -> str:
    return f"{HOSTS}/{digest}/{name}".removesuffix("/")


def tarball_path(sha256: str) -> str:
    return f"{PLUGINS}/{sha256}.tgz"


def owner_of(path: str) -> str:
    """The cell, control, host or tarball that a file belongs to."""
    return "/".join(path.split("/")[:2])


def is_shared(path: str) -> bool:
    """Whether a file belongs to a control, host or tarball. Those are named by content, so each is written once."""
    return path.startswith((f"{CONTROLS}/", f"{HOSTS}/", f"{PLUGINS}/"))
