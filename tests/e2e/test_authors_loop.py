"""What an author sees while porting: errors as they are found, at the line of the source, and on every save."""

import json
import signal
import subprocess
import threading
from dataclasses import dataclass, field

import jsonschema
import psutil
import pytest

from tests.support.imitations import imitation
from tests.support.plugins import HEALTHY, commit_all, make_plugin, make_tarball, with_browser_half, write_folder
from tests.support.tool import NODE_MODULES, NPM, WHEEL, eventually

SARIF_SCHEMA = NODE_MODULES / "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
QUICK = 'late-window = 0\nuse = false\nprofile = "bare"\n'
THROWS = "export function apply() { throw new Error('out of order') }\n"
IMPORTS_NOTHING = "import { gone } from '@deepseek-ai/dsh-session'\nexport const apply = () => gone()\n"
SOURCES = {
    "src/index.ts": """import { greet } from './deep/greet'

export function apply(ctx: any): void {
  greet(undefined as any)
  ctx.sessions.neverThere()
}
""",
    "src/deep/greet.ts": """interface Person { name: string }

export function greet(person: Person): string {
  const polite = 'Dear '
  return polite + person.name
}
""",
}


def bundled(folder, source, *options):
    command = [NODE_MODULES / ".bin" / "esbuild", source, "--bundle", "--minify", "--log-level=error", *options]
    subprocess.run(command, cwd=folder, check=True)


