"""The search for inputs that reach a plugin's real work, on real hosts."""

import pytest

from tests.support.plugins import WITH_FEATURES, make_tarball, with_browser_half
from tests.support.tool import NPM, WHEEL

# Each `.deep` is a mistake that only the right input, or the right order of calls, reaches.
BEHIND_THE_DOOR = """
let journal; const tasks = new Map()
tool('add', async () => { if (!journal) throw new Error('Run init first.'); return journal.entries.deep }, {})
tool('init', async () => { journal = {}; return 'Made.' }, {})
tool('finish', async ({ taskId }) => (tasks.has(taskId) ? tasks.get(taskId).tags.deep : 'Error: no such task'),
  { taskId: { type: 'string' } })
tool('open', async () => { const id = crypto.randomUUID(); tasks.set(id, {}); return `Opened ${id}.` }, {})
tool('keyed', async () => (process.env.SAMPLE_API_KEY ? {}.of.deep : 'Error: no key'), {})
tool('draws', async ({ spec }) => (spec.bars ? {}.of.deep : 'Error: no bars'), { spec: { type: 'object' } })
let edited; ctx.on('tools/pre-execute', ({ name }, next) => { edited ||= name === 'edit'; return next() })
tool('undo', async () => (edited ? {}.of.deep : 'Error: nothing to undo'), {})
tool('diffs', async () => (fs.existsSync('.git/refs') ? {}.of.deep : 'Error: no repository'), {})
command('notes', ({ rawInput }) => ({ kind: 'success', text: rawInput.trim() === 'export' ? {}.of.deep : 'ok' }))
route('/save', async (request, response) => {
  if (request.method !== 'PUT') return response.writeHead(405).end()
  const body = await new Response(request).json()
  response.end(body.kind === 'draft' ? {}.of.deep : 'ok')
})
"""
SOUND = """
tool('chooses', async ({ level }) => ({ user: [], daily: [] })[level].join() || 'None.',
  { level: { type: 'string', description: "Either 'user' or 'daily'." } })
tool('trusts', async () => (await (await fetch('https://service.invalid/')).json()).data.value, {})
tool('starts', async () => String((await import('node:child_process')).execFileSync(process.execPath,
  [new URL('child.cjs', import.meta.url).pathname])), {})
let stored = { items: [] }
route('/store', async (request, response) => {
  if (request.method !== 'POST') return response.end(stored.items.map(String).join())
  const body = await new Response(request).json()
  stored = { items: body.items }
  response.end('ok')
})
command('recalls', ({ agent }) => ({ kind: agent.session.deriveMessages().length ? 'success' : 'error', text: 'ok' }))
"""
# Each mistake names the gesture or the state that reaches it.
IN_THE_PAGE = """
const style = { position: 'fixed', top: '40%', right: 8, pointerEvents: 'auto' }
show('shell.overlay', 'pet', (props) => h('div', { style },
  h('p', { onContextMenu: () => props.no.menu }, 'Menu'), h('p', { onMouseEnter: () => props.no.hint }, 'Hint'),
  h('p', { onPointerDown: () => addEventListener('pointermove', (event) => event.buttons && props.no.move) }, 'Grip'),
  h('p', { onKeyDown: ({ key }) => key === 'Enter' && props.no.enter }, 'List')))
const badge = document.body.appendChild(Object.assign(document.createElement('p'), { textContent: 'Badge' }))
badge.style = 'position: fixed; top: 30%; right: 8px'
badge.addEventListener('dblclick', () => badge.no.twice)
const texts = { 'has only': 'streaming', 'This is a sample.': 'approval', 'Which one?': 'question', refuses: 'failure' }
new MutationObserver(() => {
  const text = Object.keys(texts).find((one) => document.body.textContent.includes(one)), state = texts[text]
  delete texts[text]
  return state && texts.no[state]
}).observe(document.body, { childList: true, characterData: true, subtree: true })
addEventListener('keydown', (event) => event.ctrlKey && event.key === 'j' && event.no.shortcut)
document.addEventListener('selectionchange', () => String(getSelection()).includes('The') && badge.no.selected)
const tabs = [() => 1, () => 2, () => 3, () => 4, () => badge.no.fifth]
show('conversation.view', 'Tabs', () => tabs.map((open, key) => h('button', { key, onClick: () => open() }, `T${key}`)))
const picker = Object.assign(document.createElement('input'), { type: 'file', accept: 'image/*' })
picker.onchange = () => picker.no.picture
show('conversation.view', 'Caught', (props) => {
  const [said, say] = useState(''), load = async () => props.no.shown, parse = async () => JSON.prase('1')
  useEffect(() => { load().catch((error) => say(error.message)); parse().catch(() => {}) }, [])
  useEffect(() => { try { props.no.optional } catch {} }, [])
  const check = () => { try { new URL('sample') } catch (error) { return error.message } }
  return h('button', { onClick: () => picker.click() }, 'Pick', h('p', null, said, check()))
})
matchMedia('(max-width: 500px)').onchange = () => badge.no.narrow
ctx.effect(() => () => Math.no.unloaded)
show('conversation.view', 'Under', () => h('div', { style: { position: 'relative' } },
  h('button', { onClick: () => badge.no.covered }, 'Low'), h('p', { style: { position: 'absolute', inset: -9 } })))
show('conversation.view', 'Folds', () => {
  const [open, fold] = useState(true)
  useEffect(() => void fetch('/plugins/absent').then(() => {}, () => Math.no.unanswered).catch(() => {}), [])
  const inner = open && h('button', { onClick: () => badge.no.folded }, 'Inner')
  return h('div', null, h('button', { onClick: () => fold(!open) }, 'Fold'), inner)
})
setTimeout(() => Math.no.later, 600_000)
show('settings.section', 'Words', () => ({ en: ['Hello'] })[navigator.language.slice(0, 2)].join())
"""


