"""The answer, for someone who has never written a plugin. What would do the most harm comes first."""

import time
from collections.abc import Iterator

from dsh_installcheck.catalogue import Trait, errors, has_trait
from dsh_installcheck.language import N_, _, ngettext, sentences, translated
from dsh_installcheck.rehearsal.advice import Advice, Counsel
from dsh_installcheck.rehearsal.facts import Item
from dsh_installcheck.rehearsal.judge import Conclusion, Culprit
from dsh_installcheck.rehearsal.losses import Cause
from dsh_installcheck.report.retelling import retold
from dsh_installcheck.report.upgrade import capitalised
from dsh_installcheck.report.wording import finding_line, finding_text, named, one_line

HEADLINES: dict[Counsel, str] = {
    "wait": N_("Wait: on dsh {host}, {subject} would lose something."),
    "fix first": N_("Fix first: {subject} does not work on dsh {host} as it is."),
    "unknown": N_("Unknown: whether all of {subject} works on dsh {host} could not be told."),
    "upgrade": N_("Upgrade: {subject} works on dsh {host}."),
}
# The counsel for a user who has that dsh already.
WORKS = N_("Yes: {subject} works on dsh {host}.")
LOSSES: dict[Cause, str] = {
    "host": N_("{count} of {tried} old conversations cannot go on in this release, with or without your plugins."),
    "events": N_("This release cannot read what {writers} wrote into {count} of {tried} old conversations."),
    "removal": N_("{count} of {tried} old conversations stop opening without a plugin that has to go."),
    "untried": N_("{count} of {tried} old conversations need {writers}, and cannot be tried without a sandbox."),
}


def answer(advice: Advice) -> Iterator[str]:
    yield from (headline(advice), "")
    points = [
        *_of_losses(advice),
        *_of_host(advice),
        *_of_way_back(advice),
        *(_of_culprit(advice, one) for one in sorted(advice.culprits, key=_leaves_dsh_usable)),
        *_of_untried(advice),
        *_of_lacking_sandbox(advice),
        *_of_small_things(advice),
    ]
    yield from (f"* {point}" for point in points)
    if tried := sentences(_what_was_tried(advice)):
        yield from (*[""] * bool(points), tried)


def headline(advice: Advice) -> str:
    profile = advice.profile
    subject = _("your profile {name}", name=profile.name)
    subject = _("{subject} of {app}", subject=subject, app=profile.app) if profile.app else subject
    if advice.additions:
        subject = _("{subject} with {names}", subject=subject, names=named(advice.additions))
    words = WORKS if advice.counsel == "upgrade" and advice.is_installed else HEADLINES[advice.counsel]
    return _(words, subject=subject, host=advice.host.version)


def _of_losses(advice: Advice) -> Iterator[str]:
    history = advice.history
    for cause, words in LOSSES.items():
        if losses := history.lost(cause):
            writers = named(name for loss in losses for name in loss.stored.writers)
            yield _(words, count=len(losses), tried=history.tried, writers=writers)
    if history.settings_in_use:
        sections = zip(_dropped_sections(advice), history.dropped, strict=True)
        names = named(name for section, one in sections for name in one.plugins or [section] * one.is_hosts)
        yield _("This release drops your settings for {names}, and does not tell you.", names=names)


def _dropped_sections(advice: Advice) -> list[str]:
    sample = advice.conclusion and advice.conclusion.record.conversations
    return advice.setup.dropped_sections[sample.advised] if sample and sample.advised and advice.history.dropped else []


def _of_host(advice: Advice) -> Iterator[str]:
    faults = advice.host_faults
    if faults.holds_no_conversation:
        yield _("This build of dsh cannot hold a conversation in this profile, even without plugins.")
    elif faults.lacks_page:
        yield _("This build of dsh lacks a part of its own web page, so the page may not open, even without plugins.")
    if faults.repairs:
        yield _("This build of dsh starts only if its broken part {rows} is switched off.", rows=named(faults.repairs))


def _of_way_back(advice: Advice) -> Iterator[str]:
    if (way := advice.history.way_back) is None or way.is_open or advice.conclusion is None:
        return
    reasons = {
        _("It does not open conversations that begin on the new release."): not way.opens_new,
        _("It no longer opens {count} of the old ones.", count=way.closed): way.closed,
        _("It opens {count} of the old ones without their new turns.", count=way.shortened): way.shortened,
        _("It does not find your settings, since the new release moves them."): way.lost_settings,
    }
    first = _("To go back to dsh {present}, you will need a copy of your dsh folder.", present=_present(advice))
    why = [text for text, applies in reasons.items() if applies]
    yield sentences([first, *(why if way.starts else [_("It no longer starts once the new release has run.")])])


def _present(advice: Advice) -> str:
    return advice.conclusion.record.present if advice.conclusion else ""


def _leaves_dsh_usable(culprit: Culprit) -> tuple[bool, bool]:
    check = culprit.findings[0].check
    return has_trait(check, "of-one-feature"), culprit.refused or has_trait(check, "static")


def _of_culprit(advice: Advice, culprit: Culprit) -> str:
    files = [str(advice.place_of(item)) for item in culprit.members if item.kind == "data"]
    return sentences([culprit.in_words(files), *_other_versions(culprit)])


