"""The browser half, in a real browser."""

import io
import json
import re
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.plugins import make_tarball, with_browser_half
from tests.support.tool import EACH_HOST, NPM, OLD_WHEEL, PLUGINS, ROOT, WHEEL

SERVER = """
export const inject = ['webServer', 'tools']
export function apply(ctx) {
  const route = (path, handler) => ctx.effect(() => ctx.webServer.register({ kind: 'exact', path, handler }))
  route('/notes', (request, response) => response.end(request.headers['x-save'] ? [].first.name : '[]'))
  route('/note', (_request, response) => response.writeHead(404).end())
  ctx.effect(() => ctx.tools.register({ name: 'note', description: 'A note.', execute: async () => 'ok',
    parameters: { type: 'object', properties: {} },
    output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] } }))
}"""
SOUND = """
console.error('This is harmless.')
fetch('https://fonts.invalid/a').catch(() => {})
function Notes() {
  const [asking, ask] = useState(false), [more, open] = useState(false), [seen, see] = useState(7)
  useEffect(() => void fetch('/note'), [])
  const button = (name, onClick) => h('button', { onClick }, name)
  return h('div', null, button('Erase', () => confirm('Sure?') && [].is.pressed), button('More', () => open(true)),
    more && button('Inner', () => fetch('/notes')), button('Reset', () => ask(true)),
    button('Reset', () => {}), button(`Seen ${seen}`, () => see(seen + 1)),
    asking && h('div', { role: 'alertdialog' }, button('Really', () => [].is.pressed)))
}
show('settings.section', 'Notes', Notes)
show('tool.call.toolview', undefined, () => h('p', null, 'A note'), { key: 'note' })
show('shell.overlay', 'clock', () => h('p', { style: { position: 'fixed', inset: 0, pointerEvents: 'none' } }, '12'))
show('other.plugin.slot', 'extra', () => null)
"""
# The render loop ends by itself. On a busy machine, an endless one also keeps the wheel's message box from typing.
BROKEN = """
show('conversation.chat.assistant-actions', 'length', ({ message }) => message.plainText.length)
show('conversation.input.right', 'sign', (props) => h('button', { onClick: () => props.sign() }, 'Sign'))
show('conversation.composer.dock', 'meter', () => { const [n, to] = useState(0); useEffect(() => to(n + goesOn(n))) })
show('conversation.view', 'Save', () => h('button', { onClick: () => fetch('/notes', SAVING) }, 'Save'))
fetch('/api/notes/list')
Promise.reject(new Error('no theme'))
show('shell.overlay', 'hides', () => h('style', null, '[data-slot="conversation.input.model"] button {display: none}'))
const SAVING = { method: 'PUT', headers: { 'x-save': 'yes' } }
const goesOn = (n) => n < 200 || Date.now() - (goesOn.since ??= Date.now()) < 2000
"""
# The plugin declares the slots itself, so that they surely come after the views that wait for them.
LATE_SLOTS = """
const keyless = (name) => ctx.slots.register({ name, id: 'card' }, () => null)
ctx.slots.inject('late.plain', () => keyless('late.plain'))
ctx.slots.inject('late.yielded', function* () { yield keyless('late.yielded') })
ctx.slots.inject('late.sound', function* () { yield ctx.slots.register({ name: 'late.sound', key: 'a' }, () => null) })
const keyed = { kind: 'keyed', scope: 'root' }
const children = { 'late.plain': keyed, 'late.yielded': keyed, 'late.sound': keyed }
show('shell.overlay', 'frame', () => null, { children })
"""
# It plays the machine. In the sandbox it sees only the processes of its own tour.
KILLS_THE_PAGE = """
import fs from 'node:fs'
export const inject = ['webServer']
export function apply(ctx) {
  const handler = (_request, response) => {
    for (const id of fs.readdirSync('/proc').filter(Number))
      try { fs.readFileSync(`/proc/${id}/cmdline`).includes('--type=renderer') && process.kill(+id, 9) } catch {}
    response.end()
  }
  ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: '/kill', handler }))
}"""


def plugin_with(folder, body, code=SERVER, **options):
    return make_tarball(folder / "plugin.tgz", code=code, **with_browser_half("sample", body, **options))


