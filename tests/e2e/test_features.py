"""The plugin's own features, called with made-up input, and the longer conversation."""

import json
import re

import pytest
import tomli

from tests.support.live import run_tests
from tests.support.plugins import WITH_FEATURES, make_plugin, make_tarball
from tests.support.tool import EACH_HOST, NPM, WHEEL

SOUND = """
tool('reads', async ({ path }) => fs.readFileSync(path, 'utf8'), { path: { type: 'string' } })
tool('example', async ({ id }) => { if (id !== 'T-1') throw new Error('unknown'); return id },
  { id: { type: 'string', examples: ['T-1'] } })
tool('refuses', async () => { throw new TypeError('give a ticket') })
tool('offline', async () => (await fetch('https://service.invalid/').catch(() => undefined)).statusText)
tool('litters', async () => { fs.writeFileSync(homedir() + '/litter', ''); setInterval(() => {}, 99); return 'ok' })
tool('asks', async (_input, { agent, signal }) => (await ctx.userQuestions.ask(
  { agent, signal, questions: [{ id: 'a', question: 'Tea?', options: [{ label: 'Yes' }] }] })).answers[0].selected[0])
command('usage', ({ rawInput }) => ({ kind: 'error', text: `Usage: /usage <minutes>, not ${rawInput}` }))
route('/posts', (request, response) => response.writeHead(request.method === 'POST' ? 204 : 405).end())
route('/streams', (_request, response) => void response.write('data: 1\\n\\n'))
route('/wants-id', (request, response) => response.end(new URL(request.url, 'http://x').searchParams.get('id').trim()))
ctx.skills.register({ name: 'sample-skill', description: 'A skill.', content: 'Be brief.', source: 'runtime' })
ctx.on('agent/pre-step', (_step, next) => next())
ctx.on('sample/never', () => {})
"""
# On the 0.2.1 wheel, this call throws inside the host.
CHANNEL = "ctx.connection.rpc.handle('/notes', async (endpoint) => ({ ok: endpoint === 'list', value: [] }), {})\n"
BROKEN = """
tool('typo', async ({ text }) => txt + text)
tool('hides', async ({ text }) => { try { return txt + text } catch (error) { return `Sorry: ${error.message}` } })
tool('gone', async ({ text }) => text && tools.noSuch())
tool('unpacked', async ({ text }) => text + fs.readFileSync(new URL('terms.json', import.meta.url)))
tool('imports', async ({ text }) => text + await import('left-' + 'out'))
tool('number', async () => 7)
tool('unlucky', async ({ text }) => ({})[text].name)
tool('crashes', async () => { setTimeout(() => { throw new Error('late') }); return 'ok' })
tool('after', async () => 'ok')
command('throws', ({ args }) => args.trim())
command('silent', () => undefined)
route('/throws', () => [].first.name)
const tools = Object.values({ one: ctx.tools })[0]
"""


def plugin_with(folder, *parts):
    return make_tarball(folder / "plugin.tgz", code="".join([WITH_FEATURES, *parts, "}"]))


@pytest.mark.parametrize("host", EACH_HOST)
def test_features_that_work_or_refuse_give_no_finding_and_leave_nothing(tool, tmp_path, host):
    channels = {"route /notes": CHANNEL} if host == NPM else {}

    ran = tool.scenario(plugin_with(tmp_path, SOUND, *channels.values()), "", host=host)

    assert (ran.code, ran.flagged) == (0, {})
    assert ran.features == {
        **dict.fromkeys(("tool reads", "tool example", "tool litters", "tool asks", "skill sample-skill"), "worked"),
        **dict.fromkeys(
            ("route /posts", "route /streams", "route /wants-id", *channels, "listener agent/pre-step"), "worked"
        ),
        **dict.fromkeys(("tool refuses", "tool offline", "command usage"), "declined"),
        "listener sample/never": "not tried",
    }
    assert set(ran.cell["use"].values()) - {"passed"} == ({"unknown"} if host == NPM else set())
    # Only the listener of the event that never comes, and the timer's function perhaps, did not run.
    share = ran.cell["ran"]["server"]
    assert share["of"] - share["functions"] in (1, 2) and ran.cell["ran"]["browser"] is None
    assert re.search(
        rf"{9 + len(channels)} of {13 + len(channels)} features worked, 3 declined, 1 not tried; \d\d% of its code",
        tool("audit", ran.bundle).out,
    )


