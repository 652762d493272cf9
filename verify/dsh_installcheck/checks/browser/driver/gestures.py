"""What a user's hand does with a control."""

from dsh_installcheck.checks.browser.driver.roster import Control
from dsh_installcheck.checks.browser.driver.watched_page import WatchedPage

TYPED = {"number": "1", "url": "https://sample.invalid/", "email": "sample@sample.invalid"}
KEYS = ("ArrowDown", "ArrowUp", "ArrowRight", "Enter")
DRAGGED_PIXELS = 24


async def perform(watched: WatchedPage, control: Control) -> bool:
    """Use a control, and return whether it could be reached."""
    gesture, number = control["gesture"], control["number"]
    if point := (await watched.ask("reach", number)).get("point"):
        await _at_point(watched, control, *point)
    elif gesture or not await watched.ask("pressByKeyboard", number):
        return False
    if control["kind"] == "field" and not gesture:
        await watched.page.keyboard.insert_text(TYPED.get(control["type"], "sample"))
    elif control["kind"] == "select" and not gesture:
        await watched.ask("chooseAnother", number)
    return True


async def _at_point(watched: WatchedPage, control: Control, x: float, y: float) -> None:
    gesture, page, mouse = control["gesture"], watched.page, watched.page.mouse
    if gesture == "hover":
        await mouse.move(x, y)
    elif gesture == "drag":
        await mouse.move(x, y)
        await mouse.down()
        await mouse.move(x - DRAGGED_PIXELS, y - DRAGGED_PIXELS, steps=3)
        await mouse.up()
    elif gesture == "keys":
        await watched.ask("focus", control["number"])
        for key in KEYS:
            await page.keyboard.press(key)
    elif gesture or control["kind"] != "select":
        await mouse.click(
            x, y, button="right" if gesture == "right click" else "left", click_count=1 + (gesture == "double click")
        )
