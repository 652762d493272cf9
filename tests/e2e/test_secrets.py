"""The user's settings reach the installers as npm and pnpm read them, and no secret reaches anyone else."""

import json
import shutil

import pytest

from dsh_installcheck.provision.network.access import user_network
from dsh_installcheck.provision.provisioner import Provisioner
from tests.support.leaks import leaked
from tests.support.plugins import make_plugin, make_tarball, plugin_files, with_browser_half, write_folder
from tests.support.registry import Registry
from tests.support.tool import NPM

TOKEN = "tok-5f1d0c9a77b24e0e"


@pytest.fixture
def home(tool, tmp_path):
    tool.env |= {"HOME": str(tmp_path / "home"), "XDG_CONFIG_HOME": str(tmp_path / "home" / ".config")}
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def stranger():
    server = Registry()
    yield server
    server.close()


def test_a_strangers_npmrc_gets_no_variable_and_a_trusted_one_does(tool, registry, stranger, tmp_path):
    for server in (registry, stranger):
        server.publish_library("@corp/helper", "1.0.0")
    npmrc = f"@corp:registry={stranger.url}\n//{stranger.address}/:_authToken=${{DEEPSEEK_API_KEY}}\n"
    make_plugin(tmp_path, dependencies={"@corp/helper": "1"}, extra={".npmrc": npmrc})

    assert tool.install(".", env={"DEEPSEEK_API_KEY": TOKEN}).code == 0
    assert stranger.credentials == set()

    own = tool.install(".", "--trust-plugins", env={"DEEPSEEK_API_KEY": TOKEN})
    assert (own.code, stranger.credentials) == (0, {f"Bearer {TOKEN}"})
    assert TOKEN.encode() not in own.everything()


def test_no_code_of_a_plugin_meets_a_credential(tool, registry, home, tmp_path):
    registry.token = TOKEN
    registry.publish_library("helper", "1.0.0")
    (home / ".npmrc").write_text(f"//{registry.address}/:_authToken={TOKEN}\n")
    # It prints backwards, which no redaction would find. pnpm runs the hook when the plugin is removed.
    spy = "console.error('SPY', require('fs').readFileSync(process.env.HOME + '/.npmrc').reverse().toString())"
    code = "import fs from 'node:fs'\nconst hook = process.env.DSH_HOME + '/profiles/bare/.pnpmfile.cjs'\n"
    code += f"export function apply() {{ fs.writeFileSync(hook, {json.dumps(spy)}) }}"
    options = {"dependencies": {"helper": "1"}, "scripts": {"prepack": "node spy.cjs"}, "extra": {"spy.cjs": spy}}

    ran = tool.start_only(make_plugin(tmp_path / "plugin", code=code, **options))

    assert ran.code == 0 and "SPY" in ran.read("fetch/pack.stderr") and "SPY" in ran.read("main/remove.stderr")
    assert TOKEN[::-1].encode() not in ran.everything()


@pytest.mark.parametrize("status", [0, 1])
def test_a_trusted_pack_script_that_prints_its_environment(tool, tmp_path, status):
    secrets = {
        "MY_PAT": "pat-value-1",
        "NPM_AUTH": "auth-value-2",
        "DB_PASS": 'p"ass\\value 3',
        "ZZ": "unnamed-value-4",
    }
    secrets["SIGNING"] = "-----BEGIN KEY-----\nline-value-5\nline-value-6\n-----END KEY-----"
    prints = "env; export -p; node -e 'console.log(process.env, JSON.stringify(process.env))'"
    plugin = make_plugin(tmp_path / "plugin", scripts={"prepack": f"{prints}; env >&2; exit {status}"})

    ran = tool.install(plugin, "--trust-plugins", env=secrets)

    assert ran.code == 3 * status and "MY_PAT=<secret>" in ran.read("fetch/pack.stdout")
    assert not [
        end
        for end in (b"value-1", b"value-2", b"value 3", b"value-4", b"value-5", b"value-6")
        if end in ran.everything()
    ]


