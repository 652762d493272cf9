"""The README's path from an empty plugin repository to a release, with the tool installed outside this checkout."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.github import GitHub
from tests.support.plugins import commit_all, make_plugin, write_folder
from tests.support.tool import NPM, ROOT
from tests.support.workflows import Runner, StepFailedError


def shell(script, cwd, env, code=0):
    done = subprocess.run(["bash", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def clone(tmp_path):
    """This checkout's files, committed or not, as a repository of their own."""
    listed = subprocess.run(
        ["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.stdout.split("\0")):
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "clone" / name)
    commit_all(tmp_path / "clone", tag="v1")
    return tmp_path / "clone"


@pytest.mark.long
def test_init_verify_claim_and_update_the_table_as_the_readme_says(tool, clone, tmp_path):
    source = f"git+{clone.as_uri()}"
    shell(f"{sys.executable} -m venv venv; venv/bin/pip install -q {source}", tmp_path, tool.env)
    env = tool.env | {"PATH": f"{tmp_path}/venv/bin:{tool.env['PATH']}"}
    repository = make_plugin(tmp_path / "my plugin")
    manifest = repository / "package.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"  ", b"\t").replace(b"\n", b"\r\n"))
    readme = re.search(r"```sh\n(dsh-installcheck init.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]

    # The line with --watch never ends. test_authors_loop.py runs it.
    shell("".join(line for line in readme.splitlines(keepends=True) if "--watch" not in line), repository, env)

    compatibility = json.loads(manifest.read_bytes())["dsh"]["compatibility"]
    assert compatibility["dshReleases"] == {NPM: "compatible"}
    assert compatibility["dshOperations"][NPM] == {
        "install": "passed",
        "start": "passed",
        "uninstall": "passed",
        "rollback": "unknown",
    }
    assert (
        manifest.read_bytes().count(b"\n") == manifest.read_bytes().count(b"\r\n")
        and b"  " not in manifest.read_bytes()
    )
    assert f"| {NPM} (npm) | pass |" in (repository / "docs" / "compatibility.md").read_text("utf-8")
    assert re.search(rf"dsh-installcheck @ {re.escape(source)}@[0-9a-f]{{40}}", (repository / "noxfile.py").read_text())
    assert "wrote" not in shell("dsh-installcheck init", repository, env)
    assert f"verify-{NPM}" in shell("nox -l", repository, env)

    # Neither the claims nor the table have voided the evidence, and a change to the code does.
    claims = "dsh-installcheck claims . evidence/runs/*.tar.gz"
    shell(claims, repository, env)
    (repository / "index.js").write_text("export function apply() { /* changed */ }")
    assert "other contents" in shell(claims, repository, env, code=1)


@pytest.mark.long
def test_the_workflows_commands_run_with_the_tool_from_a_built_wheel(tool, clone, tmp_path, real_host):
    shell(f"{sys.executable} -m build --wheel -o dist clone", tmp_path, tool.env)
    (wheel,) = (tmp_path / "dist").iterdir()
    repository, scripts = tmp_path / "repository", {"build": "cp index.js built.js"}
    plugin = make_plugin(repository / "packages" / "my: plugin", main="built.js", scripts=scripts)
    commit_all(repository, tag="v1")
    assert tool("init", "--no-features", plugin, "--from", wheel, "--host", NPM).code == 0
    scenario = plugin / "scenarios" / "plugin.toml"
    scenario.write_text('depth = "install"\n' + scenario.read_text())
    watch = repository / ".github" / "workflows" / "dsh-watch.yml"
    watch.write_text(watch.read_text().replace(" declared latest next?", ""))
    github = GitHub(tmp_path / "github")
    env = tool.env | {
        "PATH": f"{github.folder}:{real_host[0].node.path.parent}:{sys.base_prefix}/bin:{tool.env['PATH']}"
    }
    names = {"github.token": "none", "github.repository": "o/r", "github.ref_name": "v1; touch pwned"}
    runner = Runner(repository, tmp_path / "runner", env, **names)

    assert runner.job(".github/workflows/dsh-check.yml", "check")["steps.dsh.outputs.verdict"] == "pass"
    assert f"| {NPM} (npm) | pass (install only) |" in runner.summary.read_text("utf-8")

    for job in ("verify", "attest"):
        runner.job(".github/workflows/dsh-release.yml", job)
    _, _, tag, *assets, _ = github.state["calls"][-1]
    assert tag == "v1; touch pwned"
    assert {name.rpartition(".")[2] for name in assets} == {"md", "tgz", "gz", "sha256"}
    assert json.loads((runner.temporary / "predicate.json").read_text())["result"] == "PASSED"
    assert github.state["release"] == "draft" and "actions/attest" in runner.passed_over
    assert "sample-1.0.0.tgz" in {name.rpartition("/")[2] for name in assets}

    # Called by another workflow, in a private repository, after the release has become immutable.
    called = Runner(
        repository, runner.temporary, env, **names, **{"inputs.tag": "v2", "github.event.repository.private": True}
    )
    github.publish_immutable_release()
    called.job(".github/workflows/dsh-release.yml", "attest")
    assert github.state["calls"][-1][:3] == ["release", "view", "v2"] and "actions/attest" not in called.passed_over

    for patch, open_issues in (
        ("- insert: [{id: timer, name: sample}]", 1),
        ("- insert: [{id: own, name: sample}]", 0),
    ):
        (plugin / "cordis.patch.yml").write_text(patch)
        for job in ("watch", "track"):
            runner.job(".github/workflows/dsh-watch.yml", job)
        assert len(github.state["issues"]) == open_issues

    watch.write_text(watch.read_text().replace(f'hosts: "{NPM}"', 'hosts: "9.9.9"'))
    runner.job(".github/workflows/dsh-watch.yml", "watch")
    with pytest.raises(StepFailedError, match="inconclusive again"):
        runner.job(".github/workflows/dsh-watch.yml", "watch")

    make_plugin(repository / "plain")
    (repository / "plugins.txt").write_text("./plain\n./absent\n")
    fleet = (ROOT / "docs" / "examples" / "fleet.yml").read_text().replace("--isolate", "--isolate --depth install")
    (repository / "fleet.yml").write_text(fleet)
    runner.context |= {"inputs.host": NPM, "matrix.shard": "1", "strategy.job-total": "1"}
    runner.context |= {"github.server_url": "https://git.example", "github.run_id": "5", "github.run_attempt": "1"}
    runner.job("fleet.yml", "plan")
    (runner.temporary / "shards").mkdir()
    shutil.copy(runner.job("fleet.yml", "shard")["steps.dsh.outputs.bundle"], runner.temporary / "shards")
    runner.job("fleet.yml", "merge")
    (bundle,) = runner.temporary.glob("fleet/*.tar.gz")
    assert github.state["calls"][-1][:4] == ["release", "create", "fleet-5-1", f"fleet/{bundle.name}"]
    assert not (runner.temporary / "site" / "evidence").exists()
    first = (runner.temporary / "site" / "index.html").read_text("utf-8")
    assert "1 passed, 0 failed, and 1 could not be told" in first and "In 1 of the passes" in first
    assert f'href="https://git.example/o/r/releases/download/fleet-5-1/{bundle.name}"' in first


@pytest.mark.long
def test_githubs_own_runners_share_a_cache_that_no_release_reads(tool, clone, tmp_path, real_host):
    repository = make_plugin(tmp_path / "repository")
    assert tool("init", "--no-features", repository, "--from", clone, "--host", NPM).code == 0
    scenario = repository / "scenarios" / "plugin.toml"
    scenario.write_text('depth = "install"\n' + scenario.read_text())
    env = tool.env | {"PATH": f"{real_host[0].node.path.parent}:{sys.base_prefix}/bin:{tool.env['PATH']}"}
    runner = Runner(repository, tmp_path / "runner", env, **{"runner.environment": "github-hosted"})
    cache = runner.temporary / "dsh-installcheck-cache"

    def job(event, workflow="check", name="check"):
        """Run a job on a new machine, and return the entries that its cache has at the end."""
        shutil.rmtree(cache, ignore_errors=True)
        runner.env["GITHUB_EVENT_NAME"] = event
        assert runner.job(f".github/workflows/dsh-{workflow}.yml", name)["steps.dsh.outputs.verdict"] == "pass"
        return {path.relative_to(cache) for kind in ("host", "control") for path in cache.glob(f"{kind}/*/")}

    first = job("pull_request")
    assert len(first) > 1 and job("pull_request") == first and len(runner.caches) == 1
    assert job("push", "release", "verify") == set()

    scenario.write_text('profile = "bare"\n' + scenario.read_text())
    assert job("pull_request_target") > first and len(runner.caches) == 1


@pytest.mark.parametrize(
    ("kind", "system", "is_disposable"),
    [("github-hosted", "macOS", True), ("github-hosted", "Linux", False), ("self-hosted", "macOS", False)],
)
def test_only_githubs_own_runners_without_a_sandbox_are_disposable(tool, tmp_path, kind, system, is_disposable):
    repository = make_plugin(tmp_path / "repository")
    assert tool("init", "--no-features", repository, "--from", "git+https://git.example/tool").code == 0
    runner = Runner(repository, tmp_path / "runner", tool.env | {"RUNNER_OS": system}, **{"runner.environment": kind})
    # This stands in for the installed tool, and prints its arguments.
    write_folder(
        programs := runner.temporary / "dsh-installcheck/path", {"dsh-installcheck": '#!/bin/sh\necho "$@" >&2; exit 2'}
    )
    (programs / "dsh-installcheck").chmod(0o755)

    with pytest.raises(StepFailedError, match="run --out=/") as failure:
        runner.job(".github/workflows/dsh-check.yml", "check")

    assert ("--disposable" in str(failure.value).splitlines()[-1]) == is_disposable


@pytest.mark.long
def test_both_guides_start_a_rehearsal_with_one_command_of_uv(tool, clone, home, plugin):
    guides = (ROOT / "docs" / name for name in ("rehearse.md", "rehearse.zh.md"))
    (command,) = {re.search(r"^uvx .*", guide.read_text("utf-8"), re.M)[0] for guide in guides}
    home.add(plugin("sound"))
    variables = {"DSH_HOME": str(home.path), "UV_CACHE_DIR": str(tool.cwd / "uv"), "UV_SYSTEM_CERTS": "1"}
    env = tool.env | variables | {"PATH": f"{sysconfig.get_path('scripts')}:{tool.env['PATH']}"}

    printed = shell(command.replace("URL", clone.as_uri()).replace("latest", NPM), tool.cwd, env)

    assert f"your profile web works on dsh {NPM}" in printed
