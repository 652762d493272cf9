"""From a rehearsal's trials to its culprits."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from msgspec import structs

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding, Result, Verdict
from dsh_installcheck.catalogue import blame_of, checks, errors, finding
from dsh_installcheck.checks.conversation.judge import summarise as summarise_conversation
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.facts.conversation import conversations
from dsh_installcheck.judge.other_platform import excuse_other_platform, may_be_the_platforms, other_platform
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.rehearsal import facts
from dsh_installcheck.rehearsal.facts import ADDITION, Item, Rehearsal, Suspicion, Update, item_attempt, trial_attempt
from dsh_installcheck.rehearsal.faults import Fault, before_the_start, faults_of, findings_of
from dsh_installcheck.rehearsal.needs import reading_of
from dsh_installcheck.rehearsal.search import dependents

# These notes are shown because they change what a pass means.
UNOBSERVED_NOTES = ("use.unobserved", "api.unobserved", "browser.off", "browser.supplied")


@dataclass
class Culprit:
    members: list[Item]
    removed: list[Item]
    findings: list[Finding]
    # `fix` is the newer version that works. `tried` has each member whose update did not help, with the reason.
    fix: Item | None = None
    tried: list[tuple[Item, str]] = field(default_factory=list)
    # True if the plugin could not even be added.
    refused: bool = False

    @property
    def names(self) -> str:
        return " and ".join(item.name for item in self.members)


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
    # Why the rest is not known to work.
    doubts: list[Finding] = field(default_factory=list)
    conversed: bool = False

    def verdict_of(self, item: Item) -> Verdict:
        if any(item in culprit.members for culprit in self.culprits):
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
    yield from (*conclusion.untried.values(), *conclusion.doubts)
    for key, found in conclusion.warnings:
        yield structs.replace(found, message=f"{record.item(key).name}: {found.message}") if key else found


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
    updates = {update.item for suspicion in record.suspicions for update in suspicion.updates}
    for item in (item for item in record.items if item.added and item.key not in updates):
        _judge_addition(attempt, conclusion, item)
    for suspicion in record.suspicions:
        _judge_suspicion(attempt, conclusion, suspicion)
    _judge_rest(attempt, conclusion)
    return conclusion


def own_faults(attempt: Attempt, record: Rehearsal, suspicion: Suspicion) -> list[Fault]:
    faults = [fault for fault in faults_of(attempt, record, record.trial(suspicion.trial)) if fault.is_the_profiles]
    return [fault for fault in faults if not suspicion.named or (fault.named and fault.suspects == suspicion.members)]


def _judge_addition(attempt: Attempt, conclusion: Conclusion, item: Item) -> None:
    addition = item_attempt(attempt, conclusion.record, item)
    faults = errors(excuse_other_platform(addition, judge_stages(addition, ADDITION)))
    if own := [fault for fault in faults if blame_of(fault) == "plugin"]:
        conclusion.culprits.append(Culprit([item], [item], own, refused=True))
    elif faults:
        conclusion.untried[item.key] = _untried(item.name, faults[0].message, faults[0].log)


def _judge_suspicion(attempt: Attempt, conclusion: Conclusion, suspicion: Suspicion) -> None:
    record, faults = conclusion.record, own_faults(attempt, conclusion.record, suspicion)
    members, removed = ([record.item(key) for key in keys] for keys in (suspicion.members, suspicion.removed))
    if not faults:
        return
    culprit, first = Culprit(members, removed, [fault.finding for fault in faults]), faults[0].finding
    if reason := _excuse(attempt, record, suspicion, faults):
        conclusion.untried |= {
            item.key: _untried(item.name, f"{reason}: {first.message}", first.log) for item in removed
        }
        return
    if sum(item.kind != "entry" for item in members) > 1:
        message = f"Each works without the other{'s' * (len(members) > 2)}. Together: {first.message}"
        culprit.findings.insert(0, finding("neighbour.clash", message, log=first.log, cause=culprit.names))
    elif members[0].kind == "plugin":
        # Node names only the first import that is gone.
        of_code = judge_stages(item_attempt(attempt, record, members[0]), [sequence.CODE])
        culprit.findings += [found for found in errors(of_code) if found not in culprit.findings]
    for update in suspicion.updates:
        if remark := _why_no_fix(attempt, record, update):
            culprit.tried.append((record.item(update.of), remark))
        elif update.item:
            culprit.fix = record.item(update.item)
    conclusion.culprits.append(culprit)


def _excuse(attempt: Attempt, record: Rehearsal, suspicion: Suspicion, faults: list[Fault]) -> str | None:
    if all(fault.finding.check == "host.missing-part" for fault in faults):
        return "It needs a part of this build of dsh that is broken"
    foreign = (other_platform(item_attempt(attempt, record, record.item(key))) for key in suspicion.members)
    if all(may_be_the_platforms(fault.finding) for fault in faults) and (reason := next(filter(None, foreign), None)):
        return reason
    if not all(fault.lacks_something for fault in faults):
        return None
    lack = "It needs something that the copy does not have, such as a key or a network"
    if suspicion.present_trial is None:
        return f"{lack}. Your present dsh was not found, so name it with --from to compare"
    there = faults_of(attempt, record, record.trial(suspicion.present_trial))
    return (
        f"{lack}, and fails so on dsh {record.present} too" if any(fault.lacks_something for fault in there) else None
    )


def _why_no_fix(attempt: Attempt, record: Rehearsal, update: Update) -> str:
    if update.item is None:
        return update.remark
    new = record.item(update.item)
    found = errors(judge_stages(item_attempt(attempt, record, new), ADDITION))
    if update.trial is None:
        return f"its newest version, {new.version}, cannot be added. {found[0].message if found else ''}"
    faults = faults_of(attempt, record, record.trial(update.trial))
    return f"its newest version, {new.version}, fails too. {faults[0].finding.message}" if faults else ""


def _judge_rest(attempt: Attempt, conclusion: Conclusion) -> None:
    record = conclusion.record
    if record.rest is None:
        conclusion.doubts.append(finding("tool.error", "The rehearsal did not finish."))
        return
    trial, rest = record.trial(record.rest), trial_attempt(attempt, record, record.trial(record.rest))
    gone = [*conclusion.untried, *(item.key for culprit in conclusion.culprits for item in culprit.removed)]
    lost = dependents([record.item(key) for key in record.asked], gone)
    conclusion.casualties = [record.item(key) for key in record.asked if key in lost]
    if set(record.asked) - {*trial.members, *gone, *lost} or not trial.full:
        conclusion.doubts.append(finding("tool.error", "No trial shows that all the rest works."))
    for fault in faults_of(attempt, record, trial)[:1]:
        message = f"A fault could not be traced to a plugin, or did not show twice: {fault.finding.message}"
        unexplained = finding("rehearsal.unexplained", message, log=fault.finding.log)
        conclusion.doubts.append(unexplained if fault.is_the_profiles else fault.finding)
    if before_the_start(attempt, record, trial):
        return
    plugins = [item for item in map(record.item, trial.members) if item.kind == "plugin"]
    for item in plugins:
        of_code = judge_stages(item_attempt(attempt, record, item), [sequence.CODE])
        # The plugin's rows have started, which overrules any prediction that its code cannot load.
        conclusion.warnings += [
            (item.key, found) for found in of_code if found.check in ("api.absent", *UNOBSERVED_NOTES)
        ]
    for found in findings_of(rest, trial):
        if found.check in UNOBSERVED_NOTES or (found.severity == "warning" and checks()[found.check].blame == "plugin"):
            references = (
                (item.key, reference) for item in plugins for reference in reading_of(attempt, record, item).references
            )
            conclusion.warnings.append(
                (
                    next(
                        (key for key, reference in references if found.cause == f"{reference.owner}.{reference.name}"),
                        "",
                    ),
                    found,
                )
            )
    first_use = conversations(rest.journal, layout.BOOT).use
    conclusion.conversed = bool(first_use and first_use.turn.completed)
    if not (rest.holds_sessions or conclusion.doubts):
        message = (
            f"No conversation was held: dsh {attempt.cell.host.version} holds none in this profile, plugins or not."
        )
        conclusion.warnings.append(("", finding("use.unobserved", message)))


def _untried(name: str, reason: str, log: str) -> Finding:
    return finding("rehearsal.untried", f"{name} could not be tried. {reason}", log=log)


JUDGE = sequence.Judge({sequence.PROCEDURE: rehearse}, summarise)
