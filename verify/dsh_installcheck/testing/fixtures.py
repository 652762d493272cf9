"""pytest loads this module by itself, through the package's entry point."""

from collections.abc import Iterator

import pytest

from dsh_installcheck.testing.client import LiveHost, live_host


@pytest.fixture(scope="session")
def dsh_options() -> dict[str, str]:
    """Override this to give `plugin`, `host` or `scenario`, as for `dsh-installcheck open`."""
    return {}


@pytest.fixture(scope="session")
def _dsh_host(dsh_options: dict[str, str]) -> Iterator[LiveHost]:
    with live_host(**dsh_options) as host:
        yield host


@pytest.fixture
def dsh(_dsh_host: LiveHost) -> LiveHost:
    """A running dsh with the plugin, in a new session. The tests share one host and its home."""
    if _dsh_host.why_ended() is not None:
        _dsh_host.restart()
    _dsh_host.reset()
    return _dsh_host
