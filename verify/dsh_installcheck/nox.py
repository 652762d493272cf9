"""`verify-<version>` sessions for any repository's noxfile.

This module needs only nox and the standard library, so that a noxfile can list its sessions before the tool's own
dependencies are installed.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import nox

from dsh_installcheck.commands.arguments import build_parser
from dsh_installcheck.errors import EXIT_BY_VERDICT, InputError
from dsh_installcheck.formats.host_spec import parse_host
from dsh_installcheck.formats.manifest import read_manifest
from dsh_installcheck.formats.userfiles import read_toml
from dsh_installcheck.formats.versions import exact_version
from dsh_installcheck.system.native import native

__all__ = ["register"]

REQUESTED = re.compile(r"(?:^|[=,\s]|^-[se])verify-([\w.-]+)")


def register(
    scenarios: str | os.PathLike[str] = "scenarios", *, default: str | None = None, install: str | None = None
) -> None:
    """Add a `verify-<version>` session for each release that the scenarios or `dshReleases` name, and for any other
    exact version named on the command line.

    A session runs the default scenario on its release, and then every other scenario that lists that release. With
    no scenario it checks the plugin in the noxfile's folder. Arguments after `--` go to `dsh-installcheck run`, and
    a plugin or `--scenario` among them is checked instead. While no release is named, there is one session, `verify`.

    Args:
        scenarios: The folder of scenario files, relative to the noxfile.
        default: The default scenario's file name. Without it, the first by name.
        install: A folder to install this tool from, into an environment that the sessions share. Without it, they
            use the interpreter that runs the noxfile.
    """
    files = sorted(Path(scenarios).glob("*.toml"), key=lambda file: (file.name != default, file.name))
    try:
        listed = {file: _listed_hosts(file) for file in files}
    except InputError as error:
        print(f"dsh-installcheck: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    known = [*(version for hosts in listed.values() for version in hosts), *([] if files else _declared(Path()))]
    words = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    requested = [name for word in (*words, os.environ.get("NOXSESSION", "")) for name in REQUESTED.findall(word)]
    if not known:
        nox.session(name="verify", python=False, tags=["verify"])(_session(None, listed, install))
    for name in dict.fromkeys([*known, *requested]):
        nox.session(name=f"verify-{name}", python=False, default=name in known, tags=["verify"])(
            _session(name, listed, install)
        )


def _session(
    name: str | None, listed: dict[Path, dict[str, list[str]]], install: str | None
) -> Callable[[nox.Session], None]:
    def verify(session: nox.Session) -> None:
        if (version := exact_version(name) if name else "") is None:
            session.error(f"{name!r} is not a full version; write one like verify-0.1.7-rc.2.")
        given = build_parser().parse_args(["run", *session.posargs])
        own_subject = given.plugins or given.plugin_list or given.scenario
        default = next(iter(listed), None)
        runs: list[tuple[list[str], dict[str, list[str]]]]
        if given.scenario:
            runs = [([], _listed_hosts(given.scenario) if given.scenario.is_file() else {})]
        elif own_subject or default is None:
            runs = [([], listed[default] if default else _declared(Path()))]
        else:
            runs = [
                (["--scenario", str(file)], hosts)
                for file, hosts in listed.items()
                if file == default or version in hosts
            ]
        python = _environment(session, Path(install)) if install else sys.executable
        statuses = set()
        for arguments, hosts in runs:
            options = [f"--host={host}" for host in hosts.get(version, [version] if version else [])]
            statuses.add(_call([python, "-m", "dsh_installcheck", "run", *arguments, *options, *session.posargs]))
        if statuses != {0}:
            session.error(
                next(
                    (verdict for verdict in ("fail", "inconclusive") if EXIT_BY_VERDICT[verdict] in statuses), "not run"
                )
            )

    verify.__doc__ = f"Check the plugin on {f'dsh {name}' if name else 'the hosts of its scenario, or the latest dsh'}."
    return verify


def _call(argv: list[str]) -> int:
    """Run the tool and return its exit code. `session.run` hides the code, and on Ctrl-C kills before the clean-up."""
    with subprocess.Popen(argv) as tool:
        try:
            return tool.wait()
        except KeyboardInterrupt:
            tool.terminate()
            tool.wait()
            raise


def _environment(session: nox.Session, source: Path) -> str:
    """Return the Python of the environment that all sessions share. New dependencies give a new environment."""
    digest = hashlib.sha256(os.fsencode(source.resolve()) + (source / "pyproject.toml").read_bytes()).hexdigest()
    folder = session.cache_dir.resolve() / f"dsh-installcheck-{digest[:12]}"
    python = folder / native.PYTHON_IN_ENVIRONMENT
    if not (folder / "ready").exists():
        session.run(sys.executable, "-m", "virtualenv", "--clear", str(folder), silent=True, external=True)
        session.run(str(python), "-m", "pip", "install", "--editable", str(source), silent=True, external=True)
        (folder / "ready").touch()
    return str(python)


def _listed_hosts(file: Path) -> dict[str, list[str]]:
    """Map each exact release that a scenario names, or that its plugin declares, to its host specs."""
    data = read_toml(file)
    hosts, found = data.get("hosts"), dict[str, list[str]]()
    for text in hosts if isinstance(hosts, list) else []:
        spec = parse_host(str(text))
        if spec.form == "version":
            found.setdefault(spec.value, []).append(text)
    plugin = file.parent / str(data["plugin"]).replace("\\", "/") if "plugin" in data else Path()
    return _declared(plugin) | found


def _declared(folder: Path) -> dict[str, list[str]]:
    hosts = read_manifest(folder).declared_hosts if (folder / "package.json").is_file() else {}
    return {version: [host] for version, host in hosts.items()}
