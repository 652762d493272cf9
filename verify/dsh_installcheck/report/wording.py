"""How every report words a result."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dsh_installcheck.bundle.record import WARNING_STEPS, CellRecord, FeatureState, Finding, Result
from dsh_installcheck.catalogue import check_of, errors, has_trait
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.judge.steps import start_of
from dsh_installcheck.language import N_, _, ngettext, translated
from dsh_installcheck.report.retelling import retold

OTHER_FEATURES: dict[FeatureState, str] = {
    "declined": N_("{count} declined"),
    "broke": N_("{count} broke"),
    "not tried": N_("{count} not tried"),
}
NAME_IN_A_PATH = re.compile(r"(?<=[/\\])<plugin>|<plugin>(?=[/\\])")
# A quoted text, a path, the name in a common error of JavaScript, and a number that is not React's code for an error.
OWN_NAME = re.compile(
    r"""(?<!\w)(["'`]).*?\1(?!\w)|[^\s(]*[/\\][^\s),]*|[\w$.?]+(?= is not (?:defined|a function|iterable))"""
    r"|(?<!error )\b\d+\b"
)


@dataclass
class Cause:
    check: str
    plugins: set[str] = field(default_factory=set)
    # The plugins, and the distinct texts, by the pattern that those texts share.
    plugins_by_detail: dict[str, set[str]] = field(default_factory=dict)
    texts_by_detail: dict[str, set[str]] = field(default_factory=dict)

    @property
    def headline(self) -> str:
        check = check_of(self.check)
        plugins = ngettext("{count} plugin", "{count} plugins", len(self.plugins))
        verdict = "" if check.blame == "plugin" else _(", ") + translated("inconclusive")
        return plugins + verdict + _(": ") + translated(check.meaning)

    @property
    def commonest(self) -> str:
        counts = Counter({detail: len(plugins) for detail, plugins in self.plugins_by_detail.items()})
        return one_line(
            ", ".join(f"{retold(self.text_of(detail))} ({count:,})" for detail, count in counts.most_common(3))
        )

    def text_of(self, detail: str) -> str:
        texts = self.texts_by_detail[detail]
        return detail if len(texts) > 1 else next(iter(texts))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes >= 60:
        return _("{hours} h {minutes} min", hours=minutes // 60, minutes=minutes % 60)
    if seconds >= 100:
        return _("{minutes} min", minutes=minutes)
    return _("{seconds} s", seconds=f"{seconds:.{int(seconds < 10)}f}")


def named(names: Iterable[str], most: int = 8) -> str:
    """List some names on one line, and count the others."""
    distinct = list(dict.fromkeys(map(one_line, names)))
    shown = _(", ").join(distinct[:most])
    return _("{names} and {count} more", names=shown, count=len(distinct) - most) if len(distinct) > most else shown


def joined_with_and(texts: Iterable[str]) -> str:
    """Join all the texts, with "and" before the last."""
    *others, last = [*map(one_line, texts)] or [""]
    return _("{some} and {last}", some=_(", ").join(others), last=last) if others else last


def one_line(text: str) -> str:
    # GitHub Actions takes ##[...] anywhere in a log line for a command.
    return " ".join(plain(text).split()).replace("##[", "## [")


def plugin_label(result: Result) -> str:
    note = f" ({result.plugin_note})" if result.plugin_note else ""
    return one_line(f"{result.plugin.name}@{result.plugin.version}".removesuffix("@") + note)


def host_label(result: Result) -> str:
    note = f", {result.host_note}" if result.host_note else ""
    return one_line(f"{result.host.version} ({result.host.source}{note})")


def release_label(result: Result) -> str:
    """Name the host alone. `host_label` adds what tells two cells on one host apart."""
    return one_line(f"{result.host.version} ({result.host.source})")


def subject_of(cell: CellRecord) -> str:
    plugin = one_line(f"{cell.plugin.name}@{cell.plugin.version}".removesuffix("@"))
    return _("{plugin} on dsh {host}", plugin=plugin, host=one_line(f"{cell.host.version} ({cell.host.source})"))


def heading_of(result: Result) -> str:
    subject = _("{plugin} on dsh {host}", plugin=plugin_label(result), host=host_label(result))
    return subject + _(": ") + verdict_label(result)


def host_order(result: Result) -> tuple[object, ...]:
    return (npm_order(result.host.version), result.host.source, result.node, result.host_note or "")


def rows_label(result: Result) -> str:
    counts = (result.rows.before, result.rows.after_add, result.rows.after_remove)
    return " → ".join("-" if count is None else str(count) for count in counts)


def verdict_label(result: Result) -> str:
    if result.verdict != result.observed and result.observed == "fail":
        return _("fails as expected")
    detail = result.blame if result.verdict == "inconclusive" else result.extent
    return remarked(translated(result.verdict), translated(detail or ""))


def remarked(text: str, remark: str) -> str:
    return _("{text} ({remark})", text=text, remark=remark) if remark else text


def overall_label(verdict: str, results: Iterable[Result]) -> str:
    extents = dict.fromkeys(result.extent for result in results if result.extent)
    return f"{verdict} ({', '.join(extents)})" if verdict == "pass" and extents else verdict


def boot_label(result: Result) -> str:
    return {"passed": N_("started"), "failed": "failed"}.get(start_of(result), "not observed")


def use_label(result: Result) -> str:
    failed = {step for step, state in result.use.items() if state == "failed"}
    if failed - set(WARNING_STEPS) or any(feature.state == "broke" for feature in result.features or ()):
        return "failed"
    if failed:
        return "warning"
    return "passed" if result.use.get("turn") == "passed" else "not observed"


def exercise_label(result: Result) -> str:
    """Say how much of the plugin was tried, as in "7 of 8 features worked, 1 declined; 64% of its code ran"."""
    states = Counter(feature.state for feature in result.features or ())
    worked = ngettext(
        "{worked} of {count} feature worked",
        "{worked} of {count} features worked",
        states.total(),
        worked=states["worked"],
    )
    others = (_(words, count=states[state]) for state, words in OTHER_FEATURES.items() if states[state])
    halves = [half for half in (result.ran.server, result.ran.browser) if half] if result.ran else []
    share = 100 * sum(half.functions for half in halves) // max(1, sum(half.of for half in halves))
    is_whole = len(halves) > 1 or not any(one.kind == "view" for one in result.features or ())
    ran = _("{share}% of its code ran", share=share) if is_whole else _("{share}% of its server half ran", share=share)
    return _("; ").join([*[_(", ").join([worked, *others])] * bool(states), *[ran] * bool(halves)])


def finding_text(found: Finding) -> str:
    return one_line(remarked(retold(found.message), found.ignored and _("Ignored: {reason}", reason=found.ignored)))


def severity_of(found: Finding) -> str:
    """An error that is not the plugin's says nothing against it, so it is not called one."""
    return "inconclusive" if found.severity == "error" and check_of(found.check).blame != "plugin" else found.severity


def finding_line(found: Finding) -> str:
    return f"{translated(severity_of(found))} [{found.check}] {finding_text(found)}"


def is_worth_showing(found: Finding) -> bool:
    """Whether a short report shows a finding. It leaves notes out, except those that change what a pass means."""
    return found.severity != "note" or has_trait(found.check, "always-shown") or bool(found.ignored)


def tally(results: Iterable[Result]) -> str:
    words = {
        "pass": N_("{count} passed"),
        "fails as expected": N_("{count} failed as expected"),
        "fail": N_("{count} failed"),
        "inconclusive": N_("{count} inconclusive"),
    }
    counts = Counter[tuple[str, str]](
        ("fails as expected" if r.verdict != r.observed == "fail" else r.verdict, r.extent or "") for r in results
    )
    parts = [
        remarked(_(word, count=f"{counts[kind, extent]:,}"), translated(extent))
        for kind, word in words.items()
        for extent in sorted(extent for other, extent in counts if other == kind)
    ]
    return _(", ").join(parts) or _("no cells")


def first_error(result: Result) -> Finding | None:
    """Find the error that caused the verdict. Checks run in the order of the steps, so later errors follow from it."""
    faults = errors(result.findings)
    return next((found for found in faults if check_of(found.check).blame == result.blame), None)


def causes(results: Sequence[Result]) -> list[Cause]:
    grouped: dict[str, Cause] = {}
    for result in results:
        if found := first_error(result):
            cause = grouped.setdefault(found.check, Cause(found.check))
            cause.plugins.add(plugin_label(result))
            if detail := pattern_of(result, found):
                cause.plugins_by_detail.setdefault(detail, set()).add(plugin_label(result))
                cause.texts_by_detail.setdefault(detail, set()).add(_detail(result, found))
    return sorted(grouped.values(), key=lambda cause: (-len(cause.plugins), cause.check))


def pattern_of(result: Result, found: Finding) -> str:
    """Return a finding's detail without the names and paths in it, unless those are of the host's API."""
    detail = _detail(result, found)
    return detail if has_trait(found.check, "names-host-part") else OWN_NAME.sub("…", detail)


def _detail(result: Result, found: Finding) -> str:
    """Return the detail by which findings are counted. For a refusal, it is whether the plugin works when forced."""
    if found.check == "admission.refused":
        return next((other.cause for other in result.findings if other.check == "admission.retry"), "")
    return one_line(NAME_IN_A_PATH.sub("…", found.cause).replace("<plugin>", "the plugin"))
