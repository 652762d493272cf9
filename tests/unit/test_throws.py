"""What a throw means."""

import pytest

from dsh_installcheck.bundle.observation import Throw
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.ending import fatal_throw
from dsh_installcheck.facts.throws import meaning_of
from tests.support.bundles import cell_id
from tests.support.tool import NPM

FOLDER = "<workspace>/node_modules/sample-ok-tool"
OWN, NODES = f"    at run (file://{FOLDER}/index.js:3:9)", "    at new URL (node:internal/url:1:1)"
HOSTS, BUILT_IN = "    at run (file://<host>/index.js:3:9)", "    at Object.keys (<anonymous>)"
UNDEFINED = "TypeError: Cannot read properties of undefined (reading 'x')"
INPUT, OFFLINE = {"reads_input": True}, {"offline": True}


@pytest.mark.parametrize(
    ("throw", "facts", "expected"),
    [
        (Throw("ReferenceError: x is not defined", OWN), INPUT | OFFLINE, "mistake"),
        (Throw("ReferenceError: x is not defined", HOSTS), {}, "elsewhere"),
        (Throw("TypeError: give an id", OWN, deliberate=True), {}, "refusal"),
        (Throw(UNDEFINED, OWN), {}, "mistake"),
        (Throw(UNDEFINED, f"{BUILT_IN}\n{OWN}"), {}, "mistake"),
        (Throw(UNDEFINED, f"{HOSTS}\n{OWN}"), {}, "mistake"),
        (Throw(UNDEFINED, OWN), INPUT, "possible"),
        (Throw(UNDEFINED, OWN), OFFLINE, "withheld"),
        (Throw(UNDEFINED, OWN, hidden=True), {}, "hidden"),
        (Throw(UNDEFINED, OWN, hidden=True), INPUT, "refusal"),
        (Throw("RangeError: Invalid time value", OWN), INPUT, "refusal"),
        (Throw("TypeError: Invalid URL", f"{NODES}\n{OWN}"), {}, "refusal"),
        (Throw("TypeError [ERR_INVALID_ARG_TYPE]: no path", OWN), {}, "refusal"),
        (Throw("SyntaxError: Unexpected token", OWN), {}, "refusal"),
        (Throw("Error: it said TypeError: x", OWN), {}, "refusal"),
        (Throw("TypeError: Failed to fetch", OWN), {}, "withheld"),
        (Throw("TypeError: ctx.tools.gone is not a function", OWN), INPUT, "mistake"),
        (Throw(f"Error: ENOENT: no such file, open '{FOLDER}/terms.json'", OWN, escaped=True), INPUT, "mistake"),
        (Throw(f"Error: ENOENT: no such file, open '{FOLDER}/terms.json'", OWN), {}, "refusal"),
        (Throw(f"Error: ENOENT: no such file, open '{FOLDER}/sample.md'", OWN, escaped=True), {}, "refusal"),
        (Throw("Error: ENOENT: no such file, open '/home/notes'", OWN, escaped=True), {}, "refusal"),
        (Throw(f"Error: Cannot find package 'left' imported from {FOLDER}/index.js", escaped=True), {}, "mistake"),
        (Throw("Error: Cannot find package 'left' imported from <host>/a.js", escaped=True), {}, "refusal"),
    ],
)
def test_the_class_and_the_frames_decide(recorded, throw, facts, expected):
    cell = recorded.cell(cell_id(recorded, "ok-tool", NPM))

    assert meaning_of(Attempt(recorded, cell, cell.attempts[0]), throw, **facts) == expected


def test_the_innermost_cause_is_read_from_what_a_dying_host_printed():
    log = f"Error: dsh: plugin tree failed to load: no 'x'\n{HOSTS} {{\n  [cause]: TypeError: no\n'x'\n  {OWN}\n}}\n"

    assert fatal_throw(log) == Throw("TypeError: no\n'x'", f"  {OWN}\n", escaped=True)
    assert fatal_throw(log, quoted_in="another row's error") is None
    assert fatal_throw("TypeError: only logged, with no frames\n") is None
