from msgspec import Struct, field

from dsh_installcheck.bundle.record import Problem

STEP = NOTE = "suite"
JUNIT = "junit.xml"


class SuiteRecord(Struct):
    commit: str = ""
    version_on_disk: str = ""
    changed: list[str] = field(default_factory=list)
    problem: Problem | None = None


def workspace_name(number: int) -> str:
    return f"suite-{number}"
