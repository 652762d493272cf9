"""The scenario, noxfile and workflows that `init` gives a plugin's repository."""

import importlib.metadata
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.bundle.record import Feature
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.host_spec import parse_host
from dsh_installcheck.formats.manifest import read_manifest
from dsh_installcheck.provision.plugins.building import needs_building
from dsh_installcheck.provision.plugins.git import repository_top
from dsh_installcheck.provision.plugins.monorepo import plugins_inside
from dsh_installcheck.publishing.suggested_calls import suggested_calls
from dsh_installcheck.publishing.suggested_test import suggested_test
from dsh_installcheck.testing import TYPES

TEMPLATES = Path(__file__).with_name("templates")
SCENARIO = "scenarios/plugin.toml"
# The table in this file is rewritten by `report --update`, so a difference there is no conflict.
WRITTEN_ONCE = "docs/compatibility.md"
OF_THE_PLUGIN = {
    SCENARIO: "scenario.toml",
    "noxfile.py": "noxfile.txt",
    WRITTEN_ONCE: "compatibility.md",
    "tests/dsh.test.mjs": "test.txt",
    "tests/dsh-installcheck.cjs": "loader.txt",
    "tests/dsh-installcheck.d.cts": os.fspath(TYPES),
}
# GitHub reads these only at the repository's root.
OF_THE_REPOSITORY = {
    ".github/actions/dsh-installcheck/action.yml": "action.yml",
    **{f".github/workflows/dsh-{job}%%suffix%%.yml": f"{job}.yml" for job in ("check", "watch", "release")},
}
RUNNERS = {"linux": "ubuntu-latest", "macos": "macos-latest", "windows": "windows-latest"}


@dataclass(frozen=True)
class Choices:
    source: str
    hosts: Sequence[str]
    # The scenario's path from the repository's root.
    scenario: str = SCENARIO
    build: bool = False
    # What a run of the plugin found.
    features: Sequence[Feature] = ()
    systems: Sequence[str] = ("linux",)
    tags: Sequence[str] = ("v[0-9]*",)
    # A suffix for the names of the workflows, which tells a second plugin's from the first plugin's.
    suffix: str = ""


def choose(plugin: Path, hosts: Sequence[str], source: str | None, systems: Sequence[str]) -> Choices:
    """Decide what the files say. They install this tool from `source`, by default where this copy came from."""
    folder = plugin.resolve()
    if plugins := plugins_inside(folder):
        raise InputError(f"{plugin} is not a plugin; name one of the folders in it: {plugins}.")
    manifest, root = read_manifest(plugin), repository_top(folder) or folder
    for host in hosts:
        parse_host(host)
    source = _checked(source) if source else _own_source()
    scenario = (folder.relative_to(root) / SCENARIO).as_posix()
    if "${{" in scenario:
        raise InputError(f"GitHub would take the name of {plugin} for an expression; rename it.")
    return Choices(
        source=source,
        hosts=hosts,
        scenario=scenario,
        build=needs_building(folder, manifest),
        systems=systems,
        tags=["v[0-9]*", *([f"{manifest.name}@*"] if root != folder else [])],
        suffix=_suffix(root, scenario, manifest.name),
    )


def write_scaffold(folder: Path, choices: Choices, *, force: bool) -> Iterator[tuple[str, Path]]:
    """Write each file, and give its path with what was done to it."""
    root = repository_top(folder) or folder
    for name, content in render(choices).items():
        path = (folder if name in OF_THE_PLUGIN else root) / name
        yield _write(path, content, force=force and name != WRITTEN_ONCE), path


def render(choices: Choices) -> dict[str, str]:
    """Each file's content, by its name."""
    # The action splits its hosts at spaces. A range or a path with one in it is left to the scenario.
    watched = [host for host in choices.hosts if re.fullmatch(r"[\w.:<>=^~?-]+", host, re.ASCII)]
    values = {
        "source": choices.source,
        "scenario": json.dumps(choices.scenario, ensure_ascii=False),
        "hosts": json.dumps(list(choices.hosts), ensure_ascii=False),
        "watched": " ".join(dict.fromkeys([*watched, "declared", "latest", "next?"])),
        "build": json.dumps(choices.build),
        "calls": suggested_calls(choices.features),
        "test": suggested_test(choices.features),
        "runners": json.dumps([RUNNERS[system] for system in dict.fromkeys(choices.systems)]),
        "tags": json.dumps(list(choices.tags)),
        "suffix": choices.suffix,
    }

    def filled(text: str) -> str:
        return re.sub(r"%%(\w+)%%", lambda match: values[match[1]], text)

    files = OF_THE_PLUGIN | OF_THE_REPOSITORY
    return {filled(name): filled((TEMPLATES / template).read_text("utf-8")) for name, template in files.items()}


def _suffix(root: Path, scenario: str, name: str) -> str:
    first = root / ".github" / "workflows" / "dsh-check.yml"
    named = (
        re.findall(r'(?m)^ +scenario: "?([^"\r\n]+)', first.read_text("utf-8", errors="replace"))
        if first.is_file()
        else []
    )
    taken = any(other != scenario and (root / other).is_file() for other in named)
    return f"-{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')}" if taken and scenario != SCENARIO else ""


def _write(path: Path, content: str, *, force: bool) -> str:
    if path.exists():
        if path.read_bytes().replace(b"\r\n", b"\n") == content.encode():
            return "unchanged"
        if not force:
            return "kept your own"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return "wrote"


def _own_source() -> str:
    """Return the address that this tool was installed from. pip records it unless it was an index (PEP 610)."""
    recorded = importlib.metadata.distribution("dsh-installcheck").read_text("direct_url.json")
    if recorded is None:
        raise InputError("This copy does not know where it was installed from; pass --from URL.")
    origin = json.loads(recorded)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return _checked(url + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""))


def _checked(source: str) -> str:
    """Return the source as a URL. It goes into TOML, YAML and a requirement, so refuse their special characters."""
    url = Path(source).resolve().as_uri() if Path(source).exists() else source
    if not re.fullmatch(r"[a-z+]+://[\w.~:/?#@&=+%-]+", url, re.ASCII):
        raise InputError(
            f"{source!r} is not a URL or path to install from, such as git+https://HOST/OWNER/REPO@COMMIT."
        )
    if re.match(r"(git\+)?https?://[^/]*@", url):
        raise InputError(
            "The source URL holds a credential, which must not be written into files; pass --from without it."
        )
    return url
