"""The answer, for someone who has never written a plugin: plain words first, and details after.

A line that starts with `$` is a command or a file's line, which must not be wrapped.
"""

import time
from collections.abc import Iterator, Sequence

from dsh_installcheck.catalogue import errors, has_trait
from dsh_installcheck.formats.messages import listed
from dsh_installcheck.hosts.kinds import kind_of
from dsh_installcheck.language import N_, _, ngettext, translated
from dsh_installcheck.rehearsal.advice import Advice
from dsh_installcheck.rehearsal.facts import Item
from dsh_installcheck.rehearsal.judge import Conclusion, Culprit
from dsh_installcheck.rehearsal.losses import Cause, Loss, WayBack
from dsh_installcheck.report.for_users import failure_in_words
from dsh_installcheck.report.wording import one_line
from dsh_installcheck.system.native import native

LOSSES: dict[Cause, str] = {
    "host": N_("This release cannot open or continue {count} of them, with or without your plugins:"),
    "events": N_("This release cannot read what {writers} wrote into {count} of them. Removing it does not help:"),
    "removal": N_("Without the plugins named above, {count} of them stop opening:"),
    "today": N_("Your present dsh cannot open or continue {count} of them either:"),
}
MOST_NAMED = 5


def answer(advice: Advice) -> Iterator[str]:
    yield headline(advice)
    for culprit in advice.culprits:
        yield from ("", f"* {_in_plain_words(advice, culprit)}", *(f"  {line}" for line in _other_versions(culprit)))
    for paragraph in (*_of_others(advice), *_of_host(advice), *_of_rest(advice)):
        yield from ("", paragraph)
    yield from _of_history(advice)
    if details := list(_details(advice)):
        yield from ("", _("Details, for a bug report:"), *(f"  {one_line(line)}" for line in details))


def headline(advice: Advice) -> str:
    profile, conclusion, history = advice.profile, advice.conclusion, advice.history
    subject = _("your profile {name}", name=profile.name)
    subject = _("{subject} of {app}", subject=subject, app=profile.app) if profile.app else subject
    subject = (
        _("{subject} with {names}", subject=subject, names=listed(advice.additions)) if advice.additions else subject
    )
    values = {"subject": subject, "host": advice.host.version}
    if advice.culprits:
        return ngettext(
            "No: {subject} does not work on dsh {host} as it is. {count} thing stands in the way.",
            "No: {subject} does not work on dsh {host} as it is. {count} things stand in the way.",
            len(advice.culprits),
            **values,
        )
    if history.lost("host") or history.lost("events"):
        return _("No: {subject} starts on dsh {host}, but some of your conversations do not work there.", **values)
    if advice.result.verdict == "pass":
        if advice.host_faults.repairs or advice.host_faults.holds_no_conversation:
            return _(
                "Partly: the plugins of {subject} start on dsh {host}, but that dsh has a fault of its own.", **values
            )
        return _("Yes: {subject} works on dsh {host}.", **values)
    if conclusion and conclusion.untried and len(errors(advice.result.findings)) == len(conclusion.untried):
        return _(
            "Partly: nothing was found in the way of {subject} on dsh {host}, but not all of it could be tried.",
            **values,
        )
    return _("Whether {subject} works on dsh {host} could not be told, through no fault of your plugins.", **values)


def steps(advices: Sequence[Advice]) -> Iterator[str]:
    """Yield all that the user must do, in order, for all the profiles together."""
    for advice in advices:
        if switches := advice.switches():
            yield ""
            yield _(
                "To switch a plugin off and keep it installed, put its line in {file}, in place of any []:",
                file=advice.patch_file,
            )
            yield from (f"${line}" for line in switches)
    edits = sorted(
        dict.fromkeys(edit for advice in advices for edit in advice.edits_by_line()), key=lambda pair: -pair[0]
    )
    commands = [command for advice in advices for command in advice.commands()]
    upgrading = [one for one in advices if not one.is_installed and (one.result.verdict == "pass" or one.culprits)]
    if not (edits or commands or upgrading):
        return
    yield from ("", _("What to do. Nothing has been changed so far."))
    for home in dict.fromkeys(advice.profile.home for advice in upgrading):
        yield "  " + _("Quit dsh, and keep a copy of the folder {home}.", home=home)
    yield from dict.fromkeys(line for advice in upgrading for line in _getting_the_host(advice))
    yield from (f"  {edit}" for _line, edit in edits)
    yield from (f"${command}" for command in commands)


