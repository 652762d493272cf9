"""A port on this machine's loopback that leads to the web server of a host in a sandbox."""

import os
import socket
import socketserver
import threading
from contextlib import suppress
from pathlib import Path


class Door(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64

    def __init__(self, target: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Passage)
        self.target = target
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class _Passage(socketserver.BaseRequestHandler):
    server: Door

    def handle(self) -> None:
        with suppress(OSError), _connected_to(self.server.target) as inner:
            threading.Thread(target=_pass_on, args=(self.request, inner), daemon=True).start()
            _pass_on(inner, self.request)


def _connected_to(path: Path) -> socket.socket:
    """The plugin could replace the socket with a link to one of the user's. Only Linux has a sandbox, and O_PATH."""
    handle = os.open(path, getattr(os, "O_PATH") | getattr(os, "O_NOFOLLOW"))  # noqa: B009
    inner = socket.socket(getattr(socket, "AF_UNIX"))  # noqa: B009
    try:
        inner.connect(f"/proc/self/fd/{handle}")
    except OSError:
        inner.close()
        raise
    finally:
        os.close(handle)
    return inner


def _pass_on(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
