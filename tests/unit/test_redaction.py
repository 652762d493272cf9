import html
import json
import re
from functools import partial
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.system.capture import Capture

SECRET = "QZXJKVQZXJKV"
REDACT = Redactor({"/srv/me": "<home>", "/srv/me/我的 plugin": "<plugin>"}, {SECRET: "<secret>"})


@given(
    st.lists(st.sampled_from([SECRET, "\n", "text ", "x" * 30]), max_size=40), st.integers(1, 50), st.integers(20, 400)
)
def test_no_part_of_a_secret_survives_chunks_or_the_cut(words, chunk, limit):
    data, capture = "".join(words).encode(), Capture(limit)
    for start in range(0, len(data), chunk):
        capture.write(data[start : start + chunk])
    kept, cut = capture.finish()

    assert not set(REDACT(kept).decode()) & set(SECRET)
    assert kept == data if len(data) <= limit - 1 else len(kept) <= limit + 50
    assert bool(cut) == (kept != data)


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("at /srv/me/a.js and /srv/media/b.js and /x/srv/me", "at <home>/a.js and /srv/media/b.js and /x/srv/me"),
        ("file:///srv/me/%E6%88%91%E7%9A%84%20plugin/index.js", "file://<plugin>/index.js"),
        (json.dumps("one\n/srv/me/我的 plugin"), '"one\\n<plugin>"'),
        ("\x1b[31m/srv/me", "\x1b[31m<home>"),
        ("dsh web: http://127.0.0.1:1/?token=abc_-1", "dsh web: http://127.0.0.1:1/?token=<secret>"),
        ('{"url": "https://me:pw@example.test/x"}', '{"url": "https://<secret>@example.test/x"}'),
        ("authorization: Bearer abc.def", "authorization: Bearer <secret>"),
    ],
)
def test_paths_and_credentials(text, redacted):
    assert REDACT.text(text) == redacted


def test_redacted_xml_is_still_xml():
    element = ElementTree.fromstring(REDACT(b'<case file="/srv/me/a.js">?token=abc</case>', xml=True))

    assert (element.get("file"), element.text) == ("<home>/a.js", "?token=<secret>")


def test_an_installers_own_default_registry_is_hidden_too():
    log = "GET https://packages.example.test/a: ENOTFOUND packages.example.test, host='packages.example.test'"

    assert "example" not in REDACT.text(log, installer=True)


NAMES = st.text("ab1 ()[]{}'\"#%&+,;=@~!$^`<>|?*中é😀-_.", min_size=1, max_size=8).map(lambda name: f"Q{name}Z")
FOLDERS = st.lists(NAMES, min_size=1, max_size=3)
# What Python, Node's pathToFileURL, encodeURI and encodeURIComponent each leave unescaped.
KEPT = ("/", "/:()'!$&*+,;=@~[]|", "/:;,?@&=+$!*'()#~", "!*'()~")
ENCODINGS = [
    str,
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(json.dumps(text))[3:-3],
    lambda text: repr(text)[1:-1],
    html.escape,
    *(partial(quote, safe=kept) for kept in KEPT),
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: re.sub("%..", lambda escape: escape[0].lower(), quote(text)),
]


@settings(max_examples=300)
@given(FOLDERS, st.sampled_from(ENCODINGS), st.sampled_from(["", "file://", "at (", "a=", "\n", "Error: "]))
def test_no_spelling_of_an_awkward_path_survives(folders, encode, before):
    path = "/" + "/".join(folders)

    redacted = Redactor({path: "<plugin>"}, {}).text(encode(before) + encode(path) + encode("/index.js"))

    assert redacted == encode(before) + "<plugin>" + encode("/index.js")


@settings(max_examples=300)
@given(FOLDERS, st.sampled_from(ENCODINGS), st.sampled_from("\\/"), st.sampled_from("Zz"))
def test_no_spelling_of_a_windows_path_survives(folders, encode, separator, drive):
    redact, before = Redactor({"\\".join(["Z:", *folders]): "<plugin>"}, {}), "file:///" if separator == "/" else ""

    assert redact.text(before + encode(separator.join([f"{drive}:", *folders]))) == f"{before}<plugin>"


@given(NAMES, FOLDERS)
def test_redacted_json_is_still_json(secret, folders):
    path = "/" + "/".join(folders)
    redact = Redactor({path: "<plugin>"}, {f"'{secret}": "<secret>"})

    assert json.loads(redact.text(json.dumps([f"\\{path}", f"\\'{secret}"]))) == ["\\<plugin>", "\\<secret>"]


def test_whatever_a_command_inherits_is_secret_unless_known_to_be_harmless(monkeypatch):
    given = {"ANY_NAME": "one-long-value", "PIN": "4711", "KEY": "first line\nsecond line", "NODE_ENV": "production"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    log = "one-long-value PIN=4711 'PIN': '4711' 4711 ms 'first line\\n' + 'second line' production ours-alone"

    redacted = REDACT.for_environment(given | {"OURS": "ours-alone"}).text(log)

    assert (
        redacted == "<secret> PIN=<secret> 'PIN': '<secret>' 4711 ms '<secret>\\n' + '<secret>' production ours-alone"
    )
