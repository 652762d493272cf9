from msgspec import field

from dsh_installcheck.bundle.observation import Observed


class CallResult(Observed):
    text: str
    is_error: bool
    # Whether the result held the expected text, before redaction. None in records that do not say.
    matched: bool | None = None


class Difference(Observed):
    """A field of a JSON answer that is not as expected. Both values are JSON text."""

    field: str
    wanted: str
    found: str = "absent"


class Response(Observed):
    status: int = 0
    # Whether the body, which may be long or private, held the expected text.
    matched: bool = False
    # Whether it was the host's own page, which some hosts serve for any path that has no route.
    fallback: bool = False
    excerpt: str = ""
    differing: list[Difference] = field(default_factory=list)


class Answers(Observed):
    calls: list[CallResult] = field(default_factory=list)
    routes: list[Response] = field(default_factory=list)


class Probed(Answers):
    after_turns: Answers | None = None
