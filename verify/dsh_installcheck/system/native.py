"""The module for this platform, as `native`. `windows.py` and `posix.py` define the same names."""

import sys

if sys.platform == "win32":
    from dsh_installcheck.system import windows as native
else:
    from dsh_installcheck.system import posix as native

__all__ = ["native"]
