"""Turn the options of `run` and `plan` into a scenario and a list of plugins."""

import argparse
import re
from pathlib import Path

import msgspec

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.market_index import INDEX_LIMIT, offers_in_index
from dsh_installcheck.formats.userfiles import TEXT_LIMIT, read_text
from dsh_installcheck.judge.policy import check_ignores
from dsh_installcheck.plan.build import Wanted
from dsh_installcheck.scenario.file import anchor_spec, check_coherence, load_scenario, validated
from dsh_installcheck.scenario.model import Scenario


def overrides(arguments: argparse.Namespace) -> dict[str, object]:
    """The options that were given, by their scenario keys."""
    keys = zip(Scenario.__struct_fields__, Scenario.__struct_encode_fields__, strict=True)
    return {key: value for name, key in keys if (value := getattr(arguments, name, None)) is not None}


def chosen_scenario(arguments: argparse.Namespace) -> Scenario:
    """Combine the options with the scenario file, if one is named. A plugin's folder is never searched for one."""
    from_file = load_scenario(arguments.scenario) if arguments.scenario else Scenario()
    scenario = validated(msgspec.to_builtins(from_file) | overrides(arguments), "The command line")
    if arguments.profile is not None:
        # The command line wins, on every host.
        scenario.when = [msgspec.structs.replace(when, profile=None) for when in scenario.when]
    if arguments.browser is not None:
        scenario.when = [msgspec.structs.replace(when, browser=None) for when in scenario.when]
    # --build asks for the build, and the scenario may say how.
    scenario.build = from_file.build or scenario.build
    check_coherence(scenario)
    check_ignores(scenario)
    return scenario


def chosen_plugins(arguments: argparse.Namespace, scenario: Scenario) -> Wanted:
    listed = read_plugin_list(arguments.plugin_list) if arguments.plugin_list else {}
    return {**dict.fromkeys(arguments.plugins, ()), **listed} or {scenario.plugin or ".": ()}


def read_plugin_list(path: Path) -> Wanted:
    """Read a market index, or a list with one plugin on each line."""
    text = read_text(path, INDEX_LIMIT if path.suffix.lower() == ".json" else TEXT_LIMIT)
    if text.lstrip().startswith("{") or path.suffix.lower() == ".json":
        specs: Wanted = offers_in_index(text, str(path))
    else:
        # A comment starts a line or follows white space, since a git URL can hold #.
        lines = [re.split(r"(?:^|\s)#", line)[0].strip() for line in text.splitlines()]
        specs = {anchor_spec(line, path.resolve().parent): () for line in lines if line}
    if not specs:
        raise InputError(f"{path} lists no plugin.")
    return specs
