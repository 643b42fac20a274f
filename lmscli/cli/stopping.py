"""How the command line answers Ctrl-C, SIGTERM and a closed terminal."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_CLEARING_SECONDS = 1


class Stopper:
    """A signal handler that leaves by SystemExit, so that temporary files are removed and the worker is ended."""

    def __init__(self) -> None:
        self.status = 0
        self._raised_at = -math.inf

    def install(self) -> None:
        """Handle each signal that is not ignored, as SIGHUP is under nohup and SIGINT in a background job."""
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self)

    def __call__(self, number: int, frame: object) -> None:
        # A closing terminal sends SIGHUP twice, and people press Ctrl-C twice. That must not cut the clearing short.
        if time.monotonic() - self._raised_at > _CLEARING_SECONDS:
            self.status, self._raised_at = 128 + number, time.monotonic()
            raise SystemExit(self.status)


@contextmanager
def stopped_outright() -> Iterator[None]:
    """Let the system end the process on a signal, even inside FLINT. The work must have nothing to clear away."""
    handled = [number for number in _SIGNALS if isinstance(signal.getsignal(number), Stopper)]
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
