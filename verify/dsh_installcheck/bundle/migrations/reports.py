"""Migrate a report of the probe from before sequence 4."""

import json
import re
from contextlib import suppress
from typing import Any

from dsh_installcheck.formats.messages import CONNECTION_CODE

# The text of an error went on to name its causes, each with its class.
PROGRAMMING_ERROR = re.compile(r"\b(?:ReferenceError|RangeError|TypeError): .*", re.DOTALL)


def todays_report(report: bytes, *, watched_connections: bool) -> bytes:
    def complete(table: dict[str, Any]) -> dict[str, Any]:
        error = str(table.get("error"))
        if thrown := PROGRAMMING_ERROR.search(error):
            table.setdefault("thrown", {"error": thrown[0], "stack": table.get("stack", ""), "escaped": True})
        # Before sequence 3, only a turn's error has the codes of the connections that failed.
        if "ended" in table and not watched_connections:
            table.setdefault("unreached", CONNECTION_CODE.findall(error))
        # The probe killed a host that a call had blocked, and left no word of that.
        if "madeUp" in table:
            table["blocked"] = True
        return table

    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(report, object_hook=complete)).encode()
    return report
