"""A listing of a workspace, for the judge to compare with the control's."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dsh_installcheck.formats.digests import bytes_digest, data_digest
from dsh_installcheck.run.boot import read_attachment
from dsh_installcheck.run.workspace import Workspace

ENTRY_LIMIT = 20_000
# Installers' bookkeeping, and the native addons that a wheel unpacks on first use.
SKIPPED = re.compile(r"HOME/\.cache/pkg$|DSH_HOME/profiles/(.+/)?(node_modules/\.[^/]+|\.plugin-manager)$")
HOST_MANAGED = re.compile(rf"{SKIPPED.pattern}|DSH_HOME/profiles/(node_modules|[^/]+/\.dsh-module-fallback)$")
INSTALLED_PACKAGE = re.compile(r"DSH_HOME/profiles/(.+/)?node_modules/(@[^/]+/)?[^@/][^/]*")
# dsh's other files hold times and secrets, and differ between any two runs.
COMPARED = re.compile(
    r"(HOME|CWD)/.*|DSH_HOME/(profiles/[^/]+/)?(package\.json|cordis\.patch\.yml|settings\.\w+|\.env)"
)


def list_files(workspace: Workspace) -> dict[str, str]:
    """Each path, with a digest where its content matters."""
    listing: dict[str, str] = {}
    for label, folder in (("HOME", workspace.home), ("CWD", workspace.cwd), ("DSH_HOME", workspace.dsh_home)):
        for count, (name, path) in enumerate(_walk(label, folder)):
            if count == ENTRY_LIMIT:
                listing[f"{label}/(more than {ENTRY_LIMIT} files)"] = ""
                break
            listing[name.encode(errors="replace").decode()] = _digest(path) if COMPARED.fullmatch(name) else ""
    return listing


def dsh_home_paths(workspace: Workspace) -> dict[str, Path]:
    """Without the links and stubs through which a host offers its packages, which it manages as it starts."""
    paths = islice(_walk("DSH_HOME", workspace.dsh_home, HOST_MANAGED), ENTRY_LIMIT)
    return {name.encode(errors="replace").decode(): path for name, path in paths}


def _walk(label: str, folder: Path, skipped: re.Pattern[str] = SKIPPED) -> Iterator[tuple[str, Path]]:
    pending = [(label, folder)]
    while pending:
        name, path = pending.pop()
        if skipped.match(name):
            continue
        if path.is_symlink() or not path.is_dir() or INSTALLED_PACKAGE.fullmatch(name) or not os.access(path, os.R_OK):
            yield name, path
        else:
            pending += [(f"{name}/{child.name}", child) for child in sorted(path.iterdir(), reverse=True)]


def _digest(path: Path) -> str:
    content = read_attachment(path) or b""
    if path.name == "package.json":
        try:
            # A removal drops the empty `dependencies` key.
            return data_digest({key: value for key, value in json.loads(content).items() if value})[:16]
        except (ValueError, AttributeError):
            pass
    return bytes_digest(content)[:16]
