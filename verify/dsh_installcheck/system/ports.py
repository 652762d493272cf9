"""A loopback port for a process that is yet to be started."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# No port can be reserved in a sandbox's own network. Linux gives out none below 32768 there, so this one stays free.
PORT_IN_OWN_NETWORK = 29417


@contextmanager
def reserved_port() -> Iterator[int]:
    """Yield a free port. Linux lets the process listen while we keep the port bound; other systems need it closed."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port
