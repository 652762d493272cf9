"""The `report` command: print a report of audited bundles, or update one inside a Markdown file."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result, encode
from dsh_installcheck.commands.streams import print_data
from dsh_installcheck.errors import InputError, InstallcheckError
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.judge.standing import Run, of_newest_versions, runs_of, standing, told_apart
from dsh_installcheck.report.badge import badge
from dsh_installcheck.report.code_places import annotations, sarif
from dsh_installcheck.report.markdown import markdown_report, with_section
from dsh_installcheck.report.provenance import WEB_ADDRESS, Origin, tool_address
from dsh_installcheck.report.statement import predicate
from dsh_installcheck.report.wording import counted
from dsh_installcheck.system.files import replace_file


def main(arguments: argparse.Namespace) -> int:
    _check_options(arguments)
    with ExitStack() as stack:
        audits = [stack.enter_context(audited(bundle)) for bundle in arguments.bundles]
        origins = {
            audit.evidence: Origin.of(path, audit.evidence, address or "")
            for path, audit, address in zip_longest(arguments.bundles, audits, arguments.bundle_url or ())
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
        if arguments.format in ("html", "site"):
            _pages(arguments, runs, results, origins)
        elif arguments.format == "markdown":
            sys.stdout.write(markdown_report(runs, results, origins))
        elif arguments.format == "junit":
            from dsh_installcheck.report.junit import junit_xml

            sys.stdout.write(junit_xml(results))
        else:
            print_data(_data_report(arguments.format, runs, results))
    return 0


def _check_options(arguments: argparse.Namespace) -> None:
    if (arguments.update and arguments.format != "markdown") or (arguments.check and not arguments.update):
        raise InputError("--check needs --update FILE, and --update works with Markdown alone.")
    if (arguments.format == "site") != (arguments.out is not None):
        raise InputError("--format site needs --out DIR, and the other formats are printed.")
    if arguments.bundle_url and len(arguments.bundle_url) != len(arguments.bundles):
        raise InputError("Give --bundle-url once for each bundle, in the same order.")
    if not all(map(WEB_ADDRESS.fullmatch, filter(None, (*(arguments.bundle_url or ()), arguments.tool_url)))):
        raise InputError("--bundle-url and --tool-url take an http or https address without a login.")


def _pages(
    arguments: argparse.Namespace, runs: Sequence[Run], results: Sequence[Result], origins: Mapping[Evidence, Origin]
) -> None:
    from dsh_installcheck.report.html import Links, by_plugin, html_page
    from dsh_installcheck.report.site import write_site

    plugins, links = by_plugin(runs, results), Links(origins, arguments.tool_url or tool_address())
    if arguments.format == "html":
        sys.stdout.writelines(html_page(plugins, links))
    else:
        pages = write_site(arguments.out, plugins, links, dict(zip(origins, arguments.bundles, strict=True)))
        print(f"Wrote the pages of {counted(pages, 'plugin')}. The first page is {arguments.out / 'index.html'}.")


def _data_report(kind: str, runs: Sequence[Run], results: Sequence[Result]) -> bytes:
    if kind in ("sarif", "github"):
        return encode(sarif(runs)) if kind == "sarif" else "".join(annotations(runs)).encode(errors="replace")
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
