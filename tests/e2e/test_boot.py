"""More kinds of each fault than tests/plugins has, and the situations that users are really in."""

import json
import re

import pytest

from tests.support.plugins import make_plugin, make_tarball, rows_of
from tests.support.tool import OLD_WHEEL, PLUGINS, WHEEL

APPLY = "export function apply() {}\n"
CLIENT = {
    "dsh": {"bundle": {"patch": "./cordis.patch.yml"}, "client": {"platform": "web"}},
    "exports": {".": "./index.js", "./client": "./client.js", "./package.json": "./package.json"},
}


def test_each_row_gets_its_own_cause(tool, tmp_path):
    modules = {
        "fine.js": APPLY,
        "dev.js": f"import 'only-for-tests'\n{APPLY}",
        "peer.js": f"import 'a-peer/deep.js'\n{APPLY}",
        "unbuilt.js": f"import './dist/core.js'\n{APPLY}",
        "common.cjs": "require('./lib/part')\nexports.apply = () => {}",
        "gone.js": f"import '@deepseek-ai/dsh-never-existed'\n{APPLY}",
        "throws.js": "export async function apply() { await null; throw new RangeError('bad seat') }",
        "syntax.js": "export function apply( {",
        "nested.js": "export const apply = (ctx) => void ctx.inject(['tools'], async () => {\n"
        "  await new Promise((done) => setTimeout(done, 1500)); throw new Error('late in a callback') })",
        "hostless.js": f"export const inject = ['workspaceController']\n{APPLY}",
    }
    options = {
        "devDependencies": {"only-for-tests": "1"},
        "peerDependencies": {"a-peer": "1"},
        "files": ["/*.js", "*.cjs", "*.yml"],
    }
    files = modules | {"lib/part.js": "", "client.js": "export default {}"}
    patch = rows_of("sample", modules) + "    - {id: main, name: sample}\n"
    exports = CLIENT["exports"] | {f"./{name}": f"./{name}" for name in modules}
    plugin = make_plugin(tmp_path / "plugin", patch=patch, extra=files, **options, **CLIENT | {"exports": exports})

    ran = tool.scenario(plugin, "", host=WHEEL)

    assert ran.code == 1
    assert "only-for-tests" in ran.said("packaging.dev-dependency")
    assert "a-peer, which is only a peer" in ran.said("packaging.undeclared")
    assert "dist/core.js" in ran.said("packaging.not-built")
    assert "lib/part.js" in ran.said("packaging.file-left-out")
    assert "dsh-never-existed" in ran.said("boot.missing-package")
    assert "bad seat" in ran.said("boot.row-failed") and "SyntaxError" in ran.said("boot.row-failed")
    assert "late in a callback" in ran.said("boot.nested-failed")
    assert "workspaceController" in ran.said("host.missing-part")
    assert "SyntaxError" in ran.said("client.syntax")
    assert ["nested.js:2"] in [found.get("at") for found in ran.cell["findings"]]
    assert ran.cell["activation"]["fine"] == "active"
    assert ran.cell["activation"]["hostless"] == "waiting for workspaceController"


def test_two_failing_rows_are_both_named_by_a_host_that_gives_up(tool, tmp_path):
    modules = {
        "one.js": "throw new Error('first fault')",
        "two.js": "export function apply() { throw new Error('second fault') }",
    }

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", patch=rows_of("sample", modules), extra=modules))

    assert "first fault" in ran.said("boot.row-failed") and "second fault" in ran.said("boot.row-failed")


def test_a_host_that_exits_0_before_the_probe_reports_is_no_pass(tool, tmp_path):
    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code="process.exit(0)"))

    assert ran.code == 1 and "exited 0" in ran.said("boot.failed")


def test_a_daemon_with_no_environment_is_found_with_its_port_and_ended(tool, tmp_path):
    server = "require('net').createServer().listen(0, '127.0.0.1'); process.on('SIGTERM', () => {})"
    options = "{ detached: true, env: {}, stdio: 'inherit' }"
    middle = f"require('child_process').spawn(process.execPath, ['-e', {json.dumps(server)}], {options}).unref()"
    code = (
        "import { spawnSync } from 'node:child_process'\n"
        f"export function apply() {{ spawnSync(process.execPath, ['-e', {json.dumps(middle)}], {options}) }}"
    )

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code), 'fail-on = "warning"')

    assert ran.code == 1 and "listening on port" in ran.said("shutdown.leak")
    assert not tool.processes()


def test_a_refusal_is_retried_to_tell_a_narrow_range_from_a_broken_plugin(tool, tmp_path):
    broken = make_tarball(tmp_path / "p.tgz", code="throw new Error('really broken')", engines={"dsh": "<0.2.0-0"})

    ran = tool.start_only(broken, host=WHEEL)

    assert ran.code == 1 and "<0.2.0-0" in ran.said("admission.refused")
    assert "really broken on this host" in ran.said("admission.retry")


def test_allow_builds_approves_a_script_and_is_recorded(tool, tmp_path):
    plugin = make_tarball(tmp_path / "p.tgz", exports="./made.js", scripts={"postinstall": "cp index.js made.js"})

    ran = tool.scenario(plugin, 'allow-builds = ["sample"]', "--depth", "install", "--host", WHEEL)

    assert ran.code == 0
    assert [[found["check"] for found in cell["findings"]] for cell in ran.json["cells"]] == [
        ["install.builds-approved"]
    ] * 2


