"""Reading a user's home, and keeping its values out of the record."""

import json

import pytest

from dsh_installcheck.formats.user_patch import read_user_patch
from dsh_installcheck.formats.yamltree import Js, parse_yaml
from dsh_installcheck.rehearsal.home import read_profiles
from tests.support.plugins import write_folder
from tests.support.tool import NPM

PROFILE = json.dumps({"dependencies": {"a": "1.0.0"}, "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "a"]}}})
WHOLE = {"profiles/web/package.json": PROFILE, "profiles/web/node_modules/a/package.json": '{"name": "a"}'}
PATCH = """\
- id: one
  config: &shared
    key: first-secret   # and-a-comment
    on: true

# About the second.
- id: two
  config: *shared
  disabled: !!js process.env.X === 'inner-secret'
"""


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        (None, [], "There is no dsh home"),
        ({"notes.txt": ""}, [], "has no profile, so"),
        (WHOLE, ["--profile", "tui"], "no profile tui; choose one of web"),
        ({"profiles/web/package.json": PROFILE}, [], "half-installed: a is not in its node_modules"),
        (WHOLE | {"profiles/web/node_modules/a/package.json": '{"dependencies": {"b": "1"}}'}, [], "a needs b"),
        ({"profiles/web/cordis.patch.yml": "[]"}, [], "package.json: No such file"),
        (WHOLE | {"profiles/web/package.json": PROFILE[:-9]}, [], "package.json is not valid JSON"),
        (WHOLE | {"cordis.patch.yml/inside": ""}, [], "cordis.patch.yml: Is a directory"),
        (WHOLE | {"cordis.patch.yml": "[]".encode("utf-16")}, [], "cordis.patch.yml is not UTF-8"),
        (WHOLE | {"cordis.patch.yml": "- id: a\n  config: *hunter2"}, [], "cordis.patch.yml is not a YAML list"),
        (WHOLE | {"cordis.patch.yml": "- hunter2"}, [], "cordis.patch.yml is not a YAML list"),
        (WHOLE | {"cordis.patch.yml": "- id: a\n\tkey: hunter2"}, [], "entries at line 2"),
        (WHOLE, ["--out", "home/out"], "which is only read"),
    ],
)
def test_a_home_that_cannot_be_used_names_the_cause(cli, tmp_path, files, options, cause):
    write_folder(tmp_path / "home", files or {})

    ran = cli("rehearse", "home", "--host", NPM, *options)

    assert ran.code == 2 and cause in ran.err and "hunter2" not in ran.err


@pytest.mark.parametrize(("variable", "place"), [("", ".dsh"), ("  ", ".dsh"), ("~/other", "other")])
def test_the_home_is_found_as_dsh_finds_it(tmp_path, monkeypatch, variable, place):
    write_folder(tmp_path / place, WHOLE)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DSH_HOME", variable)

    assert read_profiles(None)[0].home == tmp_path / place


@pytest.mark.parametrize("saved", [PATCH, "\ufeff" + PATCH.replace("\n", "\r\n")])
def test_an_entry_means_the_same_without_the_others(tmp_path, saved):
    patch = read_user_patch(write_folder(tmp_path, {"patch": saved}) / "patch", "patch")

    assert [(entry.first_line, entry.last_line) for entry in patch.entries] == [(1, 4), (7, 9)]
    assert parse_yaml(patch.only([7]), "") == [
        {"id": "two", "config": {"key": "aaaaa-aaaaaa", "on": True}, "disabled": Js("process.env.X === 'inner-secret'")}
    ]
    assert parse_yaml(patch.only([]), "") == []
    assert {"first-secret", "inner-secret", "and-a-comment"} <= set(
        map(str.strip, patch.values)
    ) and "one" not in patch.values
