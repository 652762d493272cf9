"""The libraries with which a plugin's tests drive a live host. They need only the standard library."""

from pathlib import Path

# A suite gets these two. The first names the folder through which it reaches its hosts.
DESK_VARIABLE, LIBRARY_VARIABLE = "DSH_INSTALLCHECK_DESK", "DSH_INSTALLCHECK_LIBRARY"
LIBRARY = Path(__file__).resolve().with_name("library.cjs")
TYPES = LIBRARY.with_suffix(".d.cts")
