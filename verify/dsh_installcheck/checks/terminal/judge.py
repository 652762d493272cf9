from collections.abc import Iterator

from dsh_installcheck.bundle.attempt import Attempt
from dsh_installcheck.bundle.layout import played_note
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.judge.catalogue import finding


def dialogue(attempt: Attempt) -> Iterator[Finding]:
    journal, step, lines = attempt.journal, attempt.steps.boot, attempt.scenario.dialogue
    played = journal.data(played_note(step), int)
    if played is not None and played < len(lines):
        message = f"The terminal never showed {lines[played].expect!r} (line {played + 1} of the dialogue)."
        yield finding("terminal.dialogue", message, log=journal.log_path(step))
