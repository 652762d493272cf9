"""The entry point: parse, dispatch, and catch once."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from dsh_installcheck.commands.arguments import build_parser
from dsh_installcheck.commands.streams import standard_streams
from dsh_installcheck.errors import EXIT_BAD_INPUT, EXIT_BY_VERDICT, InstallcheckError
from dsh_installcheck.formats.messages import plain
from dsh_installcheck.system.encoding import restart_in_utf8_mode
from dsh_installcheck.system.signals import interrupted_exit_code, unwind_on_signals


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        restart_in_utf8_mode()
        # Imports and a fleet's results make many objects and few cycles.
        gc.set_threshold(50_000)
    with standard_streams():
        return _dispatch(build_parser().parse_args(argv))


def _dispatch(arguments: argparse.Namespace) -> int:
    try:
        unwind_on_signals()
        # Each command imports only what it needs, since start-up is most of a warm run's overhead.
        command = "watch" if arguments.command == "run" and arguments.watch else arguments.command
        status: int = importlib.import_module(f"dsh_installcheck.commands.{command}").main(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _end("Interrupted.", interrupted_exit_code())
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BY_VERDICT["inconclusive"]
    except InstallcheckError as error:
        return _end(str(error), error.exit_code)
    except UnicodeEncodeError as error:
        name = error.object[max(0, error.start - 60) : error.end + 20]
        return _end(f"A name that is not UTF-8 cannot be stored or given to Node; rename it: {name!a}", EXIT_BAD_INPUT)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        return _end(f"{error.strerror or error}{place}.", EXIT_BY_VERDICT["inconclusive"])
    except Exception:
        import traceback

        # Python's own exit code for a crash is 1, which here would blame the plugin.
        traceback.print_exc()
        return _end("This is a fault of the tool, not of the plugin.", EXIT_BY_VERDICT["inconclusive"])
    return status


def _end(message: str, status: int) -> int:
    print(f"dsh-installcheck: {' '.join(plain(message).split())}", file=sys.stderr)
    return status
