"""Which check ids the tests have seen the tool give, and which options they ran. tests/afterwards reads the list."""

import os
import re
from pathlib import Path

SETTING = "DSH_INSTALLCHECK_TESTS_PRODUCED"
IN_OUTPUT = re.compile(r'"check": "([\w.-]+)"|(?:error|warning|note) [`\[]([\w.-]+)[`\]]')


def note_checks(checks):
    if file := os.environ.get(SETTING):
        with Path(file).open("a") as seen:
            seen.write("".join(f"{check}\n" for check in set(checks)))


def note_output(text):
    note_checks(in_json or in_text for in_json, in_text in IN_OUTPUT.findall(text))


def noted(result):
    note_checks(found.check for found in result.findings)
    return result


def note_options(arguments):
    command, *words = map(str, arguments or [""])
    note_checks(f"{command}:{word.partition('=')[0]}" for word in words if word.startswith("--") and " " not in word)
