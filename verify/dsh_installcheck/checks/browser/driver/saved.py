"""Read the values that a page of the settings shows after it was loaded again."""

import time

from dsh_installcheck.checks.browser.driver.places import Places

MOST_UNFOLDED = 3


async def wait_for_values(places: Places, expected: dict[str, str], seconds: float) -> None:
    """A card of the settings is folded at first, and a field may show its default until its value has come."""
    watched, deadline = places.watched, time.monotonic() + seconds
    for _ in range(MOST_UNFOLDED if expected and "settings" in watched.place else 0):
        controls = await places.own_controls()
        folded = [one for one in controls if one["kind"] == "panel" and one["dialog"] and not one["gesture"]]
        if not (folded and await places.press(folded[0])):
            break
        await watched.settle()
    while expected and time.monotonic() < deadline:
        shown = places.values.of(await places.own_controls())
        if all(expected.get(one.key, one.value) == one.value for one in shown):
            return
        await watched.settle()
