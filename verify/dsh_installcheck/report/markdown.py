"""The Markdown report, and its place in a user's own document."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.formats.package import TABLE_END, TABLE_SECTION, TABLE_START
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.standing import Run
from dsh_installcheck.judge.steps import works
from dsh_installcheck.report import footprint
from dsh_installcheck.report.provenance import Origin, node_of
from dsh_installcheck.report.steps import conditions, what_did_not_run, what_ran
from dsh_installcheck.report.summary import code, summary_markdown, table, text
from dsh_installcheck.report.wording import host_label, host_order

MOST_RUNS = 50


def markdown_report(runs: Sequence[Run], results: Sequence[Result], origins: Mapping[Evidence, Origin]) -> str:
    """The bundle's summary, and what a compatibility page needs beside it."""
    blocks = [summary_markdown(results).rstrip()]
    if len({result.plugin.name for result in results}) == 1:
        blocks += [
            _range(results),
            _runs(sorted(zip(results, runs, strict=True), key=lambda pair: host_order(pair[0]))),
            _footprint(results),
        ]
    elif systems := sorted({run.platform for run in runs} - {""}):
        blocks.append(f"Run on {', '.join(map(text, systems))}.")
    used = [origins[evidence] for evidence in dict.fromkeys(run.evidence for run in runs)]
    blocks += [f"Evidence: {_linked(origin)}, {origin.digest_of} {code(origin.digest)}." for origin in used]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _linked(origin: Origin) -> str:
    return f"[{code(origin.name)}]({quote(origin.address, safe=':/%?=&')})" if origin.address else code(origin.name)


def _range(results: Sequence[Result]) -> str:
    failing = {result.host.version for result in results if result.observed == "fail"}
    started = {result.host.version for result in results if works(result)}
    if not (working := sorted(started - failing, key=npm_order)):
        return ""
    first, last = working[0], working[-1]
    gaps = sorted((one for one in failing if npm_order(first) < npm_order(one) < npm_order(last)), key=npm_order)
    between = f" Between them, it fails on {', '.join(map(text, gaps))}." if gaps else ""
    return (
        f"Of the releases that were run, the oldest that works is {text(first)}, and the newest {text(last)}.{between}"
    )


def _footprint(results: Sequence[Result]) -> str:
    """Describe the run on the newest release that the plugin started on."""
    result = max((one for one in results if one.touched), key=host_order, default=None)
    if not (result and result.touched):
        return ""
    lines = [
        f"- {heading}: {listed(map(code, names), footprint.MOST_NAMES)}."
        for heading, names in footprint.touched_lists(result.touched).items()
    ]
    summary = f"On {text(host_label(result))}: {footprint.cost_sentence(result)} {footprint.LIMITS}"
    return "\n\n".join(filter(None, (summary, "\n".join(lines))))


def _runs(pairs: Sequence[tuple[Result, Run]]) -> str:
    cells = [(result, run.evidence, run.evidence.cell(result.id)) for result, run in pairs[:MOST_RUNS]]
    lines = [
        [
            text(host_label(result)),
            *map(text, (node_of(evidence, cell) or "-", cell.toolchain.platform or "-", conditions(cell))),
            what_ran(result) or "-",
            what_did_not_run(result) or "-",
        ]
        for result, evidence, cell in cells
    ]
    return table([["dsh", "Node", "Platform", "Set-up", "What was run", "What was not run"], *lines]) if lines else ""


def with_section(document: bytes, report: str, label: str) -> bytes:
    """The document with the marked section replaced, and every other byte as it was."""
    bom, body = (document[:3], document[3:]) if document.startswith(b"\xef\xbb\xbf") else (b"", document)
    if len(TABLE_SECTION.findall(body)) != 1:
        raise InputError(f"{label} must be UTF-8 and have one line {TABLE_START}, followed by one {TABLE_END}.")
    section = f"{TABLE_START}\n\n{report}\n{TABLE_END}".replace("\n", "\r\n" if b"\r\n" in body else "\n")
    return bom + TABLE_SECTION.sub(lambda _: section.encode(), body)