@pytest.mark.parametrize("host", EACH_HOST)
def test_a_sound_page_is_mounted_pressed_and_shown(tool, tmp_path, host):
    ran = tool.scenario(plugin_with(tmp_path, SOUND), "", host=host, default_jobs=True)

    assert (ran.code, ran.flagged) == (0, {}) and "fonts.invalid" in ran.said("browser.blocked")
    names = ("Erase", "More", "Inner", "Reset", "Seen 7")
    assert {name: state for name, state in ran.features.items() if name.startswith(("view", "control"))} == {
        **dict.fromkeys(("view settings.section", "view tool.call.toolview (note)", "view shell.overlay"), "worked"),
        "view other.plugin.slot": "not tried",
        **{f'control "{name}" in settings.section': "worked" for name in names},
        'control "Reset" (2) in settings.section': "worked",
    }
    assert ("browser.supplied" in ran.out) == (host == WHEEL)
    share = ran.cell["ran"]["browser"]
    assert 0.6 < share["functions"] / share["of"] < 1
    (picture,) = [one["picture"] for one in ran.cell["features"] if one["name"] == "settings.section"]
    assert (ran.folder / picture).read_bytes()[8:12] == b"WEBP" and (ran.folder / picture).stat().st_size < 20_000
    page = tool("report", ran.bundle, "--format", "html").out
    assert re.search(r'src="data:image/webp[^"]+"><figcaption class="kind">settings.section<', page)


@pytest.mark.long
def test_a_machine_too_slow_for_a_hurried_calibration_still_gets_a_verdict(tool, tmp_path):
    """A copy of the tool with almost no patience imitates that machine."""
    source = shutil.copytree(ROOT / "verify" / "dsh_installcheck", tmp_path / "source" / "dsh_installcheck")
    with (source / "checks/browser/observe.py").open("a") as file:
        file.write("HURRIED_SECONDS = 0.001\n")

    ran = tool.check(PLUGINS / "ok-client-tab", env={"PYTHONPATH": str(source.parent)})

    assert ran.code == 0 and "calibration." not in ran.out


@pytest.mark.parametrize("host", EACH_HOST)
def test_each_fault_in_use_is_found_and_placed(tool, tmp_path, host):
    ran = tool.scenario(plugin_with(tmp_path, BROKEN), "", host=host)

    found = {one["check"]: one for one in ran.cell["findings"] if one["severity"] != "note"}
    assert {check: one.get("at", [""])[0] for check, one in found.items()} == {
        "browser.view": "client.js:6",
        "browser.press": "client.js:7",
        "browser.loop": "client.js:8",
        "browser.handler": "index.js:5",
        "browser.route": "client.js:10",
        "browser.uncaught": "client.js:11",
        "browser.host": "",
    }
    assert "cannot open the model list" in found["browser.host"]["message"]
    assert all(found[f"browser.{name}"]["log"].endswith(".webp") for name in ("view", "press", "host"))
    assert ran.features['control "Sign" in conversation.input.right'] == "broke"
    assert ran.features['control "Save" in conversation.view'] == "declined"


@pytest.mark.long
@pytest.mark.parametrize(
    ("body", "check", "words"),
    [
        ("show('conversation.view', 'Slow', () => { for (;;); })", "browser.hang", "does not answer"),
        (
            "const kept = []; setInterval(() => kept.push(new Uint8Array(2 ** 26).fill(1)), 10)",
            "browser.hang",
            "memory grows",
        ),
        ("show('gone.slot', 'a', () => null)", "browser.unshown", "gone.slot"),
        (
            "show('shell.overlay', 'a', () => h('div', { role: 'dialog', style: { position: 'fixed', inset: 0, "
            "pointerEvents: 'auto' } }, h('button', null, 'Sign in')))",
            "browser.undecided",
            "covers it",
        ),
    ],
    ids=["hangs", "grows", "never shows", "asks"],
)
def test_a_page_that_cannot_be_used(tool, tmp_path, body, check, words):
    ran = tool.scenario(plugin_with(tmp_path, body, "export function apply() {}"), "")

    assert words in ran.said(check) and [one for one in ran.flagged if one.startswith("browser.")] == [check]


@pytest.mark.long
def test_a_page_whose_process_is_killed_blames_no_plugin(tool, tmp_path):
    plugin = plugin_with(tmp_path, "fetch('/kill')", KILLS_THE_PAGE)

    ran = tool.scenario(plugin, "")

    assert (ran.code, list(ran.flagged)) == (3, ["machine.resources"])


