"""One attempt at a cell, as its record shows it. The runner reads it as it grows, and the judge once it is whole."""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import Protocol
from urllib.parse import unquote

from msgspec import structs

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.layout import Steps
from dsh_installcheck.bundle.observation import Report
from dsh_installcheck.bundle.record import AttemptRecord, CellRecord, Finding, Repair
from dsh_installcheck.facts.conversation import FALLBACK_PROFILE, FirstUse, conversations
from dsh_installcheck.formats.composition import Row
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.messages import gist, without_dispensable_failures
from dsh_installcheck.formats.package import Package
from dsh_installcheck.formats.patch import Patch
from dsh_installcheck.formats.versions import WEB_LAYER
from dsh_installcheck.scenario.model import Expect, Scenario, Session


class Source(Protocol):
    """Where an attempt is read from: a bundle, or a run that is still recording one."""

    def journal(self, folder: str, /) -> Journal: ...

    def package(self, sha256: str, /) -> Package: ...

    def lock(self, host_digest: str, /) -> str: ...


@dataclass(frozen=True, eq=False)
class WithPackage:
    """A source with one more package, which the bundle does not hold."""

    source: Source
    extra: Package

    def journal(self, folder: str) -> Journal:
        return self.source.journal(folder)

    def package(self, sha256: str) -> Package:
        return self.extra if sha256 == self.extra.sha256 else self.source.package(sha256)

    def lock(self, host_digest: str) -> str:
        return self.source.lock(host_digest)


