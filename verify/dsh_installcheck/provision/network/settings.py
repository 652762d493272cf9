"""The user's registries, credentials, proxies and certificates, as npm itself reads them."""

import base64
import json
import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dsh_installcheck.bundle.redaction import secret_marks
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.yamltree import YamlSyntaxError, parse_yaml
from dsh_installcheck.system.native import native
from dsh_installcheck.system.places import home_folder, pnpm_settings_folder
from dsh_installcheck.system.scratch import scratch_folder

PRELOAD = Path(__file__).with_name("npm_settings.cjs")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
SECRET_KEY = re.compile(r"(?://.+:)?(?:_authToken|_auth|_password|key)")
CREDENTIAL_KEY = re.compile(rf"{SECRET_KEY.pattern}|(?://.+:)?(?:cert|certfile|keyfile|username)")
NETWORK_KEY = re.compile(
    rf"(?:@[^:]+:)?registry|(?:https?-)?proxy|no-?proxy|ca|strict-ssl|(?://.+:)?cafile|{CREDENTIAL_KEY.pattern}"
)
# urlsplit refuses the brackets that passwords have, and a proxy is often written without a scheme.
ADDRESS = re.compile(
    r"(?P<scheme>\w+://)?(?:(?P<login>.*)@(?=[^@/]*(?:/|$)))??(?P<place>[^@/]*)(?P<path>/[^@]*)?", re.S
)


@dataclass(frozen=True)
class Network:
    npm: list[tuple[str, str]]
    env: dict[str, str]
    # What npm uses where nothing is set.
    default_registry: str = ""

    @classmethod
    def of_variables(cls, npm: Sequence[tuple[str, str]] = ()) -> "Network":
        env = {name: os.environ[name] for name in (*PROXIES, "NO_PROXY", "no_proxy") if os.environ.get(name)}
        # The installers run in other folders.
        env |= {name: os.path.abspath(os.environ[name]) for name in CERTIFICATES if os.environ.get(name)}  # noqa: PTH100 - SSL_CERT_DIR can be a list
        return cls(list(npm), env)

    @property
    def npmrc(self) -> bytes:
        lines = (f"{'ca[]' if key == 'ca' else key}={_npmrc_value(value)}\n" for key, value in self.npm)
        return "".join(lines).encode(errors="replace")

    @property
    def certificate_paths(self) -> list[Path]:
        files = [value for key, value in self.npm if key.endswith("file")]
        return [Path(path) for path in (*files, *filter(None, map(self.env.get, CERTIFICATES)))]

    @property
    def placeholders(self) -> dict[str, str]:
        """What must not be recorded, and what stands in its place."""
        secrets = [value for key, value in self.npm if SECRET_KEY.fullmatch(key)]
        addresses = [value for key, value in self.npm if key.endswith(("registry", "proxy")) and "://" in value]
        marks = {}
        for url in filter(None, map(ADDRESS.fullmatch, (*addresses, *filter(None, map(self.env.get, PROXIES))))):
            if login := url["login"]:
                password = login.partition(":")[2] or login
                secrets += [login, password, unquote(password), base64.b64encode(os.fsencode(unquote(login))).decode()]
            if url["scheme"]:
                marks[f"{url['scheme']}{url['place']}{(url['path'] or '').rstrip('/')}"] = "<registry>"
            if "." in url["place"] or ":" in url["place"]:
                marks[url["place"]] = "<registry>"
        return marks | secret_marks(secrets)

    def is_default_for(self, package: str) -> bool:
        """Whether a package is asked of npm's default registry, which a setting may also spell out."""
        settings = dict(self.npm)
        chosen = settings.get(f"{package.partition('/')[0]}:registry") or settings.get("registry")
        return not chosen or without_login(chosen).rstrip("/") == self.default_registry.rstrip("/")

    def anonymous(self) -> "Network":
        """Return these settings without credentials, for a step in which a stranger's code could take them."""
        npm = [(key, without_login(value)) for key, value in self.npm if not CREDENTIAL_KEY.fullmatch(key)]
        env = {name: without_login(v) if name in PROXIES else v for name, v in self.env.items()}
        return replace(self, npm=npm, env=env)


def preloading(script: Path) -> dict[str, str]:
    return {"NODE_OPTIONS": f"--require {json.dumps(script.as_posix(), ensure_ascii=False)}"}


def with_node_options(env: Mapping[str, str], more: Mapping[str, str]) -> dict[str, str]:
    """Add variables to an environment. Node's options are joined, and not replaced."""
    options = " ".join(filter(None, (one.get("NODE_OPTIONS") for one in (env, more))))
    return {**env, **more, **({"NODE_OPTIONS": options} if options else {})}