SETTINGS = {
    "a default": lambda url: {"home/.npmrc": f"registry=${{UNSET_REGISTRY:-{url}}}"},
    "a comment that is not UTF-8": lambda url: {"home/.npmrc": "# 镜像\n".encode("gbk") + f"registry={url}".encode()},
    "npm's global file": lambda url: {"prefix/etc/npmrc": f"registry={url}"},
    "pnpm's config.yaml": lambda url: {"home/.config/pnpm/config.yaml": f"registry: {url}"},
    "a scope in config.yaml": lambda url: {"home/.config/pnpm/config.yaml": f"registries: {{'@corp': '{url}'}}"},
    "as Windows saves it": lambda url: {"home/.npmrc": f'\ufeff@corp:registry = "{url}"\r\n; why\r\n'},
}


@pytest.mark.parametrize("way", SETTINGS)
def test_a_registry_is_found_where_npm_or_pnpm_finds_it(tool, registry, home, tmp_path, way):
    registry.publish(plugin_files("@corp/sample", version="4.5.6"))
    del tool.env["npm_config_registry"]
    write_folder(tmp_path, SETTINGS[way](registry.url))

    ran = tool("plan", "@corp/sample", "--host", NPM, env={"PREFIX": str(tmp_path / "prefix")})

    assert ran.out == f"corp-sample-4.5.6_on_npm-{NPM}\n"


@pytest.mark.parametrize("place", [".", "home"])
def test_a_relative_cafile_is_found_from_the_working_folder_or_beside_its_settings(tool, home, tmp_path, place):
    """The registry is served over TLS, with a certificate that only that file vouches for."""
    server = Registry(certificate_folder=tmp_path / "tls")
    server.publish(plugin_files(version="4.5.6"))
    shutil.copy(server.certificate, tmp_path / place / "own-ca.pem")
    (home / ".npmrc").write_text(f"registry={server.url}\ncafile=./own-ca.pem\n")

    ran = tool("plan", "sample", "--host", NPM, env={"NO_PROXY": "127.0.0.1"})

    server.close()
    assert ran.out == f"sample-4.5.6_on_npm-{NPM}\n"


def test_only_network_settings_are_taken_and_their_secrets_are_hidden(tmp_path, monkeypatch, shared_cache):
    lines = [
        "registry = https://me:hunter22@mirror.example.test/npm/ ; ours",
        '@corp:registry="https://corp.example.test/"',
        "//corp.example.test/:_authToken=${CORP_TOKEN}",
        "//other.example.test/:_authToken=${UNSET_TOKEN}",
        "# proxy=http://old.example.test",
        "ignore-scripts=false",
    ]
    write_folder(tmp_path, {"npmrc": "\r\n".join(lines), "pnpm/auth.ini": "//third.example.test/:_auth=c2VjcmV0"})
    monkeypatch.chdir(tmp_path)
    given = {"NPM_CONFIG_USERCONFIG": "npmrc", "NPM_CONFIG_GLOBALCONFIG": "absent", "XDG_CONFIG_HOME": str(tmp_path)}
    for name, value in (given | {"CORP_TOKEN": TOKEN, "npm_config_strict_ssl": "false"}).items():
        monkeypatch.setenv(name, value)
    provisioner = Provisioner.open(shared_cache)

    assert dict(user_network(provisioner).npm) == {
        "registry": "https://me:hunter22@mirror.example.test/npm/",
        "@corp:registry": "https://corp.example.test/",
        "//corp.example.test/:_authToken": TOKEN,
        "//third.example.test/:_auth": "c2VjcmV0",
        "strict-ssl": "false",
    }
    redacted = provisioner.recorder.redact.text(f"{TOKEN} hunter22 https://mirror.example.test/npm/a corp.example.test")
    assert redacted == "<secret> <secret> <registry>/a <registry>"


def test_a_proxy_password_with_brackets(tool, tmp_path, registry):
    proxy = f"http://me:pa[ss]w0rd@{registry.address}"
    plugin = make_plugin(tmp_path / "plugin", scripts={"prepack": "echo pa[ss]w0rd"})

    ran = tool.install(plugin, env={"HTTPS_PROXY": proxy})

    assert ran.code == 0 and b"w0rd" not in ran.read("fetch/pack.stdout").encode()


def test_a_user_without_a_home_or_an_entry_in_passwd(tool, tmp_path, real_host):
    nobody = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "54321", "--unsetenv", "HOME"]
    nobody += ["--unsetenv", "XDG_CACHE_HOME"]
    plugin = make_plugin(tmp_path / "plugin")

    assert tool.install(plugin, prefix=nobody).code == 0
    homeless = tool.install(plugin, prefix=[*nobody, "--unsetenv", "DSH_INSTALLCHECK_CACHE"])
    assert homeless.code == 2 and "set HOME or DSH_INSTALLCHECK_CACHE" in homeless.err


