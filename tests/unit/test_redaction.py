import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_installcheck.evidence.redaction import Redactor
from dsh_installcheck.provision.settings import machine_redactor, read_network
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


def test_only_network_settings_are_taken_from_npmrc_and_their_secrets_are_hidden(tmp_path, monkeypatch):
    lines = [
        "\ufeffregistry = https://me:hunter22@mirror.example.test/npm/ ; ours",
        '@corp:registry="https://corp.example.test/"',
        "//corp.example.test/:_authToken=${CORP_TOKEN}",
        "# proxy=http://old.example.test",
        "ignore-scripts=false",
    ]
    (tmp_path / "npmrc").write_text("\r\n".join(lines), "utf-8")
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "NPM_CONFIG_USERCONFIG": "npmrc",
        "CORP_TOKEN": SECRET,
        "npm_config_strict_ssl": "false",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NPM_CONFIG_GLOBALCONFIG", "absent")
    monkeypatch.delenv("npm_config_registry", raising=False)

    network = read_network()

    assert dict(network.npm) == {
        "registry": "https://me:hunter22@mirror.example.test/npm/",
        "@corp:registry": "https://corp.example.test/",
        "//corp.example.test/:_authToken": SECRET,
        "strict-ssl": "false",
    }
    redacted = machine_redactor(network, tmp_path).text(
        f"{SECRET} hunter22 https://mirror.example.test/npm/a corp.example.test"
    )
    assert redacted == "<secret> <secret> <registry>/a <registry>"
