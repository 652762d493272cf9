"""Ctrl-C and SIGTERM unwind the program once, and never in the middle of a clean-up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class _State:
    shields: int = 0
    received: int = 0
    raised: bool = False


_state = _State()


def unwind_on_signals() -> None:
    """Make the first such signal raise KeyboardInterrupt in the main thread."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # nohup asks for SIGHUP to be ignored.
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            signal.signal(number, _receive)


def interrupted_exit_code() -> int:
    return 128 + (_state.received or signal.SIGINT)


@contextmanager
def uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _state.shields += 1
    try:
        yield
    finally:
        _state.shields -= 1
        _raise_if_due()


def follow_main_thread() -> None:
    """Raise KeyboardInterrupt in another thread once the main thread has. Only the main thread receives signals."""
    if _state.raised and threading.current_thread() is not threading.main_thread():
        raise KeyboardInterrupt


def _receive(number: int, _frame: object) -> None:
    _state.received = _state.received or number
    _raise_if_due()


def _raise_if_due() -> None:
    if _state.received and not _state.shields and not _state.raised:
        _state.raised = True
        raise KeyboardInterrupt
