"""A time limit on one part of the symbolic work, so that a hard side result does not cost the main one."""

import ctypes
import math
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from lmscli.algebra.scope import current
from lmscli.errors import OutOfTime

T = TypeVar("T")
_SHORTEST = 0.01


def within(share: float, compute: Callable[[], T]) -> T:
    """Return `compute()`, or raise OutOfTime once it has used `share` of the time that is left.

    This interrupts Python code, SymPy's included, on every system. Only ending the worker process stops FLINT.
    """
    seconds = current().seconds_left() * share
    if math.isinf(seconds):
        return compute()

    class Interrupt(BaseException):  # not an Exception, which SymPy would catch; one class for each nested limit
        pass

    thread, lock = ctypes.c_ulong(threading.get_ident()), threading.Lock()

    def interrupt() -> None:
        if lock.acquire(blocking=False):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Interrupt))

    def arm(delay: float) -> None:
        timers.append(threading.Timer(delay, interrupt))
        timers[-1].daemon = True
        timers[-1].start()

    def rearm(lost: Any) -> None:
        """An interrupt that lands in a finaliser is printed and dropped by Python, so it is sent again."""
        if lost.exc_type is not Interrupt:
            outer_hook(lost)
            return
        lock.release()
        arm(_SHORTEST)

    timers: list[threading.Timer] = []
    outer_hook, sys.unraisablehook = sys.unraisablehook, rearm
    try:
        try:
            arm(max(seconds, _SHORTEST))
            return compute()
        finally:
            timers[-1].cancel()
            if not lock.acquire(blocking=False):
                timers[-1].join()  # the interrupt is on its way, and must land inside this function
    except Interrupt:
        raise OutOfTime("It was not found in the time allowed.", "Raise --timeout, or use --set.") from None
    finally:
        sys.unraisablehook = outer_hook
