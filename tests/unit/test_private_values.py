"""The user's own values, in every spelling that a program may print them in."""

import base64
import json
import re
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_installcheck.bundle.private import Private
from dsh_installcheck.bundle.recorder import Recorder
from dsh_installcheck.bundle.redaction import Redactor, secret_marks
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


def hiding(*values, public=()):
    return Redactor({"/srv/me": "<home>", "/srv/me/cache/dsh": "<host>"}, private=Private(values, public))


def recorded(redact, files):
    recorder = Recorder(redact)
    for name, data in files.items():
        recorder.attach(name, data)
    return recorder.files()


def test_values_are_scrubbed_in_any_spelling_and_the_record_stays_readable():
    values = ["sk-live-0123456789abcdef", 'a "b" 口令', "7391", "active", "notes", "session", "first line\nsecond line"]
    report = {
        "state": "active",
        "session": 7391,
        "name": "dsh-notes",
        "error": f"{values[1]} pin=7391 sk-live-01234...",
    }

    files = recorded(
        hiding(*values, public=["dsh-notes"]),
        {"a.json": json.dumps(report).encode(), "a.stderr": json.dumps(values).encode(), "a.png": b"picture"},
    )

    assert json.loads(files["a.json"]) == report | {"error": "<your value 2> pin=<your value 3> <secret>..."}
    assert [text for text in json.loads(files["a.stderr"]) if "<your" not in text] == ["active", "notes"]
    assert "a.png" not in files


def test_a_dump_keeps_its_rows_and_loses_every_value_of_the_users():
    host, notes, last = parse_dump(hiding("12", "b").file("dump.stdout", DUMP.encode()).decode())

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

    for cleaned in (hiding(SECRET).text(line), Redactor({}, secret_marks([SECRET])).text(line)):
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

    redact = Redactor(private=Private([], sieve=PlainWords([], code="未配置".encode())))

    assert redact.text(f"{message} {printed}").rstrip("=") == f"{message} <left out 1>"
    assert redact.text("长颈鹿") == "<left out 2>"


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

    cleaned = hiding('the "口令" is\tplanted').file("boot.probe.json", report)

    assert json.loads(cleaned) == {"error": "\ufffd", "said": "<your value 1>"}


KEYS = [SECRET, "correcthorsebatterystaple", 'Zq7 "pass"  word/+%é口令 Xv9k', "sk-" + "Ab3/" * 60]
SPELLINGS = [str, lambda text: json.dumps(text)[1:-1], lambda text: quote(text, safe="")]


@given(st.sampled_from(KEYS), st.data(), st.sampled_from(SPELLINGS), st.booleans())
def test_what_a_cut_leaves_of_a_secret_is_hidden(key, data, spell, is_the_users):
    length = data.draw(st.integers(9, len(key)))
    redact = hiding(key) if is_the_users else Redactor({}, secret_marks([key]))
    report = json.dumps([f"Key: x_{spell(key[:length].strip())}", f"{spell(key[-length:].strip())} is refused"])

    head, tail = json.loads(redact.file("boot.probe.json", report.encode()))

    assert re.fullmatch(r"Key: x_(<secret>|<your value 1>)\W*", unquote(head))
    assert re.fullmatch(r"\W*(<secret>|<your value 1>) is refused", unquote(tail))


@pytest.mark.parametrize(
    ("value", "text", "redacted"),
    [
        ("sk-Live/0123", "SK-LIVE/0123 at sk-live/0123.test", "<your value 1> at <your value 1>.test"),
        ("open  sesame\tnow", "say open sesame now", "say <your value 1>"),
        ("abc.defgh.ijk/lmn", "the key abc.defgh... is bad", "the key <secret>... is bad"),
        ("Session", "Session, not session", "<your value 1>, not session"),
        ("calendar of Anna", 'the tool "calendar"', 'the tool "calendar"'),
        ("https://api.corp.test/v1", "https://api.other.test/v1", "https://api.other.test/v1"),
        ("dsh-notes.private", 'in "dsh-notes"', 'in "dsh-notes"'),
        ("/srv/me/Anna diary", "open /srv/me/Anna diary/a", "open <your value 1>/a"),
        ("/srv/me", "/srv/me/cache/dsh/a.js in /srv/me", "<host>/a.js in <home>"),
        ("pre /srv/me post", "pre /srv/me post", "<your value 1>"),
        ("Bearer abc/def ghi", "Bearer abc/def ghi", "<your value 1>"),
    ],
)
def test_a_value_is_found_however_it_was_shown_and_other_words_stay(value, text, redacted):
    assert hiding(value, public=["dsh-notes"]).text(text) == redacted


def test_a_rehearsal_keeps_no_conversation_and_no_answer():
    redact = Redactor(private=Private([], sieve=PlainWords([])))
    calls = [{"ok": True, "answer": "my notes"}, {"ok": False, "answer": "no such file"}]
    calls.append({"takes": ["title"], "plan": "open it", "input": "open my diary"})

    files = recorded(redact, {"a.jsonl": b"hello", "a.webp": b"RIFF", "a.json": json.dumps(calls).encode()})

    assert [name for name in files if name.startswith("a.")] == ["a.json"]
    assert json.loads(files["a.json"]) == [{"ok": True}, calls[1], {**calls[2], "input": "open it"}]
