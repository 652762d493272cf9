"""The committed files that are made from the source. A test fails when one is stale."""

import json

from dsh_installcheck.audit.bundle import audited
from dsh_installcheck.catalogue import checks
from dsh_installcheck.judge.standing import runs_of
from dsh_installcheck.publishing.scaffold import Choices, render
from dsh_installcheck.report.markdown import markdown_report, with_section
from dsh_installcheck.report.provenance import Origin
from dsh_installcheck.scenario.file import json_schema
from tests.support.tool import ROOT

CHECKS_INTRODUCTION = """\
# Checks

Check ids are permanent. An error fails the cell if the blame is `plugin`, and otherwise makes it inconclusive. A
warning fails it only with `fail-on = "warning"`. A scenario can [ignore](scenarios.md#policy) any check but those
marked † and the errors that are not the plugin's.

A finding can be milder or harsher than the table says: one disabled row among working ones is a note, and a client
bundle that could not be run outside a browser is a warning.
"""


def checks_page():
    page = CHECKS_INTRODUCTION
    for heading, of_plugin in (("The plugin", True), ("The host, the machine and this tool", False)):
        page += f"\n## {heading}\n\n| Check | Severity | {'' if of_plugin else 'Blame | '}Meaning | Remedy |\n"
        page += "| --- " * (4 if of_plugin else 5) + "|\n"
        for name, check in checks().items():
            if (check.blame == "plugin") == of_plugin:
                blame = "" if of_plugin else f"{check.blame} | "
                severity = check.severity + " †" * check.essential
                page += f"| `{name}` | {severity} | {blame}{check.meaning} | {check.remedy} |\n"
    return page


def readme():
    (bundle,) = (ROOT / "evidence").glob("*.tar.gz")
    with audited(bundle) as audit:
        origins = {audit.evidence: Origin.of(bundle, audit.evidence)}
        report = markdown_report(runs_of(audit.evidence, audit.results), audit.results, origins)
    return with_section((ROOT / "README.md").read_bytes(), report, "README.md").decode()


def generated():
    own = render(Choices(".", ["declared"], scenario="scenarios/example.toml", systems=["linux", "macos", "windows"]))
    return {
        "scenarios/schema.json": json.dumps(json_schema(), indent=2) + "\n",
        "docs/checks.md": checks_page(),
        "README.md": readme(),
        **{name: text for name, text in own.items() if name.startswith(".github/")},
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_bytes(text.encode())
