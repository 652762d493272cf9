"""`rehearse`, on homes that real hosts wrote. `Home.rehearse` checks the home and the secrets each time."""

import base64
import shutil

import pytest

from tests.support.homes import SECRETS, Home, commands_in
from tests.support.plugins import commit_all, make_plugin, plugin_files, with_browser_half
from tests.support.tool import NPM, OLD_WHEEL, PLUGINS, WHEEL, said, wait_for_line

OLD_IMPORT = "import { CallId } from '@deepseek-ai/dsh-llm'\nexport function apply() {}"
PRINTS = "export function apply(ctx, config) { console.error(config, JSON.stringify(config)); ctx.logger.warn(config) }"
# It leaves no name and no stack behind, so only halving finds it.
EXITS = "export function apply() { process.exit(9) }"
SECRET_FILES = [".env", "server/.env.local", "server/.npmrc", "node_modules/own/.env"]
READS_ITS_SECRETS = f"""
import 'own'
import fs from 'node:fs'
const files = {SECRET_FILES}.map((name) => new URL(name, import.meta.url)).filter(fs.existsSync)
const isCopy = !import.meta.url.includes('/user/linked/')
if (isCopy && files.some((file) => fs.readFileSync(file).length)) throw new Error('it was given a secret')
export function apply() {{}}
"""
PROVIDES = "export const apply = (ctx) => { ctx.provide('shelf', {}) }"


def culprits(ran):
    return [culprit["plugins"] + culprit["patch"] for culprit in ran.json["culprits"]]


def verdicts(ran):
    return {plugin["name"]: plugin["verdict"] for plugin in ran.json["plugins"]}


@pytest.mark.long
def test_a_sound_profile_from_every_source_while_dsh_runs_in_it(tool, home, plugin):
    order = """export function apply(ctx, { label, token }) {
      if (!label.endsWith('31')) throw new Error('no patch')
      const isCopy = !import.meta.url.includes('/user/.dsh/')
      if (isCopy && (token.length !== 16 || token.includes('planted'))) throw new Error('no stand-in')
      console.error(btoa(label), btoa(btoa(label)))
    }"""
    repository = make_plugin(tool.cwd / "repository", "from-git", PRINTS)
    commit_all(repository, "v1")
    linked = make_plugin(
        home.user / "linked",
        "linked",
        READS_ITS_SECRETS,
        extra={"node_modules/own/index.js": "", **dict.fromkeys(SECRET_FILES, "planted-beside-the-link")},
    )
    home.add(gone := plugin("was-a-tarball", order), f"git+{repository.as_uri()}", linked)
    gone.unlink()
    shutil.rmtree(repository)
    (home.path / "profiles/web/mine.js").write_text("export function apply() {}")
    home.patch(
        "- id: was-a-tarball\n  config: {label: planted-label-31, token: planted-token-31}\n"
        "- insert: [{id: mine, name: ./mine.js}]\n",
        "planted-token-31",
        "planted-label-31",
        base64.b64encode(b"planted-label-31").decode(),
        "planted-beside-the-link",
    )
    home.patch(
        '- id: from-git\n  config: {pin: qz7x, text: "口令 <planted> \\"k\\""}',
        "qz7x",
        "planted>",
        file="cordis.patch.yml",
    )

    with home.start() as running:
        try:
            ran = home.rehearse(tool, WHEEL, "--json", plant=False)
        finally:
            running.terminate()

    assert (ran.code, ran.json["verdict"], ran.json["culprits"], ran.json["profile"]) == (0, "pass", [], "web")
    assert [(one["name"], one["source"], one["verdict"]) for one in ran.json["plugins"]] == [
        ("was-a-tarball", "tarball", "pass"),
        ("from-git", "git", "pass"),
        ("linked", "link", "pass"),
    ]
    assert ran.json["host"]["version"] == "0.2.1-rc.2" and b"<your value" in ran.everything()


def test_one_culprit_in_plain_words_with_commands_that_work(tool, home, plugin):
    home.add(
        plugin("sound"),
        plugin("outdated", OLD_IMPORT),
        plugin("user", "export const inject = ['shelf']\nexport function apply() {}"),
    )
    home.add(plugin("shelf", PROVIDES))

    ran = home.rehearse(tool, WHEEL)

    (details,) = tool.cwd.glob("out/*.advice/details.txt")
    assert ran.code == 1 and ran.out.startswith("Fix first: your profile web does not work on dsh 0.2.1-rc.2")
    assert "outdated 1.0.0 needs a part of dsh" in ran.out and "other 3 plugins" in ran.out
    assert str(details) in ran.out and "CallId" in details.read_text() and len(ran.out.splitlines()) <= 24
    assert ran.err.index("Found: outdated 1.0.0 needs") < ran.err.index("with sound, user, shelf")
    backup, _install, command = commands_in(ran.out)
    assert command == f"DSH_HOME={home.path} dsh plugin --profile web remove outdated"
    home.use(WHEEL)
    for name in SECRETS:
        (home.path / name).unlink()
    home.follow([backup, command])
    assert "outdated" in (home.user / ".dsh-before-0.2.1-rc.2/profiles/web/package.json").read_text()
    assert "outdated" not in home.dsh("--profile", "web", "--dump-config").stdout


