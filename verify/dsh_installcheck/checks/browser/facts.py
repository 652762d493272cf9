from msgspec import field

from dsh_installcheck.bundle.observation import Observed

WORKSPACE = CONTROL = STEP = "browser"
VISIT, SCREENSHOT = f"{STEP}.visit", f"{STEP}.png"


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