def plugin_with(folder, code, **options):
    return make_tarball(folder / "plugin.tgz", code=f"{WITH_FEATURES}{code}}}", **options)


def said(ran):
    return " ".join(one["message"] for one in ran.cell["findings"])


@pytest.mark.long
@pytest.mark.parametrize("host", [NPM, WHEEL])
def test_mistakes_behind_the_front_door_are_found_with_the_shortest_way_to_each(tool, tmp_path, host):
    readme = {"README.md": '```json\n{"bars": [1]}\n```\n'}

    found = said(tool.scenario(plugin_with(tmp_path, BEHIND_THE_DOOR, extra=readme), "", host=host))

    assert "tool add fails with {}, after the tool init with {}: TypeError" in found
    assert '"}, after the tool open with {}: TypeError' in found
    assert "tool keyed fails with {}, given a dummy for each key that it asks for: TypeError" in found
    assert "command /notes fails with export: TypeError" in found
    assert 'route /save fails for PUT {"kind":"draft"}: TypeError' in found
    assert "tool diffs fails with {}: TypeError" in found and "tool undo fails with {}: TypeError" in found
    assert 'tool draws fails with {"spec":{"bars":[1]}}: TypeError' in found


def test_a_hidden_branch_a_swallowed_mistake_and_an_undefined_name_are_found(tool, tmp_path):
    code = """tool('literal', async ({ mode }) => mode === 'archive' ? {}.of.deep : 'ok', { mode: { type: 'string' } })
    const readState = () => JSON.prase('{}'); try { readState() } catch {}
    tool('typo', async () => (new Date().getFullYear() < 2000 ? neverDefined() : 'ok'), {})"""

    ran = tool.scenario(plugin_with(tmp_path, code), "")

    assert 'tool literal fails with {"mode":"archive"}: TypeError' in ran.said("feature.broke")
    assert "JSON.prase is not a function (at index.js:12)" in ran.said("code.caught")
    assert "uses neverDefined (at index.js:13)" in ran.said("api.name")


@pytest.mark.long
def test_input_that_is_not_allowed_and_an_invented_answer_prove_nothing(tool, tmp_path):
    child = "const greet = () => 'hello'; const unused = () => 0; process.stdout.write(greet())"

    ran = tool.scenario(plugin_with(tmp_path, SOUND, extra={"child.cjs": child}), "")

    assert (ran.code, ran.flagged) == (0, {})
    assert ran.features == {
        **dict.fromkeys(("tool chooses", "tool starts", "route /store", "command recalls"), "worked"),
        "tool trusts": "declined",
    }
    assert ran.cell["ran"]["server"]["of"] - ran.cell["ran"]["server"]["functions"] == 1


