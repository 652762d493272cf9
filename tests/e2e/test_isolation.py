"""--isolate, tried against files and a loopback server that the test made."""

import json

from tests.support.plugins import make_plugin, make_tarball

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


def test_isolation_hides_the_users_files_the_network_and_write_access_to_the_host(tool, registry, tmp_path):
    secret = tmp_path / "home" / ".credentials"
    secret.parent.mkdir()
    secret.write_text("made by this test")
    plugin = make_tarball(tmp_path / "p.tgz", code=REACHES % (json.dumps(str(secret)), json.dumps(registry.url)))

    open_run, isolated = (tool.start_only(plugin, "", *flag) for flag in ([], ["--isolate"]))

    assert set(json.loads(open_run.read("main/boot.stderr")).values()) == {"reached"}
    assert set(json.loads(isolated.read("main/boot.stderr")).values()) == {"denied"}
    assert isolated.code == 0 and "sleep 300" in isolated.said("shutdown.leak")
    assert not tool.processes()


def test_pack_scripts_are_isolated_too(tool, tmp_path):
    outside = tmp_path / "outside"
    plugin = make_plugin(tmp_path / "plugin", scripts={"prepack": f"touch built; touch '{outside}' || true"})

    assert tool.install(plugin, "--isolate").code == 0
    assert (plugin / "built").exists() and not outside.exists()


def test_isolation_that_is_unavailable_is_inconclusive(tool, tmp_path):
    ran = tool.install(make_tarball(tmp_path / "p.tgz"), "--isolate", env={"PATH": str(tmp_path)})

    assert (ran.code, list(ran.flagged)) == (3, ["isolation.unavailable"])
