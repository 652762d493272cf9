"""The closing table, and what to do about each failure."""

import sys
from collections.abc import Sequence
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.judge.standing import plugins_told_apart
from dsh_installcheck.report import footprint, wording
from dsh_installcheck.report.seam_table import absent_ranking, seam_table
from dsh_installcheck.report.source_lines import lines_at
from dsh_installcheck.report.steps import what_did_not_run
from dsh_installcheck.report.wrapping import print_wrapped

MOST_CELLS, MOST_QUOTED = 40, 5
EXTENTS = {
    "scan only": "Scan only: the code was read. The plugin was neither installed nor started.",
    "install only": "Install only: the plugin was installed and removed, and never started.",
    "not started": "Not started: the plugin's rows are disabled, so none of its code ran.",
}
STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


def print_results(
    results: Sequence[Result],
    folder: Path | None,
    archive: Path | None = None,
    seconds: float = 0,
    source: Path | None = None,
) -> None:
    """Print the table and the findings, with failures last, where they are seen.

    `folder` holds the logs and the tarballs. `source` is the plugin's own folder, if one was checked.
    """
    many, results = len(results) > MOST_CELLS, plugins_told_apart(results)
    if results and not many:
        heading = ["Plugin", "dsh", "Rows", "Boot", "Use", "Verdict"]
        labels = (
            wording.plugin_label,
            wording.host_label,
            wording.rows_label,
            wording.boot_label,
            wording.use_label,
            wording.verdict_label,
        )
        _print_table([heading, *([label(result) for label in labels] for result in results)])
    for table in filter(None, ([] if many else seam_table(results), absent_ranking(results))):
        _print_table(table)
    took = f" in {wording.duration(seconds)}" if seconds else ""
    print_wrapped(f"{wording.tally(results)}{took}." + (f" Bundle: {archive}" if archive else ""))
    if len({result.plugin.name for result in results}) > 1:
        for cause in wording.causes(results):
            print_wrapped(
                f"  {cause.headline} [{cause.check}]" + (cause.commonest and f" Commonest: {cause.commonest}.")
            )
    for extent in dict.fromkeys(result.extent for result in results if result.extent):
        print_wrapped(f"  {EXTENTS[extent]}")
    if many:
        _print_notes_on_the_run(results)
    else:
        _print_findings(results, folder, source)


def _print_notes_on_the_run(results: Sequence[Result]) -> None:
    findings = (found for result in results for found in result.findings)
    for message in dict.fromkeys(found.message for found in findings if has_trait(found.check, "about-the-run")):
        print_wrapped(f"  {message}")
    print_wrapped("For each cell's findings, run `dsh-installcheck report --format html` on the bundle.")


def _print_findings(results: Sequence[Result], folder: Path | None, source: Path | None) -> None:
    for result in sorted(results, key=lambda result: result.verdict != "pass"):
        if result.findings or wording.exercise_label(result) or _not_run(result):
            plugin, host = wording.plugin_label(result), wording.host_label(result)
            print(f"\n{plugin} on dsh {host}: {wording.verdict_label(result)}")
            _print_cell(result, folder, source)


def _not_run(result: Result) -> str:
    """A pass that was never started has its own line under the table."""
    return "" if result.extent else what_did_not_run(result)


def _print_cell(result: Result, folder: Path | None, source: Path | None) -> None:
    cause, advised, quoted = wording.first_error(result), set(), set[str]()
    if exercised := wording.exercise_label(result):
        print_wrapped(f"  {exercised}")
    if result.touched:
        for heading, names in footprint.touched_lists(result.touched).items():
            print_wrapped(f"  {heading}: {wording.one_line(listed(names, 8))}.")
        print_wrapped(f"  {footprint.cost_sentence(result)} {footprint.LIMITS}")
    if skipped := _not_run(result):
        print_wrapped(f"  Not run: {skipped}.")
    for found in sorted(result.findings, key=lambda found: found is not cause):
        print_wrapped(f"  {found.severity} [{found.check}] {wording.finding_text(found)}")
        if found.severity == "note":
            continue
        if folder and found.at and found.at[0] not in quoted and len(quoted) < MOST_QUOTED:
            quoted.add(found.at[0])
            tarball = folder / layout.tarball_path(result.plugin.sha256)
            sys.stdout.writelines(f"    {line}\n" for line in lines_at(found.at[0], tarball, source))
        if found.remedy not in advised:
            advised.add(found.remedy)
            print_wrapped(f"    remedy: {found.remedy}")
        if found.log:
            print_wrapped(f"    log: {wording.one_line(found.log) if folder is None else folder / found.log}")


def _print_table(lines: Sequence[Sequence[str]]) -> None:
    if not sys.stdout.isatty():
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for name in lines[0]:
        table.add_column(Text(name), overflow="fold")
    for line in lines[1:]:
        table.add_row(*(Text(cell, style=STYLES.get(cell.partition(" ")[0], "")) for cell in line))
    Console().print(table, "")
