"""Runs of samples, as a column of scalars or, far more compactly, as integers over one denominator."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq_mat

from lmscli.algebra.matrix import Matrix

_BLOCK_ENTRIES = 65_536
_LONGEST_DENOMINATOR = 2_000  # bits; a common denominator of values such as 1/n soon passes this


class Fractions(NamedTuple):
    """Rational samples over a common denominator."""

    numerators: list[int]
    denominator: int


Samples = Matrix | Fractions


def as_column(samples: Samples) -> Matrix:
    """Return the samples as a column of a matrix."""
    if isinstance(samples, Matrix):
        return samples
    return Matrix(fmpq_mat(len(samples.numerators), 1, samples.numerators) / samples.denominator)


def as_fractions(samples: Samples) -> Fractions | None:
    """Return the samples over one denominator, or None if some are not rational or it would be too long."""
    if isinstance(samples, Fractions):
        return samples
    if not samples.is_rational:
        return None
    common = 1
    for denominator in {int(entry.q) for entry in samples.data.entries()}:
        if (common := math.lcm(common, denominator)).bit_length() > _LONGEST_DENOMINATOR:
            return None
    return Fractions([int(entry.p) for entry in (samples.data * common).entries()], common)


def length_of(samples: Samples) -> int:
    """Return the number of samples."""
    return samples.height if isinstance(samples, Matrix) else len(samples.numerators)


def part_of(samples: Samples, start: int, stop: int) -> Samples:
    """Return the samples from `start` to before `stop`."""
    if isinstance(samples, Fractions):
        return Fractions(samples.numerators[start:stop], samples.denominator)
    return samples.take(range(samples.height)[start:stop])


def joined(first: Samples, second: Samples) -> Samples:
    """Return one run of samples followed by another."""
    if not (isinstance(second, Fractions) and (early := as_fractions(first))):
        return as_column(first).above(as_column(second))
    common = math.lcm(early.denominator, second.denominator)
    return Fractions(
        [value * (common // each.denominator) for each in (early, second) for value in each.numerators], common
    )


def for_prediction(blocks: Iterable[Samples], ahead: int) -> Iterator[Sequence[Samples]]:
    """Yield each block of a signal as the desired one, after an input that lags it by `ahead` samples."""
    past: Samples = Matrix.zeros(ahead, 1)
    for block in blocks:
        whole, count = joined(past, block), length_of(block)
        past = part_of(whole, count, count + ahead)
        yield part_of(whole, 0, count), block


def delayed_rows(blocks: Iterable[Sequence[Samples]], taps: int) -> Iterator[Matrix]:
    """Yield the rows x[n], x[n−1], …, d[n] for blocks of x and d, some at a time. Before its start x is zero."""
    past, most = Matrix.zeros(taps - 1, 1), max(_BLOCK_ENTRIES // taps, 1)
    for x, d in blocks:
        for start in range(0, length_of(x), most):
            new, desired = (as_column(part_of(each, start, start + most)) for each in (x, d))
            inputs = past.above(new)
            past, is_rational = (
                inputs.take(range(new.height, inputs.height)),
                inputs.is_rational and desired.is_rational,
            )
            samples, wanted = ((each.data if is_rational else each).entries() for each in (inputs, desired))
            flat = [entry for time, value in enumerate(wanted) for entry in (*samples[time : time + taps][::-1], value)]
            shape = new.height, taps + 1
            yield Matrix(fmpq_mat(*shape, flat)) if is_rational else Matrix.filled(*shape, flat)
