"""A scenario as records hold it."""

import os
from pathlib import Path

from msgspec import structs

from dsh_installcheck.formats.host_spec import with_host_file
from dsh_installcheck.scenario.model import Scenario

HIDDEN_VALUE = "<your value>"


def portable(scenario: Scenario) -> Scenario:
    """Return only what a scenario checks: no choice of cells, no values of `env`, and only the last part of paths."""

    def name(path: str | None) -> str | None:
        return path and Path(path).name

    probe = scenario.probe and structs.replace(
        scenario.probe,
        module=name(scenario.probe.module),
        overlay=name(scenario.probe.overlay),
        files=[Path(path).name for path in scenario.probe.files],
    )
    suites = [
        structs.replace(
            suite,
            cwd=None,
            source=suite.source and structs.replace(suite.source, repository=name(suite.source.repository)),
        )
        for suite in scenario.suite
    ]
    return structs.replace(
        scenario,
        **dict.fromkeys(("plugin", "upgrade_from")),
        **{key: [] for key in ("hosts", "node", "neighbours")},
        no_cache=False,
        env=dict.fromkeys(scenario.env, HIDDEN_VALUE),
        user_patch=name(scenario.user_patch),
        session=structs.replace(
            scenario.session,
            start_from=name(scenario.session.start_from),
            resume_with=None,
            resume_on=[with_host_file(host, os.path.basename) for host in scenario.session.resume_on],
        ),
        probe=probe,
        suite=suites,
    )
