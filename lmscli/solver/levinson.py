"""Levinson's recursion: the best FIR filter of every length, each from the one before."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, ZERO, Scalar
from lmscli.solver.filters import Correlations, Filter

# Past these, the fractions are too long to read, and balls are far quicker.
_ALWAYS_EXACT, _MOST_BITS = 12, 2000


class Order(NamedTuple):
    """The best filter of one length.

    Its last tap is `mismatch`/`prediction_error`: what the shorter filter leaves of the new equation, over the error
    of predicting x from as many samples. Once that error is zero the recursion has stopped, `mismatch` is None, and
    the `taps` are those of least norm. `output_power` is the part of the desired signal that the filter explains.
    """

    taps: list[Scalar]
    output_power: Scalar
    mismatch: Scalar | None
    prediction_error: Scalar


def levinson(lags: Sequence[Scalar], cross: Sequence[Scalar]) -> Iterator[Order]:
    """Yield the filters of 1, 2, … taps, for the autocorrelation r[0], r[1], … and as many cross-correlations."""
    predictor: list[Scalar] = []
    taps: list[Scalar] = []
    error, explained = lags[0].real, ZERO

    def left_over(target: Scalar, weights: list[Scalar]) -> Scalar:
        return target - sum((lags[len(weights) - delay] * weight for delay, weight in enumerate(weights)), ZERO)

    def extended(weights: list[Scalar], last: Scalar) -> list[Scalar]:
        pairs = zip(weights, reversed(predictor), strict=True)
        return [*(weight - last * other.conjugate() for weight, other in pairs), last]

    for size in range(1, len(lags) + 1):
        if not error.assume(NONZERO):
            best = Filter(Correlations(Matrix.toeplitz(lags[:size]), Matrix.column(cross[:size]), None))
            yield Order(best.taps.entries(), best.output_power, None, ZERO)
            continue
        if (
            size > _ALWAYS_EXACT
            and not error.symbols
            and max(error.height_bits(), explained.height_bits()) > _MOST_BITS
        ):
            lags, error, explained = [lag.numeric() for lag in lags], error.numeric(), explained.numeric()
        mismatch = left_over(cross[size - 1], taps)
        taps = extended(taps, mismatch / error)
        explained += mismatch.squared_size() / error
        yield Order(taps, explained, mismatch, error)
        if size < len(lags):
            reflection = left_over(lags[size], predictor) / error
            predictor = extended(predictor, reflection)
            error *= 1 - reflection.squared_size()
