"""Folders, tarballs, git and registries, and what must not leak on the way."""

import json
import subprocess
from pathlib import Path

import pexpect
import pytest

from dsh_installcheck.formats.messages import plain
from tests.support.plugins import (
    HEALTHY,
    commit_all,
    contents_of,
    make_plugin,
    make_tarball,
    plugin_files,
    write_folder,
)
from tests.support.tool import COMMAND, NPM, PLUGINS, WHEEL, flagged, said

TOKEN = "tok-5f1d0c9a77b24e0e"

WITHOUT_VERSION = {"name": "versionless", "private": True, "dsh": {"bundle": {"patch": "./cordis.patch.yml"}}}


def test_a_folder_is_packed_once_for_every_host(tool, tmp_path):
    plugin = make_plugin(tmp_path / "我的 plugin", scripts={"prepack": "date +%N > stamp"})

    ran = tool.install(plugin, "--host", WHEEL, "--out", "证据 out")

    assert ran.code == 0 and not (plugin / "stamp").exists()
    assert len({cell["plugin"]["sha256"] for cell in ran.json["cells"]}) == 1
    for private in (tmp_path, tool.cache, tool.temporary, f"{Path.home()}/"):
        assert str(private).encode() not in ran.everything()


def test_a_pnpm_workspace_is_packed_by_pnpm(tool, tmp_path):
    (tmp_path / "pnpm-workspace.yaml").write_text("packages: ['*']\ncatalog: {'@deepseek-ai/cordis': ^4.0.0}\n")
    needs = {"peerDependencies": {"@deepseek-ai/cordis": "catalog:"}, "devDependencies": {"sibling": "workspace:*"}}
    plugin = make_plugin(tmp_path / "plugin", **needs)
    (plugin / "node_modules").mkdir()
    (plugin / "node_modules" / "sibling").symlink_to(make_plugin(tmp_path / "sibling", "sibling"))

    ran = tool.install(plugin)

    assert (ran.code, json.loads(ran.read("cell.json"))["plugin"]["packed_by"]) == (0, "pnpm")


@pytest.mark.parametrize("isolation", ["--isolate", "--trust-plugins"])
def test_a_pack_that_fails_blames_no_plugin_and_destroys_nothing(tool, tmp_path, isolation):
    files = {"lib/index.js": HEALTHY, "node_modules/cleaner/index.js": "require('fs').rmSync('lib', {recursive: true})"}
    script = "node node_modules/cleaner && rm -r node_modules/* && echo >> package.json && absent-compiler"
    plugin = make_plugin(tmp_path / "plugin", extra=files, scripts={"prepack": script})
    before = contents_of(plugin)

    ran = tool.install(plugin, isolation)

    assert ran.code == 3 and "absent-compiler: not found" in ran.read("fetch/pack.stderr")
    assert "absent-compiler" in ran.said("plugin.pack") and contents_of(plugin) == before


def test_a_git_address_gives_what_dsh_plugin_add_gives(tool, tmp_path):
    source = {"scenarios/plugin.toml": "not = [toml", "source.js": HEALTHY}
    kinds = {
        "prepares": {"extra": source, "exports": "./built.js", "scripts": {"prepare": "cp source.js built.js"}},
        "committed": {"extra": source, "scripts": {"prepack": "absent-compiler"}},
        "catalog": {"dependencies": {"helper": "catalog:"}},
        "versionless": {"extra": {"package.json": json.dumps(WITHOUT_VERSION)}},
    }
    for name, options in kinds.items():
        commit_all(make_plugin(tmp_path / name, name, **options), tag="v1")
    addresses = [f"git+{(tmp_path / name).as_uri()}#v1" for name in kinds]

    ran = tool.install(*addresses, "--trust-plugins", "--jobs", "1")

    prepares, committed, catalog, versionless = ran.json["cells"]
    assert list(flagged(prepares)) == ["install.git-prepare"] and committed["verdict"] == "pass"
    assert "catalog:" in said(catalog, "packaging.local-dependency")
    assert (versionless["verdict"], versionless["plugin"]["version"]) == ("pass", "0.0.0")
    assert str(tmp_path).encode() not in ran.everything()


