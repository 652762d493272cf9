"""The release table. As summary.md it is part of the bundle's format: the audit of an old bundle makes it again."""

import re
from collections.abc import Iterable, Sequence

from dsh_installcheck.bundle.record import Index, Result
from dsh_installcheck.catalogue import source_digest
from dsh_installcheck.judge.standing import plugins_told_apart
from dsh_installcheck.report import wording
from dsh_installcheck.report.seam_table import absent_ranking, seam_table

# GitHub cuts a job summary at 1 MiB, and an issue at 64 KiB.
MOST_LINES = 200
MOST_FINDINGS = 30
MOST_PRESENT = 15
CAUSE_LINE = re.compile(
    r"^- ([\d,]+ plugins?)[:,][^`\n]*(\(`[\w.-]+`\))(?: (?:Commonest:|Mostly) `.*`\.)?$", re.MULTILINE
)
HEADING = ("dsh", "Verdict", "Session format", "Declared", "Rows", "Boot", "Use", "Date", "Host digest")


def summary_markdown(results: Sequence[Result]) -> str:
    plugins = {wording.plugin_label(result) for result in results}
    fleet = len(plugins) > 1
    if fleet or not plugins:
        blocks = [f"{wording.counted(len(plugins), 'plugin')}: {wording.tally(results)}."]
        blocks.append("\n".join(map(_cause_line, wording.causes(results))))
    else:
        # Writing claims changes the tarball, so one version can have several.
        tarballs = sorted({f"tarball {code(result.plugin.sha256[:12])}" for result in results if result.plugin.sha256})
        blocks = [f"{', '.join([code(*plugins), *tarballs])}: {wording.tally(results)}."]
    ordered = sorted(
        results, key=lambda r: (fleet and r.verdict == "pass", wording.plugin_label(r), wording.host_order(r))
    )
    nodes = len({result.node for result in results if result.node}) > 1
    # The verdicts of ruleset 1 say nothing of first use, and their table has no such column.
    use = any(result.use for result in results)
    lines = [_table_line(result, fleet=fleet, node=nodes, use=use) for result in ordered[:MOST_LINES]]
    heading = [name for name in HEADING if name != "Use" or use]
    blocks.append(table([[*(["Plugin"] if fleet else []), *heading], *lines]) if lines else "")
    if len(ordered) > MOST_LINES:
        blocks.append(f"{len(ordered) - MOST_LINES:,} more cells are in the bundle and the HTML report.")
    if ranking := absent_ranking(results):
        blocks.append(
            table(
                [
                    ranking[0],
                    *([code(thing), text(host), plugins_affected] for thing, host, plugins_affected in ranking[1:]),
                ]
            )
        )
    if seams := seam_table(results, MOST_PRESENT):
        blocks.append(table([[text(name) for name in seams[0]], *([code(line[0]), *line[1:]] for line in seams[1:])]))
    blocks.append("\n".join(_finding_lines(ordered, fleet=fleet)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def is_summary_of(stored: bytes | None, recorded: Sequence[Result], index: Index) -> bool:
    """Whether a stored summary.md follows from the verdicts.

    The lines that group causes quote the catalogue of checks, so for another release only their figures are compared.
    Earlier releases also called an inconclusive finding an error.
    """
    results = plugins_told_apart(recorded) if index.ruleset > 1 else recorded
    texts = [(stored or b"").decode(errors="replace"), summary_markdown(results)]
    if index.judge != source_digest():
        texts = [CAUSE_LINE.sub(r"\1\2", text).replace(", inconclusive `", ", error `") for text in texts]
    return texts[0] == texts[1]


def code(value: str) -> str:
    """A code span, in which GitHub makes no link, mention or markup."""
    value = wording.one_line(value).replace("<!--", "<! --")
    fence = "`" * (1 + max(map(len, re.findall("`+", value)), default=0))
    padding = " " if "`" in value else ""
    return f"{fence}{padding}{value}{padding}{fence}"


def text(value: str) -> str:
    return value if re.fullmatch(r"[A-Za-z0-9 .,()-]*", value) and "www." not in value else code(value)


def table(lines: Sequence[Iterable[str]]) -> str:
    heading, *body = [[cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in (heading, ["---"] * len(heading), *body))


def _table_line(result: Result, *, fleet: bool, node: bool, use: bool) -> list[str]:
    return [
        *([code(wording.plugin_label(result))] if fleet else []),
        text(wording.host_label(result) + (f", Node {result.node}" if node and result.node else "")),
        wording.verdict_label(result),
        "-" if result.session_format is None else str(result.session_format),
        text(result.declared or "-"),
        wording.rows_label(result),
        wording.boot_label(result),
        *([wording.use_label(result)] if use else []),
        text(result.date),
        code(result.host.digest[:12]) if result.host.digest else "-",
    ]


def _cause_line(cause: wording.Cause) -> str:
    details = cause.commonest and f" Commonest: {code(cause.commonest)}."
    return f"- {cause.headline} ({code(cause.check)}){details}"


def _finding_lines(results: Sequence[Result], *, fleet: bool) -> list[str]:
    shown = [(result, found) for result in results for found in result.findings if wording.is_worth_showing(found)]
    ignores = dict.fromkeys(found.message for _, found in shown if found.check == "policy.ignored")
    shown = [(result, found) for result, found in shown if found.check != "policy.ignored"]
    lines = [
        f"- {code(wording.plugin_label(result)) + ' on ' if fleet else ''}{text(wording.host_label(result))}, "
        f"{wording.severity_of(found)} {code(found.check)}: {code(wording.finding_text(found))}"
        + (f" {found.remedy}" if found.severity != "note" else "")
        for result, found in shown[:MOST_FINDINGS]
    ]
    more = [f"- {len(shown) - MOST_FINDINGS:,} more findings are in the bundle."] if len(shown) > MOST_FINDINGS else []
    return [*lines, *more, *(f"- {code(message)}" for message in ignores)]
