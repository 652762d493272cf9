"""Which of the user's settings reach the installers, and which values are secret."""

import base64
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from dsh_installcheck.evidence.redaction import Redactor, secret_marks
from dsh_installcheck.formats.userfiles import read_text

PASSED_EVERYWHERE = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO")
CREDENTIAL_KEY = re.compile(r"(?://.+:)?(?:_authToken|_auth|_password|key)")
NETWORK_KEY = re.compile(
    r"(?:@[^:]+:)?registry|(?:https?-)?proxy|no-?proxy|ca(?:\[\])?|strict-ssl"
    rf"|(?://.+:)?(?:cafile|cert|certfile|keyfile|username)|{CREDENTIAL_KEY.pattern}"
)
SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|_KEY$|APIKEY", re.IGNORECASE)


@dataclass(frozen=True)
class Network:
    npm: list[tuple[str, str]]
    env: dict[str, str]

    @property
    def npmrc(self) -> str:
        return "".join(f"{key}={value}\n" for key, value in self.npm)

    @property
    def certificate_paths(self) -> list[Path]:
        files = [value for key, value in self.npm if key.endswith("file")]
        return [Path(path).absolute() for path in (*files, *filter(None, map(self.env.get, CERTIFICATES)))]


def read_network() -> Network:
    """The registry, proxy and certificate settings that npm and pnpm would use in the current folder."""
    env = {name.lower(): value for name, value in os.environ.items()}
    pnpm_home = Path(env.get("xdg_config_home") or Path.home() / ".config") / "pnpm"
    files: list[Path | str] = [
        env.get("npm_config_globalconfig") or "/etc/npmrc",
        pnpm_home / "rc",
        env.get("npm_config_userconfig") or Path.home() / ".npmrc",
        pnpm_home / "auth.ini",
        ".npmrc",
    ]
    pairs = [pair for file in map(Path, files) if file.is_file() for pair in _npmrc_pairs(file)]
    for prefix in ("npm_config_", "pnpm_config_"):
        for name, value in os.environ.items():
            if name.lower().startswith(prefix) and value:
                key = name[len(prefix) :]
                pairs.append((key if key.startswith(("//", "_")) else key.lower().replace("_", "-"), value))
    wanted = [(key, value) for key, value in pairs if NETWORK_KEY.fullmatch(key)]
    npm = [
        *((key, value) for key, value in dict(wanted).items() if key != "ca[]"),
        *(p for p in wanted if p[0] == "ca[]"),
    ]
    names = (*PROXIES, "NO_PROXY", "no_proxy", *CERTIFICATES)
    return Network(npm, {name: os.environ[name] for name in names if os.environ.get(name)})


def bare_environment(home: Path, temporary: Path, programs: list[Path]) -> dict[str, str]:
    """All that a host or a plugin gets of the environment."""
    return {
        **{name: os.environ[name] for name in PASSED_EVERYWHERE if name in os.environ},
        "PATH": os.pathsep.join([*map(os.fspath, programs), os.environ.get("PATH", os.defpath)]),
        **dict.fromkeys(("HOME", "USERPROFILE"), os.fspath(home)),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), os.fspath(temporary)),
        "DSH_TELEMETRY_DISABLED": "1",
        "DO_NOT_TRACK": "1",
    }


def installer_environment(network: Network, state: Path, *, retries: int = 0) -> dict[str, str]:
    """What npm and pnpm get in addition. They keep their store and cache under `state`."""
    shared = {
        "update_notifier": "false",
        # The step is retried as a whole, where the retries can be recorded.
        "fetch_retries": str(retries),
        "fetch_retry_mintimeout": "500",
        "fetch_retry_maxtimeout": "2000",
    }
    pnpm = {"store_dir": f"{state}/store", "cache_dir": f"{state}/cache", "state_dir": f"{state}/state"}
    # pnpm 10 reads npm's prefix, and 11 and 12 only their own.
    env = {f"{prefix}_config_{key}": value for prefix in ("npm", "pnpm") for key, value in (shared | pnpm).items()}
    return {**network.env, **env, "npm_config_cache": f"{state}/npm"}


def environment_secrets() -> list[str]:
    """For steps that run in the user's own environment."""
    return [value for name, value in os.environ.items() if SECRET_NAME.search(name) and len(value) >= 8]


def machine_redactor(network: Network, cache: Path) -> Redactor:
    places = {
        # Both, so that a control cached under one TMPDIR reads the same as a run under another.
        **dict.fromkeys((Path("/tmp"), Path(tempfile.gettempdir())), "<tmp>"),
        Path.home(): "<home>",
        Path(sys.base_prefix): "<python>",
        Path(sys.prefix): "<python>",
        Path(__file__).parent.parent: "<tool>",
        cache: "<cache>",
    }
    places.pop(Path("/usr"), None)
    paths = {os.fspath(form): mark for path, mark in places.items() for form in (path, path.resolve())}
    secrets = [value for key, value in network.npm if CREDENTIAL_KEY.fullmatch(key)]
    addresses = [value for key, value in network.npm if key.endswith(("registry", "proxy")) and "://" in value]
    literals = {}
    for address in (*addresses, *filter(None, map(network.env.get, PROXIES))):
        url = urlsplit(address)
        if url.password:
            login = f"{unquote(url.username or '')}:{unquote(url.password)}"
            secrets += [url.password, unquote(url.password), base64.b64encode(login.encode()).decode()]
        place = url.netloc.rpartition("@")[2]
        literals[f"{url.scheme}://{place}{url.path.rstrip('/')}"] = "<registry>"
        if "." in place or ":" in place:
            literals[place] = "<registry>"
    return Redactor(paths, literals | secret_marks(secrets))


def _npmrc_pairs(file: Path) -> list[tuple[str, str]]:
    text = re.sub(r"\$\{([^}?]+)\??\}", lambda match: os.environ.get(match[1], ""), read_text(file))
    pairs = [line.partition("=") for line in text.splitlines()]
    settings = [(key.strip(), re.split(r"\s[;#]", value)[0].strip()) for key, _, value in pairs]
    # A quoted certificate needs its quotes, for the \n escapes inside them.
    return [(key, value if "\\n" in value else value.strip("\"'")) for key, value in settings if value]
