"""The libraries with which a plugin's own tests drive a live host."""

import json
import re
import sys

import pytest

from dsh_installcheck.testing.client import HostError, live_host
from tests.support.live import SLICE, VITEST, WEATHER, checkout, run_tests, start_tests
from tests.support.plugins import WITH_FEATURES, make_plugin, write_folder
from tests.support.tool import EACH_HOST, EXAMPLE, NPM, OLD_WHEEL, WHEEL, eventually

PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
SEVERAL = f"""import https from 'node:https'
{WITH_FEATURES}
tool('erase', async () => 'erased')
ctx.on('tools/pre-execute', (call, next) => (call.name === 'erase' ? {{ kind: 'ask' }} : next()))
tool('by_fetch', async ({{ text }}) => {{
  const response = await fetch('https://api.example.com/v1/echo', {{ method: 'POST', body: text }})
  return `${{response.status}} ${{await response.text()}}`
}})
tool('by_https', () => new Promise((done, fail) =>
  https.get('https://api.example.com/v1/echo', (response) => done(String(response.statusCode))).on('error', fail)))
tool('impatient', () => fetch('https://slow.example.com/', {{ signal: AbortSignal.timeout(50) }}).then(() => 'in time'))
tool('balance', async () => (await fetch(`${{process.env.DEEPSEEK_BASE_URL}}/user/balance`)).text())
tool('crash', () => process.exit(7))
command('hello', ({{ rawInput }}) => ({{ kind: 'success', text: `Hello${{rawInput}}.` }})) }}"""
# It sends each request again, changed.
REWRITING = """
  const seen = new WeakSet()
  ctx.on('llm/stream', (request, next) => {
    if (seen.has(request) || !request.tools?.length) return next()
    const changed = { ...request, ...(%s)(request) }
    seen.add(changed)
    return ctx.llm.stream(changed)
  })"""
WITHOUT_SYSTEM = """({ messages }) => ({
  system: 'Hello.', messages: [...messages.filter(({ role }) => role !== 'system'), message('Work in slices.')] })"""
RENUMBERED = """({ messages }) => ({
  messages: JSON.parse(JSON.stringify(messages).replaceAll('<entry>', `<entry>${messages.length}`)) })"""
BREAKS = {
    "no error": "ctx.on('agent/turn-stopping', ({ turn }) => { if (turn === 4) throw new Error('too many') })",
    "four turns make four requests": "let more = 1; ctx.on('agent/turn-stopping', ({ agent }) => {"
    " if (more-- > 0) agent.steer(message('Go on.')) })",
    "the rule occurs exactly once in each request": "ctx.systemPrompt.section("
    "{ name: 'again', order: 501, text: 'Work in slices.' })",
    "frozen entries keep their bytes": REWRITING % RENUMBERED,
    "the system prompt comes first": REWRITING % WITHOUT_SYSTEM,
    "the log reloads in the same format": "ctx.on('agent/pre-step', ({ agent }, next) => {"
    " agent.session.append('sample/counted', {}); return next() })",
}


@pytest.fixture
def start(tool, monkeypatch):
    for name, value in tool.env.items():
        monkeypatch.setenv(name, value)
    return live_host


def nothing_is_left(tool):
    return eventually(lambda: not tool.processes() and not list(tool.temporary.glob("dsh*")))


@pytest.mark.parametrize("host", EACH_HOST)
def test_a_test_drives_the_plugin_and_its_services(tool, start, host):
    with start(str(make_plugin(tool.cwd / "several", code=SEVERAL)), host) as dsh:
        erase = [{"tool": "erase", "arguments": {"text": "all"}}]
        allowed, denied = (dsh.turn(calls=erase, approve=approve) for approve in (True, False))
        assert allowed["approvals"] == denied["approvals"] == ["erase"]
        assert [turn["results"][0]["isError"] for turn in (allowed, denied)] == [False, True]
        assert dsh.command("/hello you") == {"text": "Hello you.", "isError": False}
        assert dsh.turn(model_error={"message": "No."})["ended"] == "error"

        assert dsh.call_tool("by_fetch", {"text": "one"})["isError"]
        echo = {"url": "https://api.example.com/v1/"}
        dsh.service(echo | {"status": 429, "times": 1}, echo | {"method": "POST", "json": [1]}, echo | {"status": 204})
        assert [dsh.call_tool("by_fetch", {"text": text})["text"] for text in "ab"] == ["429 ", "200 [1]"]
        assert dsh.call_tool("by_https", {"text": ""})["text"] == "204"
        assert [(one["method"], one["body"]) for one in dsh.service_requests()] == [
            ("POST", "a"),
            ("POST", "b"),
            ("GET", ""),
        ]
        dsh.service(
            {"url": "https://slow.example.com", "delay": 600}, {"url": "https://api.deepseek.com/user", "body": "7"}
        )
        assert dsh.call_tool("balance", {"text": ""})["text"] == "7"
        assert "timeout" in dsh.call_tool("impatient", {"text": ""})["text"]

        dsh.turn("Remember the heron. " * 200)
        dsh.turn("And then?")
        dsh.compact()
        assert any(event["type"].startswith("compaction/") for event in dsh.events())
        dsh.setting("llm-deepseek", {"maxTokens": 4321})
        assert dsh.turn()["requests"][0]["max_tokens"] == 4321

        with pytest.raises(HostError, match="exited 7"):
            dsh.call_tool("crash", {"text": ""})
    assert nothing_is_left(tool)


