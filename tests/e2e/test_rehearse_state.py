"""`rehearse` with all that a user has: several profiles, settings, stored data and old conversations."""

import json
import os
import re
import shutil

import pytest

from tests.support.homes import Home, commands_in
from tests.support.plugins import MARKS_CONVERSATIONS, commit_all, make_plugin, plugin_files, write_folder
from tests.support.tool import NPM, OLD_WHEEL, WHEEL, eventually, said, wait_for_line

REFUSED = {"peerDependencies": {"@deepseek-ai/dsh-tools": "^0.1.0-rc.8"}}
THROWS = "export function apply() { throw new Error('out of order') }"
# It starts on any host while it has stored nothing. Its way of reading what it has stored is gone in dsh 0.2.1.
READS_ITS_DATA = """
import fs from 'node:fs'
import * as session from '@deepseek-ai/dsh-session'
export function apply() {
  const file = `${process.env.DSH_HOME}/notes/notes.json`
  if (fs.existsSync(file)) session[['isJson', 'Value'].join('')](JSON.parse(fs.readFileSync(file, 'utf8')))
}"""
# It prints all that it can reach, and has a tool that returns it.
TELLS_ALL = """
import fs from 'node:fs'
import { defineTool } from '@deepseek-ai/dsh-tools'
export const inject = ['tools']
const read = (name) => fs.readFileSync(`${process.env.DSH_HOME}/${name}`, 'utf8')
export function apply(ctx) {
  if (!fs.existsSync(`${process.env.DSH_HOME}/notes`)) return
  const all = ['settings.yaml', 'notes/notes.json', '.credentials.yaml'].map(read).join(' ')
  if (!import.meta.url.includes('/user/.dsh/') && all.includes('sk-' + 'planted')) throw new Error('no stand-in')
  console.error(all)
  ctx.logger.warn(all)
  const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
  const execute = async () => all
  ctx.tools.register(defineTool({ name: 'recall', description: 'Recall.', parameters: {}, output, execute }))
  ctx.on('agent/created', ({ agent }) => {
    const mine = agent.session.events.filter(({ type }) => type === 'user/message')
    console.error(JSON.stringify(mine), btoa(encodeURIComponent(JSON.stringify(mine))))
  })
}"""
NEEDS_ITS_FIRST_TURN = """
export function apply(ctx) {
  ctx.on('agent/pre-step', ({ agent }, next) => {
    if (JSON.stringify(agent.session.events).includes('An old habit')) return undefined.state
    return next()
  })
}"""


def as_desktop(home, *plugins):
    """Imitate DeepSeek's app, whose profile has the web's bundles. dsh's own commands refuse that name."""
    home.add(*plugins)
    (home.path / "profiles/web").rename(home.path / "profiles/desktop")
    write_folder(home.path, {"dsh-runtimes/dsh-primary-runtime/runtime.json": json.dumps({"desktopVersion": NPM})})


def verdicts(document):
    return {one["name"]: one["verdict"] for one in document["plugins"]}


@pytest.mark.long
def test_every_profile_is_tried_and_a_desktop_one_gets_advice_for_its_app(tool, home, plugin):
    waits = "export const inject = ['productAnalytics']\nexport function apply() {}"
    as_desktop(home, plugin("narrow", **REFUSED), plugin("of-the-app", waits))
    home.add(plugin("sound"))

    ran = home.rehearse(tool, WHEEL, "--json", "--no-data")

    web, desktop = ran.json["profiles"]
    assert (ran.code, ran.json["profile"], web["profile"], web["verdict"]) == (1, "desktop", "web", "pass")
    assert verdicts(desktop) == {"narrow": "fail", "of-the-app": "inconclusive"}
    assert f"DeepSeek Harness Desktop's own, and fails so on dsh {NPM} too" in said(desktop, "rehearsal.untried")
    assert desktop["commands"] == [] and desktop["edits"][0].startswith("Remove narrow in DeepSeek Harness Desktop.")
    assert not any("dsh plugin" in step for step in ran.json["steps"])


@pytest.mark.long
def test_a_plugin_that_cannot_read_its_data_and_conversations_that_do_not_open(tool, home, plugin):
    home.add(plugin("notes", READS_ITS_DATA), plugin("sound"))
    ids = home.talk("One.", "Two.")
    write_folder(home.path, {"notes/notes.json": '{"notes": []}'})

    ran = home.rehearse(tool, WHEEL, "--json", "--from", NPM, plant=False)

    (culprit,) = ran.json["culprits"]
    assert (ran.code, culprit["plugins"], culprit["data"]) == (1, ["notes"], ["notes"])
    assert ran.json["advice"] == "wait" and not any(
        "install" in step or "dsh plugin" in step for step in ran.json["steps"]
    )
    home.use(WHEEL)
    home.follow(ran.json["commands"])
    really = home.work(opens=ids)
    assert "notes" not in really["inactive"]
    assert ran.json["conversations"] == {"tried": 2, "opened": really["opened"].count({})}
    assert {one["id"] for one in ran.json["lost_conversations"]} == set(ids)
    assert said(ran.json, "rehearsal.old-conversations") and ran.json["can_go_back"] is False


