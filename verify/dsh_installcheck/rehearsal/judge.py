"""From a rehearsal's trials to its culprits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Result, Verdict
from dsh_installcheck.catalogue import blame_of, checks, errors, finding, has_trait, restated
from dsh_installcheck.checks.conversation.judge import summarise as summarise_conversation
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.judge.other_platform import excuse_other_platform, may_be_the_platforms, other_platform
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.rehearsal import facts
from dsh_installcheck.rehearsal.facts import (
    ADDITION,
    Item,
    Rehearsal,
    Suspicion,
    Trial,
    Update,
    item_attempt,
    trial_attempt,
)
from dsh_installcheck.rehearsal.faults import Fault, before_the_start, broken_today_too, faults_of, findings_of, item_at
from dsh_installcheck.rehearsal.losses import History, findings_of_history, history_of
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.search import dependents
from dsh_installcheck.report.upgrade import culprit_in_words

LACKS_ACCESS = "It needs something that the copy does not have, such as a key or a network"


@dataclass(frozen=True)
class Rejected:
    """Another version of a plugin that does not help. Without a `version`, `why` says why none was tried."""

    of: Item
    version: str
    why: str


@dataclass
class Culprit:
    members: list[Item]
    removed: list[Item]
    findings: list[Finding]
    # `fix` is the other version that works, and `tried` has those that do not.
    fix: Item | None = None
    tried: list[Rejected] = field(default_factory=list)
    # True if the plugin could not even be added.
    refused: bool = False

    @property
    def names(self) -> str:
        return " and ".join(item.title for item in self.members)

    def in_words(self, files: Sequence[str] = ()) -> str:
        """`files` are the paths of the members that are data."""
        check = self.findings[0].check
        check = "install.add" if self.refused and not check.startswith("admission.") else check
        plugins = [f"{item.name} {item.version}" for item in self.members if item.kind not in ("entry", "data")]
        return culprit_in_words(check, plugins, [item.title for item in self.members if item.kind == "entry"], files)


@dataclass
class Conclusion:
    record: Rehearsal
    culprits: list[Culprit] = field(default_factory=list)
    # Why an item could not be tried, by the item's key.
    untried: dict[str, Finding] = field(default_factory=dict)
    # Each warning comes with its item's key, or with "" if it belongs to no item.
    warnings: list[tuple[str, Finding]] = field(default_factory=list)
    # The items that were left out because they need a culprit.
    casualties: list[Item] = field(default_factory=list)
    # The entries of the user's patches that the new dsh drops, which does no harm.
    idle: list[Item] = field(default_factory=list)
    # Why the rest is not known to work.
    doubts: list[Finding] = field(default_factory=list)
    conversed: bool = False
    history: History = field(default_factory=History)

    def verdict_of(self, item: Item) -> Verdict:
        writers = (name for loss in self.history.lost("events") for name in loss.stored.writers)
        if any(item in culprit.members for culprit in self.culprits) or item.name in writers:
            return "fail"
        return "inconclusive" if self.doubts or item.key in self.untried or item in self.casualties else "pass"


def rehearse(attempt: Attempt) -> Iterator[Finding]:
    if (conclusion := conclude(attempt)) is None:
        yield finding("tool.error", "The record holds no rehearsal.")
        return
    record = conclusion.record
    for culprit in conclusion.culprits:
        for found in culprit.findings:
            yield structs.replace(found, message=f"{culprit.names}: {found.message}")
    yield from (*conclusion.untried.values(), *conclusion.doubts, *findings_of_history(conclusion.history, record))
    for key, found in conclusion.warnings:
        yield structs.replace(found, message=f"{record.item(key).title}: {found.message}") if key else found
    if record.has_unread_store:
        yield finding("rehearsal.untried", "The conversations are in a store that this tool cannot read.")
    if record.keeps_data_apart:
        yield finding("rehearsal.data-apart", "The plugins were not tried with the settings, data and conversations.")


def summarise(attempt: Attempt, result: Result) -> None:
    record = attempt.inside(facts.FOLDER).journal.data(facts.NOTE, Rehearsal)
    if record and record.trials and result.observed == "pass":
        whole = trial_attempt(attempt, record, record.trials[0])
        result.operations["start"] = "passed"
        summarise_conversation(whole, result)
        result.use["toggle"] = "unknown"


def conclude(attempt: Attempt) -> Conclusion | None:
    record = attempt.inside(facts.FOLDER).journal.data(facts.NOTE, Rehearsal)
    if record is None:
        return None
    blind = {found.cause for found in judge_stages(attempt, [sequence.CALIBRATE]) if found.cause}
    attempt, conclusion = replace(attempt, distrusted=attempt.distrusted | blind), Conclusion(record)
    updates = {update.item for update in chain(record.alternatives, *(one.updates for one in record.suspicions))}
    for item in (item for item in record.items if item.added and item.key not in updates):
        _judge_addition(attempt, conclusion, item)
    for suspicion in record.suspicions:
        _judge_suspicion(attempt, conclusion, suspicion)
    _judge_rest(attempt, conclusion)
    conclusion.history = history_of(attempt, record)
    return conclusion


def own_faults(attempt: Attempt, record: Rehearsal, suspicion: Suspicion) -> list[Fault]:
    faults = [fault for fault in faults_of(attempt, record, record.trial(suspicion.trial)) if fault.is_the_profiles]
    return [fault for fault in faults if not suspicion.named or (fault.named and fault.suspects == suspicion.members)]


def _judge_addition(attempt: Attempt, conclusion: Conclusion, item: Item) -> None:
    addition = item_attempt(attempt, conclusion.record, item)
    faults = errors(excuse_other_platform(addition, judge_stages(addition, ADDITION)))
    if own := [fault for fault in faults if blame_of(fault) == "plugin"]:
        conclusion.culprits.append(culprit := Culprit([item], [item], own, refused=True))
        _judge_updates(
            attempt, conclusion.record, culprit, [one for one in conclusion.record.alternatives if one.of == item.key]
        )
    elif faults:
        conclusion.untried[item.key] = _untried(item.name, faults[0].message, faults[0].log)


def _judge_suspicion(attempt: Attempt, conclusion: Conclusion, suspicion: Suspicion) -> None:
    record, faults = conclusion.record, own_faults(attempt, conclusion.record, suspicion)
    removed = [record.item(key) for key in suspicion.removed]
    if not faults:
        return
    first = faults[0].finding
    if (culprit := culprit_of(attempt, record, suspicion)) is None:
        conclusion.idle += removed
        conclusion.warnings.append((removed[0].key, first))
    elif reason := excuse_for(attempt, record, suspicion):
        conclusion.untried |= {one.key: _untried(one.title, f"{reason}: {first.message}", first.log) for one in removed}
    else:
        _judge_updates(attempt, record, culprit, suspicion.updates)
        conclusion.culprits.append(culprit)


def culprit_of(attempt: Attempt, record: Rehearsal, suspicion: Suspicion) -> Culprit | None:
    """Return None if all that the trial holds against the suspects is a warning."""
    members, removed = ([record.item(key) for key in keys] for keys in (suspicion.members, suspicion.removed))
    if not (found := errors(fault.finding for fault in own_faults(attempt, record, suspicion))):
        return None
    culprit, first = Culprit(members, removed, found), found[0]
    if sum(item.kind not in ("entry", "data") for item in members) > 1:
        message = f"Each works alone. Together: {first.message}"
        culprit.findings.insert(0, finding("neighbour.clash", message, log=first.log, cause=culprit.names))
    elif members[0].kind == "plugin":
        # Node names only the first import that is gone.
        of_code = judge_stages(item_attempt(attempt, record, members[0]), [sequence.CODE])
        culprit.findings += [one for one in errors(of_code) if one not in culprit.findings]
    return culprit


def excuse_for(attempt: Attempt, record: Rehearsal, suspicion: Suspicion) -> str | None:
    """Say why a suspect could not be tried, if the evidence shows that it may not be at fault."""
    faults = own_faults(attempt, record, suspicion)
    if all(fault.finding.check == "host.missing-part" for fault in faults):
        return "It needs a part of this build of dsh that is broken"
    foreign = (other_platform(item_attempt(attempt, record, record.item(key))) for key in suspicion.members)
    if all(may_be_the_platforms(fault.finding) for fault in faults) and (reason := next(filter(None, foreign), None)):
        return reason
    if (lack := suspected_lack(attempt, record, suspicion)) is None:
        return None
    if suspicion.present_trial is None:
        return f"{lack}. Your present dsh was not found, so name it with --from to compare"
    there = faults_of(attempt, record, record.trial(suspicion.present_trial))
    alike = any(one.lacks_something or one.wants_a_service or any(map(one.is_like, faults)) for one in there)
    if lack == LACKS_ACCESS:
        alike = any(one.lacks_something for one in there)
    return f"{lack}, and fails so on dsh {record.present} too" if alike else None


def suspected_lack(attempt: Attempt, record: Rehearsal, suspicion: Suspicion) -> str | None:
    """Say what the user has and the copy may have lacked. The present dsh then decides."""
    faults, data = own_faults(attempt, record, suspicion), [record.item(key) for key in suspicion.members]
    data = [item for item in data if item.kind == "data"]
    if record.app and all(fault.wants_a_service for fault in faults):
        return f"It waits for a service that may be {record.app}'s own"
    if any(item.has_secret or item.is_partial for item in data):
        return "It needs data of which the copy has only a part, or has stand-ins for the secrets"
    # A failure that needs the user's own data, or two plugins that each start alone, is not for the lack of something.
    clash = sum(record.item(key).kind == "plugin" for key in suspicion.members) > 1
    return LACKS_ACCESS if not (data or clash) and all(fault.lacks_something for fault in faults) else None


def cannot_load(attempt: Attempt, record: Rehearsal, item: Item) -> list[Finding]:
    """List the imports of a plugin that the host lacks. A service may still come from the app, so it does not count."""
    found = errors(judge_stages(item_attempt(attempt, record, item), [sequence.CODE]))
    return [one for one in found if one.check == "api.load" and "service" not in one.cause]


def _judge_updates(attempt: Attempt, record: Rehearsal, culprit: Culprit, updates: Sequence[Update]) -> None:
    for update in updates:
        old, new = record.item(update.of), record.item(update.item) if update.item else None
        if new is None:
            culprit.tried.append(Rejected(old, "", update.remark))
            continue
        if update.trial is None:
            found = cannot_load(attempt, record, new) or errors(
                judge_stages(item_attempt(attempt, record, new), ADDITION)
            )
        else:
            found = [fault.finding for fault in faults_of(attempt, record, record.trial(update.trial))]
        if found or update.trial is None:
            culprit.tried.append(Rejected(old, new.version, found[0].message if found else ""))
        else:
            culprit.fix = new


def _judge_rest(attempt: Attempt, conclusion: Conclusion) -> None:
    record = conclusion.record
    if record.rest is None:
        conclusion.doubts.append(finding("tool.error", "The rehearsal did not finish."))
        return
    trial, rest = record.trial(record.rest), trial_attempt(attempt, record, record.trial(record.rest))
    gone = [*conclusion.untried, *(item.key for culprit in conclusion.culprits for item in culprit.removed)]
    gone += [item.key for item in conclusion.idle]
    lost = dependents([record.item(key) for key in record.asked], gone)
    conclusion.casualties = [record.item(key) for key in record.asked if key in lost]
    with_data = record.trial(record.conversations.rest) if record.conversations and record.conversations.rest else trial
    if set(record.asked) - {*trial.members, *with_data.members, *gone, *lost} or not trial.full:
        conclusion.doubts.append(finding("tool.error", "No try shows that all the rest works."))
    later = [
        one for one in record.trials if one.of_conversations and not one.on_present and one.members == with_data.members
    ]
    for fault in [fault for one in (trial, with_data, *later[:1]) for fault in faults_of(attempt, record, one)][:1]:
        message = f"A fault could not be traced to a plugin, or did not show twice: {fault.finding.message}"
        unexplained = finding("rehearsal.unexplained", message, log=fault.finding.log)
        conclusion.doubts.append(unexplained if fault.is_the_profiles else fault.finding)
    if before_the_start(attempt, record, trial):
        return
    if record.conversations and record.conversations.advised is None and not conclusion.doubts:
        conclusion.doubts.append(finding("tool.error", "The old conversations were not tried."))
    _judge_warnings(attempt, conclusion, trial)
    first_use = conversations(rest.journal, layout.BOOT).use
    conclusion.conversed = bool(first_use and first_use.turn.completed)
    if not (rest.holds_sessions or conclusion.doubts):
        message = (
            f"No conversation was held: dsh {attempt.cell.host.version} holds none in this profile, plugins or not."
        )
        conclusion.warnings.append(("", finding("use.unobserved", message)))


def _judge_warnings(attempt: Attempt, conclusion: Conclusion, trial: Trial) -> None:
    record = conclusion.record
    plugins = [item for item in map(record.item, trial.members) if item.kind == "plugin"]
    for item in plugins:
        of_code = judge_stages(item_attempt(attempt, record, item), [sequence.CODE])
        # The plugin's rows have started, which overrules any prediction that its code cannot load.
        conclusion.warnings += [
            (item.key, found)
            for found in of_code
            if found.check == "api.absent" or has_trait(found.check, "untried-part")
        ]
    users = {
        f"{reference.owner}.{reference.name}": item.key
        for item in reversed(plugins)
        for reference in reading_of(attempt, record, item).references
    }
    used = record.trial(trial.used_in or trial.number)
    seen = [found for one in {used.number: used, trial.number: trial}.values() for found in _seen(attempt, record, one)]
    for found in {(found.check, found.message): found for found in seen}.values():
        key = item_at(found, record.items) or users.get(found.cause, "")
        is_plugins_warning = found.severity == "warning" and checks()[found.check].blame == "plugin"
        if (is_plugins_warning or has_trait(found.check, "untried-part")) and key in ("", *trial.members):
            conclusion.warnings.append((key, found))
    for fault in broken_today_too(attempt, record, used):
        found = restated("rehearsal.already-broken", f"This fails on dsh {record.present} too", fault.finding)
        conclusion.warnings.append((fault.suspects[0] if len(fault.suspects) == 1 else "", found))


def _seen(attempt: Attempt, record: Rehearsal, trial: Trial) -> list[Finding]:
    return findings_of(trial_attempt(attempt, record, trial), trial)


def _untried(name: str, reason: str, log: str) -> Finding:
    return finding("rehearsal.untried", f"{name} could not be tried. {reason}", log=log)


JUDGE = sequence.Judge({sequence.PROCEDURE: rehearse}, summarise)
