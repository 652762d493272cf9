"""One Node process reads all the plugins of a worker, since starting it costs more than reading most of them."""

import atexit
import json
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from dsh_installcheck.errors import UnavailableError
from dsh_installcheck.provision.environment import bare_environment

PROGRAM = Path(__file__).resolve().with_name("scanner") / "scan.mjs"


class Scanner:
    """The Node process that reads plugins. It ends when its input closes, so it cannot outlive this process."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._node: Path | None = None
        self._lock = threading.Lock()

    def start(self, node: Path) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None or node != self._node:
            self.close()
            self._process, self._node = _start(node), node
        return self._process

    def ask(self, node: Path, task: dict[str, object]) -> bytes:
        with self._lock:
            process, answer = self.start(node), b""
            assert process.stdin and process.stdout
            with suppress(OSError, ValueError):
                process.stdin.write(f"{json.dumps(task)}\n".encode())
                process.stdin.flush()
                answer = process.stdout.readline()
            if not answer.endswith(b"\n"):
                raise UnavailableError("tool.error", "The process that reads the plugin's code ended early.")
            return answer

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()


def _start(node: Path) -> "subprocess.Popen[bytes]":
    nowhere = Path(tempfile.gettempdir())
    return subprocess.Popen(
        [node, PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=PROGRAM.parent,
        env=bare_environment(nowhere, nowhere, []),
    )


SCANNER = Scanner()
atexit.register(SCANNER.close)
