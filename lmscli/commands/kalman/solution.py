"""The solution of a Kalman filter problem: a run of the filter, its steady state, or both."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product, repeat
from typing import NamedTuple

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.kalman.problem import KalmanProblem
from lmscli.commands.shared.by_step import Writer
from lmscli.report.entries import NotListed, Value
from lmscli.solver.kalman.filtering import KalmanFilter
from lmscli.solver.kalman.model import KalmanStep, Reading, StateEstimate, StateSpace
from lmscli.solver.kalman.smoothing import smoothed
from lmscli.solver.kalman.steady import SteadyState

_HEAD_STEPS = 40
_LISTED_ENTRIES = 250_000
_PROGRESS_STEPS = 2_000
_SHORT_BITS = 128  # the root of a longer fraction is of no use exactly


class Stage(NamedTuple):
    """One step of a run: what was read, the filter's step, and the `smoothed` estimate if that was asked for."""

    reading: Reading
    step: KalmanStep
    smoothed: StateEstimate | None = None

    def innovations(self, count: int) -> list[Scalar | None]:
        """Return the innovation of each of the model's `count` measurements, or None for one that is missing."""
        found = dict(zip(self.reading.present, self.step.innovation.entries(), strict=True))
        return [found.get(place) for place in range(count)]

    def innovation_covariance(self, count: int) -> list[list[Scalar | None]]:
        """Return the rows of S for the model's `count` measurements, with None where one of them is missing."""
        found = dict(
            zip(product(self.reading.present, repeat=2), self.step.innovation_covariance.entries(), strict=True)
        )
        return [[found.get((row, column)) for column in range(count)] for row in range(count)]

    def gain(self, count: int) -> Matrix:
        """Return the gain with a column for each of the model's `count` measurements. A missing one has zeros."""
        gain, present = self.step.gain, self.reading.present
        if len(present) == count:
            return gain
        columns = dict(zip(present, gain.T.rows(), strict=True))
        return Matrix.of([columns.get(place, [ZERO] * gain.height) for place in range(count)]).T


class Run:
    """The filter after its last step: `final` is its estimate, and `count` the number of steps.

    `head` holds the first steps, and `gaps` counts those that lack a measurement. The rest is computed when asked for.
    """

    def __init__(self, problem: KalmanProblem, is_smoothed: bool = False) -> None:
        self.problem, self.is_smoothed, self.gaps = problem, is_smoothed, 0
        kalman, readings = problem.start(), self._counting_gaps(problem.readings())
        self.head = [Stage(reading, kalman.step(reading)) for reading in islice(readings, _HEAD_STEPS)]
        kalman.advance(readings)
        self.final, self.count = kalman.estimate, kalman.steps

    def _counting_gaps(self, readings: Iterator[Reading]) -> Iterator[Reading]:
        width = self.problem.model.H.height
        for reading in readings:
            if len(reading.present) < width:
                self.gaps += 1
            yield reading

    @property
    def is_listed(self) -> bool:
        """Whether the run is short enough for a value at every step to be held at once."""
        return self.count <= self._most_listed

    @property
    def _most_listed(self) -> int:
        return max(min(limits.LISTED_ROWS, _LISTED_ENTRIES // max(self.problem.model.H.shape) ** 2), _HEAD_STEPS)

    @cached_property
    def stages(self) -> Sequence[Stage]:
        """Every step, without its smoothed estimate. Raises NotListed if there are too many."""
        if not self.is_listed:
            hint = "Use --format csv or --residuals PATH."
            raise NotListed(f"They are listed for up to {self._most_listed:,} steps of this model.", hint)
        return self.head if self.count == len(self.head) else list(self._filtered_stages())

    @cached_property
    def smoothed(self) -> Sequence[StateEstimate]:
        """The estimate at every step from all the measurements. Raises NotListed if there are too many steps."""
        return [estimate for _, estimate in smoothed(lambda: (stage.step for stage in self.stages))]

    @cached_property
    def forecast(self) -> StateEstimate:
        """The estimate after the problem's steps `ahead`, at which nothing is measured."""
        kalman = KalmanFilter(self.problem.model, self.final)
        kalman.advance(repeat(Reading((), (), [ZERO] * self.problem.model.B.width), self.problem.ahead))
        return kalman.estimate

    def each_stage(self) -> Iterator[Stage]:
        """Yield every step of a run of any length, with its smoothed estimate if the run `is_smoothed`."""
        if self.count == len(self.head):
            estimates = self.smoothed if self.is_smoothed else [None] * self.count
            return (stage._replace(smoothed=each) for stage, each in zip(self.head, estimates, strict=True))
        if not self.is_smoothed:
            return self._filtered_stages()
        pairs = smoothed(lambda: (stage.step for stage in self._filtered_stages()))
        return (Stage(reading, *pair) for pair, reading in zip(pairs, self.problem.readings(), strict=True))

    def last_stage(self) -> Stage:
        """Return the last step of a run of any length, without its smoothed estimate."""
        if self.count == len(self.head):
            return self.head[-1]
        kalman, readings = self.problem.start(), self.problem.readings()
        kalman.advance(islice(readings, self.count - 1))
        return Stage(last := next(readings), kalman.step(last))

    def _filtered_stages(self) -> Iterator[Stage]:
        kalman = self.problem.start()
        for reading in self.problem.readings():
            yield Stage(reading, kalman.step(reading))
            if not kalman.steps % _PROGRESS_STEPS:
                current().progress("Filtering", kalman.steps, self.count)


class KalmanSolution(NamedTuple):
    """A model with its names, and what was found of it. `write` is for --residuals."""

    model: StateSpace
    states: Sequence[str]
    measurements: Sequence[str]
    run: Run | None = None
    steady: SteadyState | None = None
    write: Writer | None = None


def gain_value(gain: Matrix) -> Value:
    """Return a gain as a vector if there is one measurement, and otherwise with a column for each."""
    return gain.entries() if gain.width == 1 else gain.rows()


def standard_errors(covariance: Matrix) -> list[Scalar]:
    """Return the root of each variance: exactly where that is short or has symbols, and otherwise as a ball."""

    def root(variance: Scalar) -> Scalar:
        is_short = variance.rational is not None and variance.height_bits() <= _SHORT_BITS
        return (variance if is_short or variance.symbols else variance.numeric()).sqrt()

    return [root(variance.real) for variance in covariance.diagonal_entries()]