@dataclass(frozen=True)
class Attempt:
    source: Source
    cell: CellRecord
    record: AttemptRecord
    # The workspace and the steps that a stage is about.
    workspace: str = layout.MAIN
    steps: Steps = field(default_factory=Steps)
    # The workspace name of a part of the attempt that has its own testbed. It prefixes the keys of the part's controls.
    scope: str = ""
    # The instruments that failed their calibration.
    distrusted: frozenset[str] = frozenset()
    # For the part of an attempt in another profile, the attempt in the cell's own.
    parent: "Attempt | None" = None

    @property
    def whole(self) -> "Attempt":
        return self.parent or self

    def apart(self, name: str) -> "Attempt":
        """Return this attempt in a further workspace, of which each profile and the second try have their own."""
        has_own = self.workspace == layout.EXEMPT or self.scope.startswith(layout.PROFILE)
        return self.inside(f"{self.scope or self.workspace}-{name}" if has_own else name)

    @property
    def second_try(self) -> "Attempt":
        """The part of this attempt in which a refused range or a blocked build is overridden."""
        return self.inside(layout.EXEMPT)

    def inside(self, workspace: str, steps: Steps | None = None) -> "Attempt":
        return replace(self, workspace=workspace, steps=steps or Steps())

    def in_profile(self, profile: str) -> "Attempt":
        cell = structs.replace(self.cell, profile=profile, scenario=self.for_profile(self.scenario, profile))
        scope = layout.PROFILE + profile
        return replace(self.inside(scope), cell=cell, scope=scope, parent=self.whole)

    def for_profile(self, scenario: Scenario, profile: str) -> Scenario:
        """Adapt the scenario to another profile. Turns are kept only if the cell's own cannot hold a session."""
        bare = structs.replace(
            scenario, expect=Expect(), turn=[], session=Session(), terminal=False, dialogue=[], step=[]
        )
        if profile != FALLBACK_PROFILE or self.holds_sessions:
            return bare
        expect = structs.replace(
            scenario.expect, rows=[], services=[], tools=[], call=[], route=[], page_text=[], selectors=[]
        )
        return structs.replace(bare, expect=expect, turn=scenario.turn, session=scenario.session)

    def alone(self) -> "Attempt":
        return replace(self.inside(layout.ALONE), cell=structs.replace(self.cell, neighbours=[]), scope=layout.ALONE)

    @property
    def journal(self) -> Journal:
        return self.source.journal(f"{self.record.folder}/{self.workspace}")

    @property
    def journals(self) -> list[Journal]:
        """The journal of each home in which the plugin was used, here and in the profile that converses."""
        parts = (self, *([self.conversing] if self.conversing is not self else []))
        return [one.journal for part in parts for one in (part, *map(part.apart, layout.APART))]

    def control(self, purpose: str) -> Journal:
        return self.source.journal(self.record.controls.get(self.scoped(purpose), layout.control_folder("absent")))

    def has_control(self, purpose: str) -> bool:
        return self.scoped(purpose) in self.record.controls

    def scoped(self, purpose: str) -> str:
        return f"{self.scope}/{purpose}".lstrip("/")

    @property
    def scenario(self) -> Scenario:
        return self.cell.scenario

    def ignores(self, found: Finding) -> bool:
        return not found.fatal and any(entry.check == found.check for entry in self.scenario.ignore)

    @property
    def boots(self) -> bool:
        return self.scenario.depth == "boot"

    @property
    def scans(self) -> bool:
        return self.scenario.depth == "scan"

    @property
    def converses(self) -> bool:
        return self.scenario.converses

    @property
    def uses(self) -> bool:
        return self.converses and self.scenario.use

    @property
    def control_first_use(self) -> FirstUse | None:
        return conversations(self.base, layout.BOOT).use

    @property
    def holds_sessions(self) -> bool:
        """Whether a conversation works in this profile without the plugin."""
        usual = self.control_first_use
        return bool(usual and usual.turn.completed and usual.turn.history and not usual.turn.history.error)

    @property
    def conversing(self) -> "Attempt":
        """The part of this attempt that holds the conversations: this one, or that of the fallback profile."""
        fallback = self.in_profile(FALLBACK_PROFILE)
        return fallback if not self.holds_sessions and fallback.has_control(layout.BASE) else self

    @property
    def restart_step(self) -> str:
        return layout.WITH_VARIABLE if self.journal.step(layout.WITH_VARIABLE) else layout.SECOND_START

    @property
    def name(self) -> str:
        return self.cell.plugin.name

    @functools.cached_property
    def package(self) -> Package:
        return self.source.package(self.cell.plugin.sha256)

    @property
    def manifest(self) -> Manifest:
        return self.package.manifest

    @property
    def patch(self) -> Patch:
        return self.package.patch

    @property
    def base(self) -> Journal:
        return self.control(layout.BASE)

    @property
    def baseline(self) -> list[Row]:
        return self.base.rows(layout.DUMP) or []

    @property
    def serves_page(self) -> bool:
        return any(row.layer == WEB_LAYER for row in self.baseline)

    @property
    def control_report(self) -> Report:
        return self.base.report(layout.BOOT) or Report("absent")

    @property
    def repairs(self) -> list[Repair]:
        return self.base.data(layout.REPAIRS, list[Repair]) or []

    def failed_step(self, control: Journal) -> str | None:
        """Return the first step at which a baseline control failed, or None if it worked."""
        names = [step.name for step in control.steps if layout.earlier_try("") not in step.name]
        required = [layout.DUMP, layout.ADD, layout.REMOVE, *([layout.BOOT] if self.boots else [])]
        boots = (layout.BOOT, layout.SECOND_START)
        worked = {name: (control.booted if name in boots else control.succeeded)(name) for name in (*names, *required)}
        return next((name for name, ok in worked.items() if not ok), None)

    def owns(self, row_id: str, name: str) -> bool:
        """Whether a row of a running host is the plugin's. A row without an id gets a random one at boot."""
        inserted = self.patch.inserted
        by_id = any(row.id == row_id and (row.name == name or row.name.startswith((".", "/"))) for row in inserted)
        return (
            by_id or self.manifest.owns(name) or any(row.name == name and not (row.id and row_id) for row in inserted)
        )

    def frames(self, stack: str) -> list[str]:
        """List the frames of a stack trace that are in the plugin's own files, as FILE:LINE:COLUMN, innermost first."""
        start = "" if self.package.members else f"{re.escape(self.name)}/"
        pattern = rf"/node_modules/{start}([^\n:?]{{1,500}})(?:\?[^\n:]{{0,500}})?:(\d+)(?::(\d+))?"
        found = re.findall(pattern, re.sub(r"\\+", "/", unquote(stack)))
        return [f"{file}:{line}:{column or 1}" for file, line, column in found if file in self.package.digests]

    def places(self, stack: str) -> list[str]:
        """List the plugin's own files and lines in a stack trace. Those that a source map gives come first."""
        if not (frames := self.frames(stack)):
            return []
        mapped = self.inside(layout.PLACES).journal.data(self.package.sha256[:12], dict[str, str]) or {}
        # A bundle also holds the code of the plugin's dependencies.
        sources = sorted(filter(None, map(mapped.get, frames)), key=lambda place: "node_modules/" in place)
        return list(dict.fromkeys([*sources[:4], *(frame.rpartition(":")[0] for frame in frames)]))[:5]

    def cause(self, error: str) -> str:
        """Return an error's first line without the plugin's name, so that reports can group plugins by cause."""
        first_line = error.strip().partition("\n")[0].removeprefix("Error: ")
        return re.sub(rf"(?<![\w-]){re.escape(self.name)}(?![\w-])", "<plugin>", first_line)

    def explain(self, journal: Journal, step: str) -> str:
        """Summarise the lines of a step's log that the control's boot log does not have."""
        ordinary = set(self.base.log(layout.BOOT).splitlines())
        log = journal.stderr(step) if layout.is_dump(step) else journal.log(step)
        return gist("\n".join(line for line in without_dispensable_failures(log).splitlines() if line not in ordinary))
