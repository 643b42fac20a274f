"""Room on the interpreter's stack, which makes deep recursion quicker.

CPython keeps frames in blocks of 16 kB, and asks the system for a new block, and gives it back, each time that a call
crosses the end of one. SymPy can do that ten thousand times in a problem, by the luck of its caller's depth.
"""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def with_room(compute: Callable[[], T]) -> T:
    """Return `compute()`, called from a frame so large that its block has half a megabyte left for the calls below."""
    return compute()


with_room.__code__ = with_room.__code__.replace(co_stacksize=2**16)
