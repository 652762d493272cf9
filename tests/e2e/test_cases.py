"""Every plugin in tests/plugins, end to end.

To keep CI short, the two generations of host take turns where they give the same verdict, and a case goes only as far
as it must. `nox -s record` runs every pair in full, and tests/unit/test_judge.py judges that record.
"""

import pytest

from tests.support.cases import CASES, arguments, assert_right
from tests.support.tool import PLUGINS

DECIDED_BY_THE_INSTALL = {
    *("ok-block-scalar", "ok-id-differs", "ok-js-values", "ok-several-rows", "client-bundle-missing", "host-copy"),
    *("no-bundle-field", "pair-same-id", "patch-not-packed", "patch-target-missing"),
}
WATCHED_FOR_A_LATE_CRASH = {"late-crash", "inject-callback-throws", "ok-plain", "ok-slow-start"}


def shortcut(name):
    if name in DECIDED_BY_THE_INSTALL:
        return ["--depth", "install"]
    return [] if name in WATCHED_FOR_A_LATE_CRASH else ["--late-window", "0"]


def chosen_pairs():
    for number, (name, case) in enumerate(CASES.items()):
        hosts = list(case["expect"])
        agree = len(set(case["expect"].values())) == 1
        yield from ((name, host) for host in ([hosts[number % len(hosts)]] if agree else hosts))


@pytest.mark.parametrize(("name", "host"), list(chosen_pairs()))
def test_case(tool, name, host):
    ran = tool.check(PLUGINS / name, *arguments(name), *shortcut(name), host=host)

    assert_right(name, host, ran.cell)
    assert ran.code == {"pass": 0, "fail": 1}[ran.cell["verdict"]]
    assert not list(tool.temporary.iterdir())
