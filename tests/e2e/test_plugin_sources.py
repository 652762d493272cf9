"""Folders, tarballs, git and registries, and what must not leak on the way."""

import json
import subprocess
from pathlib import Path

import pexpect
import pytest

from tests.support.plugins import HEALTHY, commit_all, make_plugin, make_tarball, plugin_files, write_folder
from tests.support.tool import COMMAND, NPM, PLUGINS, WHEEL, said

TOKEN = "tok-5f1d0c9a77b24e0e"


def test_a_folder_is_packed_once_for_every_host(tool, tmp_path):
    counter = tmp_path / "packs"
    plugin = make_plugin(tmp_path / "我的 plugin", scripts={"prepack": f"echo packed >> '{counter}'"})

    ran = tool.install(plugin, "--host", WHEEL, "--out", "证据 out")

    assert ran.code == 0 and counter.read_text() == "packed\n"
    assert len({cell["plugin"]["sha256"] for cell in ran.json["cells"]}) == 1
    for private in (tmp_path, tool.cache, tool.temporary, f"{Path.home()}/"):
        assert str(private).encode() not in ran.everything()


def test_a_pnpm_workspace_is_packed_by_pnpm(tool, tmp_path):
    (tmp_path / "pnpm-workspace.yaml").write_text("packages: [plugin]\ncatalog: {'@deepseek-ai/cordis': ^4.0.0}\n")
    plugin = make_plugin(tmp_path / "plugin", peerDependencies={"@deepseek-ai/cordis": "catalog:"})

    ran = tool.install(plugin)

    assert (ran.code, json.loads(ran.read("cell.json"))["plugin"]["packed_by"]) == (0, "pnpm")


def test_a_pack_that_fails_blames_no_plugin(tool, tmp_path):
    ran = tool.install(make_plugin(tmp_path / "plugin", scripts={"prepack": "absent-compiler"}))

    assert ran.code == 3 and "absent-compiler" in ran.said("plugin.pack")


def test_a_git_url_is_pinned_and_built_and_its_scenario_is_not_read(tool, tmp_path):
    files = {"scenarios/plugin.toml": "not = [toml", "source.js": "export function apply() {}"}
    plugin = make_plugin(
        tmp_path / "repo", extra=files, exports="./built.js", scripts={"prepare": "cp source.js built.js"}
    )
    commit_all(plugin, tag="v1")

    ran = tool.install(f"git+{plugin.as_uri()}#v1")

    assert (ran.code, ran.cell["plugin"]["name"]) == (0, "sample"), ran.flagged
    assert str(tmp_path).encode() not in ran.everything()


def test_folders_of_a_git_repository_are_plugins_unless_they_lead_out_of_it(tool, tmp_path):
    repository = write_folder(tmp_path / "repo", {"shared.js": HEALTHY})
    build = {"prepack": "cp ../../shared.js made.js"}
    make_plugin(repository / "packages" / "one", "one", main="made.js", scripts=build)
    make_plugin(repository / "two", "two")
    (repository / "link").symlink_to(make_plugin(tmp_path / "private", "private"))
    commit_all(repository, tag="v1")
    ends = ["#path:/packages/one", "#v1&path:two", "#path:/link", "#path:/" + "../" * 20 + f"{tmp_path}/private", ""]
    (tmp_path / "plugins.txt").write_text("".join(f"git+{repository.as_uri()}{end}\n" for end in ends))

    cells = tool.install("--plugins=plugins.txt", "--isolate").json["cells"]

    assert [(cell["plugin"]["name"], cell["verdict"]) for cell in cells[:2]] == [("one", "pass"), ("two", "pass")]
    assert all("has no package.json" in said(cell, "plugin.unusable") for cell in cells[2:]) and len(cells) == 5


