"""`open`, in a real browser."""

import select
import signal
import urllib.error
import urllib.request
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium_page
from tests.support.live import WEATHER, checkout
from tests.support.plugins import make_plugin
from tests.support.tool import NPM, WHEEL, wait_for_line

SECONDS = {"timeout": 60_000}


@contextmanager
def opened(tool, *arguments):
    process = tool.start("open", *arguments)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        tool.finish(process)
    assert list(tool.temporary.iterdir()) == []


def address_of(process):
    # With --watch, the tool outlives a start that fails, and prints no address.
    if not select.select([process.stdout], [], [], 300)[0]:
        process.terminate()
    address = process.stdout.readline().strip()
    assert address.startswith("http://127.0.0.1:"), process.stderr.read()
    return address


def test_the_page_has_the_plugin_a_conversation_and_each_save(tool):
    folder = checkout(WEATHER, tool.cwd / "weather")

    with opened(tool, folder, "--host", NPM, "--scenario", folder / "scenario.toml", "--watch") as process:
        address = address_of(process)
        listening = [one.laddr for one in psutil.Process(process.pid).net_connections() if one.status == "LISTEN"]
        assert listening == [("127.0.0.1", urlsplit(address).port)]
        with chromium_page() as page:
            page.goto(address)
            expect(page.get_by_text("21 degrees outside")).to_be_visible(**SECONDS)
            expect(page.get_by_role("treeitem").nth(1)).to_be_attached(**SECONDS)

            (folder / "client.js").write_text((folder / "client.js").read_text().replace("outside", "today"))
            assert address_of(process) == address
            page.goto(address)
            expect(page.get_by_text("21 degrees today")).to_be_visible(**SECONDS)


@pytest.mark.long
def test_the_page_is_behind_the_hosts_token(tool):
    arguments = ["--host", WHEEL, "--network", "--trust-plugins"]
    for more in (arguments[:2], arguments):
        with opened(tool, WEATHER, *more) as process, chromium_page() as page:
            address = address_of(process)
            with pytest.raises(urllib.error.HTTPError, match="401"):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address.partition("?token=")[0])
            page.goto(address)
            expect(page.get_by_text("No forecast")).to_be_visible(**SECONDS)


@pytest.mark.long
def test_a_plugin_that_keeps_dsh_from_starting_is_named_and_may_be_mended(tool):
    folder = make_plugin(tool.cwd / "plugin", code="export function apply() { throw new Error('not yet') }")

    ran = tool("open", folder, "--host", NPM, "--build")
    assert (ran.code, ran.out) == (1, "") and "not yet" in ran.err

    with opened(tool, folder, "--host", NPM, "--watch") as process:
        wait_for_line(process, "not yet")
        make_plugin(folder)
        assert address_of(process)


def test_the_server_of_a_test_run_ends_with_its_input_and_leaves_nothing(tool):
    ran = tool("serve", WEATHER, "--host", NPM, "--scenario", WEATHER / "scenario.toml")

    assert ran.code == 0 and ran.out.startswith(str(tool.temporary))
    assert list(tool.temporary.iterdir()) == []
