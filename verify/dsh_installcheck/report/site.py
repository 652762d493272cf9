"""A catalogue's report as a static site: a page, a badge and a JSON file for each plugin."""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import FORMAT, encode, overall
from dsh_installcheck.errors import InputError
from dsh_installcheck.formats.digests import data_digest
from dsh_installcheck.judge.steps import works
from dsh_installcheck.report import for_users
from dsh_installcheck.report.badge import badge, badge_picture
from dsh_installcheck.report.details import BUDGET
from dsh_installcheck.report.html import Links, Shown, html_page, index_page
from dsh_installcheck.report.provenance import Origin
from dsh_installcheck.report.templates import SCRIPT, STYLE, asset

PLUGINS, EVIDENCE, LISTING = "plugins", "evidence", "dsh-installcheck.json"
# GitHub Pages takes 1 GB. Logs and screenshots share this much of it.
SITE_BUDGET = 500 * 2**20
# A name is used as a folder's only if every file system keeps it as it is, and apart from all others.
PART = r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$))[a-z0-9](?:[a-z0-9._-]{0,98}[a-z0-9])?"
SAFE_NAME = re.compile(rf"(?:@{PART}/)?{PART}")


def path_of(name: str) -> str:
    """Return the folder of a plugin's page. It depends on the name alone, so it stays the same from run to run."""
    if SAFE_NAME.fullmatch(name):
        return name
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')[:60]}~{data_digest(ascii(name))[:12]}"


def write_site(
    out: Path, plugins: Mapping[str, Sequence[Shown]], links: Links, bundles: Mapping[Evidence, Path]
) -> int:
    """Write the site, and return the number of plugin pages. Each archive without an address is copied into it."""
    _clear(out, bundles.values())
    by_name: dict[str, dict[str, Sequence[Shown]]] = {}
    for label, own in plugins.items():
        by_name.setdefault(own[0].result.plugin.name, {})[label] = own
    verdicts = {
        name: overall(one.result.observed for own in same.values() for one in own) for name, same in by_name.items()
    }
    listing = [
        {"name": name, "path": f"{PLUGINS}/{path_of(name)}/", "verdict": verdicts[name]} for name in sorted(by_name)
    ]
    (out / LISTING).write_bytes(encode({"format": FORMAT, "plugins": listing}))
    # Without this file, GitHub Pages would pass the site through Jekyll.
    (out / ".nojekyll").touch()
    for name in (STYLE, SCRIPT):
        _write(out / name, [asset(name)])
    wanted = {one: path for one, path in bundles.items() if path.is_file() and not links.origins[one].address}
    copied = {evidence: _copy(path, out) for evidence, path in wanted.items()}

    def links_at(top: str) -> Links:
        moved = {evidence: replace(links.origins[evidence], address=top + path) for evidence, path in copied.items()}
        return replace(links, origins={**links.origins, **moved}, top=top)

    for name, same in by_name.items():
        (folder := out / PLUGINS / path_of(name)).mkdir(parents=True)
        own_links = links_at("../" * (2 + path_of(name).count("/")))
        _write(folder / "index.html", html_page(same, own_links, min(BUDGET, SITE_BUDGET // len(by_name))))
        _write_data(folder, name, [shown for own in same.values() for shown in own], own_links.origins)
    _write(out / "index.html", index_page(plugins, links_at(""), path_of))
    return len(by_name)


def _clear(out: Path, bundles: Collection[Path]) -> None:
    """Remove the pages of an earlier site. Any other file, such as a CNAME, stays."""
    others = [child for child in out.glob("[!.]*") if child.name != "CNAME"]
    if out.is_file() or (others and not (out / LISTING).is_file()):
        raise InputError(f"{out} is neither empty nor an earlier site; choose another folder with --out.")
    for folder in (out / PLUGINS, out / EVIDENCE):
        if any(bundle.resolve().is_relative_to(folder.resolve()) for bundle in bundles):
            raise InputError(f"A bundle lies in {folder}, which is written anew; move it first.")
    for folder in filter(Path.is_dir, (out / PLUGINS, out / EVIDENCE)):
        shutil.rmtree(folder)
    out.mkdir(parents=True, exist_ok=True)


def _copy(archive: Path, out: Path) -> str:
    folder = out / EVIDENCE
    folder.mkdir(exist_ok=True)
    # Two bundles can have one name.
    folder = folder / str(len(list(folder.iterdir()))) if (folder / archive.name).exists() else folder
    folder.mkdir(exist_ok=True)
    return quote(shutil.copyfile(archive, folder / archive.name).relative_to(out).as_posix())


def _write_data(folder: Path, name: str, cells: Sequence[Shown], origins: Mapping[Evidence, Origin]) -> None:
    results = [shown.result for shown in cells]
    document = {
        "format": FORMAT,
        "plugin": name,
        "verdict": overall(result.observed for result in results),
        "works_on": [
            {
                "version": one.result.plugin.version,
                "host": one.result.host,
                "install": for_users.install_command(one.cell) or None,
            }
            for one in cells
            if works(one.result)
        ],
        "evidence": [
            {"name": origin.name, "sha256": origin.digest, "address": origin.address or None}
            for origin in map(origins.__getitem__, dict.fromkeys(shown.run.evidence for shown in cells))
        ],
        "cells": results,
    }
    (folder / "result.json").write_bytes(encode(document))
    (folder / "badge.json").write_bytes(encode(badge(results)))
    _write(folder / "badge.svg", [badge_picture(results)])


def _write(path: Path, parts: Iterable[str]) -> None:
    path.write_bytes("".join(parts).encode(errors="replace"))
