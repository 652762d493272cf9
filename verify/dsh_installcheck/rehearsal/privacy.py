"""Take the user's own text out of what a trial recorded."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.recorder import under
from dsh_installcheck.bundle.scrubbing import Scrubber, words_of_host
from dsh_installcheck.checks.browser import facts as browser
from dsh_installcheck.formats.archive import archive_files
from dsh_installcheck.rehearsal.facts import Rehearsal
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.plain_words import PlainWords
from dsh_installcheck.rehearsal.private_words import words_below
from dsh_installcheck.rehearsal.setup import Setup
from dsh_installcheck.rehearsal.snapshot import SCRIPTS
from dsh_installcheck.run.runner import Runner

# These files are not recorded: the dump is full of the user's values, and the .jsonl files hold a conversation.
NEVER_KEPT = (f"{layout.DUMP_ADDED}.stdout", ".jsonl", *layout.PICTURES)


class Privacy:
    def __init__(self, runner: Runner, setup: Setup, record: Rehearsal) -> None:
        self._parent, self._setup, self._record = runner, setup, record
        self._words, self._code = functools.cache(words_below), functools.cache(_code_in)

    def code_of(self, key: str) -> bytes:
        """Return a plugin's scripts as one text, in lower case."""
        return self._code(self._setup.code[key].tarball(self._setup.tarballs))

    @contextmanager
    def scrubbing(self, runner: Runner, *homes: str, with_conversations: bool = False) -> Iterator[None]:
        """Scrub the journals of these homes of the runner's attempt, once the work in them has ended."""
        try:
            yield
        finally:
            files, scrubber = runner.recording.files, self._scrubber(runner, with_conversations)
            for folder in (f"{runner.attempt.record.folder}/{home}" for home in homes):
                inside = [name for name in files if name.startswith(f"{folder}/")]
                raw = {name.removeprefix(f"{folder}/"): files.pop(name) for name in inside}
                files |= under(
                    folder, scrubber.files({n: data for n, data in raw.items() if not n.endswith(NEVER_KEPT)})
                )

    def _scrubber(self, runner: Runner, with_conversations: bool) -> Scrubber:
        snapshot, items = self._setup.snapshot, self._record.items
        values = [value for patch in snapshot.profile.patches.values() for value in patch.values]
        paths = dict.fromkeys(snapshot.private, "<your folder>") | {snapshot.folder: "<copy>"}
        # The values are also hidden in redacted form, since the record has already replaced the user's home folder.
        machine = runner.testbed.provisioner.machine
        values += [machine.text(text) for text in (*values, *map(os.fspath, snapshot.private))]
        private = self._words(snapshot.data) | (self._words(snapshot.conversations) if with_conversations else set())
        return PlainWords(
            [value for value in values if not (value[:1] == "<" and value[-1:] == ">")],
            [
                *self._names(),
                *words_of_host(runner.attempt.base),
                _words_of_page(runner.attempt.control(browser.CONTROL)),
            ],
            paths,
            private,
            b"\n".join(self.code_of(item.key) for item in items if item.key in self._setup.code),
        )

    def _names(self) -> Iterator[str]:
        for item in self._record.items:
            yield from (item.name, item.version, *item.scripts, *(one.target for one in item.overrides))
            yield from (text for row in item.rows for text in (row.id or "", row.name))
            for reference in reading_of(self._parent.attempt, self._record, item).references:
                yield from (reference.owner, reference.name)


def _words_of_page(control: Journal) -> str:
    return (control.raw(f"{browser.VISIT}.json") or b"").decode(errors="replace")


def _code_in(tarball: Path) -> bytes:
    scripts = (content.read() for _, name, _, content in archive_files(tarball, tarball.name) if name.endswith(SCRIPTS))
    return b"\n".join(scripts).lower()