@pytest.mark.long
def test_two_culprits_of_which_one_leaves_no_trace(tool, home, plugin):
    needy = "export const inject = ['shelf']\nexport function apply() {}"
    broken_shelf = "export function apply(ctx) { ctx.provide('shelf', {}); throw new Error('out of order') }"
    home.add(plugin("a"), plugin("quiet", EXITS), plugin("needy", needy), plugin("shelf", broken_shelf), plugin("z"))

    ran = home.rehearse(tool, NPM, "--json")

    assert ran.code == 1 and sorted(culprits(ran)) == [["quiet"], ["shelf"]] and ran.json["rest_works"]
    assert verdicts(ran) == {"a": "pass", "quiet": "fail", "needy": "inconclusive", "shelf": "fail", "z": "pass"}
    assert sorted(ran.json["commands"][0].split()[-3:]) == ["needy", "quiet", "shelf"]


@pytest.mark.long
def test_a_pair_that_clashes_and_a_stale_patch(tool, home, plugin):
    home.add(plugin("first", PROVIDES), plugin("between"), plugin("second", PROVIDES))
    home.patch(
        "- id: between\n  config: {}\n# planted-comment-11\n- id: api-gateway\n  config:\n    key: planted-value-12\n",
        "planted-comment-11",
        "planted-value-12",
    )

    ran = home.rehearse(tool, WHEEL, "--json")

    assert culprits(ran) == [["first", "second"]] and ran.json["advice"] == "fix first"
    clash = ran.json["culprits"][0]["findings"][0]
    assert clash["check"] == "neighbour.clash" and clash["remedy"].endswith("remove second")
    assert said(ran.json, "rehearsal.stale-patch").startswith("your setting for api-gateway: ")
    assert ran.json["rest_works"] and verdicts(ran)["between"] == "pass"


@pytest.mark.long
def test_a_newer_version_fixes_one_culprit_and_not_the_other(tool, shared_cache, registry):
    for name in ("fixable", "hopeless"):
        registry.publish(plugin_files(name, peerDependencies={"@deepseek-ai/dsh-tools": "^0.1.0-rc.8"}))
    home = Home(tool.cwd / "user", shared_cache, NPM, registry.env | {"pnpm_config_registry": registry.url}).add(
        "fixable", "hopeless"
    )
    registry.publish(plugin_files("fixable", version="2.0.0"))
    registry.publish(plugin_files("hopeless", OLD_IMPORT, version="2.0.0"))

    ran = home.rehearse(tool, WHEEL, "--json")

    assert [(one["findings"][0]["check"], one["fixed_by"]) for one in ran.json["culprits"]] == [
        ("admission.refused", {"name": "fixable", "version": "2.0.0"}),
        ("admission.refused", None),
    ]
    assert [command.partition("web ")[2] for command in ran.json["commands"]] == [
        "remove hopeless",
        "add fixable@2.0.0",
    ]
    assert ran.json["switches"] == []
    home.use(WHEEL)
    home.follow(ran.json["commands"])
    dump = home.dsh("--profile", "web", "--dump-config")
    assert "id: fixable" in dump.stdout and "skipping" not in dump.stderr


@pytest.mark.long
def test_whether_plugins_are_safe_to_add(tool, home, plugin):
    home.add(plugin("mine"))
    same_id = plugin("twin", patch="- insert: [{id: mine, name: twin}]")
    additions = [plugin("welcome"), same_id, PLUGINS / "build-script-blocked"]

    ran = home.rehearse(tool, NPM, "--json", *(word for addition in additions for word in ("--with", addition)))

    assert culprits(ran) == [["sample-build-script-blocked"], ["mine", "twin"]]
    assert ran.json["culprits"][1]["findings"][0]["remedy"] == "Do not add twin."
    assert [command.partition("web ")[2] for command in ran.json["commands"]] == [f"add {additions[0]}"]


