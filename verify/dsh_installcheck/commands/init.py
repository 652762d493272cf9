"""`init`: the files that give a plugin repository the whole loop."""

import argparse
import importlib.metadata
import json
import re
import sys
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.host_spec import parse_host
from dsh_installcheck.formats.manifest import read_manifest

TEMPLATES = Path(__file__).parent.parent / "templates"
SCENARIO = "scenarios/plugin.toml"
FILES = {
    SCENARIO: "scenario.toml",
    "noxfile.py": "noxfile.txt",
    "docs/compatibility.md": "compatibility.md",
    ".github/actions/dsh-installcheck/action.yml": "action.yml",
    ".github/workflows/dsh-check.yml": "check.yml",
    ".github/workflows/dsh-watch.yml": "watch.yml",
    ".github/workflows/dsh-release.yml": "release.yml",
}
# The table in this file is rewritten by `report --update`, so a difference there is no conflict.
WRITTEN_ONCE = "docs/compatibility.md"


def main(arguments: argparse.Namespace) -> int:
    read_manifest(arguments.folder)
    hosts = arguments.hosts or ["declared"]
    for host in hosts:
        parse_host(host)
    source = _checked(arguments.source) if arguments.source else _own_source()
    for name, content in render(source, hosts).items():
        print(f"{_write(arguments.folder / name, content, force=arguments.force and name != WRITTEN_ONCE)} {name}")
    if "file:" in source:
        print(
            "The files install this tool from a local path, which CI cannot reach. Use --from URL --force.",
            file=sys.stderr,
        )
    return 0


def render(source: str, hosts: list[str], folder: str = ".", scenario: str = SCENARIO) -> dict[str, str]:
    """Each file's content, for a plugin in `folder`."""
    # The action splits its hosts at spaces. A range or a path with one in it is left to the scenario.
    watched = [host for host in hosts if re.fullmatch(r"[\w.:<>=^~?-]+", host, re.ASCII)]
    values = {
        "source": source,
        "folder": folder,
        "scenario": scenario,
        "hosts": json.dumps(hosts, ensure_ascii=False),
        "watched": " ".join(dict.fromkeys([*watched, "declared", "latest", "next?"])),
    }
    return {
        name: re.sub(r"%%(\w+)%%", lambda match: values[match[1]], (TEMPLATES / template).read_text("utf-8"))
        for name, template in FILES.items()
    }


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
    """pip records where a package came from, if that was not an index (PEP 610)."""
    recorded = importlib.metadata.distribution("dsh-installcheck").read_text("direct_url.json")
    if recorded is None:
        raise InputError("This copy does not know where it was installed from; pass --from URL.")
    origin = json.loads(recorded)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return _checked(url + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""))


def _checked(source: str) -> str:
    """The address goes into TOML, YAML and a requirement, so it may hold nothing that any of them would interpret."""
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
