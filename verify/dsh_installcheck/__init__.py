"""Check a DeepSeek Harness plugin on an exact dsh release.

The public Python surface is `dsh_installcheck.nox.register` and `__version__`. Every other module is internal.
"""

__version__ = "0.5.0"
