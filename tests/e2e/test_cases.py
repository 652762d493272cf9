"""The plugins in tests/plugins, end to end.

A long test runs every one in full. CI runs those that the install decides, and a few others. tests/unit/test_judge.py
judges a stored record of them all.
"""

import pytest

from tests.support.cases import CASES, PAIRS, arguments, assert_right
from tests.support.tool import NPM, PLUGINS, WHEEL

DECIDED_BY_THE_INSTALL = {
    NPM: ["ok-id-differs", "client-bundle-missing", "host-copy", "no-bundle-field", "patch-not-packed", "dup-host-id"],
    WHEEL: ["ok-block-scalar", "ok-js-values", "patch-target-missing", "build-script-blocked", "manifest-bom"],
}
WITHOUT_USE = ["late-crash", "residue-home-patch"]


@pytest.mark.parametrize("host", DECIDED_BY_THE_INSTALL)
def test_what_the_install_decides(tool, host):
    names = DECIDED_BY_THE_INSTALL[host]

    ran = tool.install(*(PLUGINS / name for name in names), "--jobs", "1", host=host)

    for name, cell in zip(names, ran.json["cells"], strict=True):
        assert_right(name, host, cell)


@pytest.mark.parametrize(
    ("name", "host", "shortcut"),
    [
        *((name, NPM, ["--no-use", "--profile", "bare"]) for name in WITHOUT_USE),
        ("pair-same-id", NPM, ["--depth", "install"]),
        *(pytest.param(*pair, [], marks=pytest.mark.long, id="-".join(("full", *pair))) for pair in PAIRS),
    ],
    ids=lambda value: value if value in list(CASES) else "",
)
def test_case(tool, name, host, shortcut):
    ran = tool.check(PLUGINS / name, *arguments(name), *shortcut, host=host)

    assert_right(name, host, ran.cell)
    assert ran.code == {"pass": 0, "fail": 1, "inconclusive": 3}[ran.cell["verdict"]]
    assert not list(tool.temporary.iterdir())
