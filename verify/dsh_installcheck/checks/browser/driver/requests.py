"""The requests that the plugins' browser halves make, to their host and to other machines."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import CDPSession

from dsh_installcheck.checks.browser.driver.sources import Sources
from dsh_installcheck.checks.browser.facts import Request, Visit

MOST_KEPT = 100
# page_services.mjs sends the requests for an imitated service here.
IMITATED_SERVICE = "/dsh-installcheck/service"
# This many requests for one address within that many seconds are a loop, and no polling.
LOOP = 40, 2.0
# A place of the tour, and the control that has just been pressed there.
Action = tuple[str, str]


class Requests:
    def __init__(
        self,
        devtools: CDPSession,
        sources: Sources,
        visit: Visit,
        action: Callable[[], Action],
        on_loop: Callable[[str, str], None],
    ) -> None:
        self._devtools, self._sources, self._visit = devtools, sources, visit
        self._action, self._on_loop = action, on_loop
        self.origin = ""
        self.unanswered: dict[str, Request] = {}
        self.count = 0
        # A turn has many events, and a plugin may make a request for each.
        self.may_be_many = False
        # The actions in which a request for data was blocked, and whether a script was.
        self.offline_in, self.lacks_script = set[Action](), False
        self._paths = set[str]()
        self._times = defaultdict[str, list[float]](list)
        devtools.on("Network.requestWillBeSent", self._on_request)
        devtools.on("Network.responseReceived", self._on_answer)
        devtools.on("Network.loadingFailed", self._on_answer)

    async def cut_off(self) -> None:
        """Make each later request fail whose path a plugin has asked its host for."""
        await self._devtools.send("Network.setBlockedURLs", {"urls": [self.origin + path for path in self._paths]})

    def _on_request(self, event: dict[str, Any]) -> None:
        url, frames = event["request"]["url"], event["initiator"].get("stack", {}).get("callFrames", [])
        stack, path, (place, control) = stack_of(frames), urlsplit(url).path, self._action()
        wants_data = event.get("type") in ("Fetch", "XHR") and self._sources.may_have_frames_in(stack)
        if url.startswith("http") and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
            self._visit.blocked = list(dict.fromkeys([*self._visit.blocked, url[:300]]))[:MOST_KEPT]
            self.lacks_script |= event.get("type") == "Script"
            if wants_data:
                self.offline_in.add((place, control))
        if not (wants_data and url.startswith(self.origin)):
            return
        self.unanswered[event["requestId"]] = Request(event["request"]["method"], path, 0, place, stack, control)
        self.count += 1
        self._paths.add(path)
        if self.may_be_many:
            return
        times, (count, seconds) = self._times[url + event["request"].get("postData", "")], LOOP
        times.append(event["timestamp"])
        if len(times) > count and times[-1] - times[-count] < seconds:
            self._on_loop(f"it asks for {path} again and again", stack)

    def _on_answer(self, event: dict[str, Any]) -> None:
        visit, request, response = self._visit, self.unanswered.pop(event["requestId"], None), event.get("response")
        if request and response and request.control and response["status"] >= 400:
            visit.refusals[request.control] = f"{request.method} {request.path}: {response['status']}"
        if request and request.path == IMITATED_SERVICE:
            return
        # Some hosts answer any path that has no route with their own page.
        if request and response and (response["status"] in (404, 405) or response["mimeType"] == "text/html"):
            request.status = response["status"]
            if all(request.path != known.path for known in visit.requests):
                visit.requests = [*visit.requests, request][:MOST_KEPT]


def stack_of(frames: list[dict[str, Any]]) -> str:
    """Write the frames of Chromium's protocol, which counts lines and columns from 0, as the stack of an error."""
    return "".join(f"\n    at {one['url']}:{one['lineNumber'] + 1}:{one['columnNumber'] + 1}" for one in frames)
