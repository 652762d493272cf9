"""The example's scenario, the examples in docs/scenarios.md, and a broken plugin for each."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.homes import Home
from tests.support.plugins import commit_all, make_tarball, write_folder
from tests.support.tool import EXAMPLE, NPM, PLUGINS, ROOT, WHEEL, flagged, said

PAGE = (ROOT / "docs" / "scenarios.md").read_text("utf-8")


def example(heading, language="toml"):
    """The first code block under a heading of docs/scenarios.md."""
    return re.search(rf"^## {heading}\n.*?```{language}\n(.*?)```", PAGE, re.S | re.M)[1]


def changed_example(tmp_path, file, old, new):
    plugin = shutil.copytree(EXAMPLE, tmp_path / "plugin")
    text = (plugin / file).read_text()
    assert old in text
    (plugin / file).write_text(text.replace(old, new))
    return plugin


@pytest.mark.long
def test_the_example_scenario(tool):
    ran = tool("run", "--scenario", ROOT / "scenarios" / "example.toml", "--host", WHEEL, "--json")

    assert (ran.code, ran.flagged, ran.cell["session_format"]) == (0, {}, 4)
    assert set(ran.cell["use"].values()) == {"passed"}
    assert ran.cell["seams"] == {"@deepseek-ai/dsh-tools: export defineTool": "present"}
    assert set(ran.features.values()) == {"worked"}
    assert [one["name"] for one in ran.cell["features"] if "picture" in one] == ["the browser half"]
    assert not re.search(rb"token=(?!<secret>)", ran.everything())
    assert tool.temporary.name.encode() not in ran.everything()
    assert tool("audit", ran.bundle).code == 0


def documented_checks(tmp_path, *more):
    write_folder(
        tmp_path,
        {"checks/probe.mjs": example("Your own probe", "js"), "checks/overlay.yml": "- {id: word-count, config: {}}"},
    )
    return "\n".join(map(example, ("Expectations", "Turns", "After the turns", "Your own probe", "Seams", *more)))


def test_the_documented_checks_pass(tool, tmp_path):
    session = f'[session]\nafter-removal = true\nresume-on = ["{NPM}"]\n'

    text = documented_checks(tmp_path).replace("[probe]\n", "[probe]\nafter-turns = true\n")
    module = tmp_path / "checks" / "probe.mjs"
    module.write_text(
        module.read_text().replace("{ out }", "{ out, session }").replace("return {", "return { session,")
    )

    ran = tool.scenario(EXAMPLE, merged(text + session), "--no-browser", "--no-features")

    assert (ran.code, ran.flagged) == (0, {})
    assert '"words": 3' in ran.said("probe.summary") and "word_count" in ran.read("probe/output/tools.json")
    assert '"session": "session-' in ran.said("probe.summary")
    assert {"resume-1", "reboot"} <= ran.steps().keys()


@pytest.mark.long
def test_the_documented_checks_fail_for_a_broken_plugin(tool, tmp_path):
    plugin = changed_example(tmp_path, "index.js", ".filter(Boolean).length", ".length + 5")
    index, client = plugin / "index.js", plugin / "client.js"
    index.write_text(
        index.read_text()
        .replace("is ready", "is off")
        .replace("Count the words", "Tally")
        .replace("'wordCount'", "'other'")
        .replace("usage.inputTokens", "usage.outputTokens")
    )
    tab = """ctx.inject(['slots'], ({ slots }) => slots.inject('conversation.view', () => slots.register(
      { name: 'conversation.view', id: 'figures', label: () => 'Figures' }, () => { throw Error('no figures') })))"""
    client.write_text(
        client.read_text().replace(
            "badge.id = 'word-count'", f"fetch('http://beyond.invalid/font').catch(() => {{}});{tab}"
        )
    )
    seam = '[[seam]]\npackage = "@deepseek-ai/dsh-tools"\ntext = "defineTool"\npresent = false\n'
    text = documented_checks(tmp_path, "Browser") + seam
    # Chromium's socket does not fit under such a path.
    (long := tool.temporary / ("long" * 20)).mkdir()

    ran = tool.scenario(plugin, merged(text), env={"TMPDIR": str(long)})

    assert ran.code == 1
    assert sorted(ran.flagged) == [
        *("browser.expect", "browser.view", "expect.call", "expect.route", "expect.service"),
        *("probe.failed", "seam.broken", "turn.expect", "turn.result"),
    ]
    assert "tokens.input is 25, not 1291" in ran.said("expect.route")
    assert ran.said("browser.expect") == "The page has no selector #word-count."
    assert 'the tab "Figures", the view conversation.view cannot be shown: Error: no figures' in ran.said(
        "browser.view"
    )
    (picture,) = [found["log"] for found in ran.cell["findings"] if found["check"] == "browser.view"]
    assert (ran.folder / picture).read_bytes().startswith(b"RIFF")
    assert "beyond.invalid" in ran.said("browser.blocked") and ran.cell["operations"]["start"] == "passed"


def merged(text):
    """The examples each open [expect], which one file may do only once."""
    bodies = re.findall(r"^\[expect\]\n((?:[^\[\n].*\n|\n)*)", text, re.M)
    rest = re.sub(r"^\[expect\]\n((?:[^\[\n].*\n|\n)*)", "", text, flags=re.M)
    return f"[expect]\n{''.join(bodies)}\n{rest}"


def stored_session(node):
    """As dsh stores one, elsewhere: a zstd frame for each write."""
    message = {"role": "user", "id": "one", "source": {"kind": "user"}}
    message["content"] = [{"type": "text", "text": "The password is marzipan."}]
    events = [
        {"type": "turn/start", "data": {"turn": 1}},
        {"type": "user/message", "data": message, "surfaceOp": "append"},
        {"type": "turn/end", "data": {"turn": 1, "reason": {"kind": "completed"}}},
    ]
    header = {
        "type": "session",
        "version": 0,
        "id": "session-old",
        "createdAt": 1,
        "cwd": "/gone",
        "delegationDepth": 0,
    }
    lines = [json.dumps(line) + "\n" for line in (header, *({"seq": n, "time": 2, **e} for n, e in enumerate(events)))]
    script = "for (const line of process.argv.slice(1)) process.stdout.write(zlib.zstdCompressSync(line))"
    return subprocess.run([node, "-e", script, *lines], capture_output=True, check=True).stdout


@pytest.mark.long
def test_a_stored_session_variables_settings_and_a_model_that_fails(tool, tmp_path, real_host):
    code = """
    export const inject = ['systemPrompt']
    export function apply(ctx, config) {
      ctx.systemPrompt.section({ name: 'sample', order: 500, text: `${config.greeting} in ${process.env.SAMPLE_MODE}` })
    }"""
    (tmp_path / "stored.jsonl.zstd").write_bytes(stored_session(real_host[0].node.path))
    text = """
    profile = "headless"
    config.sample = { greeting = "Good day" }
    session.start-from = "stored.jsonl.zstd"
    expect.request-text = ["Good day in Bearer three", "The password is marzipan.", "?token=four"]
    expect.log-text = ["ken=fiv", "Thinking it over."]
    [[turn]]
    prompt = "?token=five"
    reasoning = "Thinking it over."
    [[turn]]
    model-error = { status = 400, message = "too long" }
    new-session = true
    [[turn]]
    model-error = { status = 503, times = 1 }
    """
    plugin = make_tarball(tmp_path / "p.tgz", code=code + "\nconsole.log('a banner')")

    ran = tool.scenario(plugin, 'env = { SAMPLE_MODE = "Bearer three" }' + text)

    # Texts are compared before they are redacted.
    assert ran.flagged.keys() == {"turn.expect", "logs.stdout"} and "a banner" in ran.said("logs.stdout")
    assert ran.said("turn.expect") == "No model request holds '?token=<secret>'."
    assert tool("audit", ran.bundle).code == 1


@pytest.mark.long
def test_a_log_that_the_wheel_wrote_and_seams_on_its_missing_types(tool, tmp_path):
    log = Home(tmp_path / "user", tool.cache, WHEEL).converse("The password is marzipan.")
    texts = {"UNKNOWN_TOOL": "true", "interface ToolDefinition": "true", "interface ToolExecution": "false"}
    text = f"""
    profile = "headless"
    use = false
    session.start-from = {json.dumps(str(log))}
    expect.request-text = ["The password is marzipan."]
    [[turn]]
    """
    for wanted, present in texts.items():
        text += f'[[seam]]\npackage = "@deepseek-ai/dsh-tools"\ntext = "{wanted}"\npresent = {present}\n'

    ran = tool.scenario(PLUGINS / "ok-plain", text, host=WHEEL)

    assert (ran.code, list(ran.flagged), ran.cell["session_format"]) == (3, ["seam.unreadable"], 4)
    assert list(ran.cell["seams"].values()) == ["present", "unreadable", "unreadable"]


class TestSuites:
    SUITE = """
    import assert from 'node:assert'
    import { execFileSync } from 'node:child_process'
    import fs from 'node:fs'
    import test from 'node:test'
    const version = execFileSync('dsh', ['--version']).toString().trim()
    test('the host is exact', () => assert.equal(version, process.env.DSH_VERSION))
    test('the source is prepared', () => assert(fs.existsSync(`${process.env.DSH_SOURCE}/built`)))
    """

    def run(self, tool, tmp_path, *options, on_disk=NPM, more=""):
        source = tmp_path / f"source-{on_disk}"
        if not source.exists():
            manifest = f'{{"version": "{on_disk}", "scripts": {{"build": "touch built"}}}}'
            write_folder(source, {"package.json": manifest, ".gitignore": "built\nnode_modules\npnpm-lock.yaml\n"})
            commit_all(source, tag=f"dsh-v{NPM}")
        plugin = shutil.copytree(EXAMPLE, tmp_path / "plugin", ignore=lambda *_: ["tests"], dirs_exist_ok=True)
        (plugin / "host.test.js").write_text(self.SUITE + more)
        return tool.start_only(plugin, f'{example("Your own suite")}repository = "./{source.name}"\n', *options)

    def test_a_suite_that_fails_and_changes_the_clone_does_not_spoil_the_next(self, tool, tmp_path):
        more = (
            "test('a seam', () => { fs.appendFileSync(`${process.env.DSH_SOURCE}/package.json`, ' '); assert.fail() })"
        )
        # In the sandbox, a suite cannot write there.
        bad = self.run(tool, tmp_path, "--trust-plugins", more=more)
        assert "2 passed, 1 failed" in bad.said("suite.failed") and "package.json" in bad.said("suite.changed-source")

        good = self.run(tool, tmp_path)
        assert good.code == 0
        assert re.search(rf"commit \w{{12}} \(version {NPM}\): 2 passed, 0 failed", good.said("suite.passed"))
        assert str(tmp_path).encode() not in good.everything()

    def test_a_tag_that_holds_another_version_is_refused(self, tool, tmp_path):
        ran = self.run(tool, tmp_path, on_disk="0.1.0-rc.7")

        assert ran.code == 3 and "0.1.0-rc.7" in ran.said("suite.source")


def test_expected_outcomes_vary_by_host(tool, tmp_path):
    text = example("Expected outcomes")
    narrow = make_tarball(tmp_path / "narrow.tgz", engines={"dsh": "<0.2.0-0"})

    old, new = tool.scenario(narrow, text, "--depth", "install", "--host", WHEEL).json["cells"]
    assert [(cell["verdict"], cell["observed"]) for cell in (old, new)] == [("pass", "pass"), ("pass", "fail")]
    assert "refusal" in said(new, "outcome.expected") and not flagged(old)

    surprise = tool.scenario(make_tarball(tmp_path / "wide.tgz"), text, "--depth", "install", host=WHEEL)
    assert "passed unexpectedly" in surprise.flagged["outcome.unexpected"]


def test_attempts_that_disagree_are_flaky(tool, tmp_path):
    mark = json.dumps(str(tmp_path / "ran-before"))
    code = f"""
    import fs from 'node:fs'
    export function apply() {{
      if (fs.existsSync({mark})) throw new Error('second time')
      fs.writeFileSync({mark}, '')
    }}
    """

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code), "", "--repeat", "2", "--trust-plugins")

    assert ran.code == 1 and "pass, fail" in ran.said("repeat.flaky")
    assert tool.install(EXAMPLE, "--repeat", "2").code == 0
