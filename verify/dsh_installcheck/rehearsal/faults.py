"""Find the faults in one trial, and the items that they point to. The search and the judge share this code."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from dsh_installcheck import sequence
from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.record import Finding
from dsh_installcheck.catalogue import blame_of, check_of, errors, finding, has_trait
from dsh_installcheck.checks.browser.facts import VISIT, Visit
from dsh_installcheck.facts.attempt import Attempt
from dsh_installcheck.formats import user_patch
from dsh_installcheck.formats.messages import (
    CONNECTION_CODE,
    PATCH_WARNING,
    REFUSAL,
    SKIPPED_BUNDLE,
    listed,
)
from dsh_installcheck.judge.faults import machine_fault
from dsh_installcheck.judge.network import wanted_network
from dsh_installcheck.judge.stages import judge_stages
from dsh_installcheck.rehearsal.facts import (
    COMPOSED,
    FIRST_START,
    SOUGHT,
    TRIAL,
    Composed,
    Depth,
    Item,
    Part,
    Rehearsal,
    Trial,
    item_attempt,
    stages_in_use,
    trial_attempt,
)
from dsh_installcheck.rehearsal.histories import broken_by_plugins

# These error codes mean that the copy lacks a file, a program or a connection.
LACK_CODE = re.compile(rf"\bE(?:NOENT|ACCES|ROFS)\b|{CONNECTION_CODE.pattern}")
WAITING = re.compile(r"wait(?:s|ing) for (?:the )?service")


@dataclass(frozen=True)
class Fault:
    finding: Finding
    # The items that the finding mentions. This is a hint, not proof.
    suspects: list[str]
    # True if the host, or the item's own code, shows that this one item is at fault.
    named: bool = False
    # True if there is evidence that the plugin wanted something of the user's which the copy does not have.
    lacks_something: bool = False

    @property
    def is_the_profiles(self) -> bool:
        return blame_of(self.finding) == "plugin" or self.finding.check == "host.missing-part"

    @property
    def part(self) -> Part | None:
        """The part of a full trial that shows this fault, if one alone does."""
        parts: tuple[Part, ...] = ("features", "browser")
        return next((part for part in parts if part in check_of(self.finding.check).steps), None)

    @property
    def leaves_dsh_usable(self) -> bool:
        return has_trait(self.finding.check, "of-one-feature")

    @property
    def wants_a_service(self) -> bool:
        return has_trait(self.finding.check, "may-wait") and bool(WAITING.search(self.finding.message))

    def is_like(self, other: "Fault") -> bool:
        mine, theirs = (re.sub(r"\d+|[@\w./-]*[/-][\w./-]*", "", one.finding.cause) for one in (self, other))
        same = self.finding.check == other.finding.check
        return same and (mine == theirs or has_trait(self.finding.check, "of-whole-host"))


def faults_of(parent: Attempt, record: Rehearsal, trial: Trial) -> list[Fault]:
    usual = _usual_faults(parent, record, trial)
    return [fault for fault in _observed(parent, record, trial) if not _is_among(record, fault, usual)]


def broken_today_too(parent: Attempt, record: Rehearsal, trial: Trial) -> list[Fault]:
    usual = _usual_faults(parent, record, trial)
    return [fault for fault in _observed(parent, record, trial) if _is_among(record, fault, usual)]


def _is_among(record: Rehearsal, fault: Fault, usual: Sequence[Fault]) -> bool:
    """Two plugins can fail with the same words, and one's fault does not excuse the other's."""
    mine, *theirs = ({record.item(key).name for key in one.suspects} for one in (fault, *usual))
    return any(
        fault.is_like(one) and (mine & names or not (mine and names)) for one, names in zip(usual, theirs, strict=True)
    )


def _observed(parent: Attempt, record: Rehearsal, trial: Trial) -> list[Fault]:
    if early := before_the_start(parent, record, trial):
        return early
    attempt, items = trial_attempt(parent, record, trial), [record.item(key) for key in trial.members]
    stacks = _stacks(attempt)
    faults = [
        Fault(
            found,
            _placed(found, items) or _mentioned(found.message, items) or _in_stack(stacks, items),
            lacks_something=_lacks_something(attempt, found),
        )
        for found in errors(findings_of(attempt, trial))
    ]
    if trial.of_conversations and not faults:
        faults = [Fault(found, _in_stack(stack, items)) for found, stack in broken_by_plugins(parent, record, trial)]
    # A trial of one plugin has its name taken out of each cause, and a trial of several has not.
    for fault in faults:
        fault.finding.cause = fault.finding.cause.replace("<plugin>", attempt.name)
    return faults


def _usual_faults(parent: Attempt, record: Rehearsal, trial: Trial) -> list[Fault]:
    """List the faults that are no reason to blame a trial's plugins, since a control has them too."""
    if trial.on_present:
        return []
    if trial.of_conversations:
        bare = record.conversations and record.conversations.bare
        return _observed(parent, record, record.trial(bare)) if bare else []
    today = [fault for usual in record.usual_trials for fault in _observed(parent, record, usual)]
    # A fault that leaves dsh usable, and that the present dsh has too, prevents no upgrade.
    return [fault for fault in today if fault.leaves_dsh_usable]


