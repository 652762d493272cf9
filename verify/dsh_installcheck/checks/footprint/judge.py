"""What the plugin touches and what it costs, beside the control. Only memory that keeps growing is a finding."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from urllib.parse import urlsplit

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.observation import Observed
from dsh_installcheck.bundle.record import Cost, Finding, Result, Touched
from dsh_installcheck.catalogue import finding
from dsh_installcheck.checks.footprint.facts import Probed, probed
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.facts.progress import running
from dsh_installcheck.facts.throws import MADE_UP
from dsh_installcheck.facts.traces import changed_files
from dsh_installcheck.formats.messages import plain

# Each round has one short turn, which the host itself keeps in far less.
LEAST_GROWTH_MB = 4
ROOTS = {"dsh": "DSH_HOME", "home": "HOME", "cwd": "CWD", "tmp": "TMP"}
IN_A_ROOT = re.compile(r"<workspace>/(dsh|home|cwd|tmp)(?:(?<=cwd)-[^/]*)?(?=/|$)")
# A place is a root and one name. Below a folder that many programs share, it has one name more.
PLACE = re.compile(rf"TMP|CWD(?=/{MADE_UP})|[^/]*/(?:(?:storages|profiles|\.config|\.cache|\.local/[^/]+)/)?[^/]+")
FROM_INPUT = re.compile(rf"{MADE_UP}(?![a-z])")
# The ending of a file that is written first, and then renamed.
DRAFT = re.compile(r"[.-](\d+[.-])*te?mp\b.*")


class _Visit(Observed):
    blocked: tuple[str, ...] = ()


def memory(attempt: Attempt) -> Iterator[Finding]:
    seen, usual = probed(attempt.journal, layout.BOOT), probed(attempt.base, layout.BOOT)
    sizes = [seen.memory_mb or 0, *seen.later_mb]
    if seen.later_mb and all(later - earlier >= LEAST_GROWTH_MB for earlier, later in pairwise(sizes)):
        message = (
            f"The memory that the host keeps grew from {sizes[0]:,} to {sizes[-1]:,} MB in a few seconds of use, and"
            f" did not stop. Without the plugin, it keeps {usual.memory_mb} MB."
        )
        yield finding("memory.grows", message, log=attempt.journal.report_path(layout.BOOT))


def summarise(attempt: Attempt, result: Result) -> None:
    if running(attempt) and probed(attempt.journal, layout.BOOT).touched:
        result.touched, result.cost = _touched(attempt), _cost(attempt)


def _touched(attempt: Attempt) -> Touched:
    seen = [one for journal in attempt.journals for one in _touches_in(journal)]
    usual = _machines([attempt.base, attempt.control(layout.BROWSER)])
    written = [*(path for one in seen for path in one.written), *changed_files(attempt)]
    return Touched(
        machines=_names(name for name in _machines(attempt.journals) - usual if not FROM_INPUT.match(name)),
        programs=_names(name for one in seen for name in one.programs if not FROM_INPUT.match(name)),
        variables=_names(name for one in seen for name in one.variables if not FROM_INPUT.match(name)),
        credentials=_names(name for one in seen for name in one.credentials if not FROM_INPUT.match(name)),
        written=_names(map(place_of, written)),
    )


def _touches_in(journal: Journal) -> list[Touched]:
    return [touched for step in journal.steps if (touched := probed(journal, step.name).touched)]


def _machines(journals: Iterable[Journal]) -> set[str]:
    found = set[str]()
    for journal in journals:
        visit = journal.data(layout.VISIT, _Visit) or _Visit()
        found |= {name for one in _touches_in(journal) for name in one.machines}
        found |= {urlsplit(address).hostname or "" for address in visit.blocked}
    return found


def place_of(path: str) -> str:
    """Shorten a path to the place that a user would look for, such as DSH_HOME/notes. A root itself is no place."""
    named = IN_A_ROOT.sub(lambda root: ROOTS[root[1]], path.replace("\\", "/"), count=1)
    found = PLACE.match(re.sub(r"^HOME/\.dsh(?=/|$)", "DSH_HOME", named))
    return DRAFT.sub("", found[0]) if found else ""


def _names(names: Iterable[str]) -> list[str]:
    return sorted({plain(name) for name in names if name})


def _cost(attempt: Attempt) -> Cost:
    """The control's first start fills Node's cache of compiled code, so only the second starts can be compared."""
    talking = attempt.conversing
    use, usual_use = conversations(talking.journal, layout.BOOT).use, talking.control_first_use
    first, again = (
        [probed(one, step) for one in (attempt.journal, attempt.base)] for step in (layout.BOOT, layout.SECOND_START)
    )
    start_ms, memory_mb = _more(*(one.start_ms for one in again)), _more(*(one.memory_mb for one in first))
    return Cost(
        request_bytes=_more(use.turn.request_bytes, usual_use.turn.request_bytes) if use and usual_use else None,
        start_ms=start_ms and max(0, round(start_ms, -2)),
        memory_mb=memory_mb and max(0, memory_mb),
    )


def _more(own: int | None, usual: int | None) -> int | None:
    return None if own is None or usual is None else own - usual


JUDGE = sequence.Judge({sequence.STOP: memory}, summarise, notes={layout.PROBE: Probed})
