"""The plugins in tests/plugins, and the right result for each."""

import re

import tomli

from tests.support.tool import PLUGINS, flagged

CASES = tomli.loads((PLUGINS / "expected.toml").read_text("utf-8"))
PAIRS = [(name, host) for name, case in CASES.items() for host in case["expect"]]


def arguments(name):
    return [word if word.startswith("--") else PLUGINS / name / word for word in CASES[name].get("args", [])]


def assert_right(name, host, cell):
    case, expected = CASES[name], CASES[name]["expect"][host]
    assert not [
        f for f in cell["findings"] if "never" in case and re.search(case["never"], f"{f['check']} {f['message']}")
    ]
    states = {feature["name"]: feature["state"] for feature in cell.get("features", ())}
    assert case.get("states", {}).items() <= states.items()
    if expected == "spare":
        assert cell["verdict"] != "fail", flagged(cell)
        return
    if expected in ("pass", "tolerate"):
        assert (cell["verdict"], cell["blame"]) == ("pass", None), flagged(cell)
        assert cell["rows"] == {"before": 0, "after_add": case.get("rows", 1), "after_remove": 0}
        assert expected == "tolerate" or not flagged(cell)
        return
    assert (cell["verdict"], cell["blame"]) in [
        ("fail", "plugin"),
        *([("pass", None)] if expected == "flag" else []),
    ], cell
    severities = ("error",) if expected == "fail" else ("error", "warning")
    naming = [
        f for f in cell["findings"] if f["severity"] in severities and re.search(case["mentions"], f["message"], re.I)
    ]
    assert naming, flagged(cell)
    everything = " ".join(f"{found['message']} {found['remedy']}" for found in cell["findings"])
    assert all(re.search(detail, everything, re.I) for detail in case.get("also", [])), everything
    assert all(found["remedy"] for found in naming)
