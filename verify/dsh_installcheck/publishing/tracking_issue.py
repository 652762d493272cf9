"""One GitHub issue, which is open exactly while a cell fails."""

import base64
import json
import re
import shutil
import subprocess
import zlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from dsh_installcheck.bundle.identity import Slot
from dsh_installcheck.errors import InputError, InstallcheckError
from dsh_installcheck.formats.messages import gist, listed
from dsh_installcheck.judge.standing import Run, told_apart
from dsh_installcheck.judge.tracking import unresolved
from dsh_installcheck.report.summary import code, summary_markdown
from dsh_installcheck.report.wording import one_line

TITLE = "dsh-installcheck: the plugin fails on a dsh release"
MARK = "<!-- dsh-installcheck:tracking -->"
SLOTS = re.compile(r"^<!-- cells: (\S*) -->", re.MULTILINE)
# GitHub takes 65,536 characters in an issue.
TABLE_LIMIT, SLOTS_LIMIT = 40_000, 20_000
# This slot stands for all the failures that do not fit in the issue.
OVERFLOW = Slot("more plugins", "", "", None, "", "")


def update_issue(runs: Sequence[Run]) -> str:
    """Open, edit or close the issue, and say what was done."""
    issues = json.loads(_gh("list", "--state=open", f'--search="{TITLE}" in:title', "--json=number,title,body"))
    issue = next((issue for issue in issues if issue["title"] == TITLE and issue["body"].startswith(MARK)), None)
    failing = [run.identity.slot for run in runs if run.result.verdict == "fail"]
    earlier = _failures_in(issue["body"]) if issue else []
    waiting = unresolved([slot for slot in earlier if slot != OVERFLOW], runs)
    waiting += [OVERFLOW] if OVERFLOW in earlier and any(run.result.verdict == "inconclusive" for run in runs) else []
    if issue is None:
        if failing:
            return _gh("create", f"--title={TITLE}", "--body-file=-", text=_body(runs, failing, [])).strip()
        return "No cell fails, and no issue is open."
    if failing or (waiting and waiting != earlier):
        _gh("edit", str(issue["number"]), "--body-file=-", text=_body(runs, failing, waiting))
        return f"Updated issue {issue['number']}."
    if waiting:
        return f"Issue {issue['number']} stays open: {_named(waiting)} failed, and has no verdict today."
    _gh("close", str(issue["number"]), "--comment=No cell fails any more.")
    return f"Closed issue {issue['number']}."


def _body(runs: Sequence[Run], failing: Sequence[Slot], waiting: Sequence[Slot]) -> str:
    slots = list(dict.fromkeys([*waiting, *failing]))
    while len(packed := base64.b64encode(zlib.compress(msgspec.json.encode(slots))).decode()) > SLOTS_LIMIT:
        slots = [*slots[: len(slots) // 2], OVERFLOW]
    table = summary_markdown(told_apart(runs))[:TABLE_LIMIT].rpartition("\n")[0]
    rest = f"\nFailed earlier, and has no verdict today: {code(_named(waiting))}.\n" if waiting else ""
    return f"{MARK}\n<!-- cells: {packed} -->\n\n{table}\n{rest}"


def _failures_in(body: str) -> list[Slot]:
    if found := SLOTS.search(body):
        with suppress(ValueError, zlib.error, msgspec.DecodeError):
            return msgspec.json.decode(zlib.decompress(base64.b64decode(found[1])), type=list[Slot])
    # An issue that someone has edited may have lost its list.
    return [OVERFLOW]


def _named(slots: Sequence[Slot]) -> str:
    return one_line(listed(f"{slot.plugin} on dsh {slot.host}".removesuffix(" on dsh ")[:200] for slot in slots))


def _gh(*words: str, text: str = "") -> str:
    if (program := shutil.which("gh")) is None:
        raise InputError("`track` needs GitHub's gh command on PATH.")
    done = subprocess.run(
        [program, "issue", *words], input=text.encode(), capture_output=True, timeout=300, check=False
    )
    if done.returncode:
        raise InstallcheckError(f"`gh issue {words[0]}` failed: {gist(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode()