def _lacks_something(attempt: Attempt, found: Finding) -> bool:
    cause, journal = found.cause or found.message, attempt.journal
    if not has_trait(found.check, "of-running-code") or found.mistake:
        return False
    return bool(LACK_CODE.search(cause) or wanted_network(attempt, found) or journal.data(SOUGHT, list[str]))


def findings_of(attempt: Attempt, trial: Trial) -> list[Finding]:
    found = judge_stages(attempt, stages_at_start(trial.depth))
    return found if errors(found) else found + judge_stages(attempt, stages_in_use(attempt, trial))


def stages_at_start(depth: Depth) -> Sequence[sequence.Stage]:
    return {"full": TRIAL, "restart": TRIAL, "conversations": FIRST_START[:1]}.get(depth, FIRST_START)


def has_cleared(parent: Attempt, record: Rehearsal, trial: Trial, members: Collection[str]) -> bool:
    """Whether a trial has tried the features and the page of these members, and found fault only with others."""
    if trial.depth != "full" or trial.on_present or not set(members) <= set(trial.members):
        return False
    faults, items = faults_of(parent, record, trial), [record.item(key) for key in members]
    # One error hides another of the same words, so none of the page's stacks may pass through a member.
    page = trial_attempt(parent, record, trial).apart(layout.BROWSER).journal
    errors_in_page = [fault.stack for fault in (page.data(VISIT, Visit) or Visit()).faults]
    errors_in_page.append((page.raw(layout.report_file(layout.BROWSER)) or b"").decode(errors="replace"))
    return not _in_stack("".join(errors_in_page), items) and all(
        fault.leaves_dsh_usable
        and fault.suspects
        and not fault.finding.fatal
        and set(fault.suspects).isdisjoint(members)
        for fault in faults
    )


def item_at(found: Finding, items: Sequence[Item]) -> str:
    """Return the key of the item in whose code a finding is placed, or an empty text."""
    return next(iter(_placed(found, items)), "")


def before_the_start(parent: Attempt, record: Rehearsal, trial: Trial) -> list[Fault]:
    """List the faults that the dump and the code show, before the host is started."""
    attempt, items = trial_attempt(parent, record, trial), [record.item(key) for key in trial.members]
    journal, step = attempt.journal, layout.DUMP_ADDED
    if not journal.succeeded(step):
        message = f"dsh cannot put the profile together: {attempt.explain(journal, step)}"
        found = machine_fault(journal, step) or finding("rows.dump", message, log=journal.log_path(step))
        return [Fault(found, _mentioned(journal.stderr(step), items))]
    if trial.on_present:
        return []
    # Skipped plugins are reported first and alone, since a patch entry may target a row of such a plugin.
    return (
        list(_skipped(attempt, items))
        or [*_stale(attempt, record, items), *_browser_half_faults(parent, record, items)]
        or list(_duplicates(attempt, items))
    )


