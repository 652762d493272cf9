"""Recorded bundles, and changed copies of them."""

import json
import shutil
import subprocess

from msgspec import structs

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.layout import SUMS
from dsh_installcheck.bundle.record import encode
from dsh_installcheck.bundle.sealing import folder_digests
from dsh_installcheck.catalogue import RULESET, source_digest
from dsh_installcheck.judge.standing import plugins_told_apart
from dsh_installcheck.judge.verdict import judge_cell
from dsh_installcheck.report.statement import statement
from dsh_installcheck.report.summary import summary_markdown
from tests.support.tool import ROOT

RECORDED = ROOT / "tests" / "bundles" / "cases.tar.xz"


def unpack(archive, folder):
    subprocess.run(["tar", "-xf", archive, "--one-top-level=bundle", "--strip-components=1"], cwd=folder, check=True)
    return folder / "bundle"


def cell_id(evidence, name, host):
    wanted = f"{name}-" if name.startswith("sample") else f"sample-{name}-"
    suffix = "_on_" + (host.replace(":", "-") if ":" in host else f"npm-{host}")
    (found,) = [id for id in evidence.index.cells if id.endswith(suffix) and id.removeprefix(wanted)[0].isdigit()]
    return found


def rehash(folder):
    """What someone who forges a bundle would do."""
    digests = folder_digests(folder)
    digests.pop(SUMS, None)
    (folder / SUMS).write_text("".join(f"{digests[name]}  {name}\n" for name in sorted(digests)))


def edit_json(path, change):
    data = json.loads(path.read_bytes())
    change(data)
    path.write_text(json.dumps(data))


def copy_cells(evidence, ids, folder):
    """A bundle of some recorded cells."""
    for name in {path for id in ids for path in (f"cells/{id}", *evidence.cell(id).shared_paths)}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (evidence.root / name).is_dir() else shutil.copyfile)(evidence.root / name, folder / name)
    shutil.copyfile(evidence.root / "bundle.json", folder / "bundle.json")
    edit_json(folder / "bundle.json", lambda index: index.update(cells=list(ids), planned=len(ids)))
    return rejudge(folder)


def rejudge(folder):
    """Make a changed record a sound bundle again."""
    evidence, results = Evidence(folder), []
    for id in evidence.index.cells:
        results.append(result := judge_cell(evidence, id))
        (folder / "cells" / id / "verdict.json").write_bytes(encode(result))
        (folder / "cells" / id / "statement.json").unlink(missing_ok=True)
        if made := statement(result):
            (folder / "cells" / id / "statement.json").write_bytes(made)
    index = structs.replace(
        evidence.index, ruleset=RULESET, judge=source_digest(), listing=evidence.index.listing_digest()
    )
    (folder / "bundle.json").write_bytes(encode(index))
    (folder / "summary.md").write_bytes(summary_markdown(plugins_told_apart(results)).encode())
    used = {folder / path for id in index.cells for path in evidence.cell(id).shared_paths}
    for unused in {path for kind in ("plugins", "hosts", "controls") for path in folder.glob(f"{kind}/*")} - used:
        shutil.rmtree(unused) if unused.is_dir() else unused.unlink()
    rehash(folder)
    return folder


def inconclusive(copy):
    copy.edit("cell.json", lambda record: record.update(problems=[{"check": "host.absent", "message": "gone"}]))
    return copy.sound()
