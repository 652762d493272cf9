"""The bounded copy of a user's data and conversations, and the words that must stay out of a record."""

import json
import os

import pytest
import yaml
import zstandard

from dsh_installcheck.formats.secrets import text_without_secrets
from dsh_installcheck.formats.user_patch import parse_user_patch
from dsh_installcheck.rehearsal import stored_data
from dsh_installcheck.rehearsal.home import read_profiles
from dsh_installcheck.rehearsal.plain_words import PlainWords
from dsh_installcheck.rehearsal.present import present_host
from dsh_installcheck.rehearsal.private_words import words_below
from dsh_installcheck.rehearsal.sample import SAMPLE_SIZE, take_sample
from tests.support.plugins import write_folder

BARE = json.dumps({"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base"]}}})
USED = json.dumps({"dependencies": {"a": "1.0.0"}, "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "a"]}}})


def profile(name, used=True):
    files = {"package.json": USED, "node_modules/a/package.json": "{}"} if used else {"package.json": BARE}
    return {f"profiles/{name}/{path}": text for path, text in files.items()}


def store_log(home, number, *events, version=0, **header):
    lines = [{"type": "session", "version": version, "id": f"s{number}", **header}, *({"type": one} for one in events)]
    frames = b"".join(zstandard.compress(json.dumps(line, separators=(",", ":")).encode() + b"\n") for line in lines)
    name = f"sessions/--work--/s{number}/session{f'.v{version}' * bool(version)}.jsonl.zstd"
    os.utime(write_folder(home, {name: frames}) / name, (number + 1, number + 1))


def test_the_profiles_with_plugins_are_found_in_the_usual_home_and_in_a_desktop_apps(tmp_path, monkeypatch):
    write_folder(tmp_path / ".dsh", profile("web", False) | profile("desktop") | profile("acp") | {"profiles/x/y": ""})
    write_folder(tmp_path / "config/dsh-desktop/harness", profile("web"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("DSH_HOME", raising=False)

    found = [(one.name, one.app) for one in read_profiles(None)]

    assert found == [("acp", ""), ("desktop", "DeepSeek Harness Desktop"), ("web", "DSH Desktop")]
    assert [one.name for one in read_profiles(None, adding=True)][:2] == ["web", "acp"]
    assert [one.name for one in read_profiles(str(tmp_path / ".dsh"), ["web", "acp"])] == ["web", "acp"]


def test_the_trace_of_an_old_dsh_gives_way_to_one_that_was_installed_later(tmp_path, monkeypatch):
    stub = {"profiles/node_modules/@deepseek-ai/dsh/package.json": '{"version": "0.1.5-rc.1"}'}
    (found,) = read_profiles(str(write_folder(tmp_path / "home", profile("web") | stub)))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
    assert present_host(found) == "wheel:0.1.5-rc.1"

    program = write_folder(tmp_path / "bin", {"dsh": ""}) / "dsh"
    while program.stat().st_ctime_ns <= (found.home / next(iter(stub))).stat().st_ctime_ns or not os.access(
        program, os.X_OK
    ):
        program.chmod(0o755)

    assert present_host(found) == f"path:{program}"


def test_the_sample_has_the_newest_each_format_and_a_rare_event(tmp_path):
    for number in range(300):
        store_log(tmp_path, number, "turn/end", *["rare/event"] * (number == 77), version=0 if number < 5 else 3)
    store_log(tmp_path, 300, "only/here", version=3, origin="subagent")
    store_log(tmp_path, 299, "turn/end")
    write_folder(tmp_path, {"sessions/--work--/torn/session.jsonl.zstd": b"torn"})

    sample = take_sample(tmp_path, tmp_path / "copy")

    ids = [one.id for one in sample.conversations]
    assert len(ids) == len(list((tmp_path / "copy").rglob("*.zstd"))) == SAMPLE_SIZE
    assert ids[0] == "s299" and sample.conversations[0].log.format == 3 and {"s77", "s4", "s3"} <= set(ids)
    assert "s300" not in ids


def test_a_large_store_is_copied_in_part_and_from_its_top(tmp_path):
    files = {
        "big/index.json": "{}",
        "big/a/blob": "",
        "small.json": "{}",
        "big/.env": "A=b",
        "x.lock": "",
        "logs/a": "",
    }
    home = write_folder(tmp_path / "home", profile("web") | files | {".credentials.yaml": "KEY: /hunter2-hunter2"})
    os.truncate(home / "big/a/blob", 5 * 2**30)
    os.mkfifo(home / "pipe")
    (home / "big/link").symlink_to(write_folder(tmp_path / "outside", {"file": ""}))

    stores = stored_data.copy_stores(read_profiles(str(home))[0], copy := tmp_path / "copy")

    copied = sorted(path.relative_to(copy).as_posix() for path in copy.rglob("*") if not path.is_dir())
    assert copied == [".credentials.yaml", "big/index.json", "small.json"]
    assert [one.path for one in stores if one.is_partial] == ["big", "pipe"]
    assert yaml.safe_load((copy / ".credentials.yaml").read_text()) == {"KEY": "aaaaaa1-aaaaaa1"}


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        ('{"apiKey": "Hunter2\\n\\u4e2d-x9", "n": 1}', '{"apiKey": "Aaaaaa1\\na-a1", "n": 1}'),
        ("mail:\r\n  password: hunter2 x\r\n", "mail:\r\n  password: aaaaaa1 a\r\n"),
        ("MY_TOKEN='hunter2hunter2'", "MY_TOKEN='aaaaaa1aaaaaa1'"),
        (
            '"see sk-hunter2hunter2hunter2 and https://me:hunter2@x/"',
            '"see sk-aaaaaa1aaaaaa1aaaaaa1 and https://aa:aaaaaa1@x/"',
        ),
        ('{"key": "2026-12-01", "tokens": 123456789, "auth": null, "id": "0a1b2c3d4e5f60718293"}', None),
    ],
)
def test_a_secret_in_stored_data_gets_a_stand_in_and_all_else_stays(text, copy):
    assert text_without_secrets(text) == (copy or text)


def test_private_words_go_and_the_plugins_own_message_stays(tmp_path):
    write_folder(tmp_path, {"Holiday.json": json.dumps("my\nMarmalade database 4417 长颈鹿")})
    code = "throw new error('cannot open the database 无法打开')".encode()

    said = PlainWords(["index.js"], words_below(tmp_path), code).text(
        "cannot open the database 无法打开 Holiday: marmalade, 4417, 长颈鹿 at index.js:4417"
    )

    assert (
        said
        == "cannot open the database 无法打开 <left out 1>: <left out 2>, <left out 3>, <left out 4> at index.js:4417"
    )


def test_the_name_of_a_module_stays_for_a_bug_report(tmp_path):
    write_folder(tmp_path, {"notes.txt": "my panel of recipes, and marmalade"})
    sieve = PlainWords(["notes"], words_below(tmp_path), b"import './panel-b3xk9qzt.js'")
    error = "Cannot find '<copy>/node_modules/notes/panel-B3xK9qZt.js' from <host>/lib/recipes.js"

    assert sieve.text(error) == error
    assert sieve.text("./marmalade.js node_modules/notes/B3xK9qZtB3xK.js") == (
        "./<left out 1>.js node_modules/notes/<left out 2>.js"
    )


@pytest.mark.parametrize(
    ("text", "corrected"),
    [
        ("# Mine\n- id: a\n  disabled: true\n# b\n- id: b # why\n", "# Mine\n# b\n- id: b # why\n- {id: c}\n"),
        ("\n- id: a\r\n- id: b", "\r\n- id: b\r\n- {id: c}\r\n"),
        ("[\n{id: a},\n{id: b}]", "- {id: b}\n- {id: c}\n"),
        ("\n- {id: a, config: &same {k: v}}\n- {id: b, config: *same}\n", "- {id: b, config: {k: v}}\n- {id: c}\n"),
        ("# None yet\n[]\n", "# None yet\n- {id: c}\n"),
    ],
)
def test_a_corrected_patch_keeps_all_else_that_the_user_wrote(text, corrected):
    assert parse_user_patch(text, "patch", "patch").corrected([2], ["- {id: c}"]) == corrected


def test_a_patch_without_its_last_entry_is_still_a_list():
    assert parse_user_patch("# Mine\n- id: a\n", "patch", "patch").corrected([2], []) == "# Mine\n[]\n"
