"""`track`: one GitHub issue, open exactly while a cell fails."""

import argparse
import json
import shutil
import subprocess

from dsh_installcheck.errors import InputError, InstallcheckError
from dsh_installcheck.formats.messages import gist
from dsh_installcheck.judge.audit import audited
from dsh_installcheck.judge.verdict import overall
from dsh_installcheck.report.markdown import summary_markdown

TITLE = "dsh-installcheck: the plugin fails on a dsh release"
MARK = "<!-- dsh-installcheck:tracking -->"
# GitHub takes 65,536 characters in an issue.
BODY_LIMIT, IDS_LIMIT = 45_000, 20_000


def main(arguments: argparse.Namespace) -> int:
    with audited(arguments.bundle) as audit:
        verdict = overall(result.verdict for result in audit.results)
        inconclusive = {result.id for result in audit.results if result.verdict == "inconclusive"}
        failing = " ".join(result.id for result in audit.results if result.verdict == "fail")[:IDS_LIMIT]
        table = summary_markdown(audit.results)[:BODY_LIMIT].rpartition("\n")[0]
    body = f"{MARK}\n<!-- failing: {failing} -->\n\n{table}\n"
    issues = json.loads(_gh("list", "--state=open", f'--search="{TITLE}" in:title', "--json=number,title,body"))
    issue = next((issue for issue in issues if issue["title"] == TITLE and issue["body"].startswith(MARK)), None)
    if verdict == "fail" and issue is None:
        print(_gh("create", f"--title={TITLE}", "--body-file=-", text=body).strip())
    elif issue is None:
        print("No cell fails, and no issue is open.")
    elif verdict == "fail":
        _gh("edit", str(issue["number"]), "--body-file=-", text=body)
        print(f"Updated issue {issue['number']}.")
    elif inconclusive.intersection(issue["body"].splitlines()[1].split()):
        print(f"Issue {issue['number']} stays open: a cell that failed is inconclusive today.")
    else:
        _gh("close", str(issue["number"]), "--comment=No cell fails any more.")
        print(f"Closed issue {issue['number']}.")
    return 0


def _gh(*words: str, text: str = "") -> str:
    if (program := shutil.which("gh")) is None:
        raise InputError("`track` needs GitHub's gh command on PATH.")
    done = subprocess.run(
        [program, "issue", *words], input=text.encode(), capture_output=True, timeout=300, check=False
    )
    if done.returncode:
        raise InstallcheckError(f"`gh issue {words[0]}` failed: {gist(done.stderr.decode(errors='replace'))}")
    return done.stdout.decode()
