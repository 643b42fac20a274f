"""Where an integrand in several variables can be large and has fine detail, so that a rule must have nodes there."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lmscli.calculus.quadrature.intervals import Array, BoxEvaluator, as_float
from lmscli.calculus.quadrature.nesting import Dimension, Leaf

FARTHEST = 1e30
_NEAREST = 1e-36  # to an end at 0
NEGLIGIBLE = 1e-17  # the share of the integral, in one box
_LONG = 4  # a side's length, on a scale that is logarithmic far from 0
_MOST_BOXES = 300_000
_MOST_AT_ONCE = 20_000
_MOST_ROUNDS = 600


class Survey(NamedTuple):
    """Boxes on each of which the integrand is smooth, as d × n arrays.

    A box's `stake` along an axis is the share of the integral that a rule with no node in that side could get wrong.
    `unresolved` is the share in boxes that could not be made smooth, as at a pole or along a jump.
    """

    axes: tuple[Dimension, ...]
    low: Array
    high: Array
    stake: Array
    unresolved: float


def surveyed(leaf: Leaf, size: float) -> Survey:
    """Return the boxes that result from bisecting until each is smooth, or negligible beside `size`.

    `size` is an estimate of the integral of the absolute value.
    """
    indexes, integrand = [axis.index for axis in leaf.axes], leaf.extended()
    is_sum = np.array([[bool(index.is_integer)] for index in indexes])
    low, high = (np.array(ends)[:, None] for ends in zip(*map(_extent, leaf.axes), strict=True))
    depth = np.zeros(low.shape)
    inherited = np.full(low.shape, -np.inf)  # all masses are logarithms
    total, proved, count = np.log(size), -np.inf, 0
    done: list[tuple[Array, Array, Array]] = []
    unresolved = -np.inf
    for round_number in range(_MOST_ROUNDS):
        value = BoxEvaluator(indexes, low, high).of(integrand)
        volume = np.log(np.where(is_sum, high - low + 1, high - low)).sum(axis=0)
        mass, least = value.most + volume, value.least + volume
        mass = np.where(np.isnan(mass), np.inf, mass)
        total = max(total, np.logaddexp(proved, np.logaddexp.reduce(np.where(least < np.inf, least, -np.inf))))
        # Where floating point overflows, the rule sees nothing of what is there.
        largest = np.where(np.isfinite(value.samples), np.abs(value.samples), -1).max(axis=0)
        is_lost = (largest < 0) | (np.log(2 * largest) < value.least)
        rough = np.where(is_lost, np.maximum(value.rough, (1 + value.shares) / 4), np.nan_to_num(value.rough, nan=1))
        # Each term of a sum is computed, so it matters only that none is left out, or that they are told apart.
        is_long = is_sum & (high - low > np.maximum(np.minimum(abs(low), abs(high)) / 4, 16))
        rough = np.where(is_long, np.maximum(rough, 0.4), rough)
        matters = np.where(is_sum & ~is_long & ~is_lost, 0, rough).max(axis=0)
        at_risk = np.where(matters > 0, mass + np.log(matters), -np.inf)
        middle = np.array([_middle(axis, *ends) for axis, *ends in zip(leaf.axes, low, high, strict=True)])
        can_split = np.where(is_sum, low < high, (low < middle) & (middle < high) & (high - low > _NEAREST))
        # A long side is cut first, or its far end would make the others seem to need it. Rough ones take turns.
        length = np.arcsinh(high) - np.arcsinh(low)
        is_rough = rough > rough.max(axis=0) / 4
        is_first = (length > _LONG) | ((length > _LONG / 8) & is_rough)
        axis = np.where(
            can_split, np.where(is_first, 1 + length, np.where(is_rough, 1 / (1 + depth), rough / 1e6)), -1
        ).argmax(axis=0)
        # What is unbounded in the least of boxes is a singular point, whose weight shows in the boxes around it.
        is_singular = (mass == np.inf) & (np.where(can_split, rough, 0).max(axis=0) == 0)
        mass[is_singular] = at_risk[is_singular] = -np.inf
        count += len(mass)
        is_split = (at_risk > total + np.log(NEGLIGIBLE)) & (np.where(can_split, rough, 0).max(axis=0) > 0)
        is_split &= count < _MOST_BOXES and round_number + 1 < _MOST_ROUNDS
        if is_split.sum() > _MOST_AT_ONCE:
            is_split[np.argsort(np.where(is_split, -at_risk, np.inf))[_MOST_AT_ONCE:]] = False
        kept = ~is_split
        done.append((low[:, kept], high[:, kept], np.where(is_sum, mass, np.minimum(inherited, mass))[:, kept]))
        unresolved = np.logaddexp(unresolved, np.logaddexp.reduce(at_risk[kept]))
        proved = np.logaddexp(proved, np.logaddexp.reduce(np.where(least < np.inf, least, -np.inf)[kept]))
        if not is_split.any():
            break
        is_cut = np.arange(len(indexes))[:, None] == axis
        inherited = np.tile(np.where(is_cut, at_risk, inherited)[:, is_split], 2)
        depth = np.tile((depth + is_cut)[:, is_split], 2)
        lows = low, np.where(is_cut, np.where(is_sum, middle + 1, middle), low)
        highs = np.where(is_cut, middle, high), high
        low, high = (np.hstack([ends[:, is_split] for ends in pair]) for pair in (lows, highs))
    low, high, stake = (np.hstack(arrays) for arrays in zip(*done, strict=True))
    return Survey(
        leaf.axes,
        low,
        high,
        np.minimum(np.nan_to_num(np.exp(stake - total)), 1),
        float(np.nan_to_num(np.exp(unresolved - total))),
    )


def _extent(axis: Dimension) -> tuple[float, float]:
    low, high = (
        sign * FARTHEST if end.free_symbols else as_float(end) for end, sign in ((axis.low, -1), (axis.high, 1))
    )
    low, high = max(low, -FARTHEST), min(high, FARTHEST)
    if axis.index.is_integer:
        return low, high
    return low or _NEAREST, np.nextafter(high, 0)


def _middle(axis: Dimension, low: Array, high: Array) -> Array:
    """Bisect in a logarithmic scale towards each end, and evenly where the box is short."""
    if axis.index.is_integer or axis.low != 0:
        middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
    elif axis.high == 1:
        middle = special.expit((special.logit(low) + special.logit(high)) / 2)
    else:
        middle = np.sqrt(low * high)
    room = np.minimum(abs(low), abs(1 - high) if axis.high == 1 else abs(high))
    middle = np.where(high - low < room / 4, low + (high - low) / 2, middle)
    return np.clip(np.floor(middle), low, high - 1) if axis.index.is_integer else middle
