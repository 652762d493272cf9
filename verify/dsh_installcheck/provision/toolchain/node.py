"""Choose a Node: the one on PATH if dsh can run on it, otherwise conda-forge's."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.versions import npm_order
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.conda import answer_of, from_conda
from dsh_installcheck.system.native import native

OLDEST = "22.19.0"
DEFAULT_SPEC = "nodejs >=22.19,<23"


@dataclass(frozen=True)
class Node:
    path: Path
    version: str
    source: str

    @property
    def folders(self) -> list[Path]:
        """The folders that Node and its npm need. The whole prefix is too much, since it can be the user's home."""
        return [self.path.parent, self.path.parent.parent / "lib"]


def node_request(text: str) -> str:
    request = text.strip().removeprefix("v")
    if not re.fullmatch(r"\d+(\.\d+){0,2}", request):
        raise InputError(f"{text!r} is not a Node version; write one like 22 or 24.10.0.")
    if npm_order(".".join([*request.split("."), "999", "999"][:3])) < npm_order(OLDEST):
        raise InputError(f"dsh needs Node {OLDEST} or newer, so Node {request} cannot be checked.")
    return request


def provide_node(provisioner: Provisioner, request: str | None = None) -> Node:
    node = _on_path(os.environ.get("PATH", ""))
    if node and (request is None or f"{node.version}.".startswith(f"{request}.")):
        provisioner.hide(node.path, "<node>")
        return node
    return _from_conda(provisioner, f"nodejs {request}.*,>={OLDEST}" if request else DEFAULT_SPEC)


def newest_node(provisioner: Provisioner, major: int) -> Node:
    return _from_conda(provisioner, f"nodejs {major}.*,>={OLDEST}")


def npm_command(provisioner: Provisioner, node: Node) -> list[str]:
    """Find npm beside Node or on PATH, or else get conda-forge's, since some distributions ship Node without it."""
    found = shutil.which("npm", path=os.pathsep.join([os.fspath(node.path.parent), os.environ.get("PATH", "")]))
    return [found or os.fspath(_from_conda(provisioner, DEFAULT_SPEC).path.with_name("npm"))]


@functools.cache
def _on_path(search_path: str) -> Node | None:
    program = shutil.which("node", path=search_path)
    version = program and answer_of(program, "--version").removeprefix("v")
    if not program or not version or npm_order(version) < npm_order(OLDEST):
        return None
    # A version manager's shim stops working once HOME is redirected.
    real = answer_of(program, "-p", "process.execPath")
    return Node(Path(real), version, "PATH") if real and Path(real).is_file() else None


def _from_conda(provisioner: Provisioner, spec: str) -> Node:
    return Node(*from_conda(provisioner, "node", spec, native.NODE_IN_PREFIX, "toolchain.unavailable"), "conda-forge")
