"""The calls that a run found, as lines of a scenario. They are comments, since their input is made up."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from dsh_installcheck.bundle.record import Feature

EXAMPLE = Feature("tool", "my_tool", "not tried", arguments='{"text": "hi"}')
MOST_CALLS = 50


def suggested_calls(features: Sequence[Feature]) -> str:
    tables = [_table(feature) for feature in features if feature.kind in ("tool", "route")] or [_table(EXAMPLE)]
    return "\n#\n".join("\n".join(f"# {line}" for line in table) for table in tables[:MOST_CALLS])


def _table(feature: Feature) -> list[str]:
    if feature.kind == "route":
        return ["[[expect.route]]", f"path = {_toml(feature.name)}", 'body = "TEXT THAT THE ANSWER MUST HOLD"']
    call: dict[str, object] = {"tool": feature.name, "arguments": {}}
    with suppress(ValueError):
        call["arguments"] = json.loads(feature.arguments)
    return ["[[turn]]", f"call = {_toml(call)}", 'result = "TEXT THAT THE RESULT MUST HOLD"']


def _toml(value: object) -> str:
    """Write JSON data as a TOML value on one line. TOML has no null, so such entries are left out."""
    if isinstance(value, dict):
        keys = {key: key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in value}
        pairs = [f"{keys[key]} = {_toml(item)}" for key, item in value.items() if item is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(_toml(item) for item in value if item is not None)}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