def _skipped(attempt: Attempt, items: Sequence[Item]) -> Iterator[Fault]:
    journal, version = attempt.journal, attempt.cell.host.version
    skipped, log = dict(SKIPPED_BUNDLE.findall(journal.stderr(layout.DUMP_ADDED))), journal.log_path(layout.DUMP_ADDED)
    for item in (item for item in items if item.name in skipped):
        if refusal := REFUSAL.search(skipped[item.name]):
            found = finding(
                "admission.refused", f"dsh {version} refuses {item.name}, which requires {refusal[1]}.", log=log
            )
        else:
            found = finding("rows.skipped", f"dsh {version} skips {item.name}: {skipped[item.name]}", log=log)
        yield Fault(found, [item.key], named=True)


def _stale(attempt: Attempt, record: Rehearsal, items: Sequence[Item]) -> Iterator[Fault]:
    journal = attempt.journal
    warnings = PATCH_WARNING.findall(journal.stderr(layout.DUMP_ADDED))
    dropped = [text for layer, text in warnings if layer.endswith(user_patch.FILE)]
    # An entry is not stale if it targets a row of a plugin that is installed but switched off.
    switched_off = any(item.kind == "library" and item.manifest.get("dsh", {}).get("bundle") for item in record.items)
    for item in (item for item in items if item.kind == "entry"):
        targets = [*(one.target for one in item.overrides), *(row.parents[0] for row in item.rows if row.parents)]
        for target in (target for target in targets if any(f'"{target}"' in text for text in dropped)):
            if not (switched_off and any(target in other.name for other in record.items if other.kind == "library")):
                message = f"dsh {attempt.cell.host.version} has no row {target}, and drops what is meant for it."
                log = f"{journal.folder}/{layout.DUMP_ADDED}.stderr"
                yield Fault(finding("rehearsal.stale-patch", message, log=log, cause=target), [item.key], named=True)
                break


def _browser_half_faults(parent: Attempt, record: Rehearsal, items: Sequence[Item]) -> Iterator[Fault]:
    """Report the faults that the code of a browser half shows. One of them would keep the whole page from loading."""
    for item in (item for item in items if item.kind == "plugin"):
        for found in errors(judge_stages(item_attempt(parent, record, item), [sequence.CODE])):
            # A desktop app has services of its own, so there the page must decide.
            if "browser " in found.cause and not (record.app and "service" in found.cause):
                yield Fault(found, [item.key], named=True)


def _duplicates(attempt: Attempt, items: Sequence[Item]) -> Iterator[Fault]:
    """Report rows that share an id. Newer hosts start despite them, and silently keep the last."""
    layers: dict[str, list[str]] = {}
    for row in attempt.journal.data(COMPOSED, list[Composed]) or []:
        layers.setdefault(row.id, []).append(row.layer)
    usual = [row.id for row in attempt.baseline]
    for row_id, sources in layers.items():
        if len(sources) > max(1, usual.count(row_id)):
            names = listed("your patch" if layer.startswith("<") else layer for layer in sources)
            message = f"The id {row_id} is used by {len(sources)} rows, from {names}."
            found = finding("rows.unique", message, log=attempt.journal.note_path(COMPOSED), cause=row_id)
            yield Fault(found, [item.key for item in items if any(row.id == row_id for row in item.rows)])


def _placed(found: Finding, items: Sequence[Item]) -> list[str]:
    return [item.key for item in items if found.at and found.at[0].startswith(f"{item.name}/")]


def _mentioned(text: str, items: Sequence[Item]) -> list[str]:
    words = {word.rstrip(".") for word in re.findall(r"[@\w][\w./@-]*", text)}
    return _in_stack(text, items) or [
        item.key for item in items if item.name in words or any(row.id in words for row in item.rows)
    ]


def _in_stack(text: str, items: Sequence[Item]) -> list[str]:
    return [item.key for item in items if f"/node_modules/{item.name}/" in text]


def _stacks(attempt: Attempt) -> str:
    journal, steps = attempt.journal, (layout.BOOT, layout.SECOND_START)
    # A rehearsal's page has a home of its own.
    reports = [journal.raw(layout.report_file(step)) or b"" for step in steps]
    reports.append(attempt.apart(layout.BROWSER).journal.raw(f"{VISIT}.json") or b"")
    return "".join([*map(journal.stderr, steps), *(report.decode(errors="replace") for report in reports)])