@pytest.mark.parametrize(
    "manager",
    [
        "npm",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ("pnpm@10.34.10", "yarn@1.22.22", "yarn@4.19.0", "bun")
        ),
    ],
)
def test_build_uses_the_projects_own_manager_in_a_copy(tool, tmp_path, manager):
    compiler = {"compiler/package.json": '{"name": "compiler", "version": "1.0.0"}', "compiler/built.js": HEALTHY}
    build = "node -e \"fs.copyFileSync(require.resolve('compiler/built.js'), 'built.js')\""
    options = {
        "scripts": {"build": build},
        "devDependencies": {"compiler": "file:./compiler"},
        "packageManager": manager,
    }
    plugin = make_plugin(
        tmp_path / "plugin", extra=compiler, exports="./built.js", files=["built.js", "*.yml"], **options
    )
    before = sorted(plugin.rglob("*"))

    ran = tool.install(plugin, "--build", "--isolate")

    assert (ran.code, ran.flagged, sorted(plugin.rglob("*"))) == (0, {}, before)
    assert json.loads(ran.read("cell.json"))["plugin"]["packed_by"] == manager.partition("@")[0]


def test_a_subfolder_that_packs_with_the_tools_of_the_project_above_it(tool, tmp_path):
    compiler = {"compiler/package.json": '{"name": "compiler", "version": "1.0.0"}', "compiler/built.js": HEALTHY}
    top = write_folder(
        tmp_path / "top", compiler | {"package.json": '{"devDependencies": {"compiler": "file:compiler"}}'}
    )
    plugin = make_plugin(top / "packages" / "one", scripts={"prepack": "node -e \"require.resolve('compiler/built')\""})
    commit_all(top, tag="v1")

    assert tool("init", "--no-features", plugin, "--from", "https://example.test/tool.whl", "--host", NPM).code == 0
    ran = tool("run", "--scenario", plugin / "scenarios" / "plugin.toml", "--depth", "install", "--json")

    assert (ran.code, ran.flagged) == (0, {}) and not (top / "node_modules").exists()


def test_an_unbuilt_folder_suggests_build_and_a_build_that_fails_blames_no_plugin(tool, tmp_path):
    plugin = make_plugin(tmp_path / "plugin", exports="./built.js", scripts={"build": "true"})

    unbuilt = tool.install(plugin)
    failed = tool.scenario(plugin, 'build = [["node", "-e", "throw new Error(`no compiler`)"]]', "--depth", "install")

    assert unbuilt.code == 1 and "--build" in unbuilt.cell["findings"][0]["remedy"]
    assert failed.code == 3 and "no compiler" in failed.said("plugin.build")


def test_a_tarball_url_and_the_root_of_a_monorepo(tool, registry, tmp_path):
    digest = registry.publish(plugin_files())
    make_plugin(tmp_path / "repo" / "packages" / "one", "one")

    ran, root = tool.install(f"{registry.url}sample/-/sample-1.0.0.tgz"), tool.install("./repo")

    assert (ran.code, ran.cell["plugin"]["sha256"]) == (0, digest)
    assert root.code == 2 and "packages/one" in root.err


def test_folders_of_a_git_repository_are_plugins_unless_they_lead_out_of_it(tool, tmp_path):
    repository = write_folder(tmp_path / "repo", {"shared.js": HEALTHY})
    build = {"build": "cp ../../shared.js made.js"}
    make_plugin(repository / "packages" / "one", "one", main="made.js", scripts=build)
    make_plugin(repository / "two", "two")
    (repository / "link").symlink_to(make_plugin(tmp_path / "private", "private"))
    commit_all(repository, tag="v1")
    ends = ["#path:/packages/one", "#v1&path:two", "#path:/link", "#path:/" + "../" * 20 + f"{tmp_path}/private", ""]
    (tmp_path / "plugins.txt").write_text("".join(f"git+{repository.as_uri()}{end}\n" for end in ends))

    cells = tool.install("--plugins=plugins.txt", "--isolate", "--build").json["cells"]

    assert [(cell["plugin"]["name"], cell["verdict"]) for cell in cells[:2]] == [("one", "pass"), ("two", "pass")]
    assert all("has no package.json" in said(cell, "plugin.unusable") for cell in cells[2:4])
    assert "packages/one, two" in said(cells[4], "plugin.unusable")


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

    ran = tool.start_only("@corp/sample", env=secrets)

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


