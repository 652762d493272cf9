import msgspec

from dsh_installcheck.bundle import layout
from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import HostRecord
from dsh_installcheck.hosts.kind import HostKind

DISTRIBUTION = "deepseek-harness-runtime-bin"
RECIPE_FILE = "wheel.json"


class WheelFile(msgspec.Struct):
    file: str
    sha256: str


class Wheel(HostKind):
    """A host from PyPI. Its digest is the digest of the wheel, which is too large to put in a bundle."""

    needs_home_variable = True

    def install_words(self, host: HostRecord) -> list[str]:
        from packaging.version import Version

        return ["python", "-m", "pip", "install", f"{DISTRIBUTION}=={Version(host.version)}"]

    def mislabelling(self, host: HostRecord, evidence: Evidence) -> str | None:
        from packaging.utils import parse_wheel_filename
        from packaging.version import Version

        try:
            wheel = msgspec.json.decode(
                evidence.read(layout.host_folder(host.digest, RECIPE_FILE)) or b"", type=WheelFile
            )
            same = (wheel.sha256, parse_wheel_filename(wheel.file)[1]) == (host.digest, Version(host.version))
        except (ValueError, msgspec.DecodeError):
            return f"its {RECIPE_FILE} is missing or names no wheel of that version"
        return None if same else f"it was run from {wheel.file}"
