"""Tell the redactor what is the user's own in a trial's home."""

import os
from collections.abc import Container, Iterator

from dsh_installcheck.bundle.private import Private, words_of_host
from dsh_installcheck.bundle.traces import SHORTEST_SECRET
from dsh_installcheck.checks.browser import facts as browser
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.rehearsal.facts import Rehearsal
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.plain_words import PlainWords
from dsh_installcheck.rehearsal.snapshot import Snapshot


def private_in_trial(
    parent: Attempt, trial: Attempt, record: Rehearsal, snapshot: Snapshot, words: Container[bytes], code: bytes
) -> Private:
    """`words` are those of the user's data, and `code` is that of the plugins."""
    values = [value for patch in snapshot.profile.patches.values() for value in patch.values]
    values += map(os.fspath, snapshot.private)
    values += [value[::-1] for value in values if len(value) >= SHORTEST_SECRET]
    folders = dict.fromkeys(snapshot.private, "<your folder>") | {snapshot.folder: "<copy>"}
    page = trial.control(browser.CONTROL).raw(f"{browser.VISIT}.json") or b""
    public = [*_names(parent, record), *words_of_host(trial.base), page.decode(errors="replace")]
    return Private(values, public, folders, PlainWords(public, words, code))


def _names(parent: Attempt, record: Rehearsal) -> Iterator[str]:
    for item in record.items:
        yield from (item.name, item.version, *item.scripts, *(one.target for one in item.overrides))
        yield from (text for row in item.rows for text in (row.id or "", row.name))
        for reference in reading_of(parent, record, item).references:
            yield from (reference.owner, reference.name)