def test_a_browser_half_that_is_left_out_or_cannot_be_run_says_so(tool):
    absent = {"DSH_INSTALLCHECK_CHROMIUM": "absent-browser"}

    off, missing = (tool.scenario(PLUGINS / "client-throws", "", *more, env=absent) for more in (["--no-browser"], []))

    assert (off.code, off.features) == (0, {"view the browser half": "not tried"}) and off.said("browser.off")
    assert missing.code == 3 and "names no program" in missing.said("browser.unavailable")


@pytest.mark.long
def test_a_host_whose_page_does_not_start_blames_no_plugin(tool):
    ran = tool.scenario(PLUGINS / "ok-client", "", host=OLD_WHEEL)

    assert (ran.code, list(ran.flagged)) == (3, ["browser.control"])


@pytest.mark.long
def test_a_machine_without_a_browser_gets_one(tool, tmp_path, real_host):
    """Playwright's server is imitated, and what it serves starts this machine's Chromium."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name in ("chrome-headless-shell-linux64/chrome-headless-shell", "chrome-linux/headless_shell"):
            program = zipfile.ZipInfo(name)
            program.external_attr = 0o100755 << 16
            files.writestr(program, f'#!/bin/sh\nPATH=/usr/bin:/bin exec {shutil.which("chromium")} "$@"\n')
        files.writestr("ffmpeg-linux", "")

    class Server(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-length", str(len(archive.getvalue())))
            self.end_headers()
            self.wfile.write(archive.getvalue())

    (programs := tmp_path / "bin").mkdir()
    for name in ("bwrap", "sh", "git", "sed", "dirname", "uname", "env"):
        (programs / name).symlink_to(shutil.which(name))
    with HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"PATH": str(programs), "PLAYWRIGHT_DOWNLOAD_HOST": f"http://127.0.0.1:{server.server_port}"}
        ran = tool.scenario(
            plugin_with(tmp_path, "throw new Error('no seat')", "export function apply() {}"), "", env=env
        )
        server.shutdown()

    assert "no seat" in ran.said("browser.error") and "Chromium for Playwright" in tool("cache").out


def test_reacts_own_exports_are_part_of_the_hosts_surface(tool, tmp_path):
    body = "const dom = require('react-dom'); dom.render(); dom.preinit(); require('react').useActionState()"

    ran = tool.check(plugin_with(tmp_path, body), "--depth", "scan", host=NPM)

    states = {name: state for name, state in ran.cell["api"].items() if "react" in name}
    absent = sorted(name for name, state in states.items() if state == "absent")
    assert len(absent) == 2 and "preinit" in absent[0] and "useActionState" in absent[1], json.dumps(states)
    assert any("render" in name and state == "present" for name, state in states.items())


@pytest.mark.long
def test_an_error_that_the_host_only_logs_is_quoted_with_what_it_breaks(tool, tmp_path):
    """dsh 0.2.1 calls a command's description, which used to be a text."""
    command = "{ name: 'pick', description: 'Pick.', available: () => true, ui: { kind: 'popupSelect' } }"
    options = with_browser_half("sample", f"ctx.effect(() => ctx.commandUi.register({command}))", ["commandUi"])

    ran = tool.scenario(make_tarball(tmp_path / "p.tgz", **options), "", host=WHEEL)

    assert "cannot open the slash menu" in ran.said("browser.host")
    assert "description is not a function" in ran.said("browser.host")


@pytest.mark.long
def test_a_tour_that_began_early_for_a_plugin_that_did_not_start_is_not_recorded(tool):
    ran = tool.check(PLUGINS / "failed-row-with-client", "--jobs", 2, host=WHEEL)

    assert (ran.code, ran.cell["steps"]["browser"]) == (1, "not reached")
    assert not list(ran.folder.glob("cells/*/browser")) and tool("audit", ran.bundle).code == 1


@pytest.mark.long
@pytest.mark.parametrize("host", [NPM, WHEEL])
def test_a_view_that_is_refused_after_waiting_for_its_slot_fails(tool, tmp_path, host):
    ran = tool.scenario(plugin_with(tmp_path, LATE_SLOTS, "export function apply() {}"), "", host=host)

    lost = [found["message"] for found in ran.cell["findings"] if found["check"] == "browser.view"]
    assert ran.cell["verdict"] == "fail"
    assert sorted(re.search(r"the view (\S+) cannot be shown.*options.key", one)[1] for one in lost) == [
        "late.plain",
        "late.yielded",
    ]
