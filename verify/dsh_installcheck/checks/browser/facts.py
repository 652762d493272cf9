from msgspec import field

from dsh_installcheck.bundle.observation import Observed

WORKSPACE = CONTROL = STEP = "browser"
VISIT, SCREENSHOT = f"{STEP}.visit", f"{STEP}.png"


class View(Observed):
    """A place that the tour went to, in words such as: the tab "Sample" in the session."""

    place: str
    picture: str = ""
    unreached: str = ""


class PlacedError(Observed):
    place: str
    text: str
    uncaught: bool


class FailedStep(Observed):
    number: int
    error: str


class Visit(Observed):
    unavailable: str = ""
    error: str = ""
    browser: str = ""
    rendered: bool = False
    text: str = ""
    page_errors: list[str] = field(default_factory=list)
    console_errors: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # These errors occurred during the tour. Those above occurred as the page first loaded.
    placed: list[PlacedError] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    # The kind and name of each tab, page and button that was seen.
    controls: list[str] = field(default_factory=list)
    failed_step: FailedStep | None = None
