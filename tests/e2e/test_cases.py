"""Every plugin in tests/plugins, on both generations of host."""

import pytest

from tests.support.cases import PAIRS, arguments, assert_right
from tests.support.tool import PLUGINS


@pytest.mark.parametrize(("name", "host"), PAIRS)
def test_case(tool, name, host):
    ran = tool.check(PLUGINS / name, *arguments(name), host=host)

    assert_right(name, host, ran.cell)
    assert ran.code == {"pass": 0, "fail": 1}[ran.cell["verdict"]]
    assert not list(tool.temporary.iterdir())