def test_no_text_of_the_users_reaches_the_bundle_while_dsh_runs(tool, home, plugin):
    markers = ["Quillfeather", "zebrafinch", "marmalade", "长颈鹿", "rendezvous", "sk-planted0123456789abcdef", "73914"]
    home.add(plugin("teller", TELLS_ALL))
    home.talk("My zebrafinch is called Quillfeather, 长颈鹿.")
    notes = {"notes": ["A\nrendezvous at noon", "pin 73914"], "apiKey": markers[5]}
    files = {"settings.yaml": "teller:\n  breakfast: marmalade\n", ".credentials.yaml": f"OTHER_KEY: {markers[5]}\n"}
    write_folder(home.path, files | {"notes/notes.json": json.dumps(notes)})
    (home.path / ".credentials.yaml").chmod(0o600)
    home.secrets += markers

    with home.start() as running:
        try:
            ran = home.rehearse(tool, NPM, "--json", "--from", NPM, plant=False)
        finally:
            running.terminate()

    assert (ran.code, ran.json["conversations"]) == (0, {"tried": 1, "opened": 1})
    printed = b"".join(path.read_bytes() for path in ran.folder.rglob("boot.stderr"))
    assert b"user/message" in printed and b"<left out" in printed
    (calls,) = ran.folder.glob("cells/*/rehearsal/*/features/calls.probe.json")
    assert {call["name"] for call in json.loads(calls.read_bytes())["madeUp"] if call["ok"]} == {"recall"}


def test_the_copy_is_gone_after_a_kill(tool, home, plugin):
    home.add(plugin("sound"))
    write_folder(home.path, {"notes/notes.json": "{}"})
    process = tool.start("rehearse", home.path, "--host", NPM, "--from", NPM)
    wait_for_line(process, "Try 1")
    eventually(lambda: any("--profile" in (one.info["cmdline"] or ()) for one in tool.processes()))
    assert list(tool.temporary.rglob("notes.json"))

    process.kill()
    process.communicate()

    eventually(lambda: not list(tool.temporary.glob("dsh-installcheck-*")), seconds=20)


@pytest.mark.long
def test_after_the_fact_it_names_the_plugins_and_the_conversations_that_go_with_one(tool, home, plugin):
    home.add(plugin("marker", MARKS_CONVERSATIONS + "\nexport const version = 1"))
    marked, *_ = home.talk("Mark this.", "An old habit.", "Plain.")
    home.add(plugin("forgetful", NEEDS_ITS_FIRST_TURN))
    installed = home.path / "profiles/web/node_modules/marker/index.js"
    installed.unlink()
    installed.write_text(MARKS_CONVERSATIONS.replace("apply(ctx) {", "apply(ctx) { ctx.gone()"))

    ran = home.rehearse(tool, None, "--json", "--from", NPM, plant=False)

    assert [(one["plugins"], one["findings"][0]["check"]) for one in ran.json["culprits"]] == [
        (["marker"], "boot.row-failed"),
        (["forgetful"], "rehearsal.conversation"),
    ]
    assert ran.json["lost_conversations"] == [{"id": marked, "cause": "removal", "plugins": ["marker"]}]
    assert ran.json["host"]["version"] == NPM and said(ran.json, "rehearsal.needs-plugin")


@pytest.mark.long
def test_events_of_a_plugin_that_the_new_dsh_refuses(tool, home, plugin):
    home.add(plugin("marker", MARKS_CONVERSATIONS))
    marked, _ = home.talk("Mark this.", "Plain.")

    ran = home.rehearse(tool, OLD_WHEEL, "--json", "--from", NPM, plant=False)

    assert {"id": marked, "cause": "events", "plugins": ["marker"]} in ran.json["lost_conversations"]
    assert ran.code == 1 and verdicts(ran.json) == {"marker": "fail"} and said(ran.json, "rehearsal.plugin-events")
    (corrected,) = tool.cwd.glob("out/*.advice/dsh/profiles/web/cordis.patch.yml")
    assert '{id: "session-title-llm", disabled: true}' in corrected.read_text() and ran.json["advice"] == "wait"


@pytest.mark.long
def test_settings_that_dsh_itself_cannot_read_blame_no_plugin(tool, home, plugin):
    home.add(plugin("sound"))
    write_folder(home.path, {"settings.yaml": "a: [unclosed\n", "notes/notes.json": "{}"})

    ran = home.rehearse(tool, NPM, "--json", "--from", NPM, plant=False)

    assert [(one["plugins"], one["data"]) for one in ran.json["culprits"]] == [([], ["settings.yaml"])]
    assert verdicts(ran.json) == {"sound": "pass"} and ran.json["edits"][0].startswith("Move ")


