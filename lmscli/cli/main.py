"""The entry point, and the one place where a failure becomes a message and an exit status."""

import codecs
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from lmscli.cli.failures import explained

INTERRUPTED, CLOSED_PIPE, TERMINATED = 130, 141, 143


def main() -> None:
    # Leaving by an exception removes temporary files and ends the worker.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(TERMINATED))
    # Imports and large results make many objects and few cycles, so collecting them often only costs time.
    gc.set_threshold(500_000)
    codecs.register_error("spelled", _spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelled")
    status = run(sys.argv[1:])
    gc.freeze()  # the last collection would only free what the system is about to
    sys.exit(status)


def _spelled(error: Any) -> tuple[str, int]:
    """For text that reaches a stream which cannot encode it, as Typer's help does."""
    from lmscli.render.spelling import printable

    return printable(error.object[error.start : error.end], "ascii"), error.end


def run(arguments: Sequence[str]) -> int:
    sys.set_int_max_str_digits(0)
    try:
        status = _reported(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    return status


def _reported(arguments: Sequence[str]) -> int:
    from lmscli.cli.app import dispatch

    try:
        return dispatch(arguments)
    except BrokenPipeError:
        raise
    except Exception as failure:
        from lmscli.cli.output import print_error

        error = explained(failure)
        print_error(error)
        return error.status