def test_a_fault_of_a_bundled_plugin_is_placed_in_its_source(tool):
    plugin = make_plugin(tool.cwd / "packages/one", extra=SOURCES, main="lib/index.js", files=["lib/*.js", "*.yml"])
    bundled(plugin, "src/index.ts", "--format=esm", "--sourcemap", "--outfile=lib/index.js")
    commit_all(tool.cwd, "v1")
    write_folder(tool.cwd, {"s.toml": QUICK})

    ran = tool("run", plugin, "--host", NPM, "--scenario", "s.toml", "--jobs", 1)

    assert "    > 5 |   return polite + person.name\n" in ran.out and "> 5 |   ctx.sessions.neverThere()" in ran.out
    early = [line for line in ran.err.splitlines() if "[api.absent]" in line or "[boot." in line or "Removing" in line]
    assert [line.rpartition(" ")[2] for line in early[1:]] == ["src/deep/greet.ts:5)", "plugin"], ran.err
    assert "(at src/index.ts:5)" in early[0]
    (bundle,) = tool.cwd.glob("evidence/runs/*.tar.gz")
    sarif = tool("report", bundle, "--format", "sarif").json
    jsonschema.validate(sarif, json.loads(SARIF_SCHEMA.read_bytes()))
    places = [one["locations"][0]["physicalLocation"] for one in sarif["runs"][0]["results"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places] == [
        ("packages/one/src/deep/greet.ts", 5),
        ("packages/one/src/index.ts", 5),
    ]


@pytest.mark.long
def test_a_view_that_throws_is_placed_in_its_source(tool):
    options = with_browser_half("sample", "show('conversation.view', 'Panel', () =>\n  h('p', null, ctx.nothing.here))")
    options["extra"] = {"src/panel.tsx": options["extra"]["client.js"]}
    plugin = make_plugin(tool.cwd / "plugin", **options)
    bundled(plugin, "src/panel.tsx", "--sourcemap=inline", "--outfile=client.js", "--external:react")

    assert tool.check(plugin).said("browser.view").endswith("(at src/panel.tsx:6)")


@pytest.mark.long
def test_the_workers_of_several_hosts_show_errors_early_without_the_users_values(tool):
    plugin = make_tarball(tool.cwd / "p.tgz", code="export function apply() { throw new Error(process.env.KEY) }")

    ran = tool.scenario(plugin, 'env.KEY = "hunter2-hunter2"', "--host", WHEEL, "--jobs", 2)

    assert ran.err.count("error [boot.row-failed]") == 2 and "hunter2" not in ran.err


@dataclass
class Watched:
    process: subprocess.Popen
    lines: list = field(default_factory=list)

    def __post_init__(self):
        for stream in (self.process.stdout, self.process.stderr):
            threading.Thread(target=self.lines.extend, args=(stream,), daemon=True).start()

    def until(self, text):
        """Return what was printed since the last call, once that has the text."""
        eventually(lambda: text in "".join(self.lines) or self.process.poll() is not None, seconds=300)
        seen = "".join(self.lines)
        assert text in seen and "Traceback" not in seen, seen
        self.lines.clear()
        return seen


def test_watching_says_what_changed_and_leaves_only_the_last_bundle(tool):
    build = "node -e \"fs.mkdirSync('lib', {recursive: true}); fs.copyFileSync('index.js', 'lib/index.js')\""
    stamp = "node -e \"fs.writeFileSync('lib/stamp.js', '//' + Date.now())\""
    plugin = make_plugin(
        tool.cwd, main="lib/index.js", files=["lib", "*.yml"], scripts={"prepack": f"{build} && {stamp}"}
    )
    commit_all(write_folder(plugin, {"s.toml": QUICK, ".gitignore": "lib\n"}), "v1")
    watched = Watched(tool.start("run", "--watch", "--host", NPM, "--scenario", "s.toml", "--jobs", 1))
    try:
        assert "Changed" not in watched.until("Watching")

        write_folder(plugin, {"index.js": "export const apply = () => new Promise(() => {})"})
        watched.until("Starting dsh")
        (write_folder(plugin, {".draft": IMPORTS_NOTHING}) / ".draft").replace(plugin / "index.js")
        seen = watched.until("Watching")
        assert "The last check is out of date" in seen and seen.count("1 failed in") == seen.count("Changed") == 1, seen
        assert f"Newly broken on dsh {NPM} (npm): [api.load]" in seen

        write_folder(plugin, {"package.json": "{"})
        assert "package.json" in watched.until("Watching")
        subprocess.run(["git", "checkout", "-q", "."], cwd=plugin, check=True)
        assert (plugin / "index.js").read_text() == HEALTHY
        assert f"Mended on dsh {NPM} (npm): [api.load]" in watched.until("Watching")
        family = psutil.Process(watched.process.pid).children(recursive=True)
    finally:
        watched.process.send_signal(signal.SIGINT)

    assert not (plugin / "lib").exists()
    assert watched.process.wait(60) == 130 and len(list(tool.cwd.glob("evidence/runs/[!.]*"))) == 3
    eventually(lambda: not (tool.processes() or list(tool.temporary.iterdir()) or psutil.wait_procs(family, 0)[1]))


@pytest.mark.parametrize("arguments", [["--json"], ["p.tgz"], [".", "p.tgz"]])
def test_what_cannot_be_watched_is_refused(tool, arguments):
    make_tarball(make_plugin(tool.cwd) / "p.tgz")

    ran = tool("run", "--watch", *arguments)

    assert ran.code == 2 and "--watch" in ran.err


@pytest.mark.long
def test_changes_cites_the_guides_that_a_host_ships(tool, real_dsh):
    host = imitation(tool.cwd / "dsh", real_dsh)
    guide = '---\nkind: upgrade-guide\ndescription: "{}"\n---\n\nUse something else for {}.\n'.format
    write_folder(
        tool.cwd / "dsh/docs/upgrade-guide",
        {
            "v0.2.1-rc.2/values/guide.md": guide("Values have moved.", "`isJsonValue`"),
            "v0.2.1-rc.2/longer/guide.md": guide("Another name.", "`isJsonValueOf` and isJsonValue"),
            "v0.2.0/earlier/guide.md": guide("An earlier step.", "`isJsonValue`"),
        },
    )
    plugin = make_plugin(tool.cwd / "p", code="export { isJsonValue as apply } from '@deepseek-ai/dsh-util-values'")

    cited = [line for line in tool("changes", WHEEL, host, plugin).out.splitlines() if " see " in line]

    assert cited == ["    see docs/upgrade-guide/v0.2.1-rc.2/values/guide.md: Values have moved."]


@pytest.mark.long
def test_a_session_is_resumed_with_another_version(tool):
    """No served release can read an older one's conversations, so the host stays the same."""
    stores = "import fs from 'node:fs'\nconst file = `${process.env.DSH_HOME}/notes.txt`\n"
    old = make_tarball(tool.cwd / "old.tgz", code=f"{stores}export const apply = () => fs.writeFileSync(file, 'old')")
    reads = "export const apply = (ctx) => void ctx.on('agent/pre-step', () => JSON.parse(fs.readFileSync(file)))"
    make_tarball(tool.cwd / "new.tgz", code=stores + reads, version="2.0.0")
    expect = """expect.log-text = ['"turn": 1', '"type":"turn/end"', '"turn": 7']\n"""
    session = f'[session]\nresume-on = ["{NPM}"]\nresume-with = "./new.tgz"\n[[turn]]\nprompt = "Hello."'

    ran = tool.scenario(old, expect + session, "--no-use")

    assert f"on dsh {NPM} with sample 2.0.0" in ran.said("session.resume") and '"old"' in ran.said("session.resume")
    assert ran.said("turn.expect") == """No event of the session log holds '"turn": 7'."""
    assert tool("replay", ran.bundle).code == 0


@pytest.mark.long
def test_a_route_can_be_asked_by_a_caller_who_is_not_signed_in(tool):
    routes = '[[expect.route]]\npath = "/"\n[[expect.route]]\npath = "/?stranger"\nsigned-in = false\n'

    ran = tool.scenario(make_tarball(tool.cwd / "p.tgz"), routes, host=WHEEL)

    assert ran.said("expect.route").startswith("GET /?stranger answered 401, not 200")


def test_claims_of_a_built_plugin_outlast_edits_that_do_not_change_it(tool):
    files = {"README.md": "One.", "docs/a.md": "One.", "test/a.js": "", ".gitignore": "built.js\n"}
    scripts = {"build": 'cp index.js built.js && echo "// $PWD" >> built.js'}
    plugin = make_plugin(tool.cwd / "p", main="built.js", scripts=scripts, extra=files | {".npmignore": "test\ndocs\n"})
    commit_all(plugin, "v1")
    bundle = tool.install(plugin, "--build").bundle

    def counts(edits):
        ran = tool("claims", write_folder(plugin, edits), bundle, "--write")
        assert ran.code == ("Nothing is written" in ran.out) == ("Not counted" in ran.out)
        return ran.code == 0

    assert tool("init", "--no-features", plugin, "--from", "https://example.test/tool.whl", "--host", NPM).code == 0
    assert counts({"README.md": "Two.", "docs/a.md": "Two."})
    assert NPM in json.loads((plugin / "package.json").read_bytes())["dsh"]["compatibility"]["dshOperations"]
    assert counts({"README.md": "One.", "test/a.js": "// Two."})
    assert not counts({"index.js": THROWS})