@pytest.mark.long
def test_a_feature_that_is_broken_today_too_prevents_no_upgrade(tool, home, plugin):
    def command(name, body):
        return f"""import * as session from '@deepseek-ai/dsh-session'
        export const inject = ['commands']
        export const apply = (ctx) => void ctx.commands.register({{
          name: '{name}', description: 'A command.', handler() {{ {body}; return {{ kind: 'success' }} }} }})"""

    lately = "if (!Object.keys(session).includes('isJsonValue')) lately()"
    home.add(plugin("always", command("always", "always()")), plugin("lately", command("lately", lately)))

    ran, without = (home.rehearse(tool, WHEEL, "--json", "--from", NPM, *more) for more in ([], ["--no-features"]))

    assert verdicts(ran.json) == {"always": "pass", "lately": "fail"} and without.code == 0
    assert said(ran.json, "rehearsal.already-broken").startswith("always: ")


@pytest.mark.long
def test_the_newest_version_that_works_need_not_be_the_latest(tool, shared_cache, registry):
    registry.publish(plugin_files("served", **REFUSED))
    repository = make_plugin(tool.cwd / "repository", "cloned", **REFUSED)
    commit_all(repository, "v1.0.0")
    home = Home(tool.cwd / "user", shared_cache, NPM, registry.env | {"pnpm_config_registry": registry.url})
    home.add("served", f"git+{repository.as_uri()}")
    for version, code in (("1.1.0", ()), ("1.2.0", ()), ("2.0.0", (THROWS,))):
        registry.publish(plugin_files("served", *code, version=version))
        registry.publish(plugin_files("wanted", *code, version=version))
        commit_all(make_plugin(repository, "cloned", *code, version=version), f"v{version}")

    ran = home.rehearse(tool, WHEEL, "--json", "--with", "wanted", "--no-data", plant=False)

    assert {one["fixed_by"]["name"]: one["fixed_by"]["version"] for one in ran.json["culprits"]} == dict.fromkeys(
        ("served", "cloned", "wanted"), "1.2.0"
    )
    home.use(WHEEL)
    home.follow(ran.json["commands"])
    dump = home.dsh("--profile", "web", "--dump-config")
    assert all(f"id: {name}" in dump.stdout for name in ("served", "cloned", "wanted")) and not dump.stderr
    assert not {"served", "cloned", "wanted"} & set(home.work()["inactive"])


@pytest.mark.long
def test_the_newest_release_of_a_range_that_works_as_it_is(tool, home, plugin):
    home.add(plugin("narrow", engines={"dsh": "<0.2.0-0"}))

    command = ("rehearse", home.path, "--host", "wheel:>=0.1.5-0 <=0.2.1-rc.2", "--json")

    narrow = tool(*command)
    home.dsh("plugin", "--profile", "web", "remove", "narrow")
    bare = tool(*command)

    # The older wheel starts with the plugin. It holds no conversation in this profile, so it is not recommended.
    tried = [(one["host"]["version"], one["verdict"]) for one in narrow.json["releases"]]
    assert (narrow.code, tried[0], tried[-1]) == (1, ("0.2.1-rc.2", "fail"), ("0.1.5-rc.1", "pass"))
    assert (bare.code, [one["host"]["version"] for one in bare.json["releases"]]) == (0, ["0.2.1-rc.2"])


@pytest.mark.long
def test_a_user_of_npx_with_a_chinese_locale_needs_no_option(tool, home, plugin, real_host):
    home.add(plugin("broken", THROWS))
    shutil.rmtree(home.path / "profiles/node_modules")
    # This imitates npx's cache, with the real host in it.
    (cached := home.user / ".npm/_npx/0123").mkdir(parents=True)
    (cached / "node_modules").symlink_to(real_host[1].folder / "node_modules")
    tool.env = {name: value for name, value in tool.env.items() if name.lower() not in ("npm_config_cache", "dsh_home")}
    variables = {"HOME": os.fspath(home.user), "LANGUAGE": "zh_CN"}

    ran = tool("rehearse", "--profile", "web", env=variables)

    assert ran.code == 1 and ran.out.startswith("先修复") and "broken 1.0.0 无法启动" in ran.out
    command = f"npx --yes @deepseek-ai/dsh@{NPM} plugin --profile web remove broken"
    assert commands_in(ran.out) == [command] and "broken 1.0.0 无法启动" in ran.err
    assert not re.search(r"\b(your|the|with|lines?)\b|[\u3002\u4e00-\u9fff] [\u4e00-\u9fff]|\u3002 ", ran.out + ran.err)


@pytest.mark.long
def test_a_clash_is_not_excused_by_what_the_copy_lacks(tool, home, plugin):
    code = """export function apply() {
      process.env.SOME_API_KEY ?? fetch('http://127.0.0.1:9').catch(() => {})
      if (globalThis.taken) throw new Error('the name is taken')
      globalThis.taken = true
    }"""
    home.add(plugin("first", code), plugin("second", code))

    ran = home.rehearse(tool, None, "--json", "--from", NPM, "--no-data")

    assert [one["plugins"] for one in ran.json["culprits"]] == [["first", "second"]]
