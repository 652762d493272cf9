from typing import Any

from dsh_installcheck.bundle.observation import Observed

WORKSPACE = "probe"


class Answer(Observed):
    summary: Any = None
    error: str = ""


class Probed(Observed):
    own: Answer | None = None
