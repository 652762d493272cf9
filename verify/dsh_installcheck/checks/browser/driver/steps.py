"""A scenario's own expectations of the page, and its steps."""

from functools import reduce

from playwright.async_api import Error, Locator

from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage
from dsh_installcheck.checks.browser.facts import FailedStep


async def look_for_expected(watched: WatchedPage) -> None:
    page, task = watched.page, watched.task
    wanted = {f'text "{text}"': page.get_by_text(text) for text in task.texts}
    wanted |= {f"selector {selector}": page.locator(selector) for selector in task.selectors}
    for label, locator in wanted.items():
        try:
            await locator.first.wait_for(state="attached")
        except Error:
            watched.visit.missing.append(label)


async def play_steps(watched: WatchedPage) -> None:
    for number, step in enumerate(watched.task.steps, 1):
        watched.place = f"step {number} of the scenario"
        try:
            await _play(watched, step)
            await watched.settle()
        except Error as error:
            watched.visit.failed_step = FailedStep(
                number, error.message.partition("\n")[0][:300], await watched.picture()
            )
            return


async def _play(watched: WatchedPage, step: dict[str, str]) -> None:
    page = watched.page
    if "click" in step:
        roles = (
            page.get_by_role(role, name=step["click"], exact=True) for role in ("tab", "button", "link", "menuitem")
        )
        await (await _find(watched, step["click"], *roles, page.get_by_text(step["click"]))).click()
    elif "type" in step:
        into = step.get("into", "")
        fields = (
            (page.get_by_label(into), page.get_by_placeholder(into)) if into else (page.get_by_role("textbox").last,)
        )
        await (await _find(watched, into, *fields)).fill(step["type"])
    elif "press" in step:
        await page.keyboard.press(step["press"])
    else:
        await _find(watched, step["expect"], page.get_by_text(step["expect"]))


async def _find(watched: WatchedPage, text: str, *ways: Locator) -> Locator:
    """Wait until any of the locators finds a visible element, and return that of the first one that does."""
    visible = [
        way.locator("visible=true") for way in ([watched.page.locator(text)] if text.startswith("css=") else ways)
    ]
    await reduce(Locator.or_, visible).first.wait_for()
    for way in visible:
        if await way.count():
            return way.first
    return visible[-1].first
