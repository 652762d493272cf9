"""What a throw shows when the input was made up."""

import pytest

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.throws import Throw, fault_in

FOLDER = "<workspace>/node_modules/sample-ok-tool"
OWN, NODES = f"    at run (file://{FOLDER}/index.js:3:9)", "    at new URL (node:internal/url:1:1)"
UNDEFINED = "TypeError: Cannot read properties of undefined (reading 'x')"


@pytest.mark.parametrize(
    ("throw", "facts", "expected"),
    [
        (Throw("ReferenceError: x is not defined", OWN), {}, "certain"),
        (Throw("ReferenceError: x is not defined", NODES), {}, None),
        (Throw("TypeError: give an id", OWN, deliberate=True), {"reads_input": False}, None),
        (Throw(UNDEFINED, OWN), {}, "possible"),
        (Throw(UNDEFINED, OWN), {"reads_input": False}, "certain"),
        (Throw(UNDEFINED, OWN), {"reads_input": False, "offline": True}, None),
        (Throw("TypeError: Invalid URL", f"{NODES}\n{OWN}"), {"reads_input": False}, None),
        (Throw("SyntaxError: Unexpected token", OWN), {}, None),
        (Throw("TypeError: ctx.tools.gone is not a function", OWN), {}, "certain"),
        (Throw(f"Error: ENOENT: no such file, open '{FOLDER}/terms.json'", OWN, escaped=True), {}, "certain"),
        (Throw(f"Error: ENOENT: no such file, open '{FOLDER}/terms.json'", OWN), {}, None),
        (Throw(f"Error: ENOENT: no such file, open '{FOLDER}/sample.md'", OWN, escaped=True), {}, None),
        (Throw("Error: ENOENT: no such file, open '/home/notes'", OWN, escaped=True), {}, None),
        (Throw(f"Error: Cannot find package 'left' imported from {FOLDER}/index.js", escaped=True), {}, "certain"),
        (Throw("Error: Cannot find package 'left' imported from <host>/a.js", escaped=True), {}, None),
    ],
)
def test_only_what_no_input_could_excuse_is_certain(copy_of, throw, facts, expected):
    copy = copy_of("ok-tool")
    evidence = Evidence(copy.root)
    cell = evidence.cell(copy.id)

    assert fault_in(Attempt(evidence, cell, cell.attempts[0]), throw, **{"reads_input": True, **facts}) == expected
