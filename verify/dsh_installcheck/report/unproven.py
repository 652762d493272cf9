"""The features that were not seen to work: why not, and what would let them run."""

from collections import defaultdict
from collections.abc import Iterator

from dsh_installcheck.bundle.record import WHOLE_HALF, Feature, Result
from dsh_installcheck.language import N_, _, translated
from dsh_installcheck.report.retelling import retold
from dsh_installcheck.report.wording import named, one_line

MOST_DECLINED, ANSWER_LIMIT = 6, 120
IN_THE_PAGE = N_("To lead the page to a view or a control, add a [[step]] to a scenario.")
HELP_BY_KIND = {
    "tool": N_("To give a tool input that suits it, add an [[expect.call]] to a scenario."),
    "route": N_("To send a route a request that suits it, add an [[expect.route]] to a scenario."),
    "view": IN_THE_PAGE,
    "control": IN_THE_PAGE,
    "listener": N_("To bring about an event, add a [[turn]] to a scenario."),
    "command": N_("To give a command text that suits it, type it in the page with a [[step]] of a scenario."),
}


def unproven(result: Result) -> list[Feature]:
    return [one for one in result.features or () if one.state in ("declined", "not tried")]


def unproven_sentence(result: Result) -> str:
    return _("These features were not seen to work: {names}.", names=named(map(feature_label, unproven(result))))


def unproven_lines(result: Result) -> Iterator[str]:
    declined = [one for one in result.features or () if one.state == "declined"]
    for feature in declined[:MOST_DECLINED]:
        answer = one_line(feature.answer or feature.why)
        answer = answer if len(answer) <= ANSWER_LIMIT else f"{answer[:ANSWER_LIMIT]}..."
        yield _("Declined: {name}. It answered: {answer}", name=feature_label(feature), answer=answer or "-")
    if others := declined[MOST_DECLINED:]:
        yield _("Also declined: {names}.", names=named(map(feature_label, others), 4))
    untried = defaultdict[str, list[Feature]](list)
    for feature in (one for one in result.features or () if one.state == "not tried"):
        untried[feature.why].append(feature)
    for why, features in untried.items():
        yield _("Not tried: {names}. {why}", names=named(map(feature_label, features), 4), why=translated(why))
    yield from _what_helps(result)


def _what_helps(result: Result) -> Iterator[str]:
    steps, features = result.steps or {}, unproven(result)
    if not features:
        return
    if not result.isolated and result.isolation != "disposable":
        yield _("To have them tried, use the sandbox on Linux, or pass --disposable on a machine that is thrown away.")
    elif "left out" in (steps.get("features"), steps.get("browser"), steps.get("conversation")):
        yield _("To have them tried, leave out --no-features, --no-use and --no-browser.")
    else:
        yield from dict.fromkeys(translated(HELP_BY_KIND[one.kind]) for one in features if one.kind in HELP_BY_KIND)
        if result.touched and result.touched.machines:
            yield _("To let a scenario's calls reach a service, pass --network, and put its key in the scenario's env.")


def feature_label(feature: Feature) -> str:
    if (feature.kind, feature.name) == ("view", WHOLE_HALF):
        return _("its part of dsh's page")
    name = retold(feature.name) if feature.kind in ("view", "control") else feature.name
    return _("{kind} {name}", kind=translated(feature.kind), name=one_line("/" * (feature.kind == "command") + name))
