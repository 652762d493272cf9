"""A live host, for tests in Python. library.d.cts describes each operation, and run/live.py how they talk."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dsh_installcheck.testing import DESK_VARIABLE
from dsh_installcheck.testing.door import Door

LOOK_SECONDS, START_SECONDS, ANSWER_SECONDS = 0.003, 900, 120
Data = dict[str, Any]


class HostError(Exception):
    """The host could not do what was asked, or has ended."""


class LiveHost:
    def __init__(self, desk: Path) -> None:
        self._desk, self._id, self._starts, self._asked = desk, secrets.token_hex(4), 0, 0
        self._door: Door | None = None
        self.session = ""

    def reset(self) -> None:
        self.session = self._ask("reset")

    def turn(self, prompt: str = "Go ahead.", **script: Any) -> Data:
        return dict(self._ask("turn", _in_camel_case(script) | {"prompt": prompt}))

    def call_tool(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Data:
        return dict(self._ask("callTool", tool, arguments or {}))

    def command(self, line: str) -> Data:
        return dict(self._ask("command", line))

    def request(self, path: str, **sending: Any) -> Data:
        return dict(self._ask("request", path, _in_camel_case(sending)))

    def setting(self, namespace: str, values: Mapping[str, Any]) -> None:
        self._ask("setting", namespace, values)

    def profile(self) -> str:
        return str(self._ask("profile"))

    def compact(self) -> None:
        self._ask("compact")

    def requests(self) -> list[Data]:
        return list(self._ask("requests"))

    def events(self) -> list[Data]:
        return list(self._ask("events"))

    def service(self, *entries: Mapping[str, Any]) -> None:
        self._ask("service", entries)

    def service_requests(self) -> list[Data]:
        return list(self._ask("serviceRequests"))

    def hold_sample_conversation(self) -> None:
        self._ask("greet")

    def page(self) -> str:
        page = self._ask("page")
        address = urlsplit(page["address"])
        if address.scheme != "http" or address.hostname != "127.0.0.1":
            raise HostError("The host gave an address that is not on loopback.")
        if not page["isApart"]:
            return str(address.geturl())
        target = self._desk / "answers" / f"{self._name}.page"
        self._door = self._door or Door(target)
        self._door.target = target
        return str(address._replace(netloc=f"127.0.0.1:{self._door.server_address[1]}").geturl())

    def restart(self) -> None:
        """Stop dsh if it runs, start it in the same home, and open the same session."""
        self._stop()
        self._starts, self._asked = self._starts + 1, 0
        self._write(f"{self._name}.start", "")
        self.session = self._ask("ready", self.session, seconds=START_SECONDS)

    def close(self) -> None:
        self._stop()
        self._write(f"{self._id}.close", "")
        if self._door:
            self._door.shutdown()
            self._door.server_close()

    def why_ended(self) -> str | None:
        return self._read(f"{self._name}.ended")

    @property
    def _name(self) -> str:
        return f"{self._id}.{self._starts}"

    def _stop(self) -> None:
        if self._starts:
            self._write(f"{self._name}.stop", "")
            self._wait_for(f"{self._name}.ended", START_SECONDS)

    def _ask(self, *question: object, seconds: float = ANSWER_SECONDS) -> Any:
        self._asked += 1
        self._write(name := f"{self._name}.{self._asked}", json.dumps(question))
        answer = json.loads(self._wait_for(name, seconds))
        if "error" in answer:
            raise HostError(answer["error"])
        return answer["value"]

    def _wait_for(self, name: str, seconds: float) -> str:
        deadline = time.monotonic() + seconds
        while True:
            ending = self.why_ended()
            if (text := self._read(name)) is not None:
                return text
            if ending is not None or time.monotonic() > deadline or not self._desk.exists():
                raise HostError(ending or "The host does not answer.")
            time.sleep(LOOK_SECONDS)

    def _read(self, name: str) -> str | None:
        file = self._desk / "answers" / name
        return file.read_text("utf-8", errors="replace") if file.is_file() and not file.is_symlink() else None

    def _write(self, name: str, text: str) -> None:
        (draft := self._desk / "asks" / f"{name}.new").write_text(text, "utf-8")
        draft.replace(draft.with_name(name))


def _in_camel_case(options: Mapping[str, Any]) -> Data:
    return {re.sub(r"_(\w)", lambda found: found[1].upper(), name): value for name, value in options.items()}


@contextmanager
def live_host(plugin: str | None = None, host: str | None = None, scenario: str | None = None) -> Iterator[LiveHost]:
    """Start a host. Inside a [[suite]], the cell chooses the plugin, the release and the scenario."""
    with ExitStack() as stack:
        words = [
            *filter(None, [plugin]),
            *(f"--{key}={one}" for key, one in {"host": host, "scenario": scenario}.items() if one),
        ]
        live = LiveHost(Path(os.environ.get(DESK_VARIABLE) or stack.enter_context(_served(words))))
        stack.callback(live.close)
        live.restart()
        yield live


@contextmanager
def _served(words: Sequence[str]) -> Iterator[str]:
    """The server ends, and cleans up, when its standard input does. So it also does if this process is killed."""
    argv = [sys.executable, "-m", "dsh_installcheck", "serve", *words]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:
        assert server.stdout
        if not (desk := server.stdout.readline().strip()):
            raise HostError("No host could be started. The reason is on standard error.")
        yield desk
