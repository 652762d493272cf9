from msgspec import field

from dsh_installcheck.bundle.observation import Observed

CONTROL = "seams"


class SeamState(Observed):
    has_package: bool
    found: bool = False
    error: str = ""


class Probed(Observed):
    seams: list[SeamState] = field(default_factory=list)
