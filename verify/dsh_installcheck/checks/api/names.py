"""Names that a plugin uses, and that neither its own code nor the host defines."""

from collections.abc import Iterator

from dsh_installcheck.api.facts import SPECIMEN_MARK, Surface
from dsh_installcheck.api.references import Reading, Side
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import finding
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.scenario.model import DEFAULT_PROFILE

SIDES: tuple[Side, ...] = ("server", "browser")
MOST_FINDINGS = 20
# The global object inherits these, so it does not list them.
INHERITED = frozenset(
    ("addEventListener", "removeEventListener", "dispatchEvent", "constructor", "hasOwnProperty", "toString", "valueOf")
)


def undefined_names(attempt: Attempt, reading: Reading, surface: Surface, specimen: Reading) -> Iterator[Finding]:
    for side in SIDES:
        used = reading.half(side).unbound
        # A run that opens no page has no globals of the page, and says elsewhere that it left the browser half out.
        if not (used and (names := _of_the_host(attempt, surface) if side == "server" else _of_the_page(attempt))):
            continue
        calibration = [(SPECIMEN_MARK in name, name in names) for name in specimen.half(side).unbound]
        if set(calibration) != {(True, False), (False, True)}:
            yield finding("api.unobserved", f"The names in the {side} half were not checked: the calibration failed.")
            continue
        for name in [name for name in used if name not in names and name not in INHERITED][:MOST_FINDINGS]:
            message = f"The {side} half uses {name} (at {used[name][0]}), which nothing defines."
            yield finding("api.name", message, cause=f"{name} is not defined", at=used[name])


def _of_the_host(attempt: Attempt, surface: Surface) -> set[str]:
    report = attempt.journal.report(layout.BOOT)
    return {*surface.globals, *(report.globals if report else ())}


def _of_the_page(attempt: Attempt) -> set[str]:
    """List the global names of the page without the plugin, and those that it had with the plugin."""
    parts = (attempt, attempt.in_profile(DEFAULT_PROFILE), attempt.second_try)
    journals = [one for part in parts for one in (part.control(layout.BROWSER), part.apart(layout.BROWSER).journal)]
    return {name for journal in journals for name in journal.data(layout.PAGE_GLOBALS, list[str]) or ()}