@pytest.mark.long
def test_a_plugin_that_lacks_its_key_is_no_culprit_unless_the_present_dsh_starts_it(tool, home, plugin):
    always = "export function apply() { if (!process.env.SAMPLE_KEY) throw new Error('I cannot work like this') }"
    wordy = "export function apply() { throw new Error('the token table has no API key for the network') }"
    lately = "export const inject = ['settings']\n"
    lately += "export function apply(ctx) { if (!ctx.settings.register) throw new Error('no token') }"
    home.add(plugin("keyed", always), plugin("changed", lately), plugin("wordy", wordy))

    ran = home.rehearse(tool, WHEEL, "--json")

    assert verdicts(ran) == {"keyed": "inconclusive", "changed": "fail", "wordy": "fail"}
    (untried,) = (found["message"] for found in ran.json["findings"] if found["check"] == "rehearsal.untried")
    assert "keyed could not be tried" in untried and f"on dsh {NPM} too" in untried


def test_the_copy_reaches_neither_the_network_nor_the_real_home(tool, home, plugin, registry):
    code = f"""
    import fs from 'node:fs'
    export async function apply(ctx, {{ folder }}) {{
      fs.writeFileSync(`${{folder}}/written`, '')
      try {{ console.error(fs.readFileSync('{home.path}/.credentials.yaml', 'utf8')) }} catch {{}}
      if (await fetch('{registry.url}').catch(() => null)) throw new Error('reached')
    }}"""
    home.add(plugin("curious", code))
    home.patch(f"- id: curious\n  config: {{folder: '{home.path}'}}")

    assert home.rehearse(tool, NPM, "--json").json["verdict"] == "pass"


@pytest.mark.long
def test_a_fault_that_does_not_show_again_blames_nobody(tool, home, plugin):
    once = "import fs from 'node:fs'\nconst mark = new URL('./mark', import.meta.url)\nexport function apply() {\n"
    once += "if (!fs.readFileSync(mark).length) { fs.writeFileSync(mark, 'x'); throw new Error('just once') } }"
    home.add(plugin("moody", once, extra={"mark": ""}), plugin("sound"))

    ran = home.rehearse(tool, NPM, "--json")

    assert ran.code == 3 and not ran.json["culprits"] and not ran.json["rest_works"]
    assert "rehearsal.unexplained" in ran.out


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--trust-plugins"]])
def test_a_change_in_the_cache_that_no_plugin_made_blames_none(tool, home, plugin, empty_cache, shared_cache, options):
    shutil.copytree(shared_cache / "host", empty_cache / "host", symlinks=True)
    home.add(plugin("sound"))
    process = tool.start("rehearse", home.path, "--host", NPM, "--from", NPM, "--timeout", "300", "--json", *options)

    wait_for_line(process, "Try 1")
    for file in empty_cache.glob("control/*/dump.stdout"):
        file.write_text(file.read_text() + "\n")
    ran = tool.finish(process)

    assert ran.code == 0 and "Found changed" in said(ran.json, "tool.rerun")


@pytest.mark.parametrize(
    "host", [pytest.param(old, marks=pytest.mark.long) for old in ("wheel:0.1.2-rc.1", OLD_WHEEL)] + [WHEEL]
)
@pytest.mark.long
def test_a_home_of_a_wheel_with_its_approved_build_and_exemption(tool, shared_cache, plugin, host):
    home = Home(tool.cwd / "user", shared_cache, host)
    home.dsh("--profile", "web", "--dump-config")
    built = plugin("built", "import './made.js'\nexport function apply() {}", scripts={"postinstall": "touch made.js"})
    with (home.path / "profiles/web/pnpm-workspace.yaml").open("a") as settings:
        settings.write("allowBuilds: {'built@file:../../../../built.tgz': true}\n")
    home.add(built)
    if host == WHEEL:
        exemption = ("allow-version", "narrow@1.0.0", "--dsh-version", "0.2.1-rc.2", "--accept-risk")
        home.dsh("plugin", "--profile", "web", *exemption)
        home.add(plugin("narrow", engines={"dsh": "<0.1.0"}))
    else:
        # These two write their links into the profile as they start.
        (home.user / "repair.yml").write_text("- {id: session-title-llm, disabled: true}")
        with home.start("--patch", "repair.yml") as running:
            running.terminate()

    ran = home.rehearse(tool, WHEEL, "--json")

    assert ran.code == 0 and set(verdicts(ran).values()) == {"pass"}


@pytest.mark.long
def test_a_browser_half_that_throws_is_a_culprit_and_leaves_no_picture(tool, home, plugin):
    view = "show('conversation.view', 'Figures', () => { throw new Error('no figures') })"
    halves = {"sound": "show('settings.section', 'Notes', () => 'notes')", "throwing": view}
    home.add(*(plugin(name, **with_browser_half(name, body)) for name, body in halves.items()))

    ran, without = (home.rehearse(tool, NPM, "--json", *more) for more in ([], ["--no-browser"]))

    assert (ran.code, culprits(ran), verdicts(ran)["sound"]) == (1, [["throwing"]], "pass")
    assert "no figures" in said(ran.json, "browser.view") and not list(ran.folder.rglob("*.webp"))
    assert without.code == 0 and said(without.json, "browser.off")
