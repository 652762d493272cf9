"""How every report words what a plugin touched, and what it costs."""

from msgspec import structs

from dsh_installcheck.bundle.record import Result, Touched
from dsh_installcheck.language import N_, _
from dsh_installcheck.report.wording import joined_with_and

LIMITS = N_("This is what one run saw. It is no security review.")
TOUCHED = {
    "machines": N_("Machines that it tried to reach"),
    "programs": N_("Programs that it started"),
    "variables": N_("Variables that it read"),
    "credentials": N_("Credentials that it read"),
    "written": N_("Places where it wrote"),
}
MOST_NAMES = 30
# On a busy machine, packages that add no row at all have measured up to 800 ms more than the control.
LEAST_START_MS = 1000


def touched_lists(touched: Touched) -> dict[str, list[str]]:
    """Give each list that is not empty, by its English heading."""
    return {TOUCHED[kind]: names for kind, names in structs.asdict(touched).items() if names}


def cost_sentence(result: Result) -> str:
    if not (cost := result.cost):
        return ""
    parts = []
    if cost.request_bytes:
        parts.append(_("{count} bytes to each request to the model", count=f"{cost.request_bytes:,}"))
    if (cost.start_ms or 0) >= LEAST_START_MS:
        parts.append(_("about {count} ms to the start", count=f"{cost.start_ms:,}"))
    if cost.memory_mb:
        parts.append(_("about {count} MB of memory", count=f"{cost.memory_mb:,}"))
    return _("It adds {costs}.", costs=joined_with_and(parts)) if parts else ""
