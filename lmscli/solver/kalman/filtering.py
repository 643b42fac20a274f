"""The Kalman filter over a run of any length: exact at first, and then in balls that stay narrow."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeVar

from flint import ctx

from lmscli.algebra.elimination import rank
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, LimitError
from lmscli.solver.exactness import has_outgrown
from lmscli.solver.kalman.model import NOTHING, KalmanStep, Reading, StateEstimate, StateSpace, predicted, updated
from lmscli.solver.kalman.spans import Settling, Span, SpanChain, base_for, step_span

T = TypeVar("T")
Pattern = tuple[tuple[int, ...], ...]  # the measurements that are present at each of some steps

GUARD_BITS = 384  # for the widening along a block of steps, and up and down the tree of spans
BLOCK_STEPS = 32
_WIDENING_BITS = 192  # a block of single steps ends early once it has lost this many
_SKIPPED_VALUES = 512  # in a block whose steps are not wanted one by one
_SHORT_STEPS = 4  # a span this short is worth keeping for each pattern of missing measurements
_KEPT = 400
_LONGEST_EXACT_BITS = 50_000


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield the items in lists of this size, of which the last may be shorter."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


class KalmanFilter:
    """The estimate of the state after the readings so far.

    The prior is for the state one step before the first reading, or with `starts_with_update` for the state at it.
    Values are exact until they outgrow that, or only for a few steps in a run that `is_long`. If some measurement can
    be predicted with no error they stay exact, since ranks must then be decided at every step. If the readings bring
    their own models, `model` is the first of them.
    """

    def __init__(
        self, model: StateSpace, prior: StateEstimate, starts_with_update: bool = False, is_long: bool = False
    ) -> None:
        self.model, self.estimate, self.steps = model, prior, 0
        self._starts_with_update, self._is_long = starts_with_update, is_long
        self._blocks: _BlockFilter | None = None
        self._must_stay_exact = False
        self._bits = ctx.prec + GUARD_BITS

    def step(self, reading: Reading) -> KalmanStep:
        """Take in one reading. Raises DoesNotExist if the model rules it out."""
        self.steps += 1
        with ctx.workprec(self._bits):
            if self._blocks:
                step = self._blocks.step(reading)
            else:
                step = self._exact_step(reading)
                self._consider_turning_numeric(step.filtered, reading.model is not None)
        self.estimate = step.filtered
        return step

    def advance(self, readings: Iterable[Reading]) -> None:
        """Take in readings without finding the estimate after each, which is far quicker in a long run."""
        rest = iter(readings)
        while not self._blocks and (reading := next(rest, None)):
            self.step(reading)
        if self._blocks:
            width = self.model.H.height + self.model.B.width
            for block in batches(rest, max(_SKIPPED_VALUES // width, BLOCK_STEPS)):
                self.steps += len(block)
                with ctx.workprec(self._bits):
                    self._blocks.add(block)
            with ctx.workprec(self._bits):
                self.estimate = self._blocks.estimate()

    def _exact_step(self, reading: Reading) -> KalmanStep:
        model = StateSpace(*exact_or_balls(*(reading.model or self.model).measuring(reading.present)))
        is_at_prior = self._starts_with_update and self.steps == 1
        prior = self.estimate if is_at_prior else predicted(model, self.estimate, Matrix.column(reading.u))
        try:
            return updated(model, prior, Matrix.column(reading.measured), rank(model.R) == model.R.height)
        except DoesNotExist as error:
            raise DoesNotExist(f"Step {self.steps:,}: {error.message}", error.hint) from None

    def _consider_turning_numeric(self, estimate: StateEstimate, varies: bool) -> None:
        if self._must_stay_exact:
            _refuse_long(estimate, self.steps)
        elif (self._is_long and self.steps >= BLOCK_STEPS and not current().symbols) or has_outgrown(
            self.steps, *estimate
        ):
            has_noise = rank(self.model.R) == self.model.R.height
            # With a singular R, a singular prior can keep S singular for as many steps as there are states.
            if has_noise or self.steps > self.model.size:
                base = base_for(self.model) if has_noise or not varies else None
                self._must_stay_exact = base is None
                self._blocks = _BlockFilter(self.model, base, estimate) if base else None


def _refuse_long(estimate: StateEstimate, steps: int) -> None:
    if max(entry.height_bits() for matrix in estimate for entry in matrix.entries()) > _LONGEST_EXACT_BITS:
        raise LimitError(
            f"Some measurements are free of noise, so the run must be exact, and by step {steps:,} its fractions are "
            f"past the limit of {_LONGEST_EXACT_BITS:,} bits.",
            "Leave out any measurement that repeats others, or allow for some noise in --R.",
        )


class _BlockFilter:
    """The numeric part of a run, whose readings are joined into spans a block at a time.

    Steps within a block follow the usual recursion, and each block starts afresh from the chain of spans.
    """

    def __init__(self, model: StateSpace, base: Matrix, start: StateEstimate) -> None:
        self._model, self._base = model.numeric(), base.numeric()
        self._latest = start.numeric()
        self._chain: SpanChain[Span] = SpanChain(self._latest)
        self._waiting: list[Reading] = []
        self._steps = 0
        self._fading_bits = 4 + max(entry.height_bits() for matrix in model for entry in matrix.entries())
        self._settled = Settling()
        self._least_accuracy = _accuracy(self._latest.covariance) - _WIDENING_BITS
        self._accuracy = lru_cache(2 * BLOCK_STEPS)(_accuracy)
        self._for_any_data = lru_cache(_KEPT)(self._span_for_any_data)
        self._for_zeros = lru_cache(2 * BLOCK_STEPS)(self._step_for_zeros)

    def step(self, reading: Reading) -> KalmanStep:
        """Take in one reading, and return its step."""
        measured, inputs = Matrix.column(reading.measured).numeric(), Matrix.column(reading.u) if reading.u else NOTHING
        if reading.model:
            model = reading.model.measuring(reading.present).numeric()
            step = updated(model, predicted(model, self._latest, inputs), measured, is_regular=True)
        else:
            step = self._for_zeros(self._latest.covariance, reading.present).for_data(
                self._latest.mean, measured, inputs
            )
        self._latest = step.filtered
        self.add([reading])
        if not self._waiting or self._accuracy(step.filtered.covariance) < self._least_accuracy:
            self.estimate()
        return step

    def _step_for_zeros(self, covariance: Matrix, present: tuple[int, ...]) -> KalmanStep:
        model, start = self._model.measuring(present), StateEstimate(Matrix.zeros(covariance.height, 1), covariance)
        return updated(model, predicted(model, start), Matrix.zeros(len(present), 1), is_regular=True)

    def add(self, readings: Sequence[Reading]) -> None:
        """Take in readings. Until `estimate` is called, no single step can follow."""
        self._waiting += readings
        self._steps += len(readings)
        if magnitudes := current().magnitudes:
            magnitudes.add_depth(self._steps * self._fading_bits)  # what is left of the start is not zero
        if len(self._waiting) >= BLOCK_STEPS:
            self._close_block()

    def estimate(self) -> StateEstimate:
        """Return the estimate after every reading so far."""
        self._close_block()
        found = self._chain.estimate()
        self._latest = found._replace(covariance=self._settled.ball_round(found.covariance))
        self._least_accuracy = _accuracy(self._latest.covariance) - _WIDENING_BITS
        return found

    def _close_block(self) -> None:
        if self._waiting:
            self._chain.append(self._span(self._waiting))
            self._waiting = []

    def _span(self, readings: Sequence[Reading]) -> Span:
        pattern, first = tuple(reading.present for reading in readings), readings[0]
        if not first.model and (len(pattern) <= _SHORT_STEPS or len(set(pattern)) == 1):
            data = [value for reading in readings for value in (*reading.measured, *reading.u)]
            return self._for_any_data(pattern).with_data(Matrix.column(data))
        if first.model and len(readings) == 1:
            model = first.model.measuring(first.present).numeric()
            return step_span(model, self._base, Matrix.column(first.measured), Matrix.column(first.u))
        half = len(readings) // 2
        return self._span(readings[:half]).then(self._span(readings[half:]))

    def _span_for_any_data(self, pattern: Pattern) -> Span:
        """Return the span of steps with these measurements present, with a column for each number in their readings."""
        if len(pattern) == 1:
            count = len(pattern[0])
            units = Matrix.identity(count + self._model.B.width)
            measured, inputs = units.take(range(count)), units.take(range(count, units.height))
            return step_span(self._model.measuring(pattern[0]), self._base, measured, inputs)
        half = len(pattern) // 2
        first, second = self._for_any_data(pattern[:half]), self._for_any_data(pattern[half:])
        return first.padded(0, second.b.width).then(second.padded(first.b.width, 0))


def _accuracy(covariance: Matrix) -> int:
    """Return the number of certain bits in the trace, up to the working precision."""
    return max(min(int(covariance.data.trace().rel_accuracy_bits()), ctx.prec), 0)
