"""Drive dsh's page as a user does. visit_page.py imports this, so it must import nothing of the package."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from playwright.sync_api import Error, Locator, Page

INTERFACE = "[data-slot]"
SETTINGS = 'button:has([data-slot="settings.trigger"])'
WELCOME = re.compile("^(Continue|Configure later)$")
# The tour skips this tab, since it has a panel for each row and shows the probe's path.
INVENTORY = "tab Plugin list"
ACTION_MS, EXPECTATION_MS = 3000, 10_000
MOST_VIEWS = 30
# This script marks each visible control and returns its kind and name. It leaves out those inside a conversation.
LIST_CONTROLS = """() => [...([...document.querySelectorAll('[role=dialog]:has(nav), [aria-modal=true]')]
  .findLast((one) => one.checkVisibility()) ?? document).querySelectorAll('[role=tab], button, [role=button], summary')]
  .filter((one) => one.checkVisibility() && !one.disabled)
  .filter((one) => !one.closest('[data-slot="conversation.chat.node"], [role=tree]'))
  .map((one) => {
    const name = (one.ariaLabel || one.innerText || one.title || '').trim().split('\\n')[0].slice(0, 60)
    const isPage = one.closest('[role=dialog] nav'), opens = one.ariaExpanded === 'false' || one.localName === 'summary'
    const kind = one.role === 'tab' ? 'tab' : isPage ? 'page' : opens ? 'panel' : 'button'
    return (one.dataset.installcheck = `${kind} ${name.replace(/\\d+/g, '0').replace(/["\\\\]/g, '')}`.trim())
  })"""
# This script resolves once the page has been still for a moment, or after two seconds.
SETTLE = """() => new Promise((done) => {
  let quiet = setTimeout(done, 250)
  const watcher = new MutationObserver(() => { clearTimeout(quiet); quiet = setTimeout(done, 250) })
  watcher.observe(document.body, { childList: true, subtree: true })
  setTimeout(() => { watcher.disconnect(); done() }, 2000)
})"""


class Tour:
    """A walk through the page's views. Without `usual` it is the control's, and only lists what each place has."""

    def __init__(self, page: Page, folder: Path, usual: list[str] | None) -> None:
        self.page, self.folder, self.usual = page, folder, usual
        self.controls: list[str] = []
        self.views: list[dict[str, Any]] = []
        self.opened = {INVENTORY}
        # The current place, to which errors are attributed.
        self.place = ""

    def welcome(self) -> None:
        for _ in range(3):
            self.settle()
            if not (button := self.page.get_by_role("button", name=WELCOME)).count():
                return
            button.first.click(timeout=ACTION_MS)

    def enter_session(self) -> None:
        self.place = "the session"
        self.welcome()
        items = self.page.get_by_role("treeitem")
        items.first.wait_for(timeout=EXPECTATION_MS)
        for _ in range(self.page.locator("[role=treeitem][aria-expanded=false]").count()):
            self.page.locator("[role=treeitem][aria-expanded=false]").first.click(timeout=ACTION_MS)
        self.settle()
        items.last.click(timeout=ACTION_MS)
        self.page.locator('[data-slot="conversation.chat.node"]').first.wait_for(
            state="attached", timeout=EXPECTATION_MS
        )
        self.settle()

    def enter_settings(self) -> None:
        self.place = "the settings"
        self.welcome()
        self.page.locator(SETTINGS).first.click(timeout=ACTION_MS)
        self.settle()

    def explore(self, *, session: bool) -> None:
        self.place = "the first page"
        enter = self.enter_session if session else self.welcome
        if self.reach(enter, enter):
            self.picture()
            self.open_added(("tab", "panel", "button"), enter)
        if not self.reach(self.enter_settings, self.enter_settings):
            return
        for name in [name for name in self.listed() if name.startswith("page ")]:
            if again := self.open(name, "the settings", self.enter_settings):
                # Any other button in the settings does something, and opens nothing.
                self.open_added(("tab", "panel"), again)

    def open_added(self, kinds: tuple[str, ...], enter: Callable[[], None]) -> None:
        """Open the views that the plugin added, and the tabs in them. In the settings, open the host's tabs too."""
        inside, present = self.place, self.listed()
        due = [name for name in present if name.split()[0] in kinds and name not in self.opened]
        due = [name for name in due if self.is_added(name) or (name.startswith("tab ") and "button" not in kinds)]
        self.opened.update(present)
        for name in due:
            if len(self.views) < MOST_VIEWS and (again := self.open(name, inside, enter)):
                self.open_added(("tab",) if self.is_added(name) else kinds, again)
                if name.startswith("button"):
                    self.page.keyboard.press("Escape")

    def open(self, name: str, inside: str, enter: Callable[[], None]) -> Callable[[], None] | None:
        """Open a view. If that works, return a function that opens it again from a new page."""
        kind, _, label = name.partition(" ")
        place = f'the {"panel" if kind == "button" else kind} "{label}" in {inside}'

        def click() -> None:
            self.place = place
            self.click(name)

        def again() -> None:
            enter()
            click()

        if not self.reach(click, again):
            return None
        if self.is_added(name):
            self.picture()
        return again

    def reach(self, act: Callable[[], None], afresh: Callable[[], None]) -> bool:
        """Try `act`. If it fails, try `afresh` on a new page, since an earlier view may be in the way."""
        with suppress(Error):
            act()
            return True
        place = self.place
        try:
            self.start_over()
            afresh()
        except Error as error:
            self.views.append({"place": place, "unreached": error.message.partition("\n")[0][:300]})
            return False
        return True

    def start_over(self) -> None:
        """Reload the page with empty storage, where it remembers which session and tab were open."""
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.reload()
        self.page.locator(INTERFACE).first.wait_for(state="attached", timeout=EXPECTATION_MS)

    def picture(self) -> None:
        view = {"place": self.place}
        if self.usual is not None:
            with suppress(Error):
                self.page.screenshot(
                    path=self.folder / (name := f"view-{len(self.views) + 1}.png"), timeout=EXPECTATION_MS
                )
                view["picture"] = name
        self.views.append(view)

    def listed(self) -> list[str]:
        names: list[str] = list(dict.fromkeys(self.page.evaluate(LIST_CONTROLS)))
        self.controls += [name for name in names if name not in self.controls]
        return names

    def is_added(self, name: str) -> bool:
        return self.usual is not None and name not in self.usual

    def click(self, name: str) -> None:
        self.listed()
        self.page.locator(f'[data-installcheck="{name}"]:visible').last.click(timeout=ACTION_MS)
        self.settle()

    def settle(self) -> None:
        self.page.evaluate(SETTLE)

    def play(self, step: dict[str, str]) -> None:
        """Perform one of the scenario's steps."""
        page = self.page
        if "click" in step:
            roles = (
                page.get_by_role(role, name=step["click"], exact=True) for role in ("tab", "button", "link", "menuitem")
            )
            self.find(step["click"], *roles, page.get_by_text(step["click"])).click(timeout=EXPECTATION_MS)
        elif "type" in step:
            into = step.get("into", "")
            fields = (
                (page.get_by_label(into), page.get_by_placeholder(into))
                if into
                else (page.get_by_role("textbox").last,)
            )
            self.find(into, *fields).fill(step["type"], timeout=EXPECTATION_MS)
        elif "press" in step:
            page.keyboard.press(step["press"])
        else:
            self.find(step["expect"], page.get_by_text(step["expect"]))
        self.settle()

    def find(self, text: str, *ways: Locator) -> Locator:
        """Wait until any of the locators finds a visible element, and return that of the first one that does."""
        choices = [self.page.locator(text)] if text.startswith("css=") else list(ways)
        visible = [way.locator("visible=true") for way in choices]
        reduce(Locator.or_, visible).first.wait_for(timeout=EXPECTATION_MS)
        return next((way for way in visible if way.count()), visible[-1]).first
