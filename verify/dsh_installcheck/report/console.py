"""What the terminal shows at the end of a check: what held, and what to do about each fault."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.catalogue import has_trait
from dsh_installcheck.judge.standing import plugins_told_apart
from dsh_installcheck.judge.steps import PARTIAL, works
from dsh_installcheck.language import N_, _, language_of_locale, sentences, speaking, translated
from dsh_installcheck.report import footprint, for_users, steps, wording
from dsh_installcheck.report.faults import Fault, faults_of
from dsh_installcheck.report.retelling import retold
from dsh_installcheck.report.seam_table import absent_ranking
from dsh_installcheck.report.source_lines import lines_at
from dsh_installcheck.report.unproven import feature_label, unproven_lines
from dsh_installcheck.report.wrapping import print_wrapped

MOST_CELLS, MOST_QUOTED = 40, 5
COLUMNS = {
    N_("Plugin"): wording.plugin_label,
    "dsh": wording.host_label,
    N_("Rows"): wording.rows_label,
    N_("Boot"): lambda result: translated(wording.boot_label(result)),
    N_("Use"): lambda result: translated(wording.use_label(result)),
    N_("Verdict"): wording.verdict_label,
}
# This gives the command that repeats one feature of a cell.
Again = Callable[[Result, str], str]
STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


def print_results(
    results: Sequence[Result],
    folder: Path | None,
    archive: Path | None = None,
    seconds: float = 0,
    source: Path | None = None,
    again: Again | None = None,
) -> None:
    """Print each cell, with failures last, where they are seen. Several cells also get a table.

    `folder` holds the logs and the tarballs. `source` is the plugin's own folder, if one was checked.
    """
    many, results = len(results) > MOST_CELLS, plugins_told_apart(results)
    with speaking(language_of_locale()):
        for result in () if many else sorted(results, key=lambda result: result.verdict != "pass"):
            print_wrapped(wording.heading_of(result))
            _print_cell(result, folder, source, again, is_alone=len(results) == 1)
            print()
        if len(results) > 1:
            _print_overview(results, many=many)
        tally = wording.tally(results)
        outcome = _("{tally} in {time}.", tally=tally, time=wording.duration(seconds)) if seconds else tally + _(".")
        print_wrapped(sentences([outcome, _("The evidence is in {bundle}", bundle=archive) if archive else ""]))


def _print_overview(results: Sequence[Result], *, many: bool) -> None:
    if not many:
        _print_table([[*map(translated, COLUMNS)], *([label(one) for label in COLUMNS.values()] for one in results)])
    if ranking := absent_ranking(results):
        _print_table(ranking)
    for cause in wording.causes(results) if len({result.plugin.name for result in results}) > 1 else ():
        commonest = cause.commonest and _("Commonest: {details}.", details=cause.commonest)
        print_wrapped("  " + sentences([cause.headline, f"[{cause.check}]", commonest]))
    if many:
        notes = (found.message for one in results for found in one.findings if has_trait(found.check, "about-the-run"))
        for line in dict.fromkeys([*(for_users.EXTENTS[one.extent] for one in results if one.extent), *notes]):
            print_wrapped(f"  {retold(line)}")
        print_wrapped(_("For the findings of each check, run `dsh-installcheck report --format html` on the evidence."))


def _print_cell(
    result: Result, folder: Path | None, source: Path | None, again: Again | None, *, is_alone: bool
) -> None:
    for line in _what_was_repeated(result) if result.extent == PARTIAL else _what_was_seen(result, is_alone=is_alone):
        print_wrapped(f"  {line}")
    advised, quoted = set[str](), set[str]()
    for fault in (one for one in faults_of(result) if not has_trait(one.first.check, "in-features")):
        found = fault.first
        print_wrapped(f"  {wording.finding_line(found)}")
        if found.severity == "note":
            continue
        if folder and found.at and found.at[0] not in quoted and len(quoted) < MOST_QUOTED:
            quoted.add(found.at[0])
            tarball = folder / layout.tarball_path(result.plugin.sha256)
            sys.stdout.writelines(f"    {line}\n" for line in lines_at(found.at[0], tarball, source))
        for line in _about(fault, folder, is_advised=fault.remedy in advised):
            print_wrapped(f"    {line}")
        advised.add(fault.remedy)
        if again and (way := next((one.way for one in (found, *fault.others) if one.way), None)):
            # A command must not be wrapped.
            command = wording.one_line(again(result, way.feature))
            print("    " + _("To repeat only this: {command}", command=command))


def _what_was_repeated(result: Result) -> Iterator[str]:
    for feature in (one for one in result.features or () if one.state != "broke"):
        yield f"{feature_label(feature)}: {translated(feature.state)}. {wording.one_line(feature.answer)}".rstrip()


def _what_was_seen(result: Result, *, is_alone: bool) -> Iterator[str]:
    """A cell that did not pass has only its counts here, so that its faults stand out."""
    passed = result.observed == "pass"
    if passed and is_alone:
        yield from (f"+ {line}" for line in steps.what_held(result))
        if result.rows.after_add is not None:
            rows = wording.rows_label(result)
            yield _("Its entries in dsh's configuration, before, with and after it: {rows}", rows=rows)
    if works(result) and (how := for_users.how_well_shown(result)) != "works":
        yield translated(for_users.PASSES[how])
    if result.extent:
        yield translated(for_users.EXTENTS[result.extent])
    elif skipped := steps.what_did_not_run(result):
        yield _("Not run: {steps}.", steps=skipped)
    if exercised := wording.exercise_label(result):
        yield exercised + _(".")
    if not passed:
        return
    yield from (f"  {line}" for line in unproven_lines(result))
    if result.touched:
        for heading, names in footprint.touched_lists(result.touched).items():
            yield translated(heading) + _(": ") + wording.named(names) + _(".")
        yield sentences([footprint.cost_sentence(result), translated(footprint.LIMITS)])


def _about(fault: Fault, folder: Path | None, *, is_advised: bool) -> Iterator[str]:
    for other in fault.others:
        yield _("The same fault: {text} [{check}]", text=wording.finding_text(other), check=other.check)
    if not is_advised:
        yield _("What to do: {remedy}", remedy=retold(fault.remedy))
    if log := fault.first.log:
        yield _("Log: {file}", file=wording.one_line(log) if folder is None else folder / log)


def _print_table(lines: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    if not sys.stdout.isatty():
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(set_cell_size(cell, width) for cell, width in zip(line, widths, strict=True)).rstrip())
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for name in lines[0]:
        table.add_column(Text(name), overflow="fold")
    styles = {translated(verdict): style for verdict, style in STYLES.items()}
    for line in lines[1:]:
        table.add_row(*(Text(cell, style=styles.get(cell.partition(" ")[0], "")) for cell in line))
    Console().print(table, "")
