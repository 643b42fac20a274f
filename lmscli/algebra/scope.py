"""What is known and wanted during one attempt at one problem.

Numeric values are balls at the attempt's precision. When a digit or a zero is in doubt, `settle` makes a new attempt
at a higher one, so no solver chooses a precision. What is still in doubt in the last attempt has no answer.
"""

import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from flint import arb, ctx

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.magnitudes import Magnitudes, bits_lacking
from lmscli.errors import LmsError, NotFound, Span

T = TypeVar("T")
Progress = Callable[[str, float, float], None]

# Each pair is for an ordinary problem and for a large one.
_SECOND_BITS = 2048, 448  # of the attempt that first looks into a zero
_ZERO_MARGIN = 1024, 128
_MOST_BITS = 2**19, 2**15
_STEEPEST_RISE = 16, 4
_UNBOUNDED = arb("inf")


class InDoubt(NotFound):
    """A value could be neither told from zero nor confirmed as zero."""

    def __init__(self, message: str = "", hint: str = "", span: Span | None = None) -> None:
        super().__init__(
            message or "A value cannot be told from zero, even at the highest precision.",
            hint or "Shift or rescale the values so that fewer digits cancel, or take out terms that repeat others.",
            span,
        )


class _Abandoned(BaseException):
    """An attempt must be repeated, and the rest of it would take long or write a file. Only `settle` catches this."""


class NeedsWorker(BaseException):
    """Symbolic work is about to start in a process that could not stop it."""