def _getting_the_host(advice: Advice) -> Iterator[str]:
    version, words = advice.host.version, kind_of(advice.host.source).install_words(advice.host)
    if advice.profile.app:
        yield "  " + _("Update {app} to a version that has dsh {version}.", app=advice.profile.app, version=version)
    elif advice.program != ["dsh"]:
        yield "  " + _("From now on, start dsh as: {command}", command=native.command_line(advice.program, {}))
    else:
        if kind_of(advice.host.source).needs_home_variable:
            yield "  " + _("This build of dsh needs the variable DSH_HOME. Set it to {home}.", home=advice.profile.home)
        yield "  " + _("Get the new dsh. Afterwards, `dsh --version` must print {version}.", version=version)
        yield from [f"${native.command_line(words, {})}"] if words else ()


def _in_plain_words(advice: Advice, culprit: Culprit) -> str:
    check = culprit.findings[0].check
    check = "install.add" if culprit.refused and not check.startswith("admission.") else check
    plugins = _(" and ").join(_label(item) for item in culprit.members if item.kind not in ("entry", "data"))
    entries = _(" and ").join(item.name for item in culprit.members if item.kind == "entry")
    files = _(" and ").join(one_line(str(advice.place_of(item))) for item in culprit.members if item.kind == "data")
    if not (plugins or entries):
        return _("dsh itself does not work with what is stored in {files}.", files=files)
    if check == "neighbour.clash":
        sentences = [_("{names} do not work together, although each works alone.", names=plugins)]
    else:
        sentences = [failure_in_words(check, plugins or _("Your own setting in {entries}", entries=entries))]
    sentences += [_("That happens with your setting in {entries}.", entries=entries)] * bool(plugins and entries)
    sentences += [_("That happens only with the data that is stored in {files}.", files=files)] * bool(files)
    return " ".join(sentences)


def _other_versions(culprit: Culprit) -> Iterator[str]:
    if culprit.fix:
        yield _(
            "{name} {version} works. It is the newest version that does.",
            name=culprit.fix.name,
            version=culprit.fix.version,
        )
        return
    for name in dict.fromkeys(rejected.of.name for rejected in culprit.tried):
        own = [rejected for rejected in culprit.tried if rejected.of.name == name]
        if versions := [rejected.version for rejected in own if rejected.version]:
            yield _(
                "No other version of {name} was found to work. These were tried: {versions}.",
                name=name,
                versions=one_line(listed(versions)),
            )
        else:
            yield _("No update of {name} helps: {why}.", name=name, why=translated(own[0].why))


def _of_others(advice: Advice) -> Iterator[str]:
    if (conclusion := advice.conclusion) is None:
        return
    record = conclusion.record
    for item in (item for item in advice.casualties() if item.kind == "plugin"):
        needs = listed(record.item(key).name for key in item.needs)
        yield "* " + _("{name} needs {needs}, and has to go with that.", name=_label(item), needs=needs)
    for item in map(record.item, conclusion.untried):
        name = one_line(str(advice.place_of(item))) if item.kind == "data" else _label(item)
        yield "* " + _("{name} could not be tried here. That does not mean that it is broken.", name=name)
    if names := _warned(conclusion, already=False):
        yield _("Some features of these may not work, as they use parts of dsh that are gone: {names}.", names=names)
    if names := _warned(conclusion, already=True):
        yield _("A feature or view of these is broken on your present dsh too: {names}.", names=names)


def _warned(conclusion: Conclusion, *, already: bool) -> str:
    warnings = ((key, found) for key, found in conclusion.warnings if key and found.severity == "warning")
    keys = (key for key, found in warnings if (found.check == "rehearsal.already-broken") == already)
    return listed((conclusion.record.item(key).name for key in keys), 20)


