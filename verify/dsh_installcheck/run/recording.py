"""What one thread has recorded of a cell."""

from dataclasses import dataclass, field
from pathlib import Path

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.journal import Journal
from dsh_installcheck.bundle.recorder import Files, Recorder
from dsh_installcheck.formats.package import Package


@dataclass(eq=False)
class Recording:
    """A cell's files so far, by their paths in the bundle. It can be read as a bundle is. One thread writes it."""

    files: Files
    packages: dict[str, Package]
    # What this recording lacks is read from that one, and nothing is written there.
    outer: "Recording | None" = None
    open: dict[str, Recorder] = field(default_factory=dict)
    # The root of each kept workspace, by the folder of its journal.
    kept: dict[str, Path] = field(default_factory=dict)

    def journal(self, folder: str) -> Journal:
        if recorder := self.open.get(folder):
            return Journal(folder, recorder.read_unredacted)
        if self.outer and not any(name.startswith(f"{folder}/") for name in self.files):
            return self.outer.journal(folder)
        return Journal(folder, lambda name: self.files.get(f"{folder}/{name}"))

    def package(self, sha256: str) -> Package:
        return self.packages[sha256]

    def lock(self, host_digest: str) -> str:
        if self.outer:
            return self.outer.lock(host_digest)
        return self.files.get(layout.host_folder(host_digest, layout.LOCK), b"").decode(errors="replace")
