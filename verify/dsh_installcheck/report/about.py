"""What a plugin's manifest says about it. All of this is its author's own claim."""

import re
from dataclasses import dataclass

from dsh_installcheck.bundle.folder import Evidence
from dsh_installcheck.bundle.record import Result
from dsh_installcheck.report.wording import one_line

DESCRIPTION_LIMIT = 500
# npm's short forms of a repository.
FORGES = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}
SHORT_FORM = re.compile(r"(?:(github|gitlab|bitbucket):)?([\w-]+/[\w.-]+)", re.ASCII)
# Any login in the address is left out.
ADDRESS = re.compile(r"(?:(?:git\+)?(?:https?|ssh|git)://(?:[^/@]+@)?|git@)([\w.-]+)[:/]([\w./~-]+)", re.ASCII)


@dataclass(frozen=True)
class About:
    description: str = ""
    repository: str = ""


def about(result: Result, evidence: Evidence) -> About:
    data = evidence.package(result.plugin.sha256).manifest.data if result.plugin.sha256 else {}
    description = data.get("description")
    return About(
        one_line(description)[:DESCRIPTION_LIMIT] if isinstance(description, str) else "",
        web_address(data.get("repository")),
    )


def web_address(repository: object) -> str:
    """Turn the field `repository` into an address that is safe as a link."""
    text = str(repository.get("url") if isinstance(repository, dict) else repository).strip().partition("#")[0]
    if short := SHORT_FORM.fullmatch(text):
        return f"https://{FORGES[short[1] or 'github']}/{short[2].removesuffix('.git')}"
    found = ADDRESS.fullmatch(text)
    return f"https://{found[1]}/{found[2].removesuffix('.git')}" if found else ""
