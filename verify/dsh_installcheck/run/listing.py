"""A listing of a workspace, for the judge to compare with the control's."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dsh_installcheck.bundle.redaction import Redactor
from dsh_installcheck.facts.conversation import PROJECTION_CACHE
from dsh_installcheck.formats.digests import bytes_digest, data_digest
from dsh_installcheck.run.boot import read_attachment
from dsh_installcheck.run.workspace import Workspace
from dsh_installcheck.system.native import native

ENTRY_LIMIT = 20_000
# This matches installers' bookkeeping, and the native addons that a wheel unpacks when it first runs.
SKIPPED = re.compile(r"HOME/\.cache/pkg$|DSH_HOME/profiles/(.+/)?(node_modules/\.[^/]+|\.plugin-manager)$")
# dsh's own logs of the conversations. Their folder has a different name in each workspace.
SESSION_LOG = re.compile(r"DSH_HOME/sessions/--[^/]*--/[^/]+/session\.[^/]+")
HOST_MANAGED = re.compile(rf"{SKIPPED.pattern}|DSH_HOME/profiles/(node_modules|[^/]+/\.dsh-module-fallback)$")
INSTALLED_PACKAGE = re.compile(r"DSH_HOME/profiles/(.+/)?node_modules/(@[^/]+/)?[^@/][^/]*")
# Only these files are compared by content. dsh's other files hold times and secrets, and differ in every run.
COMPARED = re.compile(
    r"(HOME|CWD)/.*|DSH_HOME/(profiles/[^/]+/)?(package\.json|cordis\.patch\.yml|settings\.\w+|\.env)"
)
VOLATILE = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.]+Z|\d{10,}|[\w+/-]{32,}=*")


def list_files(workspace: Workspace) -> dict[str, str]:
    """List the workspace's paths, each with a digest if its content is compared."""
    listing: dict[str, str] = {}
    for label, folder in (("HOME", workspace.home), ("CWD", workspace.cwd), ("DSH_HOME", workspace.dsh_home)):
        for count, (name, path) in enumerate(_walk(label, folder)):
            if count == ENTRY_LIMIT:
                listing[f"{label}/(more than {ENTRY_LIMIT} files)"] = ""
                break
            if not SESSION_LOG.fullmatch(name):
                listing[name.encode(errors="replace").decode()] = (
                    _digest(path, workspace) if COMPARED.fullmatch(name) else ""
                )
    return listing


def host_state(workspace: Workspace) -> dict[str, str]:
    """Hash each file that dsh may read as it starts, without the times, ids and secrets in it."""
    root = os.fsencode(workspace.root)
    return {
        name: bytes_digest(VOLATILE.sub(b"", (read_attachment(path) or b"").replace(root, b"")))[:16]
        for name, path in dsh_home_paths(workspace).items()
        if not (COMPARED.fullmatch(name) or SESSION_LOG.fullmatch(name) or name.startswith(PROJECTION_CACHE))
    }


def dsh_home_paths(workspace: Workspace) -> dict[str, Path]:
    """List the paths in DSH_HOME, except the links and stubs to its packages that a host manages as it starts."""
    paths = islice(_walk("DSH_HOME", workspace.dsh_home, HOST_MANAGED), ENTRY_LIMIT)
    return {name.encode(errors="replace").decode(): path for name, path in paths}


def _walk(label: str, folder: Path, skipped: re.Pattern[str] = SKIPPED) -> Iterator[tuple[str, Path]]:
    pending = [(label, native.any_length(folder))]
    while pending:
        name, path = pending.pop()
        if skipped.match(name):
            continue
        if (
            native.is_link(path)
            or not path.is_dir()
            or INSTALLED_PACKAGE.fullmatch(name)
            or not os.access(path, os.R_OK)
        ):
            yield name, path
        else:
            pending += [(f"{name}/{child.name}", child) for child in sorted(path.iterdir(), reverse=True)]


def _digest(path: Path, workspace: Workspace) -> str:
    content = read_attachment(path) or b""
    # The user's values are removed first, since a short one could be guessed from the digest of its file.
    if private := workspace.testbed.private:
        content = Redactor(private=private)(content)
    if path.name == "package.json":
        try:
            # A removal drops the empty `dependencies` key.
            return data_digest({key: value for key, value in json.loads(content).items() if value})[:16]
        except (ValueError, AttributeError):
            pass
    return bytes_digest(content)[:16]
