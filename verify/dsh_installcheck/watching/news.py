"""What is newly broken or mended since the last check."""

from collections.abc import Iterator, Sequence

from dsh_installcheck.bundle.record import Finding, Result
from dsh_installcheck.catalogue import blame_of
from dsh_installcheck.judge.steps import was_looked_for
from dsh_installcheck.report.wording import host_label

Faults = dict[tuple[str, str], Finding]


class News:
    def __init__(self) -> None:
        self._known: dict[str, Faults] = {}

    def of(self, results: Sequence[Result]) -> Iterator[str]:
        """Yield a line for each difference. A fault is mended only once the step that showed it has run again."""
        for result in results:
            host, now = host_label(result), _faults(result)
            before = self._known.get(host, now)
            gone = {key: found for key, found in before.items() if key not in now}
            unseen = {key: found for key, found in gone.items() if not was_looked_for(found.check, result)}
            for heading, keys, faults in (
                ("Mended", gone.keys() - unseen, before),
                ("Newly broken", now.keys() - before, now),
            ):
                yield from (
                    f"{heading} on dsh {host}: [{key[0]}] {faults[key].message}" for key in faults if key in keys
                )
            self._known[host] = now | unseen


def _faults(result: Result) -> Faults:
    """A fault stays the same when an edit moves it to another line."""
    return {
        (found.check, found.cause or found.message.replace("".join(found.at[:1]), "")): found
        for found in result.findings
        if found.severity != "note" and blame_of(found) == "plugin"
    }
