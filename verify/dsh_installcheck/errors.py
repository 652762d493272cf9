"""Exit codes, and the errors that lead to them."""

import errno

EXIT_BY_VERDICT = {"pass": 0, "fail": 1, "inconclusive": 3}
EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
EXIT_BAD_INPUT = 2
EXIT_DAMAGED = 4


class InstallcheckError(Exception):
    """Ends a command with one sentence and no traceback."""

    exit_code = EXIT_BY_VERDICT["inconclusive"]


class InputError(InstallcheckError):
    exit_code = EXIT_BAD_INPUT


class LimitError(InputError):
    """Input past one of the limits in docs/security.md."""


class DamagedEvidenceError(InstallcheckError):
    exit_code = EXIT_DAMAGED


class ClusterLostError(InstallcheckError):
    def __str__(self) -> str:
        return "The Dask scheduler was lost. Once it is back, the same command continues the run."


class UnavailableError(InstallcheckError):
    """A cell cannot get something that it needs. `check` is the id under which the judge reports that."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(check, message)
        self.check = check
        self.message = message

    def __str__(self) -> str:
        return self.message
