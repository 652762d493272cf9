"""`track`: one GitHub issue, open exactly while a cell fails."""

import argparse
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
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.judge.catalogue import listed
from dsh_installcheck.judge.standing import Run, runs_of, told_apart
from dsh_installcheck.judge.summary import code, summary_markdown
from dsh_installcheck.judge.tracking import slots_of_ids, unresolved
from dsh_installcheck.judge.wording import one_line

TITLE = "dsh-installcheck: the plugin fails on a dsh release"
MARK = "<!-- dsh-installcheck:tracking -->"
SLOTS = re.compile(r"^<!-- cells: (\S*) -->", re.MULTILINE)
IDS = re.compile(r"^<!-- failing: (.*) -->", re.MULTILINE)
# GitHub takes 65,536 characters in an issue.
TABLE_LIMIT, SLOTS_LIMIT = 40_000, 20_000
# Stands for the failures that the issue has no room for.
OVERFLOW = Slot("more plugins", "", "", None, "", "")


def main(arguments: argparse.Namespace) -> int:
    with audited(arguments.bundle) as audit:
        runs = runs_of(audit.evidence, audit.results)
    issues = json.loads(_gh("list", "--state=open", f'--search="{TITLE}" in:title', "--json=number,title,body"))
    issue = next((issue for issue in issues if issue["title"] == TITLE and issue["body"].startswith(MARK)), None)
    failing = [run.identity.slot for run in runs if run.result.verdict == "fail"]
    earlier = _failures_in(issue["body"], runs) if issue else []
    waiting = unresolved([slot for slot in earlier if slot != OVERFLOW], runs)
    waiting += [OVERFLOW] if OVERFLOW in earlier and any(run.result.verdict == "inconclusive" for run in runs) else []
    if failing and issue is None:
        print(_gh("create", f"--title={TITLE}", "--body-file=-", text=_body(runs, failing, [])).strip())
    elif issue is None:
        print("No cell fails, and no issue is open.")
    elif failing or (waiting and waiting != earlier):
        _gh("edit", str(issue["number"]), "--body-file=-", text=_body(runs, failing, waiting))
        print(f"Updated issue {issue['number']}.")
    elif waiting:
        print(f"Issue {issue['number']} stays open: {_named(waiting)} failed, and has no verdict today.")
    else:
        _gh("close", str(issue["number"]), "--comment=No cell fails any more.")
        print(f"Closed issue {issue['number']}.")
    return 0


def _body(runs: Sequence[Run], failing: Sequence[Slot], waiting: Sequence[Slot]) -> str:
    slots = list(dict.fromkeys([*waiting, *failing]))
    while len(packed := base64.b64encode(zlib.compress(msgspec.json.encode(slots))).decode()) > SLOTS_LIMIT:
        slots = [*slots[: len(slots) // 2], OVERFLOW]
    table = summary_markdown(told_apart(runs))[:TABLE_LIMIT].rpartition("\n")[0]
    rest = f"\nFailed earlier, and has no verdict today: {code(_named(waiting))}.\n" if waiting else ""
    return f"{MARK}\n<!-- cells: {packed} -->\n\n{table}\n{rest}"


def _failures_in(body: str, runs: Sequence[Run]) -> list[Slot]:
    if found := SLOTS.search(body):
        with suppress(ValueError, zlib.error, msgspec.DecodeError):
            return msgspec.json.decode(zlib.decompress(base64.b64decode(found[1])), type=list[Slot])
    # An issue that someone has edited may have lost its list.
    return slots_of_ids(found[1].split(), runs) if (found := IDS.search(body)) else [OVERFLOW]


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