def test_a_release_of_minutes_ago_is_the_one_installed_and_its_token_stays_out(tool, registry, tmp_path):
    registry.token = TOKEN
    registry.publish_library("@corp/helper", "1.0.0")
    registry.publish(plugin_files("@corp/sample"))
    spy = (
        "import { existsSync } from 'node:fs'\n"
        "export function apply() { console.error(JSON.stringify(process.env),"
        "'npmrc:', existsSync(process.env.HOME + '/.npmrc')) }"
    )
    young = registry.publish(
        plugin_files("@corp/sample", spy, version="1.1.0", dependencies={"@corp/helper": "1"}), age=60
    )
    del tool.env["npm_config_registry"]
    (tmp_path / "npmrc").write_text(
        f"@corp:registry={registry.url}\r\n//{registry.address}/:_authToken=${{CORP_TOKEN}}\r\n"
    )
    secrets = {
        "CORP_TOKEN": TOKEN,
        "DEEPSEEK_API_KEY": "sk-model-key-123456",
        "NPM_CONFIG_USERCONFIG": str(tmp_path / "npmrc"),
    }

    ran = tool.scenario("@corp/sample", "", env=secrets)

    assert (ran.code, ran.cell["plugin"]) == (0, {"name": "@corp/sample", "version": "1.1.0", "sha256": young})
    assert ran.steps()["add"]["argv"][-1] == "@corp/sample@1.1.0"
    seen = ran.read("main/boot.stderr")
    assert '"DSH_TELEMETRY_DISABLED":"1"' in seen and "npmrc: false" in seen
    assert "API_KEY" not in seen and "CORP_TOKEN" not in seen
    for private in (TOKEN, "sk-model-key", registry.address):
        assert private.encode() not in ran.everything()


def test_a_plugin_that_is_not_served_is_inconclusive(tool, registry):
    ran = tool.install("absent-plugin@1.0.0")

    assert (ran.code, ran.cell["blame"]) == (3, "environment")
    assert "absent-plugin@1.0.0" in ran.said("plugin.absent")


@pytest.mark.parametrize(
    ("fault", "check", "tries"),
    [
        (503, "registry.unavailable", 3),
        (429, "registry.unavailable", 3),
        ("reset", "registry.unavailable", 3),
        ("stall", "registry.unavailable", 1),
        ("wrong-bytes", "registry.integrity", 1),
    ],
)
def test_a_failing_registry_is_never_the_plugins_fault(tool, registry, fault, check, tries):
    registry.publish(plugin_files())
    registry.fail(".tgz", fault)

    ran = tool.install("sample@1.0.0", "--timeout", "5")

    assert (ran.code, ran.cell["blame"], list(ran.flagged)) == (3, "environment", [check])
    assert len(ran.steps("fetch")) == tries


def test_a_fetch_for_a_dependency_is_retried_and_the_retry_is_recorded(tool, registry, tmp_path):
    registry.publish_library("helper", "1.0.0")
    plugin = make_tarball(tmp_path / "plugin.tgz", dependencies={"helper": "1"})
    registry.fail("/helper/-/", 503, times=2)
    recovered = tool.install(plugin)
    assert recovered.code == 0 and {"add-try1", "add"} <= recovered.steps().keys()

    registry.fail("/helper/-/", "wrong-bytes")
    assert tool.install(plugin).cell["blame"] == "environment"


def test_a_dependency_that_does_not_exist_is_the_plugins_fault_and_is_not_retried(tool, registry, tmp_path):
    ran = tool.install(make_tarball(tmp_path / "plugin.tgz", dependencies={"never-published": "1"}))

    assert ran.code == 1 and "never-published" in ran.said("install.add")
    assert list(ran.steps()) == ["add"]


def test_keep_prints_a_way_into_the_workspace(tool, tmp_path):
    ran = tool.install(make_tarball(tmp_path / "plugin.tgz"), "--keep")
    command = ran.err.rpartition("Enter it with: ")[2].strip()
    assert tool("cache").code == tool.install("plugin.tgz").code == 0

    inside = subprocess.run(
        f"{command} -c 'dsh --version; ls $DSH_HOME/profiles'", shell=True, capture_output=True, text=True
    )

    assert inside.stdout.split()[0] == NPM and "web" in inside.stdout


def test_a_failure_ends_with_cause_remedy_and_log(tool):
    arguments = ["run", PLUGINS / "dup-host-id", "--host", NPM, "--depth", "install"]
    piped = tool(*arguments)
    cause, remedy, log = piped.out.splitlines()[-3:]
    assert "timer" in cause and "remedy:" in remedy and "\x1b" not in piped.out + piped.err
    assert "id: timer" in (tool.cwd / log.split("log: ")[1]).read_text()

    env = tool.env | {"TERM": "xterm-256color"}
    terminal = pexpect.spawn(
        COMMAND[0], [*COMMAND[1:], *map(str, arguments)], cwd=tool.cwd, env=env, dimensions=(40, 160), timeout=300
    )
    screen = terminal.read().decode()
    assert terminal.wait() == 1
    assert "\x1b[?25l" in screen and "Verdict" in screen and "──" in screen
