"""Pin every plugin and host, and name the cells."""

import os
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec import structs

from dsh_installcheck.bundle.identity import PART_SEPARATOR
from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.bundle.recorder import Recorder
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.formats.host_spec import parse_host
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.formats.market_index import Offer
from dsh_installcheck.plan.hosts import DECLARED, HostExpander
from dsh_installcheck.plan.model import Cell, HostRef, Plan
from dsh_installcheck.provision.plugins.spec import (
    PluginRef,
    entry_problem,
    fetch_manifest,
    pin_plugin,
    pin_together,
    plugin_kind,
    split_spec,
)
from dsh_installcheck.provision.provisioner import FETCHES_AT_ONCE, Provisioner
from dsh_installcheck.provision.toolchain.node import node_request
from dsh_installcheck.provision.toolchain.tools import pnpm_request, provide_tools
from dsh_installcheck.scenario.model import Scenario

PROGRESS_SECONDS = 5
BATCH = 1000
_Pinned = tuple[PluginRef, Manifest | None]
# The plugins to check, by their specs. One from a market's index comes with all its versions.
Wanted = Mapping[str, Sequence[Offer]]


def build_plan(provisioner: Provisioner, scenario: Scenario, wanted: Wanted, *, fleet: bool) -> Plan:
    """Pin the plugins and hosts. A bad plugin raises InputError, except in a fleet, where it becomes a result."""
    for host in (*scenario.hosts, *scenario.session.resume_on):
        parse_host(host)
    nodes: list[str | None] = [*dict.fromkeys(map(node_request, scenario.node))] or [None]
    scenario = structs.replace(scenario, pnpm=scenario.pnpm and pnpm_request(scenario.pnpm))
    _check_inputs(provisioner, scenario)
    wants_manifest, expander = not scenario.hosts or DECLARED in scenario.hosts, HostExpander(provisioner)
    pin_all = partial(_pin_all, provisioner, tolerant=fleet, wants_manifest=wants_manifest)
    pinned = pin_all(list(wanted))
    pairs = [(spec, host) for spec in wanted for host in expander.hosts(scenario.hosts, pinned[spec][1])]
    pairs = _newest_that_admit(provisioner, wanted, pairs)
    pinned |= pin_all(list(dict.fromkeys(spec for spec, _ in pairs if spec not in pinned)))
    unique = {(pinned[spec][0].source, host.spec): (*pinned[spec], host) for spec, host in pairs}.values()
    cells = _with_ids(
        [
            Cell("", ref, host, node, bool(wants_manifest and claims and claims.is_declared_incompatible(host.version)))
            for ref, claims, host in unique
            for node in nodes
        ]
    )
    if not cells:
        raise InputError("The hosts that were asked for select no release.")
    return Plan(
        _with_suite_folders(scenario, list({ref.source: ref for ref, _, _ in unique}.values())),
        cells,
        [_pin(provisioner, spec)[0] for spec in scenario.neighbours],
        _pin(provisioner, scenario.upgrade_from)[0] if scenario.upgrade_from else None,
        expander.hosts(scenario.session.resume_on, None) if scenario.session.resume_on else [],
        _pin(provisioner, scenario.session.resume_with)[0] if scenario.session.resume_with else None,
    )


def _newest_that_admit(
    provisioner: Provisioner, wanted: Wanted, pairs: list[tuple[str, HostRef]]
) -> list[tuple[str, HostRef]]:
    """Give each host the newest version of a plugin that admits it. If the index has none, the newest stays."""
    asked = [(host.version, offer.dsh_range) for spec, host in pairs if len(wanted[spec]) > 1 for offer in wanted[spec]]
    admits = dict(zip(asked, provide_tools(provisioner).satisfies(asked), strict=True)) if asked else {}
    return [
        (next((offer.spec for offer in wanted[spec] if admits.get((host.version, offer.dsh_range))), spec), host)
        for spec, host in pairs
    ]