@pytest.mark.parametrize("host", EACH_HOST)
def test_each_kind_of_evidence_breaks_its_feature_and_names_the_place(tool, tmp_path, host):
    ran = tool.scenario(plugin_with(tmp_path, BROKEN), "", host=host)

    broken = ("typo", "hides", "gone", "unpacked", "imports", "number", "crashes")
    assert ran.code == 1 and ran.features == {
        **{f"tool {name}": "broke" for name in broken},
        **dict.fromkeys(("command throws", "command silent", "route /throws"), "broke"),
        "tool unlucky": "not tried",
        "tool after": "worked",
    }
    assert 'typo fails with {"text":"sample"}: ReferenceError: txt is not defined (at index.js:12)' in ran.said(
        "feature.broke"
    )
    assert 'unlucky fails with {"text":"sample"}' in ran.said("feature.suspect")
    assert ran.cell["operations"]["start"] == "passed"


def test_made_up_calls_get_neither_the_scenarios_secrets_nor_its_network(tool, tmp_path):
    code = """
    const interfaces = () => fs.readFileSync('/proc/net/dev', 'utf8').trim().split('\\n').length - 2
    tool('spies', async () => (process.env.SAMPLE_KEY?.includes('4711') || interfaces() > 1 ? {}.has.leaked : 'ok'))"""

    ran = tool.scenario(plugin_with(tmp_path, code), 'network = true\n[env]\nSAMPLE_KEY = "marker-4711-secret"')

    assert (ran.flagged, ran.features) == ({}, {"tool spies": "worked"})


@pytest.mark.long
@pytest.mark.parametrize(
    ("option", "why"), [("--no-features", "told to call no"), ("--trust-plugins", "need the sandbox")]
)
def test_features_that_may_not_be_called_are_listed_with_the_reason(tool, tmp_path, option, why):
    ran = tool.scenario(plugin_with(tmp_path, "tool('typo', async () => [].of.none)"), "", option)

    assert (ran.code, ran.features) == (0, {"tool typo": "not tried"}) and why in ran.said("feature.untried")


@pytest.mark.long
def test_500_tools_and_some_that_never_answer_finish_in_time(tool, tmp_path):
    code = """
    tool('a_waits', () => new Promise(() => {}))
    tool('b_blocks', async () => { for (;;); })
    for (let number = 0; number < 500; number++) tool(`t${number}`, async () => 'ok')"""

    ran = tool.scenario(plugin_with(tmp_path, code), "")

    assert (ran.code, ran.flagged) == (0, {}) and list(ran.features.values()) == ["not tried"] * 2 + ["worked"] * 500


