import pytest

from dsh_installcheck.api import lookup
from dsh_installcheck.api.facts import Surface
from dsh_installcheck.api.references import Half, Thing

BUILT_IN, SERVED = "@deepseek-ai/dsh-client-ui-primitives", "@deepseek-ai/dsh-client-locale"
MODULES = dict.fromkeys((BUILT_IN, SERVED, "react-dom/client"), frozenset({"one"}))
SURFACE = Surface({}, MODULES, Half(), Half(), frozenset({SERVED}))


@pytest.mark.parametrize("name", [BUILT_IN, SERVED, f"{SERVED}/client", "react-dom/client"])
def test_a_module_and_its_exports_are_found(name):
    things = [Thing("module", "", name), Thing("export", name, "one"), Thing("export", name, "other")]

    assert [lookup.has(SURFACE, "browser", thing) for thing in things] == [True, True, False]


def test_a_built_in_module_has_only_its_exact_name():
    thing = Thing("module", "", f"{BUILT_IN}/client")

    assert lookup.has(SURFACE, "browser", thing) is False and lookup.likely_name(SURFACE, "browser", thing) == BUILT_IN