class Scope:
    """The state of one attempt at one problem: its precision, deadline, assumptions, notes and doubts."""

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
        self.assumptions = Assumptions()
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.assumed_zeros: list[arb] = []  # a bound on each ball that was taken for zero until the next attempt
        self.magnitudes: Magnitudes | None = None  # kept, like residues, only once something has been in doubt
        self.stage: Literal["attempt", "finishing"] | None = None  # of `settle`, if that is running
        self.is_final = False  # no further attempt will be made, so nothing may be assumed
        self._is_lenient = False
        self._has_hidden_value = False  # a ball holds zero, though its value is known not to be zero
        self.missing_digits = 0
        self.was_repaired = False  # a covariance from floating point; see repair.py
        self.is_large = False  # then a further attempt raises the precision gently
        self.needed_bits = 0  # the least for a further attempt, if one is made
        self.kept: dict[Hashable, Any] = {}

    def note(self, text: str) -> None:
        """Add a note to the output, unless it is already there."""
        if text not in self.notes:
            self.notes.append(text)

    def caution(self, text: str) -> None:
        """Add a note that reaches the user even when only one value is printed."""
        if text not in self.cautions:
            self.cautions.append(text)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return a value that does not depend on the precision, computing it only once for all attempts."""
        if key not in self.kept:
            self.kept[key] = compute()
        return self.kept[key]

    def is_zero(self, bound: arb, may_be_zero: bool = True) -> bool:
        """Judge a ball that holds zero and lies within `bound` of it. `may_be_zero` is False if it is known not to be.

        It is zero if it is tiny beside all the magnitudes met so far. Otherwise it is taken for zero only until the
        next attempt, and in the final one InDoubt is raised.
        """
        if self._is_lenient or (may_be_zero and self.magnitudes and not self._bits_lacking(bound)):
            return True
        if self.is_final:
            raise InDoubt
        self.assumed_zeros.append(bound if bound.is_finite() else _UNBOUNDED)
        self._has_hidden_value |= not may_be_zero
        is_futile = self._has_hidden_value or (self.is_large and not self.magnitudes)
        if self.stage == "finishing" or (self.stage == "attempt" and is_futile):
            raise _Abandoned
        return True

    def ask_for_precision(self) -> None:
        """Record that a failure may be due to the width of the balls, so that it is tried again."""
        if not self.is_final and not self._is_lenient:
            self.assumed_zeros.append(_UNBOUNDED)

    def need_precision(self, bits: int) -> None:
        """Record that exact data were of no use at fewer bits. A first attempt goes on at these, to spare a second."""
        self.needed_bits = max(self.needed_bits, 2 * bits)
        if not self.magnitudes and not self._is_lenient and bits > self.bits:
            self.bits = ctx.prec = bits

    def make_only_attempt(self) -> None:
        """Decide each doubt at the present precision, for input that cannot be read twice."""
        self.magnitudes, self.is_final, self.is_large = Magnitudes(), True, True

    @contextmanager
    def within_error_bounds(self) -> Iterator[None]:
        """Let any ball that holds zero count as zero, for a drawing or a comparison that prints no such value."""
        before, self._is_lenient, self.magnitudes = (self._is_lenient, self.magnitudes), True, None
        try:
            yield
        finally:
            self._is_lenient, self.magnitudes = before

    def _zero_bits(self) -> int:
        return (self.magnitudes or Magnitudes()).zero_bits(_ZERO_MARGIN[self.is_large])

    def _bits_lacking(self, bound: arb) -> float:
        return bits_lacking(bound, self._zero_bits(), self.bits)

    def next_precision(self, earlier: "Scope | None") -> tuple[int, bool] | None:
        """Return the bits for a further attempt and whether it is the final one, or None if none is needed."""
        gains_digits = self.missing_digits not in (0, earlier and earlier.missing_digits)
        if self.is_final or not (self.assumed_zeros or gains_digits):
            return None
        bits = max(2 * self.bits, self._bits_for_zeros(), 0 if self.is_large else _SECOND_BITS[False])
        # The highest precision is slow, and of no use on a range of magnitudes that is wider still.
        is_out_of_reach = self.magnitudes is not None and 2 * self.magnitudes.spread > _MOST_BITS[False]
        most = max(_MOST_BITS[self.is_large or is_out_of_reach], 4 * _starting_bits(self.digits), self.bits)
        return max(min(bits, most), self.needed_bits), bits >= most or self._is_stuck_since(earlier)

    def _bits_for_zeros(self) -> int:
        """Return the precision at which the zeros in doubt should be decided, or a step towards it."""
        if not self.assumed_zeros or self._has_hidden_value:
            return 0
        if not self.magnitudes:
            return _SECOND_BITS[self.is_large]
        widest = max(self.assumed_zeros)
        wanted = self.bits + self._bits_lacking(widest) + 64 if widest.is_finite() else self._zero_bits()
        return int(min(wanted, _STEEPEST_RISE[self.is_large] * self.bits))

    def _is_stuck_since(self, earlier: "Scope | None") -> bool:
        """Return whether ample precision has left the widest ball as wide as it was, so that more would not help."""
        if not (earlier and earlier.assumed_zeros and self.assumed_zeros) or self._has_hidden_value:
            return False
        return self.bits >= self._zero_bits() and not 2**16 * max(self.assumed_zeros) < max(earlier.assumed_zeros)

    def begin_symbolic(self) -> None:
        """Raise NeedsWorker unless this process can be stopped when the time for symbolic work is up."""
        if not self.can_stop:
            raise NeedsWorker

    def seconds_left(self) -> float:
        """Return the time until the deadline, which is infinite if there is none."""
        return self.deadline - time.monotonic()

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Keep what is assumed within the block only if the block succeeds."""
        before = self.assumptions
        try:
            yield
        except BaseException:
            self.assumptions = before
            raise

    @contextmanager
    def assuming(self, assumptions: Assumptions) -> Iterator[None]:
        """Work under other assumptions, and then return to the present ones."""
        before, self.assumptions = self.assumptions, assumptions
        try:
            yield
        finally:
            self.assumptions = before

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Work whose notes and conditions are not about the answer, such as re-solving with a slip."""
        saved = self.assumptions, list(self.notes), list(self.cautions), set(self.symbols), dict(self.settings)
        try:
            yield
        finally:
            self.assumptions, self.notes, self.cautions, self.symbols, self.settings = saved

    @contextmanager
    def entered(self) -> Iterator["Scope"]:
        """Make this the current scope, with FLINT at its precision, for the length of the block."""
        token = _CURRENT.set(self)
        try:
            with ctx.workprec(self.bits):
                yield self
        finally:
            _CURRENT.reset(token)


_CURRENT: ContextVar[Scope] = ContextVar("scope")


def current() -> Scope:
    """Return the scope of the attempt in progress."""
    return _CURRENT.get()


def assumed() -> Assumptions:
    """Return what the attempt in progress assumes of the symbols."""
    return _CURRENT.get().assumptions


def settle(
    new_scope: Callable[[], Scope], attempt: Callable[[], T], finish: Callable[[T], None] = lambda result: None
) -> tuple[T, Scope]:
    """Run `attempt` at rising precision until no zero is in doubt, and its digits are certain or stop improving.

    `finish` then gets the result, to write files from it. It is stopped at its first doubt, and all is tried again.
    The precisions depend on the problem alone, never on the time that is left.
    """
    scope, earlier = new_scope(), None
    while True:
        failure, scope.stage = None, "attempt"
        with scope.entered(), suppress(_Abandoned):
            try:
                result = attempt()
                if scope.next_precision(earlier) is None:
                    scope.stage = "finishing"
                    finish(result)
            except LmsError as error:
                failure = error
        scope.stage = None
        if (further := scope.next_precision(earlier)) is None:
            break
        earlier, scope = scope, new_scope()
        scope.bits, scope.is_final = further
        scope.kept, scope.magnitudes = earlier.kept, Magnitudes()
    if failure:
        raise failure
    return result, scope


def _starting_bits(digits: int) -> int:
    return max(128, math.ceil(digits * math.log2(10)) + 70)