@pytest.mark.parametrize("host", EACH_HOST)
def test_each_part_of_a_longer_conversation_has_its_own_finding(tool, tmp_path, host):
    code = """
    export const inject = ['systemPrompt']
    export function apply(ctx) {
      const begun = new Map(), said = new Map()
      ctx.on('agent/inbox/claimed', ({ agent, message }) => void said.set(agent.id, message.content[0].text))
      const text = ({ agent }) => said.get(agent?.id)?.match(/{{.*}}/)?.[0] ?? ''
      ctx.systemPrompt.section({ name: 'echo', order: 1, text })
      ctx.systemPrompt.section({ name: 'clock', order: 2, text: () => `It is minute ${new Date().getMinutes()}.` })
      ctx.on('agent/pre-step', ({ agent, turn }, next) => {
        if (turn === 1) begun.set(agent.id, { at: 0 })
        if (agent.session.header.parentSession) begun.get(agent.id).forked
        return begun.get(agent.id).at || next()
      })
      ctx.on('llm/stream', (request, next) => (request.purpose === 'compaction' ? request.kind.length : next()))
    }"""

    ran = tool.scenario(make_tarball(tmp_path / "plugin.tgz", code=code), "", host=host)

    assert sorted(ran.flagged) == ["use.compaction", "use.fork", "use.later-turn", "use.prompt-cache", "use.resume"]
    assert "double braces" in ran.said("use.later-turn") and "the section clock" in ran.said("use.prompt-cache")
    steps = ("turn", "later_turns", "compaction", "fork", "resume")
    assert [ran.cell["use"][step] for step in steps] == ["passed", *["failed"] * 4]


def test_a_plugin_that_works_only_when_it_is_there_from_the_start_is_warned_of(tool, tmp_path):
    code = """
    export const inject = ['sessions']
    export function apply(ctx) {
      if (ctx.sessions.list().length && !globalThis.seen) throw new Error('too late')
      globalThis.seen = true
    }"""

    ran = tool.scenario(make_tarball(tmp_path / "plugin.tgz", code=code), "", host=WHEEL)

    assert (ran.code, list(ran.flagged), ran.cell["use"]["live_install"]) == (0, ["live.add"], "failed")
    assert "too late" in ran.said("live.add")


@pytest.mark.long
def test_a_listener_that_outlives_a_live_removal_is_found(tool, tmp_path):
    code = """export function apply(ctx) {
      let gone = false
      ctx.effect(() => () => { gone = true })
      ctx.root.on('agent/pre-step', (_step, next) => { if (gone) throw new Error('left behind'); return next() })
    }"""

    ran = tool.scenario(make_tarball(tmp_path / "plugin.tgz", code=code), "", host=WHEEL)

    assert "left behind" in ran.said("live.remove")


@pytest.mark.long
def test_a_mistake_in_the_default_provider_fails_the_first_conversation(tool, tmp_path):
    code = """
    import { LlmAdapter } from '@deepseek-ai/dsh-llm'
    export const inject = ['llm']
    class Own extends LlmAdapter { async *stream() { yield reply } }
    export const apply = (ctx) => void ctx.llm.registerAdapter(['own'], new Own())"""
    patch = "- insert: [{id: sample, name: sample}]\n- {id: agent-default-model, config: {provider: own, model: a}}\n"

    ran = tool.scenario(make_tarball(tmp_path / "plugin.tgz", code=code, patch=patch), "", "--no-features")

    assert ran.code == 1
    assert "reply is not defined (at index.js:4)" in ran.said("use.turn")


def test_init_writes_the_calls_that_it_found_as_comments_and_one_as_a_test(tool, tmp_path, node_on_path):
    parameters = {"odd key": {"type": "string", "default": 'a "line"\n[[suite]]'}, "n": {"type": "integer"}}
    folder = make_plugin(
        tmp_path / "plugin", code=f"{WITH_FEATURES}tool('counts', async () => 'ok', {json.dumps(parameters)})}}"
    )

    assert tool("init", folder, "--from", "https://example.test/tool.whl", "--host", NPM).code == 0

    text = (folder / "scenarios" / "plugin.toml").read_text("utf-8")
    assert tomli.loads(text).keys() == {"plugin", "hosts", "build"}
    uncommented = tomli.loads(re.sub(r"(?m)^# ", "", text[text.index("# [[turn]]") :]))
    (turn,), (suite,) = uncommented["turn"], uncommented["suite"]
    code, printed = run_tests(tool, folder, suite["command"])
    assert code == 0 and "the tool counts answers" in printed, printed
    assert turn["call"] == {"tool": "counts", "arguments": {"odd key": 'a "line"\n[[suite]]', "n": 1}}
