"""The `report` command: print a report of audited bundles, or update one inside a Markdown file."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.record import Result, encode
from dsh_installcheck.commands.streams import print_data
from dsh_installcheck.errors import InputError, InstallcheckError
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.judge.standing import of_newest_versions, runs_of, standing, told_apart
from dsh_installcheck.report.badge import badge
from dsh_installcheck.report.markdown import markdown_report, with_section
from dsh_installcheck.report.provenance import Origin
from dsh_installcheck.report.statement import predicate
from dsh_installcheck.report.wording import counted
from dsh_installcheck.system.files import replace_file


def main(arguments: argparse.Namespace) -> int:
    if (arguments.update and arguments.format != "markdown") or (arguments.check and not arguments.update):
        raise InputError("--check needs --update FILE, and --update works with Markdown alone.")
    with ExitStack() as stack:
        audits = [stack.enter_context(audited(bundle)) for bundle in arguments.bundles]
        origins = {
            audit.evidence: Origin.of(path, audit.evidence)
            for path, audit in zip(arguments.bundles, audits, strict=True)
        }
        every = [run for audit in audits for run in runs_of(audit.evidence, audit.results)]
        current = of_newest_versions(every)
        if len(current) < len(every):
            print(
                f"Left out: {counted(len(every) - len(current), 'cell')} of earlier plugin versions.", file=sys.stderr
            )
        runs = standing(current)
        results = told_apart(runs)
        if arguments.subject and {result.plugin.sha256 for result in results} != {file_digest(arguments.subject)}:
            raise InputError(f"The evidence is not about {arguments.subject.name}.")
        if arguments.update:
            return _update(arguments.update, markdown_report(runs, results, origins), check=arguments.check)
        if arguments.format == "html":
            from dsh_installcheck.report.html import html_page

            sys.stdout.writelines(html_page(runs, results, origins))
        elif arguments.format == "markdown":
            sys.stdout.write(markdown_report(runs, results, origins))
        elif arguments.format == "junit":
            from dsh_installcheck.report.junit import junit_xml

            sys.stdout.write(junit_xml(results))
        else:
            print_data(_json_report(arguments.format, results))
    return 0


def _json_report(kind: str, results: Sequence[Result]) -> bytes:
    if kind == "predicate" and all(result.observed == "inconclusive" for result in results):
        raise InstallcheckError("No cell is conclusive, so there is nothing to attest.")
    return encode(badge(results) if kind == "badge" else predicate(results))


def _update(document: Path, report: str, *, check: bool) -> int:
    if not document.is_file():
        raise InputError(f"There is no file at {document}.")
    before = document.read_bytes()
    after = with_section(before, report, str(document))
    if after == before:
        print(f"{document} is up to date.")
    elif check:
        print(f"The table in {document} is stale; run this command without --check.")
        return 1
    else:
        replace_file(document, after)
        print(f"Updated {document}.")
    return 0
