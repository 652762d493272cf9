"""The seam: all that differs by platform is asked of this module. `windows.py` and `posix.py` have the same names."""

import sys

if sys.platform == "win32":
    from dsh_installcheck.system import windows as native
else:
    from dsh_installcheck.system import posix as native

__all__ = ["native"]