def test_a_dependency_that_does_not_exist_is_inconclusive_behind_a_mirror_and_hides_no_other_fault(
    tool, registry, tmp_path
):
    patch = "- insert: [{id: sample, name: former-name}]"
    plugin = make_tarball(tmp_path / "plugin.tgz", dependencies={"semver": "^999.0.0"})
    misnamed = make_tarball(tmp_path / "misnamed.tgz", patch=patch, dependencies={"semver": "^999.0.0"})

    mirrored, also_misnamed = tool.install(plugin, misnamed, "--jobs", "1").json["cells"]

    assert (mirrored["blame"], list(flagged(mirrored))) == ("environment", ["install.unserved"])
    assert also_misnamed["verdict"] == "fail" and "former-name" in said(also_misnamed, "packaging.row-name")


def test_no_answer_of_a_registry_is_the_plugins_fault(tool, registry, tmp_path):
    faults = [400, 402, 407, 410, 451, "sign-in"]
    for fault in faults:
        registry.publish_library(f"helper-{fault}", "1.0.0")
        registry.fail(f"/helper-{fault}", fault)
    plugins = [
        make_tarball(tmp_path / f"{fault}.tgz", f"p-{fault}", dependencies={f"helper-{fault}": "1"}) for fault in faults
    ]

    cells = tool.install(*plugins, "--jobs", "1").json["cells"]

    assert [list(flagged(cell)) for cell in cells] == [["registry.unavailable"]] * len(faults)


def test_an_optional_dependency_that_is_lost_is_remarked_and_retry_after_is_honoured(tool, registry, tmp_path):
    registry.publish_library("extra", "1.0.0")
    registry.publish_library("direct", "1.0.0", optionalDependencies={"extra": "1"})
    registry.retry_after = 3
    registry.fail("/direct/-/", 429, times=2)
    registry.fail("/extra", 503)

    ran = tool.install(make_tarball(tmp_path / "plugin.tgz", dependencies={"direct": "1"}))

    first, second = ran.steps()["add-try1"], ran.steps()["add"]
    assert second["started"] >= first["started"] + first["seconds"] + registry.retry_after
    assert "extra" in " ".join(ran.flagged.values()) and "brought by direct" in " ".join(ran.flagged.values())
    assert ran.cell["blame"] != "plugin"


def test_keep_prints_a_way_into_the_workspace(tool, tmp_path):
    ran = tool.install(make_tarball(tmp_path / "plugin.tgz"), "--keep")
    command = ran.err.rpartition("Enter it with: ")[2].strip()
    assert tool("cache").code == tool.install("plugin.tgz").code == 0

    inside = subprocess.run(
        f"{command} -c 'dsh --version; ls $DSH_HOME/profiles'", shell=True, capture_output=True, text=True
    )

    assert inside.stdout.split()[0] == NPM and "web" in inside.stdout


@pytest.mark.long
def test_keep_keeps_the_one_workspace_in_which_the_cell_failed_as_it_was(tool):
    ran = tool.install(PLUGINS / "dup-host-id", "--keep", "--repeat", "2")
    (command,) = (line.partition("Enter it with: ")[2] for line in ran.err.splitlines() if "Enter it" in line)

    inside = subprocess.run(
        f"{command} -c 'dsh --profile web --dump-config'", shell=True, capture_output=True, text=True
    )

    assert "sample-dup-host-id" in inside.stdout and len(list(tool.temporary.iterdir())) == 1


def test_a_failure_ends_with_cause_remedy_and_log(tool):
    arguments = ["run", PLUGINS / "dup-host-id", "--host", NPM, "--depth", "install"]
    piped = tool(*arguments)
    cause, remedy, log = piped.out.splitlines()[-5:-2]
    assert "timer" in cause and "What to do:" in remedy and "\x1b" not in piped.out + piped.err
    assert "id: timer" in (tool.cwd / log.split("Log: ")[1]).read_text()

    env = {name: value for name, value in tool.env.items() if name != "COLUMNS"} | {"TERM": "xterm-256color"}
    terminal = pexpect.spawn(
        COMMAND[0], [*COMMAND[1:], *map(str, arguments)], cwd=tool.cwd, env=env, dimensions=(40, 70), timeout=300
    )
    screen = terminal.read().decode()
    assert terminal.wait() == 1
    assert "\x1b[?25l" in screen and "1 failed in " in screen
    lines = plain(screen.rpartition("(npm): fail")[2]).splitlines()[1:]
    assert [line for line in lines if len(line) > 70 and " " in line.strip()] == []
    assert any((tool.cwd / line.strip()).is_file() for line in lines if line.endswith(".stdout"))