def _of_host(advice: Advice) -> Iterator[str]:
    faults = advice.host_faults
    if faults.repairs:
        yield _("This build of dsh starts only if its broken part {rows} is switched off.", rows=listed(faults.repairs))
    if faults.holds_no_conversation:
        yield _("This build of dsh cannot hold a conversation in this profile, even without plugins.")
    elif faults.lacks_page:
        yield _("This build of dsh lacks a part of its own web page, so the page may not open, even without plugins.")


def _of_rest(advice: Advice) -> Iterator[str]:
    if (conclusion := advice.conclusion) is None:
        return
    record = conclusion.record
    if record.rest is None or conclusion.doubts:
        yield from [_("The rest could not be shown to work.")] * bool(advice.culprits)
        return
    working = sum(record.item(key).kind == "plugin" for key in record.trial(record.rest).members)
    plugins = ngettext("{count} plugin", "{count} plugins", working)
    plugins = _("the other {plugins}", plugins=plugins) if advice.culprits or conclusion.untried else plugins
    if conclusion.conversed:
        yield _(
            "With {plugins}, a copy of your profile started, held a conversation and started again.", plugins=plugins
        )
    else:
        yield _("With {plugins}, a copy of your profile started twice.", plugins=plugins)
    if not advice.setup.copies_data:
        yield _("Your settings, stored data and conversations were not tried.")
    elif partial := [advice.setup.stores[item.key] for item in record.items if item.is_partial]:
        yield _("Only a part of these was copied and tried: {names}.", names=one_line(listed(partial)))


def _of_history(advice: Advice) -> Iterator[str]:
    history = advice.history
    if history.tried:
        yield ""
        yield _(
            "Old conversations: {tried} of your {among} were tried. {opened} opened, and {continued} took a new turn.",
            tried=history.tried,
            among=history.among,
            opened=history.opened,
            continued=history.continued,
        )
    for cause, words in LOSSES.items():
        if losses := history.lost(cause):
            writers = listed(name for loss in losses for name in loss.stored.writers)
            yield "* " + _(words, count=len(losses), writers=writers)
            yield from (f"  {_conversation(advice, loss)}" for loss in losses[:MOST_NAMED])
            yield from ["  " + _("and {count} more, which --json lists", count=len(losses) - MOST_NAMED)] * (
                len(losses) > MOST_NAMED
            )
    if history.way_back and advice.conclusion:
        yield from ("", " ".join(_of_way_back(history.way_back, advice.conclusion.record.present)))


def _conversation(advice: Advice, loss: Loss) -> str:
    conversation = advice.setup.sample.conversations[loss.number]
    return f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(conversation.log.changed))}  {one_line(conversation.id)}"


def _of_way_back(way: WayBack, present: str) -> Iterator[str]:
    if way.is_open:
        yield _(
            "You can go back: dsh {present} still starts, and opens what the new release has written.", present=present
        )
        return
    yield _("To go back to dsh {present}, you will need a copy of your dsh folder.", present=present)
    if not way.starts:
        yield _("It no longer starts once the new release has run.")
        return
    yield from [_("It does not open conversations that begin on the new release.")] * (not way.opens_new)
    yield from [_("It no longer opens {count} of the old ones.", count=way.closed)] * bool(way.closed)
    yield from [_("It opens {count} of the old ones without their new turns.", count=way.shortened)] * bool(
        way.shortened
    )
    yield from [_("It does not find your settings, since the new release moves them.")] * way.lost_settings


def _details(advice: Advice) -> Iterator[str]:
    shown = (found for found in advice.result.findings if not has_trait(found.check, "in-advice"))
    yield from (f"{found.severity} [{found.check}] {found.message}" for found in shown)
    for culprit in advice.culprits:
        yield from (f"{one.of.name} {one.version}: {one.why}" for one in culprit.tried[:3] if one.version)


def _label(item: Item) -> str:
    return one_line(f"{item.name} {item.version}")
