"""DeepSeek's index of a plugin market, format 1."""

from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.versions import npm_order

# An index may hold the icon of each plugin.
INDEX_LIMIT = 256 * 2**20
_Name = Annotated[str, Meta(pattern=r"^(@[a-z0-9][a-z0-9._~-]*/)?[a-z0-9][a-z0-9._~-]*\Z")]
_Address = Annotated[str, Meta(pattern=r"^https?://[^/@\s?#]+(/[^\s?#]*)?\Z")]


class _Npm(Struct, tag="npm"):
    registry: _Address | None = None


class _Git(Struct, tag="git"):
    url: _Address
    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]
    path: Annotated[str, Meta(pattern=r"^[\w.@+/-]+\Z")] | None = None


class _Engines(Struct):
    dsh: str = "*"


class _Version(Struct):
    version: Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?\Z")]
    source: _Npm | _Git
    engines: _Engines = msgspec.field(default_factory=_Engines)


class _Plugin(Struct):
    name: _Name
    versions: Annotated[list[_Version], Meta(min_length=1)]


class _Index(Struct):
    format: Literal[1]
    plugins: list[_Plugin]


class Offer(NamedTuple):
    """One version of a plugin, from the source that the market installs it from, and the releases that it admits."""

    spec: str
    dsh_range: str


def offers_in_index(text: str, label: str) -> dict[str, list[Offer]]:
    """List each plugin's versions, newest first, under the spec of the newest."""
    try:
        index = msgspec.json.decode(text, type=_Index)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{label} is not a market index of format 1: {error}.") from None
    return {offers[0].spec: offers for offers in map(_offers, index.plugins)}


def _offers(plugin: _Plugin) -> list[Offer]:
    newest_first = sorted(plugin.versions, key=lambda one: npm_order(one.version), reverse=True)
    return [Offer(_spec(plugin.name, one), one.engines.dsh) for one in newest_first]


def _spec(name: str, listed: _Version) -> str:
    source, version = listed.source, listed.version.partition("+")[0]
    if isinstance(source, _Git):
        return f"git+{source.url}#{source.commit}" + (f"&path:/{source.path}" if source.path else "")
    # Another registry can have another package under the same name.
    if source.registry:
        return f"{source.registry.rstrip('/')}/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
    return f"{name}@{version}"
