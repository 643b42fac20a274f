"""The sums of lagged products of an input x and a desired signal d, in one pass and in flat memory."""

from collections.abc import Iterable, Sequence
from math import isqrt
from typing import NamedTuple

from lmscli import limits
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.solver.filters import Correlations
from lmscli.solver.toeplitz import Toeplitz

FIRST_SAMPLES = 200  # of a long signal, at least this many are kept, beyond one for each tap


class Window(NamedTuple):
    """Whether a fit counts the errors that need zeros from `before` the first sample, and from `after` the last."""

    before: bool
    after: bool


WINDOWS = {
    "covariance": Window(False, False),
    "prewindowed": Window(True, False),
    "postwindowed": Window(False, True),
    "autocorrelation": Window(True, True),
}


class LaggedSums(NamedTuple):
    """Σ x[n]·x*[n−k] and Σ d[n]·x*[n−k] as columns, from lag 0, and Σ |d[n]|²."""

    auto: Matrix
    cross: Matrix
    energy: Scalar


class Signals:
    """`parts` are successive samples of x and d. The last `overhang` of them lie past the end of x, which is 0 there.

    With zeros outside the data, `auto` holds Σ x[n]·x*[n−k] and `cross` Σ d[n]·x*[n−k], for k below `taps`.
    Every sample of a short signal is kept, but of a long one only the ends.
    """

    def __init__(self, parts: Iterable[tuple[Matrix, Matrix]], taps: int, overhang: int = 0) -> None:
        self.taps, self._length, self.energy = taps, 0, ZERO
        self.auto = self.cross = Matrix.zeros(taps, 1)
        self._first: list[tuple[Scalar, Scalar]] = []
        self._last = [(ZERO, ZERO)] * taps
        for x, d in parts:
            past = Matrix.column([pair[0] for pair in self._last[1:]])
            auto, cross = lagged_sums([x, d], past.above(x))
            self.auto, self.cross = self.auto + auto, self.cross + cross
            self.energy += (d.H @ d)[0, 0].real
            places = range(x.height)
            self._first += [(x[at, 0], d[at, 0]) for at in places[: limits.LISTED_ROWS + taps - len(self._first)]]
            self._last = [*self._last, *((x[at, 0], d[at, 0]) for at in places[-taps:])][-taps:]
            self._length += x.height
        self.count = self._length - overhang
        self.is_kept = len(self._first) == self._length

    @staticmethod
    def already_summed(
        sums: LaggedSums, count: int, first: list[tuple[Scalar, Scalar]], last: list[tuple[Scalar, Scalar]]
    ) -> "Signals":
        """Return the signals of `count` samples that have these sums, and these pairs of x and d at their ends."""
        signals = Signals([], sums.auto.height)
        signals.auto, signals.cross, signals.energy = sums
        signals._first, signals._last = first, [*signals._last, *last][-signals.taps :]
        signals.count = signals._length = count
        signals.is_kept = len(first) == count
        return signals

    def sample(self, time: int) -> tuple[Scalar, Scalar]:
        """Return x and d at a time, or zeros outside the data. Of a long signal, only the ends are known."""
        if not 0 <= time < self._length:
            return ZERO, ZERO
        return self._first[time] if time < len(self._first) else self._last[time - self._length]

    def times(self, window: Window) -> range:
        """Return the times n whose errors the window counts, the first sample being n = 0."""
        return range(0 if window.before else self.taps - 1, self.count + self.taps - 1 if window.after else self.count)

    def data_matrix(self, times: Sequence[int]) -> Matrix:
        """Return the matrix with the row x[n], x[n−1], … for each of these times."""
        entries = (self.sample(time - delay)[0] for time in times for delay in range(self.taps))
        return Matrix.filled(len(times), self.taps, entries)

    def desired(self, times: Sequence[int]) -> Matrix:
        """Return d at these times, as a column."""
        return Matrix.column([self.sample(time)[1] for time in times])

    def inputs(self, times: range) -> Matrix:
        """Return the samples of x that the filter sees at these times, oldest first."""
        return Matrix.column([self.sample(time)[0] for time in range(times.start - self.taps + 1, times.stop)])

    def sums(self, window: Window) -> Correlations:
        """Return AᴴA, Aᴴd and dᴴd: those of the widest window, which are Toeplitz, less the rows that are omitted."""
        times, widest = self.times(window), self.times(WINDOWS["autocorrelation"])
        left_out = [*range(times.start), *range(times.stop, widest.stop)]
        matrix, cross, energy = Toeplitz(self.auto), self.cross, self.energy
        if not left_out:
            return Correlations(matrix, cross, energy)
        rows, desired = self.data_matrix(left_out), self.desired(left_out)
        return Correlations(matrix - rows.H @ rows, cross - rows.H @ desired, energy - desired.squared_norm())

    def filtered(self, taps: Matrix, times: range) -> Matrix:
        """Return the output Σₖ w[k]·x[n−k] at these times."""
        return convolved(self.inputs(times), taps)


def convolved(inputs: Matrix, taps: Matrix) -> Matrix:
    """Return Σₖ w[k]·x[n−k] at each time n for which `inputs` holds every sample that the taps need."""
    count = inputs.height - taps.height + 1
    weights, step = taps.entries()[::-1], _step(taps.height, count)
    band = Matrix.of([[*[ZERO] * place, *weights, *[ZERO] * (step - 1 - place)] for place in range(step)])
    blocks, band = exact_or_balls(_overlapping(inputs, step, taps.height - 1), band)
    return Matrix.column((blocks @ band.T).entries()[:count])


def lagged_sums(signals: Sequence[Matrix], inputs: Matrix) -> list[Matrix]:
    """For each signal u, Σₙ u[n]·x*[n−k] at every lag that the further samples at the start of `inputs` allow.

    Cutting the signals into blocks makes this one matrix product, whose diagonals are then summed.
    """
    past = inputs.height - signals[0].height
    step = _step(past + 1, signals[0].height)
    blocks, found = _overlapping(inputs, step, past).conjugate(), []
    for signal in signals:
        products = (_overlapping(signal, step, 0).T @ blocks).rows()
        sums = [sum((row[place + past - lag] for place, row in enumerate(products)), ZERO) for lag in range(past + 1)]
        found.append(Matrix.column(sums))
    return found


def _step(taps: int, count: int) -> int:
    return max(min(taps, isqrt(count)), 1)


def _overlapping(samples: Matrix, step: int, overlap: int) -> Matrix:
    """Cut the samples into rows of step + overlap, each starting `step` after the one before. Zeros fill the last."""
    kind, starts = type(samples.data), range(0, samples.height - overlap, step)
    # FLINT's own numbers are several times quicker to move than Scalars.
    padded = [*(samples.data if kind is list else samples.data.entries()), *[0] * step]
    entries = [sample for start in starts for sample in padded[start : start + step + overlap]]
    shape = len(starts), step + overlap
    return Matrix.filled(*shape, entries) if kind is list else Matrix(kind(*shape, entries))
