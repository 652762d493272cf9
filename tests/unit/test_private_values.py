"""The user's own values, in every spelling that a program may print them in."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_installcheck.bundle.redaction import Redactor, secret_marks
from dsh_installcheck.bundle.scrubbing import Scrubber
from dsh_installcheck.formats.composition import parse_dump
from dsh_installcheck.formats.secrets import with_stand_ins
from dsh_installcheck.rehearsal.plain_words import PlainWords

SECRET = "sk-live-0123456789abcdef?>~"
ENCODERS = [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes, lambda raw: raw.hex().encode()]
DUMP = """# == host
- id: model
  config: {name: chat, limit: 5}
# == host, patched by <workspace>/dsh/profiles/web/cordis.patch.yml
- id: notes
  name: dsh-notes
  disabled: false
  config:
    pin: 12
    text: >-
      a long sentence that dsh
      has folded
    script: !!js process.env.X ?? 'inner'
    more: [true, b]
- id: last
"""


def test_values_are_scrubbed_in_any_spelling_and_the_record_stays_readable():
    values = ["sk-live-0123456789abcdef", 'a "b" 口令', "7391", "active", "notes", "session", "first line\nsecond line"]
    report = {
        "state": "active",
        "session": 7391,
        "name": "dsh-notes",
        "error": f"{values[1]} pin=7391 sk-live-01234...",
    }

    files = Scrubber(values, ["dsh-notes"]).files(
        {"a.json": json.dumps(report).encode(), "a.stderr": json.dumps(values).encode(), "a.png": b"picture"}
    )

    assert json.loads(files["a.json"]) == report | {"error": "<your value 2> pin=<your value 3> <secret>..."}
    assert [text for text in json.loads(files["a.stderr"]) if "<your" not in text] == ["active", "notes"]
    assert "a.png" not in files


def test_a_dump_keeps_its_rows_and_loses_every_value_of_the_users():
    host, notes, last = parse_dump(Scrubber(["12", "b"]).files({"dump.stdout": DUMP.encode()})["dump.stdout"].decode())

    assert (host, last.id, notes.name, notes.fields["disabled"]) == (parse_dump(DUMP)[0], "last", "dsh-notes", False)
    config = notes.fields["config"]
    assert (config["pin"], config["text"], config["script"].source) == (
        "<your value 1>",
        "<your value>",
        "<your value>",
    )
    assert config["more"] == [True, "<your value 2>"]


@given(st.binary(max_size=90), st.binary(max_size=90), st.sampled_from(ENCODERS), st.booleans())
def test_an_encoded_secret_is_found_wherever_it_stands(before, after, encode, in_json):
    encoded = encode(before + SECRET.encode() + after).decode()
    line = json.dumps(f"key:\n{encoded}") if in_json else f"key: {encoded}"

    for cleaned in (Scrubber([SECRET]).text(line), Redactor({}, secret_marks([SECRET])).text(line)):
        assert (json.loads(cleaned) if in_json else cleaned).split() == ["key:", "<secret>"]


@pytest.mark.parametrize(
    "printed",
    [
        base64.b32encode(SECRET.encode()).decode(),
        base64.b64encode(base64.b64encode(SECRET.encode())).decode(),
        ",".join(map(str, SECRET.encode())),
        " ".join("livekey0123"),
    ],
)
def test_a_rehearsal_keeps_plain_words_and_nothing_that_could_be_encoded(printed):
    message = "TypeError: ctx.getAPIKey is not a function in i18n.js:120 (ERR_BAD_ICON, IconPlus16) 未配置"

    scrubber = PlainWords([], [], {}, code="未配置".encode())

    assert scrubber.text(f"{message} {printed}").rstrip("=") == f"{message} <left out 1>"
    assert scrubber.text("长颈鹿") == "<left out 2>"


@pytest.mark.parametrize(
    ("name", "value", "given_to_the_copy"),
    [
        ("apiKey", "sk-Live0123456789abcdef", "sk-Aaaa1111111111aaaaaa"),
        ("password", "hunter2", "aaaaaa1"),
        ("Authorization", "Bearer opensesame", "Bearer aaaaaaaaaa"),
        ("url", "https://me:pw@example.test/v1?key=abc&x=1", "https://aa:aa@example.test/v1?key=aaa&x=1"),
        ("note", "use 9f8e7d6c5b4a39281706 here", "use 1a1a1a1a1a1a11111111 here"),
        *(
            (name, value, value)
            for name, value in [("maxTokens", "4096"), ("sortKey", "date"), ("apiKeyEnv", "MY_API_KEY")]
        ),
        *((name, value, value) for name, value in [("model", "deepseek-v4-flash-20260101"), ("key", "/keys/a.pem")]),
    ],
)
def test_a_secret_gets_a_stand_in_of_its_shape_and_a_setting_stays(name, value, given_to_the_copy):
    assert with_stand_ins(name, value) == given_to_the_copy


def test_half_a_surrogate_pair_does_not_keep_a_report_from_being_scrubbed():
    report = json.dumps({"error": "\ud83d", "said": 'the "口令" is\tplanted'}).encode()

    (cleaned,) = Scrubber(['the "口令" is\tplanted']).files({"boot.probe.json": report}).values()

    assert json.loads(cleaned) == {"error": "\ufffd", "said": "<your value 1>"}
