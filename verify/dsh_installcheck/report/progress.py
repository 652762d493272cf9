"""Progress, on standard error: live on a terminal, and plain lines on a pipe."""

import sys
import time
from collections import Counter
from types import TracebackType

from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.report.wording import duration, rows_label, verdict_label


class Progress:
    """Prints progress as plain lines."""

    def __init__(self) -> None:
        self._total = self._reused = 0
        self._verdicts: Counter[str] = Counter()
        self._started = time.monotonic()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        """Plain lines need no clean-up."""

    def begin(self, total: int, reused: int) -> None:
        self._total, self._reused, self._started = total, reused, time.monotonic()
        if reused:
            self.say(f"{reused} of {total} cells already have evidence")

    def starting(self, cell_id: str) -> None:
        self.step(cell_id, "")

    def step(self, cell_id: str, step: str) -> None:
        if step and self._total <= 1:
            self.say(f"{cell_id}: {step}" if cell_id else step)

    def found(self, cell_id: str, found: Finding) -> None:
        self.say(f"{cell_id}: {found.severity} [{found.check}] {found.message}")

    def finished(self, result: Result) -> None:
        self._verdicts[result.verdict] += 1
        self.say(f"{result.id}: {verdict_label(result)}, rows {rows_label(result)}  [{self._status()}]")

    def _status(self) -> str:
        ran = self._verdicts.total()
        left = self._total - self._reused - ran
        parts = [
            f"{self._reused + ran}/{self._total}",
            *(f"{count} {name}" for name, count in sorted(self._verdicts.items())),
        ]
        if ran and left > 0:
            parts.append(f"about {duration((time.monotonic() - self._started) / ran * left)} left")
        return ", ".join(parts)

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


class LiveProgress(Progress):
    def __init__(self) -> None:
        from rich.console import Console

        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._spinner = self._console.status("planning")
        self._running: dict[str, str] = {}

    def __enter__(self) -> "Progress":
        self._spinner.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._spinner.stop()

    def step(self, cell_id: str, step: str) -> None:
        if cell_id:
            self._running[cell_id] = step
        self._refresh("" if cell_id else step)

    def finished(self, result: Result) -> None:
        self._running.pop(result.id, None)
        super().finished(result)
        self._refresh("")

    def _refresh(self, doing: str) -> None:
        from rich.text import Text

        lines = [f"{cell_id}  {step}" for cell_id, step in list(self._running.items())[:8]]
        self._spinner.update(Text("\n".join([f"{self._status() if self._total else ''} {doing}".strip(), *lines])))

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)


def open_progress() -> Progress:
    return LiveProgress() if sys.stderr.isatty() else Progress()
