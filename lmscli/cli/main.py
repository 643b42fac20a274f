"""The entry point, and the one place where a failure becomes a message and an exit status."""

import codecs
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from lmscli.cli.stopping import Stopper
from lmscli.engine.failures import explained
from lmscli.engine.stack import with_room

CLOSED_PIPE = 141


def main() -> None:
    """Set up the process for one command, run it, and exit with its status."""
    stopper = Stopper()
    stopper.install()
    # Imports and large results make many objects and few cycles, so collecting them often only costs time.
    gc.set_threshold(500_000)
    # Plots go to files, which need no backend, and matplotlib refuses to load if a notebook names one that it lacks.
    os.environ.pop("MPLBACKEND", None)
    _prepare_streams()
    try:
        status = with_room(lambda: run(sys.argv[1:]))
    finally:
        _drop_unwritable_output()
    gc.freeze()  # the last collection would only free what the system is about to
    sys.exit(stopper.status or status)


def _prepare_streams() -> None:
    """Stand in for closed streams, and make the open ones spell out what they cannot encode.

    Otherwise the next file to be opened would take a closed stream's descriptor. Writing to the stand-in for standard
    output fails, as it should, while messages to a closed standard error are dropped.
    """
    if sys.stdin is None:
        os.open(os.devnull, os.O_RDONLY)
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    codecs.register_error("spelled", _spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelled")


def _spelled(error: UnicodeError) -> tuple[str, int]:
    """Spell out text that reaches a stream which cannot encode it, as Typer's help does."""
    from lmscli.render.spelling import printable

    assert isinstance(error, UnicodeEncodeError)
    return printable(error.object[error.start : error.end], "ascii"), error.end


def _drop_unwritable_output() -> None:
    """Python flushes the streams on its way out, and would report a failure a second time and exit with 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def run(arguments: Sequence[str]) -> int:
    """Run one command line, print its results or its error, and return its exit status."""
    from lmscli.cli.app import dispatch

    sys.set_int_max_str_digits(0)
    try:
        status = dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return CLOSED_PIPE
    except Exception as failure:
        from lmscli.cli.output import print_error

        error = explained(failure)
        with suppress(OSError):  # standard error may be unwritable too, and the status still tells
            print_error(error)
        return error.status
    return status
