"""The keys that the tour presses for a listener on the whole window."""

import pytest

from dsh_installcheck.checks.browser.driver.whole_window import shortcuts_in


@pytest.mark.parametrize(
    ("handler", "keys"),
    [
        ("(e) => { if (e.key !== 'Escape') return }", ["Escape"]),
        ('e=>(e.metaKey||e.ctrlKey)&&e.key.toLowerCase()==="k"', ["Control+k", "k"]),
        ("(e) => e.altKey && !e.shiftKey && e.code === `KeyJ`", ["Alt+Shift+KeyJ", "Alt+KeyJ", "KeyJ"]),
        ("(e) => keys[e.key]?.()", []),
    ],
)
def test_a_handler_gets_the_keys_that_it_compares_with(handler, keys):
    assert list(shortcuts_in(handler)) == keys
