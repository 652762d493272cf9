"""Expand host specs into exact hosts. Exact ones need no registry."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from dsh_installcheck.bundle.record import Problem
from dsh_installcheck.errors import InputError, UnavailableError
from dsh_installcheck.formats.host_spec import OPTIONAL, HostSpec, parse_host, spell_host
from dsh_installcheck.formats.manifest import Manifest
from dsh_installcheck.hosts.provide import published_releases
from dsh_installcheck.plan.model import HostRef
from dsh_installcheck.provision.network.registry import Releases
from dsh_installcheck.provision.provisioner import Provisioner
from dsh_installcheck.provision.toolchain.tools import provide_tools

DECLARED = "declared"


class HostExpander:
    def __init__(self, provisioner: Provisioner) -> None:
        self._provisioner = provisioner
        self._expanded = functools.cache(self._expand)
        self._releases = functools.cache(self._ask)

    def hosts(self, specs: Sequence[str], manifest: Manifest | None) -> list[HostRef]:
        # A release that is named as a wheel is not also looked for on npm, unless it is named so too.
        named = {
            host.value: spell_host(host.source, host.value) for host in map(parse_host, specs) if host.source != "npm"
        }
        declared = [named.get(version, host) for version, host in (manifest.declared_hosts if manifest else {}).items()]
        wanted = [spec for given in specs or [DECLARED] for spec in (declared if given == DECLARED else [given])]
        refs = {ref.spec: ref for spec in wanted or ["latest"] for ref in self._expanded(spec)}
        return list(refs.values())

    def one(self, spec: str) -> HostRef:
        """Expand a spec that must select exactly one host."""
        refs = [] if spec == DECLARED else self._expanded(spec)
        if len(refs) != 1:
            some = f", such as {refs[-1].spec}" if refs else ""
            raise InputError(f"{spec!r} stands for {len(refs) or 'no'} releases; name one{some}.")
        return refs[0]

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
                how = "with the tag" if spec.form == "tag" else "in the range"
                raise self._releases(spec.source).absent(f"{how} {spec.value}")
        except UnavailableError as error:
            return [HostRef(spec.source, spec.value, Problem.of(error))]
        return [HostRef(spec.source, version) for version in versions]

    def _from_registry(self, spec: HostSpec) -> list[str]:
        releases = self._releases(spec.source)
        if spec.form == "tag":
            return [releases.tags[spec.value]] if spec.value in releases.tags else []
        valid, *matches = provide_tools(self._provisioner).satisfies(
            [(v, spec.value) for v in ("0.0.0", *releases.versions)]
        )
        if valid is None:
            raise InputError(f"{spec.value!r} is not a valid version range.")
        return [version for version, matched in zip(releases.versions, matches, strict=True) if matched]

    def _ask(self, source: str) -> Releases:
        return published_releases(self._provisioner, provide_tools(self._provisioner), source)