def ask_npm(npm: str, search_path: str, *, with_project: bool) -> Network:
    """Read the network settings of npm and pnpm. Without `with_project`, npm is asked in an empty project."""
    folder = pnpm_settings_folder()
    pnpm = {
        "rc": os.fspath(folder / "rc"),
        "auth": os.fspath(folder / "auth.ini"),
        "yaml": _pnpm_yaml(folder / "config.yaml"),
        "env": _pnpm_variables(),
        "cwd": os.fspath(Path.cwd()),
    }
    env = os.environ | {"PATH": search_path} | preloading(PRELOAD)
    with scratch_folder() as empty:
        # npm does not start without a home folder.
        env.setdefault("HOME", os.fspath(home_folder() or empty))
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), os.fspath(empty))
        if not with_project:
            (empty / "package.json").write_bytes(b"{}")
            env |= {name: os.path.abspath(os.path.expanduser(env[name])) for name in env if _names_a_file(name)}  # noqa: PTH100, PTH111 - these never raise
        try:
            done = subprocess.run(
                native.runnable([npm, "config", "get", "registry"], env),
                input=json.dumps(pnpm).encode(),
                cwd=None if with_project else empty,
                env=env,
                capture_output=True,
                timeout=120,
                check=True,
            )
            answer = json.loads(done.stdout)
        except (OSError, ValueError, subprocess.SubprocessError):
            # Its output is not quoted: npm shows the line that it cannot read, credential and all.
            message = "npm could not read your npm settings. `npm config list` shows why."
            raise UnavailableError("toolchain.unavailable", message) from None
    return replace(Network.of_variables(_merge_layers(answer["layers"])), default_registry=answer["registry"])


def _merge_layers(layers: Iterable[list[list[str]]]) -> list[tuple[str, str]]:
    chosen: dict[str, list[str]] = {}
    for layer in layers:
        pairs = [(key, value) for key, value in layer if NETWORK_KEY.fullmatch(key)]
        chosen |= {key: [value for other, value in pairs if other == key] for key, _ in pairs}
    # A variable that is not set stays in npm's value as it was written.
    usable = {key: [value for value in values if value and "${" not in value] for key, values in chosen.items()}
    return [
        (key, value)
        for key, values in usable.items()
        for value in (values if key == "ca" else [",".join(values)])
        if value
    ]


def _pnpm_yaml(file: Path) -> dict[str, Any]:
    """Read pnpm's config.yaml. pnpm cannot be asked: fetching it may need these settings, and it omits passwords."""
    try:
        settings = parse_yaml(file.read_text("utf-8-sig", errors="replace"), str(file))
    except OSError:
        return {}
    except YamlSyntaxError as error:
        raise InputError(f"{file} is not valid YAML: {error}.") from None
    if not isinstance(settings, dict):
        return {}
    pairs = {
        key if key.startswith(("//", "_", "@")) else re.sub("([A-Z])", r"-\1", key).lower(): value
        for key, value in settings.items()
    }
    registries = settings.get("registries")
    for key, value in registries.items() if isinstance(registries, dict) else ():
        # pnpm takes both SCOPE: URL and URL: {scopes: [...]}.
        for scope, url in (
            [(scope, key) for scope in value.get("scopes", [])] if isinstance(value, dict) else [(key, value)]
        ):
            pairs["registry" if scope in ("default", "@") else f"{scope}:registry"] = url
    return {key: value for key, value in pairs.items() if NETWORK_KEY.fullmatch(key) and value is not None}


def _pnpm_variables() -> dict[str, str]:
    given = {
        name[12:]: value for name, value in os.environ.items() if name.lower().startswith("pnpm_config_") and value
    }
    return {
        key if key.startswith(("//", "_")) else key.lower().replace("_", "-"): value for key, value in given.items()
    }


def _names_a_file(variable: str) -> bool:
    return bool(
        os.environ.get(variable) and re.fullmatch(r"npm_config_(userconfig|globalconfig|cafile)", variable, re.I)
    )


def _npmrc_value(value: str) -> str:
    """Quote a value for .npmrc if needed. npm reads a quoted value as JSON, so it can hold a line end or a #."""
    return json.dumps(value, ensure_ascii=False) if re.search(r"""[\s;#"'\\]""", value) else value


def without_login(address: str) -> str:
    url = ADDRESS.fullmatch(address)
    return address.replace(f"{url['login']}@", "", 1) if url and url["login"] else address
