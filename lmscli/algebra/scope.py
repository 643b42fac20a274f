"""What is known and wanted during one attempt at one problem.

Numeric values are balls at the attempt's precision. When a digit or a zero is in doubt, `settle` makes a new attempt
at a higher one, so no solver chooses a precision.
"""

import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from flint import arb, ctx

from lmscli.errors import LmsError

T = TypeVar("T")
Progress = Callable[[str, float, float], None]

_ATTEMPTS = 4
_ZERO_BITS = 2048


class NeedsWorker(BaseException):
    """Symbolic work is about to start in a process that could not stop it."""


class Scope:
    def __init__(self, digits: int = 17) -> None:
        self.digits = digits
        self.bits = _starting_bits(digits)
        self.progress: Progress = lambda description, done, total: None
        self.can_stop = True
        self.deadline = math.inf
        self.settings: dict[str, Any] = {}  # a Scalar for each --set
        self.used_settings: set[str] = set()
        self.symbols: set[str] = set()  # every name that was read as a symbol
        self.assumable: set[str] = set()  # other names that --assume may speak of
        self.facts: dict[Any, frozenset[int]] = {}  # the signs that a SymPy expression is allowed
        self.integers: set[str] = set()  # symbols that take whole values
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.assumed_zeros: list[arb] = []  # the bound on each ball that was taken for zero
        self.missing_digits = 0
        self.was_repaired = False  # a covariance from floating point; see repair.py
        self.is_large = False  # then a further attempt raises the precision gently
        self.needed_bits = 0  # the least for a further attempt, if one is made
        self.kept: dict[Hashable, Any] = {}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def caution(self, text: str) -> None:
        """A note that reaches the user even when only one value is printed."""
        if text not in self.cautions:
            self.cautions.append(text)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that does not depend on the precision, kept from one attempt to the next."""
        if key not in self.kept:
            self.kept[key] = compute()
        return self.kept[key]

    def begin_symbolic(self) -> None:
        if not self.can_stop:
            raise NeedsWorker

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Work whose notes and conditions are not about the answer, such as re-solving with a slip."""
        saved = dict(self.facts), list(self.notes), list(self.cautions), set(self.symbols), dict(self.settings)
        try:
            yield
        finally:
            self.facts, self.notes, self.cautions, self.symbols, self.settings = saved

    @contextmanager
    def entered(self) -> Iterator["Scope"]:
        token = _CURRENT.set(self)
        try:
            with ctx.workprec(self.bits):
                yield self
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Scope] = ContextVar("scope")


def current() -> Scope:
    return _CURRENT.get()


def settle(new_scope: Callable[[], Scope], attempt: Callable[[], T]) -> tuple[T, Scope]:
    """Run `attempt` at rising precision until its digits are certain and its zeros are confirmed at two precisions."""
    scope, earlier = new_scope(), None
    for remaining in reversed(range(_ATTEMPTS)):
        failure, started = None, time.monotonic()
        with scope.entered():
            try:
                result = attempt()
            except LmsError as error:
                failure = error
        doubts = len(scope.assumed_zeros), scope.missing_digits
        # An attempt that is short of time would lose results that this one has.
        is_late = not failure and scope.seconds_left() < time.monotonic() - started
        if doubts in ((0, 0), earlier) or not remaining or is_late:
            break
        bits = max(scope.needed_bits, 2 * scope.bits if scope.is_large else max(4 * scope.bits, _ZERO_BITS))
        earlier, kept, scope = doubts, scope.kept, new_scope()
        scope.kept, scope.bits = kept, bits
    if failure:
        raise failure
    return result, scope


def _starting_bits(digits: int) -> int:
    return max(128, math.ceil(digits * math.log2(10)) + 70)