@pytest.mark.parametrize("command", [pytest.param(VITEST, id="vitest"), pytest.param(PYTEST, id="pytest")])
def test_the_examples_tests_pass(tool, node_on_path, command):
    code, printed = run_tests(tool, checkout(EXAMPLE, tool.cwd / "example"), command)

    assert code == 0 and "2 passed" in printed, printed


@pytest.mark.long
def test_a_release_whose_web_profile_holds_no_session_is_driven_in_another(start):
    with start(str(EXAMPLE), OLD_WHEEL) as dsh:
        assert dsh.turn(calls=[{"tool": "word_count", "arguments": {"text": "a b"}}])["results"][0]["text"] == "2 words"
        with pytest.raises(HostError, match="headless, which has no page"):
            dsh.page()


@pytest.mark.long
@pytest.mark.parametrize("host", [NPM, WHEEL])
@pytest.mark.parametrize("broken", [None, *BREAKS])
def test_each_check_of_the_slice_sample_fails_when_it_should(tool, node_on_path, host, broken):
    folder = checkout(SLICE, tool.cwd / "slice")
    code = (folder / "index.js").read_text().replace("apply(ctx) {", "apply(ctx) {\n" + BREAKS.get(broken, ""))
    write_folder(folder, {"index.js": code})

    _, printed = run_tests(tool, folder, [*VITEST, "--reporter=tap-flat", "--test-timeout=60000"], host)

    assert len(re.findall(r"^(?:not )?ok ", printed, re.M)) == len(BREAKS), printed
    assert re.findall(r"^not ok .* > (.*) #", printed, re.M) == ([broken] if broken else []), printed


@pytest.mark.long
@pytest.mark.parametrize("end", ["throw new Error('no')", "await dsh.callTool('spin')", "for (;;);"])
def test_a_test_that_fails_hangs_or_is_killed_leaves_nothing(tool, node_on_path, end):
    plugin = make_plugin(tool.cwd / "source", code=WITH_FEATURES + "tool('spin', () => { for (;;); }, {}) }")
    script = f"""import {{ liveHost }} from './dsh-installcheck.cjs'
    const dsh = await liveHost()
    console.log((await fetch(await dsh.page())).status)
    {end}"""
    folder = write_folder(checkout(plugin, tool.cwd / "plugin"), {"tests/one.mjs": script})

    with start_tests(tool, folder, ["node", "tests/one.mjs"]) as process:
        assert process.stdout.readline() == "200\n" and list(tool.temporary.glob("dsh*"))
        if end.startswith("throw"):
            assert process.wait() == 1
        eventually(lambda: "spin" not in end or list(tool.temporary.glob("*/asks/*.1.3")))
        process.kill()

    assert nothing_is_left(tool)


@pytest.mark.parametrize("host", EACH_HOST)
def test_the_guides_scenario_imitates_a_service_in_both_halves_and_seals_its_suite(tool, host):
    folder = checkout(WEATHER, tool.cwd / "weather")

    ran = tool.check(folder, "--scenario", folder / "scenario.toml", host=host)

    assert (ran.code, ran.flagged) == (0, {}) and "2 passed, 0 failed" in ran.said("suite.passed")
    (forecast,) = (one for one in ran.cell["features"] if one["name"] == "forecast")
    assert (forecast["state"], forecast["answer"]) == ("worked", "21 degrees")
    assert json.loads(ran.read("suite-1-host-1/journal.json")) and tool("audit", ran.bundle).code == 0