def _other_versions(culprit: Culprit) -> Iterator[str]:
    if culprit.fix:
        yield _("{name} works. It is the newest version that does.", name=_label(culprit.fix))
        return
    for name in dict.fromkeys(rejected.of.name for rejected in culprit.tried):
        own = [rejected for rejected in culprit.tried if rejected.of.name == name]
        if any(rejected.version for rejected in own):
            yield _("No other version of {name} was found to work.", name=name)
        else:
            yield _("No update of {name} helps: {why}.", name=name, why=translated(own[0].why))


def _of_untried(advice: Advice) -> Iterator[str]:
    if (conclusion := advice.conclusion) is None:
        yield from map(finding_text, errors(advice.result.findings)[:1])
        return
    record = conclusion.record
    for item in (item for item in advice.casualties() if item.kind == "plugin"):
        needs = named(record.item(key).name for key in item.needs)
        yield _("{name} needs {needs}, and has to go with that.", name=_label(item), needs=needs)
    if untried := [record.item(key) for key in conclusion.untried]:
        names = named(str(advice.place_of(item)) if item.kind == "data" else _label(item) for item in untried)
        yield _("{name} could not be tried here. That does not mean that it is broken.", name=names)
    if record.has_unread_store:
        yield _("Your conversations are in a store that this tool cannot read, so they may not open in this release.")
    if conclusion.doubts:
        yield sentences([_("The rest could not be shown to work."), finding_text(conclusion.doubts[0])[:300]])


def _of_lacking_sandbox(advice: Advice) -> Iterator[str]:
    if advice.conclusion is None or advice.result.isolated:
        return
    parts = [_("There is no sandbox here, so your plugins' tools, commands and buttons were not tried.")]
    if advice.conclusion.record.keeps_data_apart:
        parts.append(_("Your settings, stored data and conversations were tried only without your plugins."))
        if names := _unused_sections(advice):
            parts.append(_("So it is not known whether this release takes over the settings {names}.", names=names))
    yield sentences(parts)


def _unused_sections(advice: Advice) -> str:
    sections = zip(_dropped_sections(advice), advice.history.dropped, strict=True)
    return named(section for section, one in sections if one not in advice.history.settings_in_use)


def _of_small_things(advice: Advice) -> Iterator[str]:
    if (conclusion := advice.conclusion) is None:
        return
    if names := _warned(conclusion, "absent-api"):
        yield _("Some features of these may not work, as they use parts of dsh that are gone: {names}.", names=names)
    if names := _warned(conclusion, "broken-today"):
        yield _("A feature or view of these is broken on your present dsh too: {names}.", names=names)
    if losses := advice.history.lost("today"):
        yield _("Your present dsh cannot open or continue {count} of your old conversations either.", count=len(losses))
    if names := named(retold(item.title) for item in conclusion.idle):
        yield _("{names} will have no effect, since this release has no such part.", names=capitalised(names))
    if not conclusion.record.keeps_data_apart and (names := _unused_sections(advice)):
        yield _(
            "This release drops the settings {names}. None of the plugins that stay was seen to use them.", names=names
        )


def _warned(conclusion: Conclusion, trait: Trait) -> str:
    warnings = (key for key, found in conclusion.warnings if key and has_trait(found.check, trait))
    return named((conclusion.record.item(key).name for key in warnings), 20)


def _what_was_tried(advice: Advice) -> Iterator[str]:
    conclusion, history = advice.conclusion, advice.history
    if conclusion is None or conclusion.record.rest is None or conclusion.doubts:
        return
    record = conclusion.record
    working = sum(record.item(key).kind == "plugin" for key in record.trial(conclusion.record.rest).members)
    plugins = ngettext("{count} plugin", "{count} plugins", working)
    if advice.culprits or conclusion.untried:
        plugins = ngettext("the other plugin", "the other {count} plugins", working)
    if conclusion.conversed:
        yield _(
            "With {plugins}, a copy of your profile started, held a conversation and started again.", plugins=plugins
        )
    else:
        yield _("With {plugins}, a copy of your profile started twice.", plugins=plugins)
    if history.tried:
        counts = {"tried": history.tried, "among": history.among, "continued": history.continued}
        yield _("Of your {among} old conversations, {tried} were tried, and {continued} went on.", **counts)
    if history.way_back and history.way_back.is_open:
        yield _("You can go back to dsh {present} afterwards.", present=record.present)
    if not advice.setup.copies_data:
        yield _("Your settings, stored data and conversations were not tried.")
    elif partial := [advice.setup.stores[item.key] for item in record.items if item.is_partial]:
        yield _("Only a part of these was copied and tried: {names}.", names=named(partial))


def details(advice: Advice) -> Iterator[str]:
    """List what a bug report needs. It holds none of the user's keys or texts."""
    yield headline(advice)
    yield from (finding_line(found) for found in advice.result.findings if not has_trait(found.check, "in-advice"))
    for culprit in advice.culprits:
        yield from (one_line(f"{one.of.name} {one.version}: {one.why}") for one in culprit.tried if one.version)
    for loss in advice.history.losses:
        conversation = advice.setup.sample.conversations[loss.number]
        changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(conversation.log.changed))
        yield one_line(f"The conversation {conversation.id} of {changed} fails ({loss.cause}).")


def _label(item: Item) -> str:
    return one_line(f"{retold(item.title)} {item.version}")
