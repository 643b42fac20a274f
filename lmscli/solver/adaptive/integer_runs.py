"""The LMS recursion in integers. Both ways of running it give the very same integers.

The taps are in the order of the inputs, the oldest first. The error at a sample is target − weight·(taps·window), and
the taps then move by the window times ⌊error·top/(divisor·weight)⌋, or stay if the divisor is 0.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from operator import mul, sub

from flint import fmpz_poly

from lmscli.solver.adaptive.drift import Overshoots

_FEWEST_TAPS = 24  # with fewer, a product of polynomials costs more than it saves


def by_samples(
    taps: list[int], steps: Overshoots, targets: Iterable[int], weight: int
) -> tuple[list[int], list[list[int]]]:
    """Return the error at each sample, and the taps after each."""
    size, inputs, top = len(taps), steps.inputs, steps.top
    errors, history = [], []
    for start, (target, divisor) in enumerate(zip(targets, steps.divisors, strict=True)):
        window = inputs[start : start + size]
        errors.append(error := target - weight * sum(map(mul, taps, window)))
        if divisor:
            factor = error * top // (divisor * weight)
            taps = [tap + factor * value for tap, value in zip(taps, window)]  # noqa: B905 (a keyword slows the call)
        history.append(taps)
    return errors, history


def by_blocks(
    taps: list[int], steps: Overshoots, targets: Iterable[int], weight: int
) -> tuple[list[int], list[list[int]]]:
    """Return the error at each sample, and the taps after the last as the end of a list.

    The taps move once for each block of samples. Within it, an output is that of the taps before the block, plus each
    factor since then times the inner product of its window with this one.
    """
    size, inputs, top = len(taps), list(steps.inputs), steps.top
    if size < _FEWEST_TAPS:
        return by_samples(taps, steps, targets, weight)
    length, errors = math.isqrt(3 * size), []
    samples = zip(targets, steps.divisors, _inner_products(inputs, size, length), strict=True)
    newest_first = fmpz_poly(taps[::-1])
    for start in range(0, len(steps.divisors), length):
        seen = inputs[start : start + size + length - 1]
        count = len(seen) - size + 1
        outputs = newest_first.mul_low(fmpz_poly(seen), len(seen)).right_shift(size - 1)
        factors: list[int] = []  # the latest first
        for output, (target, divisor, products) in zip(_integers(outputs, count), islice(samples, count)):  # noqa: B905
            errors.append(error := target - weight * sum(map(mul, factors, products), output))
            factors.insert(0, error * top // (divisor * weight) if divisor else 0)
        newest_first += fmpz_poly(factors[::-1]).mul_low(fmpz_poly(seen[::-1]), len(seen)).right_shift(count - 1)
    return errors, [_integers(newest_first, size)[::-1]]


def _integers(polynomial: fmpz_poly, count: int) -> list[int]:
    """Return this many coefficients, with the zeros at the end that FLINT leaves out."""
    found = list(map(int, polynomial.coeffs()))
    return found + [0] * (count - len(found))


def _inner_products(inputs: Sequence[int], size: int, length: int) -> Iterable[tuple[int, ...]]:
    """Yield for each window its inner products with the `length` − 1 before it, the nearest first.

    That with a window before the first means nothing.
    """
    columns = []
    for lag in range(1, length):
        sums = [0] * (lag + 1) + list(accumulate(map(mul, inputs, inputs[lag:])))
        columns.append(map(sub, sums[size:], sums))
    return zip(*columns, strict=True)
