"""Real Chromium, with no way out to the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium_page(**options):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page(**options)


def follow(link):
    """Click a link to another document. The click alone returns before that document's script has run."""
    with link.page.expect_event("load"):
        link.click()