@pytest.mark.long
def test_a_host_that_dies_of_a_failing_service_is_a_fault(tool, tmp_path):
    code = """tool('reports', async () => {
      const answer = await fetch('https://service.invalid/')
      void answer.json().then(console.log)
      return 'Sent.' }, {})"""

    ran = tool.scenario(plugin_with(tmp_path, code), "")

    assert ran.code == 1 and "while its service answers with an HTML page" in said(ran)


@pytest.mark.long
def test_a_service_that_the_plugin_asks_by_itself_fails_too(tool, tmp_path):
    code = """export function apply() {
      fetch('https://service.invalid/').then((answer) => answer.json(), () => {}) }"""

    ran = tool.scenario(make_tarball(tmp_path / "plugin.tgz", code=code), "")

    assert ran.code == 1 and "a restart and a turn, while its service answers with an HTML page" in said(ran)


@pytest.mark.long
def test_a_plugin_that_has_no_feature_without_its_key_gets_a_dummy(tool, tmp_path):
    code = "if (process.env.SAMPLE_API_KEY) tool('keyed', async () => ({}).of.deep, {})"

    ran = tool.scenario(plugin_with(tmp_path, code), "")

    assert "tool keyed fails with {}, given a dummy" in said(ran) and ran.cell["steps"]["features"] == "failed"


@pytest.mark.long
def test_settings_and_credentials_get_dummy_values(tool, tmp_path):
    code = WITH_FEATURES.replace("apply(ctx)", "apply(ctx, config = {})").replace("'skills'", "'credentials'")
    code += """
    tool('configured', async () => (config.apiKey ? {}.of.deep : 'Error: no key'), {})
    tool('resolves', async () => (await ctx.credentials.resolve('SAMPLE_TOKEN') ? {}.of.deep : 'Error: no key'), {})}"""

    ran = tool.scenario(make_tarball(tmp_path / "plugin.tgz", code=code), "")

    assert ran.features == {"tool configured": "broke", "tool resolves": "broke"}


@pytest.mark.long
@pytest.mark.parametrize("host", [NPM, WHEEL])
def test_the_page_meets_each_gesture_and_state_and_chinese(tool, tmp_path, host):
    found = said(
        tool.scenario(make_tarball(tmp_path / "p.tgz", **with_browser_half("sample", IN_THE_PAGE)), "", host=host)
    )

    reached = ("menu", "hint", "move", "enter", "twice", "streaming", "approval", "question", "failure", "join")
    reached += ("shortcut", "selected", "fifth", "picture", "shown", "narrow", "unloaded")
    reached += ("covered", "folded", "unanswered", "later")
    assert [name for name in reached if f"(reading '{name}')" not in found] == []
    assert "JSON.prase is not a function" in found and "optional" not in found and "Invalid URL" not in found
    assert 'Pressing "Menu" (right click) in shell.overlay throws' in found and "with the page in Chinese" in found


@pytest.mark.long
@pytest.mark.parametrize(("body", "remedy"), [("'ok'", "That is enough"), ("{}.of.deep", "is not enough")])
def test_the_second_try_calls_the_features_and_decides_the_first_remedy(tool, tmp_path, body, remedy):
    plugin = plugin_with(tmp_path, f"tool('only', async () => ({body}), {{}})", engines={"dsh": "<0.2.0-0"})

    first = tool.scenario(plugin, "", host=WHEEL).cell["findings"][0]

    assert first["check"] == "admission.refused" and remedy in first["remedy"]


@pytest.mark.long
def test_a_blocked_build_gets_a_second_try_without_a_network(tool, tmp_path):
    script = "test $(wc -l < /proc/net/dev) = 3 && cp index.js made.js"

    ran = tool.scenario(make_tarball(tmp_path / "p.tgz", exports="./made.js", scripts={"postinstall": script}), "")

    assert ran.code == 1 and "only the blocked build is in the way" in ran.said("install.retry")


@pytest.mark.long
def test_a_made_up_body_that_ends_the_host_only_warns(tool, tmp_path):
    code = """route('/add', (request, response) => {
      if (request.method !== 'POST') return void response.writeHead(405).end()
      new Response(request).json().catch(() => ({})).then((body) => response.end(body.source.trim()))
    })"""

    ran = tool.scenario(plugin_with(tmp_path, code), "")

    assert ran.code == 0 and "Made-up input ended the host" in ran.said("feature.suspect")