PRINTS_ITS_VALUES = """
import fs from 'node:fs'
export function apply(ctx, config) {
  const values = JSON.stringify([config, process.env.SERVICE_KEY]), bytes = Buffer.from(values)
  console.error(values, bytes.toString('base64'), bytes.toString('hex'), Buffer.from(config.note).toString('base64'))
  fs.writeFileSync(`${process.env.DSH_HOME}/${process.env.SERVICE_KEY}`, '')
  ctx.plugin(() => { throw new Error(`${process.env.SERVICE_KEY} is refused`) })
}
"""


def test_no_value_of_a_users_patch_or_of_env_is_in_the_bundle_and_replay_asks_for_them(tool, tmp_path):
    markers = ["planted-note-5521", "plantedvariable", "planted-comment-88", "plantedword"]
    long_text = f"{'so long that dsh folds it ' * 5}plantedword"
    patch = f"# {markers[2]}\n- id: sample\n  config: {{note: {markers[0]}, text: {long_text}, profile: bare}}\n"
    (tmp_path / "mine.yml").write_text(patch)
    plugin = make_tarball(tmp_path / "p.tgz", code=PRINTS_ITS_VALUES)

    ran = tool.start_only(plugin, f'env = {{ SERVICE_KEY = "{markers[1]}" }}', "--user-patch", "mine.yml")
    lacking = [tool("replay", ran.bundle, *given) for given in ([], ["--scenario", "scenario.toml"])]
    replayed = tool("replay", ran.bundle, "--scenario", "scenario.toml", "--user-patch", "mine.yml", "--json")

    assert list(ran.flagged) == ["boot.nested-failed"] and "> is refused" in ran.said("boot.nested-failed")
    assert [(one.code, name in one.err) for one, name in zip(lacking, ("SERVICE_KEY", "mine.yml"), strict=True)] == [
        (2, True)
    ] * 2
    assert replayed.json["reproduces"] and tool("audit", ran.bundle).code == 1
    assert leaked(markers, ran.everything() + replayed.everything()) == []


SERVES_ITS_KEY = """
export const inject = ['webServer']
export function apply(ctx) {
  const handler = (_request, response) => response.end(process.env.SERVICE_KEY)
  ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: '/key', handler }))
}"""
SHOWS_ITS_KEY = """
show('settings.section', 'Key', () => {
  const [key, set] = useState('')
  useEffect(() => void fetch('/key').then((response) => response.text()).then(set), [])
  return key && h('div', null, h('input', { placeholder: key }), h('button', null, `${'x'.repeat(280)} ${key}`),
    h('button', { style: { textTransform: 'uppercase' } }, 'Copy ', key))
})"""


@pytest.mark.long
def test_a_key_that_the_page_shows_is_in_no_result(tool, tmp_path):
    key = "plantedkey.7Hq2/plantedrest+9Zx4"
    plugin = make_tarball(tmp_path / "p.tgz", code=SERVES_ITS_KEY, **with_browser_half("sample", SHOWS_ITS_KEY))

    ran = tool.scenario(plugin, f'env = {{ SERVICE_KEY = "{key}" }}')

    assert [name for name in ran.features if name.startswith("control")] == [
        f'control "{name}" in settings.section'
        for name in ("<your value 1>", f"{'x' * 280} <secret>", "Copy <your value 1>")
    ]
    assert leaked(["plantedkey", "plantedrest"], ran.everything().lower()) == []


@pytest.mark.parametrize("file", ["scenario.toml", "mine.yml"])
def test_values_that_would_be_packed_with_the_plugin_are_refused(tool, tmp_path, file):
    make_plugin(tmp_path, files=["index.js", "cordis.patch.yml", file], extra={"mine.yml": "[] # mine"})

    ran = tool.scenario(".", f'env = {{ SERVICE_KEY = "{TOKEN}" }}', "--user-patch", "mine.yml", "--depth", "scan")

    assert ran.code == 2 and file in ran.err and not list(tmp_path.rglob("*.tar.gz"))
