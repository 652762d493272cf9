"""A recorded cell that a test changes."""

import gzip
import json
from dataclasses import dataclass

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.formats.digests import file_digest
from dsh_installcheck.judge.verdict import judge_cell
from tests.support.bundles import edit_json, rejudge
from tests.support.plugins import make_tarball
from tests.support.produced import noted


@dataclass
class Copy:
    """One recorded cell as a bundle of its own, to be changed."""

    root: object
    id: str

    @property
    def cell(self):
        return self.root / "cells" / self.id

    @property
    def control(self):
        return self.root / Evidence(self.root).cell(self.id).attempts[0].controls["base"]

    def replace(self, name, old, new):
        text = (self.cell / name).read_text()
        assert old in text
        (self.cell / name).write_text(text.replace(old, new))

    def edit(self, name, change):
        edit_json(self.cell / name, change)

    def set_step(self, name, **fields):
        self.edit(
            "main/journal.json", lambda steps: next(step for step in steps if step["name"] == name).update(fields)
        )

    def set_scenario(self, **keys):
        self.edit("cell.json", lambda record: record["scenario"].update(keys))

    def repack(self, version=None):
        """The same files, as other bytes, or as another version of the same length."""
        (old,) = self.root.glob("plugins/*")
        data = gzip.decompress(old.read_bytes())
        if version:
            data = data.replace(b'"1.0.0"', f'"{version}"'.encode())
            self.edit("cell.json", lambda record: record["plugin"].update(version=version))
        old.write_bytes(gzip.compress(data, 1))
        self.edit("cell.json", lambda record: record["plugin"].update(sha256=file_digest(old)))
        old.rename(old.with_name(f"{file_digest(old)}.tgz"))

    def set_plugin(self, **options):
        """As if the plugin had had this patch or these fields of the manifest."""
        (old,) = self.root.glob("plugins/*")
        make_tarball(old, Evidence(self.root).cell(self.id).plugin.name, **options)
        self.repack()

    def make_shallow(self):
        """As if it had run at --depth install."""
        self.set_scenario(depth="install")
        self.edit("cell.json", lambda record: record.pop("asked", None))
        for journal in (self.cell / "main/journal.json", self.control / "journal.json"):
            journal.write_text(
                json.dumps(
                    [s for s in json.loads(journal.read_text()) if "boot" not in s["name"] and "start" not in s["name"]]
                )
            )
        (self.cell / "main/boot.probe.json").unlink()
        self.edit("cell.json", lambda record: record["files"].remove("main/boot.probe.json"))

    def judge(self):
        return noted(judge_cell(Evidence(self.root), self.id))

    def sound(self):
        return rejudge(self.root)
