"""Progress, on standard error: live on a terminal, and a few plain lines for each cell on a pipe."""

import sys
import time
from types import TracebackType

from dsh_installcheck import sequence
from dsh_installcheck.bundle.record import CellRecord, Finding, Result
from dsh_installcheck.language import N_, _, language_of_locale, ngettext, sentences, speaking, translated
from dsh_installcheck.report import wording
from dsh_installcheck.report.retelling import retold

FIRST_RUN = N_(
    "The first run on a release of dsh takes longer. It tries that dsh without the plugin, and tests this tool on it."
    " Later runs reuse the result."
)
INSTALL, START, REMOVE, USE = (
    N_("Installing the plugin"),
    N_("Starting dsh with the plugin"),
    N_("Removing the plugin"),
    N_("Trying what the plugin adds to dsh"),
)
NUMBERED = {"boot": (INSTALL, START, REMOVE, USE), "install": (INSTALL, REMOVE)}
# The words for each stage or command that takes time. All others pass in silence.
ACTIVITIES = {
    "node": N_("Downloading Node"),
    "pnpm": N_("Downloading pnpm"),
    "sandbox": N_("Downloading the sandbox"),
    "browser": N_("Downloading a browser"),
    "view": N_("Asking the registry for versions"),
    **dict.fromkeys(("resolve", "resolve-today"), N_("Choosing the packages of this release of dsh")),
    **dict.fromkeys(("install", "wheel"), N_("Downloading dsh")),
    "clone": N_("Cloning a repository"),
    "dependencies": N_("Installing the plugin's development dependencies"),
    "build": N_("Building the plugin"),
    sequence.NEW_CONTROL: FIRST_RUN,
    sequence.ADD.activity: INSTALL,
    sequence.BOOT.activity: START,
    sequence.REMOVE.activity: REMOVE,
    **dict.fromkeys((sequence.FEATURES.activity, sequence.BROWSER.activity), USE),
    sequence.RETRY.activity: N_("Trying again, to see whether anything else is in the way"),
    sequence.UPGRADE.activity: N_("Upgrading from the older version"),
    sequence.SUITES.activity: N_("Running the plugin's own tests"),
}


class Progress:
    """Prints progress as plain lines. Other threads call it too, so each method chooses the language itself."""

    def __init__(self) -> None:
        self._total = self._reused = self._finished = 0
        self._language, self._started = language_of_locale(), time.monotonic()
        self._cells: dict[str, CellRecord] = {}
        self._said = set[str]()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        """Plain lines need no clean-up."""

    def begin(self, total: int, reused: int) -> None:
        self._total, self._reused, self._finished, self._started = total, reused, 0, time.monotonic()
        with speaking(self._language):
            if reused:
                self.say(_("{reused} of {total} checks already have a result.", reused=reused, total=total))
            if total - reused > 1:
                self.say(ngettext("Running {count} check.", "Running {count} checks.", total - reused))
                self._say_once(translated(FIRST_RUN))

    def starting(self, cell: CellRecord) -> None:
        self._cells[cell.id] = cell
        with speaking(self._language):
            if self._total == 1 and not cell.procedure:
                self.say(_("Checking {subject}.", subject=wording.subject_of(cell)))
        self._show(cell.id, "")

    def step(self, cell_id: str, activity: str) -> None:
        """Tell of a stage or a command by its name. An activity with a space in it is a sentence already."""
        with speaking(self._language):
            words = ACTIVITIES.get(activity, activity * (" " in activity))
            numbered = NUMBERED.get(self._cells[cell_id].scenario.depth, ()) if cell_id else ()
            if words == FIRST_RUN:
                self._say_once(translated(FIRST_RUN))
            elif words in numbered:
                self._show(cell_id, f"[{numbered.index(words) + 1}/{len(numbered)}] {translated(words)}")
            elif words:
                self._show(cell_id, retold(words))

    def doing(self, words: str) -> None:
        """Tell of work that a procedure words itself."""
        self.say(words)

    def found(self, cell_id: str, found: Finding) -> None:
        with speaking(self._language):
            line = wording.finding_line(found)
            subject = wording.subject_of(self._cells[cell_id])
            self.say(line if self._total == 1 else subject + _(": ") + line)

    def finished(self, result: Result) -> None:
        self._finished += 1
        cell = self._cells.pop(result.id, None)
        if not (cell and cell.procedure):
            with speaking(self._language):
                self.say(self._with_status(wording.heading_of(result) + _(".")))

    def _with_status(self, line: str) -> str:
        if self._total <= 1:
            return line
        done = self._reused + self._finished
        seconds = (time.monotonic() - self._started) / max(1, self._finished) * (self._total - done)
        left = _("About {time} left.", time=wording.duration(seconds)) if self._finished and done < self._total else ""
        return sentences([f"[{done}/{self._total}]", line, left])

    def _show(self, cell_id: str, words: str) -> None:
        if words and (self._total <= 1 or not cell_id):
            self._say_once(words)

    def _say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self.say(line)

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


class LiveProgress(Progress):
    def __init__(self) -> None:
        from rich.console import Console

        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        with speaking(self._language):
            self._ready = _("Getting ready")
        self._spinner = self._console.status(self._ready)
        self._doing: dict[str, str] = {}

    def __enter__(self) -> "Progress":
        self._spinner.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._spinner.stop()

    def doing(self, words: str) -> None:
        self._show(next(iter(self._cells), ""), words)

    def finished(self, result: Result) -> None:
        if self._total > 1:
            super().finished(result)
            self._show("", "")

    def _show(self, cell_id: str, words: str) -> None:
        from rich.text import Text

        self._doing[cell_id] = words
        with speaking(self._language):
            if self._total <= 1:
                lines = [words or self._ready]
            else:
                running = list(self._cells.values())[:8]
                lines = [f"{wording.subject_of(cell)}  {self._doing.get(cell.id, '')}" for cell in running]
                lines.insert(0, self._with_status(self._doing.get("", "")))
        self._spinner.update(Text("\n".join(lines)))

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)


def open_progress() -> Progress:
    return LiveProgress() if sys.stderr.isatty() else Progress()