def _pin_all(
    provisioner: Provisioner, specs: Sequence[str], *, tolerant: bool, wants_manifest: bool
) -> dict[str, _Pinned]:
    pin = partial(_pin, tolerant=tolerant, wants_manifest=wants_manifest)
    if len(specs) == 1:
        return {specs[0]: pin(provisioner, specs[0])}

    def pin_apart(spec: str) -> tuple[_Pinned, Recorder]:
        own = provisioner.with_own_journal(quiet=True)
        return pin(own, spec), own.recorder

    pinned: dict[str, _Pinned] = {}
    told, threads = time.monotonic(), ThreadPoolExecutor(FETCHES_AT_ONCE)
    try:
        for start in range(0, len(specs), BATCH):
            batch = specs[start : start + BATCH]
            known = pin_together(provisioner, batch, wants_manifest=wants_manifest)
            others = threads.map(pin_apart, [spec for spec in batch if spec not in known])
            for spec in batch:
                if (result := known.get(spec)) is None:
                    result, recorder = next(others)
                    provisioner.recorder.include(f"entry-{len(pinned) + 1}", recorder)
                pinned[spec] = result
                if time.monotonic() - told >= PROGRESS_SECONDS:
                    provisioner.recorder.announce(f"Looked up {len(pinned):,} of {len(specs):,} plugins")
                    told = time.monotonic()
    finally:
        threads.shutdown(cancel_futures=True)
    return pinned


def _pin(provisioner: Provisioner, spec: str, *, tolerant: bool = False, wants_manifest: bool = False) -> _Pinned:
    try:
        ref, manifest = pin_plugin(provisioner, spec)
        return ref, manifest or (fetch_manifest(provisioner, ref) if wants_manifest else None)
    except UnavailableError as error:
        kind, problem = plugin_kind(spec), Problem.of(error)
    except Exception as error:
        if not tolerant:
            raise
        kind, problem = "unusable", entry_problem(error)
    name, version = split_spec(spec) if kind == "registry" else (Path(spec).name or spec, "")
    # A path of this machine must not reach the evidence.
    for path in (os.path.realpath(spec), spec) if kind == "unusable" and "\0" not in spec else ():
        problem.message = problem.message.replace(path, name) if Path(path).is_absolute() else problem.message
    return PluginRef(kind, spec, name[:200], version, problem), None


def _check_inputs(provisioner: Provisioner, scenario: Scenario) -> None:
    for path in filter(None, [scenario.user_patch, *scenario.files]):
        if not Path(path).is_file():
            raise InputError(f"There is no file at {path}.")
    for folder in filter(None, (suite.cwd for suite in scenario.suite)):
        if not Path(folder).is_dir():
            raise InputError(f"There is no folder at {folder}.")
    if ranges := scenario.host_ranges:
        answers = provide_tools(provisioner).satisfies([("0.0.0", wanted) for wanted in ranges])
        if bad := [wanted for wanted, answer in zip(ranges, answers, strict=True) if answer is None]:
            raise InputError(f"The scenario's `hosts = {bad[0]!r}` is not a version range, such as '>=0.1.5-rc.1'.")


def _with_suite_folders(scenario: Scenario, plugins: Sequence[PluginRef]) -> Scenario:
    """Give each suite a default folder: the plugin's folder if there is one, and otherwise the working folder."""
    default = plugins[0].source if len(plugins) == 1 and plugins[0].kind == "folder" else os.fspath(Path.cwd())
    return structs.replace(
        scenario, suite=[structs.replace(suite, cwd=suite.cwd or default) for suite in scenario.suite]
    )


def _with_ids(cells: list[Cell]) -> list[Cell]:
    """Give each cell its id, which is its folder name, log heading and shard key. Equal ids are numbered."""
    taken: Counter[str] = Counter()
    for cell in cells:
        plugin = "-".join(filter(None, (cell.plugin.name.lstrip("@"), cell.plugin.version)))
        parts = [plugin, f"{cell.host.source}-{cell.host.label}", *([f"node{cell.node}"] if cell.node else [])]
        name = PART_SEPARATOR.join(re.sub(r"[^A-Za-z0-9.-]+", "-", part).strip(".-") or "unnamed" for part in parts)
        if len(name) > 150:
            name = f"{name[:140]}-{data_digest(name)[:8]}"
        taken[name.lower()] += 1
        cell.id = name if taken[name.lower()] == 1 else f"{name}_{taken[name.lower()]}"
    return cells
