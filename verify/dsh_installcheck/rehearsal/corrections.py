"""Corrected copies of the user's files. They are written beside the evidence, and the user copies them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_installcheck.formats import user_patch
from dsh_installcheck.rehearsal.advice import Advice, disabling
from dsh_installcheck.rehearsal.facts import Item


@dataclass(frozen=True)
class Correction:
    file: Path
    copy: Path
    text: str
    # What the copy lacks, and the ids of the rows that it switches off.
    without: list[Item]
    repairs: list[str]


def corrections(advices: Sequence[Advice]) -> list[Correction]:
    """The profiles of one home share its patch, so that file gets the corrections of them all."""
    sharing = defaultdict[Path, list[tuple[Advice, str]]](list)
    for advice in advices:
        for label in dict.fromkeys([*advice.profile.patches, _own_patch(advice)]):
            sharing[advice.profile.home / label].append((advice, label))
    patches = (_of_patch(users) for users in sharing.values())
    return [*filter(None, patches), *(one for advice in advices for one in _of_manifest(advice))]


def _own_patch(advice: Advice) -> str:
    return f"profiles/{advice.profile.name}/{user_patch.FILE}"


def _of_patch(users: Sequence[tuple[Advice, str]]) -> Correction | None:
    first, label = users[0]
    gone = {
        advice.setup.first_lines[item.key]: item
        for advice, _ in users
        for item in advice.taken_out("entry")
        if item.source == label
    }
    repairs = first.host_faults.repairs if label == _own_patch(first) else []
    if not (gone or repairs):
        return None
    patch = first.profile.patches.get(label) or user_patch.UserPatch("", [], [])
    return _correction(first, label, patch.corrected(gone, list(map(disabling, repairs))), [*gone.values()], repairs)


def _of_manifest(advice: Advice) -> Iterator[Correction]:
    if gone := advice.taken_out("bundle"):
        manifest, names = advice.profile.manifest, {item.name for item in gone}
        bundles = [name for name in advice.profile.bundles if name not in names]
        dsh = manifest.table("dsh") | {"profile": manifest.table("dsh", "profile") | {"bundles": bundles}}
        text = json.dumps(manifest.data | {"dsh": dsh}, indent=2, ensure_ascii=False) + "\n"
        yield _correction(advice, f"profiles/{advice.profile.name}/package.json", text, gone, [])


def _correction(advice: Advice, label: str, text: str, without: list[Item], repairs: list[str]) -> Correction:
    home = advice.profile.home
    return Correction(home / label, advice.folder / home.name.lstrip(".") / label, text, without, repairs)


def write_for_user(folder: Path, files: dict[Path, str]) -> None:
    """A corrected file still holds the user's keys, so only the user may read it, and git passes over it."""
    folder.mkdir(mode=0o700)
    for path, text in {folder / ".gitignore": "*\n", **files}.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_bytes(text.encode(errors="replace"))
