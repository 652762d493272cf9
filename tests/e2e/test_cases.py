"""Every plugin in tests/plugins, end to end.

Where both generations of host give the same verdict, they take turns, which halves the time. `nox -s record` runs
every pair, and tests/unit/test_judge.py judges that record.
"""

import pytest

from tests.support.cases import CASES, arguments, assert_right
from tests.support.tool import PLUGINS


def chosen_pairs():
    for number, (name, case) in enumerate(CASES.items()):
        hosts = list(case["expect"])
        agree = len(set(case["expect"].values())) == 1
        yield from ((name, host) for host in ([hosts[number % len(hosts)]] if agree else hosts))


@pytest.mark.parametrize(("name", "host"), list(chosen_pairs()))
def test_case(tool, name, host):
    ran = tool.check(PLUGINS / name, *arguments(name), host=host)

    assert_right(name, host, ran.cell)
    assert ran.code == {"pass": 0, "fail": 1}[ran.cell["verdict"]]
    assert not list(tool.temporary.iterdir())
