"""What the probe reports of a scenario's calls and routes, and whether that is as expected."""

from msgspec import field

from dsh_installcheck.bundle.observation import Observed
from dsh_installcheck.scenario.model import Route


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


def result_mismatch(
    text: str, is_error: bool, wanted: str | None, wants_error: bool, matched: bool | None
) -> str | None:
    """Describe how a tool's result is unexpected. `matched` is the comparison before redaction, if recorded."""
    if is_error != wants_error:
        return f"failed: {text}" if is_error else f"should have failed, and returned {text!r}."
    return (
        f"returned {text!r}, which lacks {wanted!r}."
        if wanted and not (wanted in text if matched is None else matched)
        else None
    )


def route_mismatch(route: Route, response: Response) -> str | None:
    if response.status != route.status:
        return (
            f"{route.method} {route.path} answered {response.status or 'nothing'}, not {route.status}:"
            f" {response.excerpt}"
        )
    if response.fallback:
        return f"No route serves {route.path}: the host answers with its own page."
    if not response.matched:
        return f"The body of {route.path} lacks {route.body!r}: {response.excerpt}"
    fields = "; ".join(f"{one.field} is {one.found}, not {one.wanted}" for one in response.differing)
    return f"In the answer of {route.path}, {fields}: {response.excerpt}" if fields else None
