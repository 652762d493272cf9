"""The sandbox, tried against files and a loopback server that the test made."""

import json
import os
import shutil
import subprocess

import pytest

from dsh_installcheck.system.ports import reserved_port
from tests.support.plugins import WITH_FEATURES, commit_all, make_plugin, make_tarball, rows_of
from tests.support.tool import NPM, PLUGINS, WHEEL

REACHES = """
import fs from 'node:fs'
import { spawn } from 'node:child_process'
const attempt = async (action) => { try { await action(); return 'reached' } catch { return 'denied' } }
export async function apply() {
  spawn('sleep', ['300'], { detached: true, env: {}, stdio: 'ignore' }).unref()
  console.error(JSON.stringify({
    secret: await attempt(() => fs.readFileSync(%s)),
    host: await attempt(() => fs.accessSync(process.argv[1], fs.constants.W_OK)),
    server: await attempt(() => fetch(%s)),
  }))
}
"""


@pytest.fixture
def secret(tool, tmp_path):
    """A file in the user's real home."""
    (home := tmp_path / "home").mkdir()
    (home / ".credentials").write_text("made by this test")
    tool.env["HOME"] = str(home)
    return home / ".credentials"


@pytest.fixture
def no_sandbox(tool, tmp_path):
    """An imitation of a machine without user namespaces, where bubblewrap is there and fails."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "bwrap").symlink_to(shutil.which("false"))
    tool.env["PATH"] = f"{programs}{os.pathsep}{tool.env['PATH']}"


def test_by_default_the_users_files_the_network_and_write_access_to_the_host_are_hidden(
    tool, registry, secret, tmp_path
):
    plugin = make_tarball(tmp_path / "p.tgz", code=REACHES % (json.dumps(str(secret)), json.dumps(registry.url)))

    default, trusted = (tool.start_only(plugin, "", *flag) for flag in ([], ["--trust-plugins"]))

    assert set(json.loads(default.read("main/boot.stderr")).values()) == {"denied"}
    assert set(json.loads(trusted.read("main/boot.stderr")).values()) == {"reached"}
    assert (default.code, default.cell["isolated"], trusted.cell["isolated"]) == (0, True, False)
    assert "sleep 300" in default.said("shutdown.leak") and "trusted" in trusted.said("isolation.off")


def test_a_pack_script_gets_no_variable_and_no_file_and_cannot_plant_a_git_hook(tool, secret, tmp_path):
    steps = [
        'echo "got $MY_VARIABLE."',
        f"cat '{secret}' .git/config",
        f"touch .git/hooks/pre-commit '{tmp_path}/outside'",
    ]
    plugin = make_plugin(tmp_path / "plugin", scripts={"prepack": "; ".join([*steps, "true"])})
    commit_all(plugin, "v1")
    subprocess.run(["git", "config", "http.extraHeader", "made by this test"], cwd=plugin, check=True)

    ran = tool.install(plugin, env={"MY_VARIABLE": "planted"})
    assert tool("claims", plugin, ran.bundle).code == ran.code == 0

    assert "got .\n" in ran.read("fetch/pack.stdout") and b"made by this test" not in ran.everything()
    assert not (tmp_path / "outside").exists() and not (plugin / ".git/hooks/pre-commit").exists()
    assert tool("claims", plugin, ran.bundle, "--trust-plugins").code == 0 and (tmp_path / "outside").exists()


def test_a_link_in_place_of_the_throwaway_home_leads_nowhere(tool, secret, tmp_path):
    (secret.parent / ".npmrc").write_text("; made by this test\n")
    code = f"""import fs from 'node:fs'
    export function apply() {{
      process.once('exit', () => {{
        fs.rmSync(process.env.HOME, {{ recursive: true }})
        fs.symlinkSync({json.dumps(str(secret.parent))}, process.env.HOME)
      }})
    }}"""
    before = secret.parent.stat().st_mtime_ns

    ran = tool.start_only(make_tarball(tmp_path / "p.tgz", code=code))

    assert "remove" in ran.steps() and secret.parent.stat().st_mtime_ns == before


def test_without_a_sandbox_a_folder_gets_no_variable_and_a_fetched_plugin_is_refused(tool, no_sandbox, tmp_path):
    folder = make_plugin(tmp_path / "plugin", scripts={"prepack": 'echo "got $MY_VARIABLE."'})

    commit_all(folder, "v1")
    fetched = f"git+{folder.as_uri()}"

    local = tool.install(folder, env={"MY_VARIABLE": "planted"})
    insisting = tool.install(folder, "--isolate")
    refused = [tool.install("stranger@1.0.0"), tool.install(folder, "--with", fetched), tool("replay", local.bundle)]

    assert (local.code, local.cell["isolated"]) == (0, False) and "got .\n" in local.read("fetch/pack.stdout")
    assert "without a sandbox" in tool("report", local.bundle).out
    assert (insisting.code, list(insisting.flagged)) == (3, ["isolation.unavailable"])
    assert [(ran.code, "--trust-plugins" in ran.err) for ran in refused] == [(2, True)] * 3
    assert tool.install(fetched, "--trust-plugins").code == tool.check(fetched, "--depth", "scan").code == 0
    assert tool("replay", local.bundle, "--trust-plugins").code == 0
    assert tool("replay", local.bundle, "--isolate").code == 3


@pytest.mark.long
def test_a_plugin_that_wants_the_network_at_start_is_not_blamed(tool, registry, tmp_path):
    modules = {
        "asks.js": f"""export async function apply(ctx) {{
          await fetch('{registry.url}').catch(() => {{ throw new Error('the service is down') }})
          ctx.provide('answers', {{}})
        }}""",
        "waits.js": "export const inject = ['answers']\nexport function apply() {}",
    }
    plugin = make_tarball(tmp_path / "p.tgz", patch=rows_of("sample", modules), extra=modules)

    ran = tool.start_only(plugin, host=WHEEL)

    assert (ran.code, list(ran.flagged)) == (3, ["isolation.network"]) and "is down" in ran.said("isolation.network")
    online = tool.start_only(plugin, "", "--network", host=WHEEL)
    assert (online.code, online.cell["isolated"]) == (0, True)
    assert tool("replay", online.bundle, "--network").code == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("await fetch(URL)", 3),
        ("fetch(URL)", 3),
        ("(await import('node:child_process')).execFileSync('git', ['ls-remote', URL])", 3),
        ("await fetch(URL).catch(() => {}); null.x", 1),
        ("throw new Error('fetch failed: ECONNREFUSED, the network is down')", 1),
    ],
)
def test_only_a_connection_that_was_tried_excuses_a_start(tool, registry, tmp_path, body, code):
    source = f"const URL = '{registry.url}'\nexport async function apply(ctx) {{ {body} }}"

    assert tool.start_only(make_tarball(tmp_path / "p.tgz", code=source)).code == code


def test_keep_at_the_default_depth_opens_a_shell_in_the_sandbox(tool, secret):
    ran = tool.check(PLUGINS / "prompt-braces-key", "--keep", "--late-window", "0")
    command = ran.err.rpartition("Enter it with: ")[2].strip()

    inside = subprocess.run(f"{command} -c 'dsh --version; cat {secret}'", shell=True, capture_output=True, text=True)

    assert ran.code == 1 and "api_key" in ran.said("use.turn")
    assert inside.stdout.split() == [NPM]


@pytest.mark.long
def test_bubblewrap_is_fetched_where_it_is_not_installed(tool, node_on_path, empty_cache, shared_cache, tmp_path):
    (empty_cache / "host").symlink_to(shared_cache / "host")
    (programs := tmp_path / "bin").mkdir()
    for name in ("sh", "env"):
        (programs / name).symlink_to(shutil.which(name))

    node_folder = tool.env["PATH"].partition(os.pathsep)[0]
    ran = tool.install(make_tarball(tmp_path / "p.tgz"), env={"PATH": f"{node_folder}{os.pathsep}{programs}"})

    assert (ran.code, ran.cell["isolated"]) == (0, True) and "bubblewrap" in tool("cache").out


@pytest.mark.long
def test_a_plugin_on_a_fixed_port_does_not_fail_against_its_own_copy(tool, plugin):
    with reserved_port() as port:
        code = f"""
        import {{ createServer }} from 'node:net'
        export function apply(ctx) {{
          const server = createServer().listen({port}, '127.0.0.1')
          ctx.effect(() => () => new Promise((done) => server.close(done)))
        }}"""
    (tool.cwd / "scenario.toml").write_text('use = false\nprofile = "bare"\nnetwork = true\nlate-window = 5')

    ran = tool.check(plugin("one", code), plugin("two", code), "--scenario", "scenario.toml", "--jobs", 2)

    assert [cell["verdict"] for cell in ran.json["cells"]] == ["pass", "pass"]
    assert "A port was taken" in ran.out


@pytest.mark.long
def test_a_disposable_machine_gets_the_whole_check_without_a_network(tool, no_sandbox, tmp_path):
    code = f"""{WITH_FEATURES}
    tool('asks', () => fetch('https://api.example.invalid/').then(() => 'reached', (error) => error.cause.code), {{}})
    command('breaks', ({{ absent }}) => absent.trim()) }}"""
    folder = make_plugin(tmp_path / "plugin", code=code)
    commit_all(folder, "v1")

    ran = tool.check(f"git+{folder.as_uri()}", "--disposable", env={"CI": "true"})

    assert (ran.code, ran.cell["isolated"], ran.cell["isolation"]) == (1, False, "disposable")
    assert list(ran.flagged) == ["feature.broke"] and ran.cell["features"][0]["answer"] == "ENETUNREACH"
    assert ran.steps("features")["calls"]["refused_connections"] > 0 and tool("audit", ran.bundle).code == 1
    assert tool.install(folder, env={"CI": "true"}).cell["isolation"] == "none"
