"""Expand host specs into exact hosts. Exact ones need no registry."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.host_spec import OPTIONAL, HostSpec, parse_host
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.plan.model import HostRef
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.registry import Releases, host_releases
from dsh_installcheck.provision.toolchain import provide_tools

DECLARED = "declared"


class HostExpander:
    def __init__(self, provisioner: Provisioner) -> None:
        self._provisioner = provisioner
        self._expanded = functools.cache(self._expand)

    def hosts(self, specs: Sequence[str], manifest: Manifest | None) -> list[HostRef]:
        declared = manifest.declared_versions if manifest else []
        wanted = [spec for given in specs or [DECLARED] for spec in (declared if given == DECLARED else [given])]
        refs = {ref.spec: ref for spec in wanted or ["latest"] for ref in self._expanded(spec)}
        return list(refs.values())

    def _expand(self, text: str) -> list[HostRef]:
        spec = parse_host(text)
        if spec.form == "file":
            path = Path(os.path.expanduser(spec.value)).absolute()  # noqa: PTH111 - never raises
            if not path.is_file():
                raise InputError(f"There is no dsh executable at {spec.value}.")
            return [HostRef(spec.source, os.fspath(path))]
        if spec.form == "version":
            return [HostRef(spec.source, spec.value)]
        try:
            versions = self._from_registry(spec)
            if not versions and not text.endswith(OPTIONAL):
                raise self._releases.absent(f"{'with the tag' if spec.form == 'tag' else 'in the range'} {spec.value}")
        except UnavailableError as error:
            return [HostRef(spec.source, spec.value, Problem.of(error))]
        return [HostRef(spec.source, version) for version in versions]

    def _from_registry(self, spec: HostSpec) -> list[str]:
        releases = self._releases
        if spec.form == "tag":
            return [releases.tags[spec.value]] if spec.value in releases.tags else []
        valid, *matches = provide_tools(self._provisioner).satisfies(
            [(v, spec.value) for v in ("0.0.0", *releases.versions)]
        )
        if valid is None:
            raise InputError(f"{spec.value!r} is not a valid version range.")
        return [version for version, matched in zip(releases.versions, matches, strict=True) if matched]

    @functools.cached_property
    def _releases(self) -> Releases:
        return host_releases(self._provisioner, provide_tools(self._provisioner))
