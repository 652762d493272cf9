"""The values of a scenario and of a user's patch that no bundle may hold."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import msgspec
from msgspec import structs

from dsh_installcheck.bundle.private import Private, words_of_host
from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.bundle.traces import SHORTEST_SECRET
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.archive import archive_files
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.formats.secrets import secrets_in
from dsh_installcheck.formats.user_patch import UserPatch
from dsh_installcheck.provision.plugins.fetch import PackedPlugin
from dsh_installcheck.run.baseline import baseline_control
from dsh_installcheck.run.workspace import Testbed
from dsh_installcheck.scenario.model import Scenario
from dsh_installcheck.scenario.portable import portable

# Scenario keys whose texts can be hidden. They are compared inside the host, so the judge does not need them.
FREE_TEXT = ("config", "expect", "turn", "when", "dialogue", "step", "suite")
# The keys inside FREE_TEXT whose values the judge does need: names and fixed choices.
NAMES = ("rows", "services", "tools", "tool", "hosts", "profile", "outcome", "check", "method")
STRETCH_ROUNDS = 200_000


def private_values(scenario: Scenario, patch: UserPatch | None) -> list[str]:
    routes = [
        route
        for expect in (scenario.expect, *(w.expect for w in scenario.when))
        if expect
        for route in expect.route or ()
    ]
    secrets = secrets_in([scenario.config, [route.headers for route in routes]])
    return [*(patch.values if patch else ()), *scenario.env.values(), *secrets]


def private_digest(scenario: Scenario, patch: UserPatch | None) -> str:
    """Digest the private values, to tell two runs apart. The hash is slow, so that guessing a value is slow too."""
    values = msgspec.json.encode([patch and patch.text, scenario.env], order="sorted")
    return hashlib.pbkdf2_hmac("sha256", values, b"dsh-installcheck", STRETCH_ROUNDS).hex()


def scrubbed_scenario(scenario: Scenario, patch: UserPatch | None) -> Scenario:
    """The scenario as a record holds it."""
    recorded = portable(scenario)
    if not (values := private_values(scenario, patch)):
        return recorded
    # A route's path must still start with a slash.
    redact = Redactor(private=Private(value.lstrip("/") for value in values))
    data = msgspec.to_builtins(recorded)
    cleaned = {key: redact.data(data[key], kept=() if key == "config" else NAMES) for key in FREE_TEXT if key in data}
    cleaned["config"] = dict(
        zip(scenario.config, cast(dict[str, object], cleaned.get("config", {})).values(), strict=True)
    )
    return msgspec.convert(data | cleaned, Scenario)


def private_for(testbed: Testbed, plugins: Sequence[PackedPlugin], patch: UserPatch | None) -> Private | None:
    """Gather the user's values. A control without those values shows which words are the host's."""
    scenario = testbed.scenario
    if scenario.depth == "scan" or not (values := private_values(scenario, patch)):
        return None
    bare = replace(testbed, scenario=structs.replace(scenario, env={}), user_patch=None, neighbours=())
    patches = [
        *(plugin.package.patch for plugin in plugins),
        *(entry.patch for entry in (patch.entries if patch else ())),
    ]
    public = [
        *words_of_host(baseline_control(bare, "").journal),
        *(name for plugin in plugins for name in (plugin.record.name, plugin.record.version, *plugin.package.digests)),
        *(name for one in patches for name in one.names),
        *scenario.expect.services,
        *scenario.expect.tools,
    ]
    return Private(values, public)


def refuse_packed_values(plugin: PackedPlugin, tarball: Path, scenario: Scenario) -> None:
    """Refuse a tarball that holds the scenario's values or the user's patch, since a bundle stores it unchanged."""
    patch = scenario.user_patch and file_digest(Path(scenario.user_patch))
    own_patches = plugin.package.manifest.patches
    leaking = [name for name, digest in plugin.package.digests.items() if digest == patch and name not in own_patches]
    settings = [
        (name.encode(), value.encode()) for name, value in scenario.env.items() if len(value) >= SHORTEST_SECRET
    ]
    for _, file, _, content in archive_files(tarball, tarball.name) if settings else ():
        text = content.read() if file.endswith(".toml") else b""
        leaking += [file] if any(name in text and value in text for name, value in settings) else []
    if leaking:
        raise InputError(
            f"{leaking[0]} has your own values, and is packed with {plugin.record.name}, so the bundle would hold them."
            ' Move it out of the folder, or leave it out with "files" in package.json.'
        )
