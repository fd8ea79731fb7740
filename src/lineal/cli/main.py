"""The entry point: runs a command, and turns whatever goes wrong into a message and a status."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from lineal.cli.parser import parse
from lineal.errors import LinealError, LinealWarning, printable, quoted

MISTAKE, FAILURE = 2, 1
# A shell reports 128 plus the signal's number.
INTERRUPTED, PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run `lineal` with these arguments, or the process's own, and return the exit status."""
    if argv is None:
        _prepare_process()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", LinealWarning)
            warnings.showwarning = _show_warning
            _run(sys.argv[1:] if argv is None else argv, own_process=argv is None)
    except LinealError as error:
        return _fail(str(error), MISTAKE)
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except OSError as error:
        _discard_output()
        name = f"{quoted(error.filename)}: " if error.filename else ""
        return _fail(f"{name}{printable(error.strerror or error)}.", FAILURE)
    except MemoryError:
        return _fail("There is not enough memory for this.", FAILURE)
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _run(argv: Sequence[str], own_process: bool) -> None:
    given = parse(argv)
    # Searching NumPy, pandas and SciPy for garbage, as they load and again at exit, would take a
    # good part of a small job's time.
    if own_process:
        gc.disable()
    from lineal.cli.commands import run

    if own_process:
        gc.freeze()
        gc.enable()
    run(given)
    sys.stdout.flush()


def _prepare_process() -> None:
    os.environ["MPLBACKEND"] = "agg"  # pictures go to files, whatever the user's settings say
    signal.signal(signal.SIGTERM, _exit_tidily)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _exit_tidily(number: int, _: object) -> NoReturn:
    """Unwind, so that half-written files are removed."""
    raise SystemExit(128 + number)


def _discard_output() -> None:
    """Python would otherwise fail again at exit, on what is still in the buffer."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"lineal: warning: {message}", file=sys.stderr)


def _fail(message: str, status: int) -> int:
    print(f"lineal: error: {message}", file=sys.stderr)
    return status
