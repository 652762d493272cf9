"""What the driver of the browser is told, and what it reports. The driver imports this inside the sandbox."""

from typing import Literal

from msgspec import field

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.observation import Observed, Throw

WORKSPACE = CONTROL = STEP = layout.BROWSER
VISIT, LATER_VISIT = layout.VISIT, f"{layout.AFTER_USE}.visit"
# Files in the probe's folder. The probe writes HELD and SHOWN, and the driver writes WANTED and RELEASE.
# WANTED and SHOWN get the number of the request.
TASK, HELD, WANTED, SHOWN, RELEASE = "page.json", "held", "wanted-", "shown-", "release"
SENDING = "send a message and see the reply"
SETTINGS = "open the settings"
NARROW_WIDTH = 900
FIRST_SCREEN = "the first screen"
REPLY = "The scripted model has answered."


class Script(Observed):
    """A file of a plugin's browser half: its path in the package, its installed path and its name in the page."""

    name: str
    path: str
    served_as: str


class Task(Observed):
    program: str
    # The browser halves to watch, by their packages. The control has none.
    scripts: dict[str, list[Script]]
    # The names of the host's own tabs and pages. None in the control, which is there to list them.
    usual: list[str] | None
    texts: list[str]
    selectors: list[str]
    steps: list[dict[str, str]]
    has_session: bool
    presses: bool
    takes_pictures: bool
    window_seconds: float
    # How long to wait for the page to load, and for something to appear in it.
    load_seconds: float
    patience_seconds: float
    # After a restart, the tour only reads these values again. Each is a digest, under its control's key.
    saved: dict[str, str] | None = None
    # The label of a control. The tour goes straight to it, and ends after that press.
    only: str | None = None


class Fault(Throw, kw_only=True):
    """What went wrong in the page. Frames in a plugin's browser half are written as if its file were installed."""

    # start, render, uncaught, caught, loop, hang, memory, or killed if the machine ended the page's process
    kind: str
    # Where the tour was, in words such as: the tab "Sample".
    place: str
    view: str = ""
    # The control that had just been pressed.
    control: str = ""
    picture: str = ""
    # What the page had asked another machine for, in vain: a script, or data during the same action.
    lacks: Literal["", "script", "data"] = ""


class View(Observed):
    name: str
    # False if the page has no slot of that name, so that the plugin still waits to register the view.
    registered: bool = True
    shown: bool = False
    picture: str = ""
    # What selects it, in a slot that shows one view for each key.
    key: str = ""


class Ability(Observed):
    """Something that a user does in the host's own page."""

    name: str
    # `asks` means that a dialog of the plugin is in the way, and `replaced` that a view of the plugin took the place.
    state: Literal["worked", "failed", "covered", "asks", "replaced"]
    detail: str = ""
    # The slot of the plugin's view that is in the way.
    slot: str = ""
    picture: str = ""
    # A programming error that the page wrote to its console during the attempt.
    logged: str = ""


class Request(Observed):
    """A request of the plugin's code to the host that no route may have answered."""

    method: str
    path: str
    status: int
    place: str
    stack: str
    # The control that had just been pressed.
    control: str = ""


class Saved(Observed):
    """A control in the settings whose value the tour changed, and which had kept that value after a reload."""

    # This is the same for the control in every language and after every load.
    key: str
    label: str
    # A digest of the value.
    value: str


class FailedStep(Observed):
    number: int
    error: str
    picture: str = ""


class Visit(Observed):
    unavailable: str = ""
    # Why the tour ended early.
    error: str = ""
    # The control that had been pressed last when it ended.
    last_control: str = ""
    browser: str = ""
    # Whether the packages that the host lacks were imitated.
    imitates: bool = True
    rendered: bool = False
    text: str = ""
    picture: str = ""
    faults: list[Fault] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    # Whether each control of the plugin was pressed, by a label such as: "Save" (2) in settings.section.
    controls: dict[str, bool] = field(default_factory=dict)
    # For each control whose press made a request that the host answered with an error, that request and its status.
    refusals: dict[str, str] = field(default_factory=dict)
    # For each state of a conversation that could not be brought about, the reason.
    missed: dict[str, str] = field(default_factory=dict)
    abilities: list[Ability] = field(default_factory=list)
    # Some of those abilities again, in a window of NARROW_WIDTH.
    narrow: list[Ability] = field(default_factory=list)
    saved: list[Saved] = field(default_factory=list)
    # After a restart, the digest of each value in the settings, by its control's key.
    values: dict[str, str] = field(default_factory=dict)
    # The selectors for which the plugin's code waits, though the host's code has no such element.
    awaited: list[str] = field(default_factory=list)
    # Whether that code has added an element or a style to the page, or has found any element that it looked for.
    has_effect: bool = True
    requests: list[Request] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    # The expected texts and selectors that were not found.
    missing: list[str] = field(default_factory=list)
    failed_step: FailedStep | None = None
    landmarks: list[str] = field(default_factory=list)
