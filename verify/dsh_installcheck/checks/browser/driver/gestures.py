"""What a user's hand does with a control."""

from playwright.async_api import Page

from dsh_installcheck.checks.browser.driver.roster import Control

TYPED = {"number": "1", "url": "https://sample.invalid/", "email": "sample@sample.invalid"}
KEYS = ("ArrowDown", "ArrowUp", "ArrowRight", "Enter")
DRAGGED_PIXELS = 24


async def perform(page: Page, control: Control, x: float, y: float) -> None:
    gesture, mouse = control["gesture"], page.mouse
    if gesture == "hover":
        await mouse.move(x, y)
    elif gesture == "drag":
        await mouse.move(x, y)
        await mouse.down()
        await mouse.move(x - DRAGGED_PIXELS, y - DRAGGED_PIXELS, steps=3)
        await mouse.up()
    elif gesture == "keys":
        await page.evaluate("(number) => window.dshInstallcheck.focus(number)", control["number"])
        for key in KEYS:
            await page.keyboard.press(key)
    else:
        await mouse.click(
            x, y, button="right" if gesture == "right click" else "left", click_count=1 + (gesture == "double click")
        )
        if control["kind"] == "field" and not gesture:
            await page.keyboard.insert_text(TYPED.get(control["type"], "sample"))
