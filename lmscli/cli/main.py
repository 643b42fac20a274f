"""The entry point, and the one place where a failure becomes a message and an exit status."""

import os
import sys
from collections.abc import Sequence

from lmscli.cli.failures import explained

INTERRUPTED, CLOSED_PIPE = 130, 141


def main() -> None:
    sys.exit(run(sys.argv[1:]))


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
