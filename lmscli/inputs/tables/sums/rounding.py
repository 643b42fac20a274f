"""Between exact columns and arrays of balls, and the sums of products of rounded columns.

A column of balls is rounded to fixed point, its products are summed exactly like any others, and one bound for the
whole sum is added at the end. So the radius of a sum does not grow with the number of additions.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from lmscli.algebra.ball_arrays import BallArray, quietly, two_sum
from lmscli.algebra.scope import current
from lmscli.inputs.tables.sums.limbs import BITS, Fixed, Products

_WORD = 2 * BITS
_KEPT_BITS = 104
_FIRST_PRECISION = 128  # that of a first attempt at up to 17 digits
_MOST_RANGE = 900  # in bits, between the unit of a column and its largest value
_ZERO = np.zeros(())


class Rounded(NamedTuple):
    """A column of `values`, none of which is further than `radius` from its true value."""

    values: Fixed
    radius: arb


def floats_may_serve() -> bool:
    """Return whether this is a first attempt at few digits. If floats leave a doubt, the next attempt has none."""
    return ctx.prec <= _FIRST_PRECISION and not current().magnitudes


@quietly
def as_balls(column: Fixed) -> BallArray:
    """Return the values of an exact column. They are unknown if its integers are past the range of floats."""
    limbs = column.limbs
    pairs = [limbs[start : start + 2] for start in range(0, len(limbs), 2)]
    words = [(pair[0] if len(pair) == 1 else pair[0] + (pair[1] << BITS)).astype(float) for pair in pairs]
    top = words.pop()
    high, low = two_sum(top * 2.0**_WORD, words.pop()) if words else (top, np.zeros(len(top)))
    total = BallArray(high, low, np.zeros(len(top)))
    for word in reversed(words):
        total = total.scaled(2.0**_WORD) + BallArray(word, _ZERO, _ZERO)
    return total if column.denominator == 1 else total * fmpq(1, column.denominator)


@quietly
def as_rounded(balls: BallArray, is_relative: bool = False) -> Rounded | None:
    """Round to a unit far below the largest value, or far below the least that is not zero if `is_relative`.

    The result is None if a value is unknown, or if the range is too wide. A constant gives a column of one row.
    """
    high, low = np.atleast_1d(balls.high, balls.low)
    sizes, radius = np.abs(high), float(np.max(balls.radius))
    largest = float(sizes.max())
    if not math.isfinite(largest + radius):
        return None
    least = float(sizes.min(where=sizes > 0, initial=largest)) if is_relative else largest
    # A whole number of limbs, so that the next rows are likely to get the same form.
    shift = max(-((math.frexp(least)[1] - _KEPT_BITS) // BITS) * BITS, 0)
    bits = math.frexp(largest)[1] + shift + 1
    if bits > _MOST_RANGE or shift > _MOST_RANGE:
        return None
    words = np.zeros((-(-bits // _WORD), len(high)), np.int64)
    for part in (high, low):
        rest = part * 2.0 ** (shift - _WORD * (len(words) - 1))
        for word in words[::-1]:
            nearest = np.rint(rest)
            word += nearest.astype(np.int64)
            rest -= nearest
            rest *= 2.0**_WORD
    # Each of the two parts lost at most half a unit, and a little more if it underflowed.
    return Rounded(Fixed.of_double_limbs(words, 1 << shift), arb(radius) + arb(2) ** (1 - shift))


def with_radii(sums: fmpq_mat, radii: Sequence[arb], weight_error: arb | int = 0) -> arb_mat:
    """Return balls that hold the true Gram matrix, given that of the rounded columns followed by a column of ones.

    In the weighted norm a column is off by at most radius·‖1‖, and Cauchy-Schwarz bounds each product of two vectors.
    `weight_error` bounds the relative error of each weight.
    """
    size = len(radii)
    norms = [arb(sums[index, index]).sqrt() for index in range(size + 1)]
    errors = arb_mat(size, 1, [radius * norms[size] for radius in radii])
    lengths = arb_mat(size, 1, norms[:size])
    longest = lengths + errors
    bounds = errors * longest.transpose() + lengths * errors.transpose() + longest * longest.transpose() * weight_error
    middles = arb_mat(size, size, [sums[row, column] for row in range(size) for column in range(size)])
    return middles + bounds * arb(0, 1)


def gram_of(columns: Sequence[BallArray], rows: int) -> arb_mat | None:
    """Return Σ columns[i]·columns[j] over at most a million rows, for each pair. A constant stands for every row.

    The result is None if a value is unknown, or out of the range that can be summed.
    """
    rounded = [found for column in columns if (found := as_rounded(column))]
    if len(rounded) < len(columns):
        return None
    exact = [*(each.values for each in rounded), Fixed.of_integers([1], 1)]
    products = Products(exact, exact)
    products.add(exact, exact, rows)
    return with_radii(products.total(), [each.radius for each in rounded])
