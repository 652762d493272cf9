"""Why a project's own command failed, such as its build or its tests. Its package manager only says that it did."""

import re
from collections.abc import Iterator

from dsh_installcheck.formats.messages import gist, plain

# The lines with which compilers, bundlers, test runners and the shell name a cause.
CAUSE = re.compile(
    r"\berror TS\d+:|\[ERROR\]|^\[!\] |^error during build|: (command )?not found$|is not recognized as an internal"
    r"|^\s*(FAIL|FAILED|not ok \d+ -|E {3}|[\u2716\u25cf] (?!failing tests))"
    r"|^\s*(?!Error: Command failed)[A-Z]?\w*Error(?: \[\w+\])?: "
)
# These lines announce a cause, which follows in the next.
GOES_ON = re.compile(r"\[ERROR\]|^error during build|:$")
# Node's test runner writes an error as YAML, if its output is no terminal.
TAP_ERROR = re.compile(r"^\s*error: (?:\|-\n\s*)?'?(.+?)'?$", re.MULTILINE)
OF_THE_MANAGER = re.compile(
    r"^(>|\$) |^npm (error|ERR!) (code \d|path|workspace|location|command|Lifecycle|A complete log)|^npm (warn|notice)"
    r"|ELIFECYCLE|RECURSIVE_RUN|^Exit status|^(error Command failed|info Visit|yarn run)"
)
MOST_CAUSES = 3


def cause_of_failure(output: str) -> str:
    lines = [line for line in plain(output).splitlines() if line.strip() and not OF_THE_MANAGER.search(line)]
    causes = list(dict.fromkeys(" ".join(cause.split())[:400] for cause in _causes(lines)))
    return " ".join(causes[:MOST_CAUSES]) or gist("\n".join(lines) or output, lines=4)


def _causes(lines: list[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        if CAUSE.search(line):
            yield " ".join(lines[number : number + 1 + bool(GOES_ON.search(line))])
            if line.lstrip().startswith("not ok"):
                yield from TAP_ERROR.findall("\n".join(lines[number : number + 10]))[:1]
