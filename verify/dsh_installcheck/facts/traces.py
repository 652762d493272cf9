"""What a workspace holds after removal, beside what its control holds."""

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import PROJECTION_CACHE, SESSION_PREFIX, conversations


def files_of(journal: Journal) -> dict[str, str]:
    """Return the workspace's files and digests, except the host's data about this tool's sessions."""
    return {
        path: digest
        for path, digest in (journal.data(layout.FILES, dict[str, str]) or {}).items()
        if not (path.startswith(PROJECTION_CACHE) or (path.startswith("DSH_HOME/") and SESSION_PREFIX in path))
    }


def changed_files(attempt: Attempt) -> list[str]:
    before, after = files_of(attempt.base), files_of(attempt.journal)
    return sorted(path for path in after if after[path] != before.get(path))


def left_no_trace(attempt: Attempt) -> bool:
    """Whether the home after removal equals the control's, so that another start could show nothing new."""
    journal = attempt.journal
    if attempt.scenario.turn or not (
        attempt.uses and journal.booted(layout.BOOT) and journal.booted(layout.SECOND_START)
    ):
        return False
    ours = _home(journal, layout.DUMP_REMOVED)
    return all(ours) and ours == _home(attempt.base, layout.DUMP)


def _home(journal: Journal, dump: str) -> tuple[object, ...]:
    reopened = conversations(journal, layout.SECOND_START).reopened
    rows = [row.content for row in journal.rows(dump) or []]
    return rows, files_of(journal), journal.data(layout.HOST_STATE, dict[str, str]), reopened and reopened.shape