def test_a_neighbour_that_is_broken_alone_is_not_the_plugins_fault(tool, tmp_path):
    neighbour = make_tarball(tmp_path / "n.tgz", "neighbour", "throw new Error('its own fault')")

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz"), "", "--with", neighbour)

    assert ran.code == 3 and "neighbour" in ran.said("neighbour.broken")


@pytest.mark.long
def test_what_a_neighbour_leaves_behind_is_not_charged_to_the_plugin(tool, tmp_path):
    writes = """
    import fs from 'node:fs'
    export function apply() {
      fs.appendFileSync(`${process.env.HOME}/.%s`, `${Math.random()}`)
      fs.mkdirSync(`${process.env.HOME}/%s`, { recursive: true })
      fs.writeFileSync(`${fs.mkdtempSync(`${process.env.HOME}/%s/run-`)}/log`, '')
    }"""
    theirs, ours = (
        make_tarball(tmp_path / f"{name}.tgz", name, writes.replace("%s", name)) for name in ("theirs", "ours")
    )

    left = tool.start_only(ours, "", "--with", theirs).said("removal.outside")

    assert "HOME/.ours" in left and "HOME/ours/run-" in left and "theirs" not in left


def test_words_in_a_log_excuse_nothing_and_a_desktop_profile_gets_a_note(tool, tmp_path):
    code = "console.error('TOKENFILE ENFILE ENOSPC: no space left on device'); throw new Error('its own fault')"
    dsh = {"bundle": {"patch": "./cordis.patch.yml"}, "compatibility": {"profiles": ["desktop"]}}

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code, dsh=dsh))

    assert (ran.code, list(ran.flagged)) == (1, ["boot.row-failed"]) and "desktop" in ran.said("profile.unshipped")
    assert tool.install("p.tgz").cell["profile"] == "web"


@pytest.mark.long
def test_a_host_whose_own_row_cannot_load_is_repaired(tool, tmp_path):
    ran = tool.start_only(make_tarball(tmp_path / "p.tgz"), host=OLD_WHEEL)

    assert (ran.code, ran.flagged) == (0, {}) and "session-title-llm" in ran.said("host.repaired")


def test_an_upgrade_that_migrates_data_cannot_be_rolled_back(tool, tmp_path):
    head = "import fs from 'node:fs'\nconst file = process.env.DSH_HOME + '/sample-format'\n"
    old = make_tarball(
        tmp_path / "old.tgz",
        code=head + "export function apply() { if (fs.existsSync(file)) throw new Error('newer data') }",
    )
    # The same version with other bytes, which pnpm would not install from the same path.
    new = make_tarball(tmp_path / "new.tgz", code=head + "export function apply() { fs.writeFileSync(file, '2') }")

    ran = tool.start_only(new, "", "--upgrade-from", old)

    assert list(ran.flagged) == ["upgrade.rollback"] and "newer data" in ran.said("upgrade.rollback")
    assert ran.cell["operations"] == {
        "install": "passed",
        "start": "passed",
        "uninstall": "passed",
        "rollback": "failed",
    }
    assert "DSH_HOME/sample-format" in ran.said("removal.data")


def test_a_users_patch_configures_the_plugin_and_a_healthy_upgrade_passes(tool, tmp_path):
    (tmp_path / "user.yml").write_bytes(b"\xef\xbb\xbf- id: sample\r\n  config: {key: given}\r\n")
    code = "export function apply(ctx, config) { if (config?.key !== 'given') throw new Error('no key') }"
    old, new = (make_tarball(tmp_path / f"{version}.tgz", code=code, version=version) for version in ("1.0.0", "2.0.0"))

    ran = tool.scenario(new, "", "--depth", "install", "--upgrade-from", old, "--user-patch", "user.yml")

    assert (ran.code, ran.flagged, ran.cell["operations"]["rollback"]) == (0, {}, "passed")
    assert re.search(r"key: .?<your value", ran.read("upgrade/dump-new.stdout"))


TERMINAL = """
use = false
profile = "bare"
terminal = true
dialogue = [{ expect = "Your name?", send = "Ada" }, { expect = "Hello, Ada" }]
"""
ASKS = """
import { createInterface } from 'node:readline/promises'
export async function apply() {
  if (!process.stdin.isTTY) throw new Error('needs a terminal')
  const lines = createInterface({ input: process.stdin, output: process.stdout })
  console.log(`Hello, ${await lines.question('Your name? ')}`)
  lines.close()
  %s
}
"""


def test_a_dialogue_on_a_real_terminal(tool, tmp_path):
    ran = tool.scenario(make_tarball(tmp_path / "p.tgz", code=ASKS % ""), TERMINAL, "--isolate")

    assert (ran.code, ran.flagged, ran.steps()["boot"]["exit"]) == (0, {}, 130)


def test_a_plugin_that_swallows_ctrl_c_fails(tool, tmp_path):
    plugin = make_tarball(tmp_path / "p.tgz", code=ASKS % "process.stdin.setRawMode(true).resume()")

    assert list(tool.scenario(plugin, TERMINAL, "--isolate").flagged) == ["terminal.interrupt"]


def test_a_deadline_too_short_for_the_host_itself_blames_no_plugin(tool):
    ran = tool.check(PLUGINS / "ok-plain", "--timeout", "0.05")

    assert (ran.code, ran.cell["blame"]) == (3, "environment")
