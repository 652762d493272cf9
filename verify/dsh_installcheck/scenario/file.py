"""Read a scenario file, and say plainly what is wrong with one."""

import difflib
import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.host_spec import with_host_file
from dsh_installcheck.formats.userfiles import read_toml
from dsh_installcheck.scenario.model import DirectCall, Expect, ExpectChanges, OwnProbe, Route, Scenario, Session

RESERVED_VARIABLES = (
    "HOME",
    "USERPROFILE",
    "DSH_HOME",
    "TMPDIR",
    "TEMP",
    "TMP",
    "PATH",
    "DEEPSEEK_BASE_URL",
    "DEEPSEEK_API_KEY",
)


def load_scenario(path: Path) -> Scenario:
    data = read_toml(path)
    from msgspec.inspect import type_info

    _refuse_unknown_keys(data, type_info(Scenario), str(path), "")
    return _anchored(
        validated({"name": os.fsencode(path.stem).decode(errors="replace")} | data, str(path)), path.resolve().parent
    )


def validated(data: dict[str, Any], label: str) -> Scenario:
    try:
        return msgspec.convert(data, Scenario)
    except msgspec.ValidationError as error:
        raise InputError(f"{label}: {str(error).replace('$.', '').replace(' - at ', ' at ')}.") from None


def check_coherence(scenario: Scenario) -> None:
    """Refuse expectations that nothing in the scenario could observe."""
    expects: list[Expect | ExpectChanges] = [scenario.expect, *(when.expect for when in scenario.when if when.expect)]
    about_turns = scenario.session != Session() or any(
        e.requests is not None or e.session_format is not None or e.request_text or e.log_text for e in expects
    )
    later: list[DirectCall | Route | OwnProbe] = [
        *(check for e in expects for check in (*(e.call or ()), *(e.route or ()))),
        *filter(None, [scenario.probe]),
    ]
    about_turns = about_turns or any(check.after_turns for check in later)
    if reserved := next((name for name in scenario.env if name.upper() in RESERVED_VARIABLES), None):
        raise InputError(f"The scenario cannot set {reserved}: the throwaway home and the scripted model need it.")
    if about_turns and not scenario.turn and not any(when.turn for when in scenario.when):
        raise InputError("The scenario has expectations about requests or the session, but no [[turn]].")
    if scenario.depth == "scan" and scenario.build:
        raise InputError("--depth scan runs nothing of the plugin, so it cannot build it; scan a built folder instead.")
    if scenario.only and not (scenario.depth == "boot" and scenario.use and scenario.features):
        raise InputError("--only calls a feature, so it cannot be used with --depth, --no-use or --no-features.")
    if scenario.session.resume_with and not scenario.session.resume_on:
        raise InputError("The scenario has resume-with, which needs the hosts of resume-on.")
    if scenario.dialogue and not scenario.terminal:
        raise InputError("The scenario has a [[dialogue]], which needs terminal = true.")
    for profile in (scenario.profile, *(when.profile for when in scenario.when)):
        if profile is not None and not is_profile_name(profile):
            raise InputError(f"{profile!r} is not a profile name; use letters, digits, dots and dashes.")


def is_profile_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]{0,63}", name)) and name != "node_modules"


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Scenario)
    # The types accept unknown keys, since bundles from later releases may have them. A scenario file may not.
    for definition in schema["$defs"].values():
        definition["additionalProperties"] = False
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def looks_like_path(spec: str) -> bool:
    is_url = "://" in spec
    return not is_url and (spec.startswith((".", "/", "~", "\\")) or spec.endswith((".tgz", ".tar.gz")))


def anchor_spec(spec: str, folder: Path) -> str:
    """Make a plugin that is a path absolute, and leave a registry spec or a URL as it is."""
    spec = spec.strip()
    path = _local(spec, folder)
    return path if looks_like_path(spec) or os.path.exists(path) else spec  # noqa: PTH110 - never raises


def _local(path: str, folder: Path) -> str:
    return str(folder / os.path.expanduser(path.replace("\\", "/")))  # noqa: PTH111 - never raises


def _anchored(scenario: Scenario, folder: Path) -> Scenario:
    def host(spec: str) -> str:
        return with_host_file(spec, lambda file: _local(file, folder))

    probe = scenario.probe and structs.replace(
        scenario.probe,
        module=_local(scenario.probe.module, folder),
        overlay=scenario.probe.overlay and _local(scenario.probe.overlay, folder),
        files=[_local(file, folder) for file in scenario.probe.files],
    )
    suites = [
        structs.replace(
            suite,
            cwd=suite.cwd and _local(suite.cwd, folder),
            source=suite.source
            and structs.replace(suite.source, repository=anchor_spec(suite.source.repository, folder)),
        )
        for suite in scenario.suite
    ]
    return structs.replace(
        scenario,
        plugin=scenario.plugin and anchor_spec(scenario.plugin, folder),
        hosts=[host(spec) for spec in scenario.hosts],
        neighbours=[anchor_spec(spec, folder) for spec in scenario.neighbours],
        upgrade_from=scenario.upgrade_from and anchor_spec(scenario.upgrade_from, folder),
        user_patch=scenario.user_patch and _local(scenario.user_patch, folder),
        session=structs.replace(
            scenario.session,
            start_from=scenario.session.start_from and _local(scenario.session.start_from, folder),
            resume_on=[host(spec) for spec in scenario.session.resume_on],
            resume_with=scenario.session.resume_with and anchor_spec(scenario.session.resume_with, folder),
        ),
        probe=probe,
        suite=suites,
    )


def _refuse_unknown_keys(value: Any, shape: Any, label: str, place: str) -> None:
    from msgspec.inspect import ListType, StructType, UnionType

    if isinstance(shape, UnionType):
        for option in shape.types:
            _refuse_unknown_keys(value, option, label, place)
    elif isinstance(shape, ListType) and isinstance(value, list):
        for item in value:
            _refuse_unknown_keys(item, shape.item_type, label, place)
    elif isinstance(shape, StructType) and isinstance(value, dict):
        known = {field.encode_name: field.type for field in shape.fields}
        for key, item in value.items():
            if key in known:
                _refuse_unknown_keys(item, known[key], label, f"{place}{key}.")
            elif place and key in Scenario.__struct_encode_fields__:
                raise InputError(f"{label}: unknown key {place + key!r}; move {key!r} above the first [table].")
            else:
                (nearest,) = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0)
                raise InputError(f"{label}: unknown key {place + key!r}; the nearest known key is {place + nearest!r}.")
