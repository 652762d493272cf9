from collections import defaultdict
from collections.abc import Mapping

from msgspec import field

from dsh_installcheck import sequence
from dsh_installcheck.api.references import FOLDER, READING, Reading
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Observed
from dsh_installcheck.bundle.record import Ran, Result, Share
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.progress import running

# The offset of each function that ran, by its file.
Offsets = dict[str, list[int]]


class Probed(Observed):
    ran: Offsets | None = None
    # The number of functions in each file that ran in a child process. No entry need import such a file.
    written: dict[str, int] = field(default_factory=dict)


def summarise(attempt: Attempt, result: Result) -> None:
    reading = attempt.inside(FOLDER).journal.data(READING, Reading)
    if not (reading and running(attempt)):
        return
    journals = attempt.journals
    boots = [journal.probed(step.name, Probed) or Probed() for journal in journals for step in journal.steps]
    written = {file: count for boot in boots for file, count in boot.written.items()} | reading.server.functions
    browser = [journal.data(layout.RAN_IN_BROWSER, Offsets) for journal in journals]
    result.ran = Ran(_share([boot.ran for boot in boots], written), _share(browser, reading.browser.functions))


def _share(boots: list[Offsets | None], written: Mapping[str, int]) -> Share | None:
    """V8 knows only the functions that it has compiled, so the whole comes from reading the code."""
    ran = defaultdict[str, set[int]](set)
    for file, offsets in (pair for boot in boots if boot for pair in boot.items()):
        ran[file].update(offsets)
    if all(boot is None for boot in boots) or not any(written.values()):
        return None
    return Share(sum(min(len(ran[file]), count) for file, count in written.items()), sum(written.values()))


JUDGE = sequence.Judge(
    {}, summarise, notes={layout.PROBE: Probed, layout.RAN_IN_BROWSER: Offsets}, summary_needs=sequence.FEATURES
)
