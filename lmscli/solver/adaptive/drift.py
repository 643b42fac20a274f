"""A bound on the rounding error in the taps of an LMS filter, which does not grow with the length of a stable run.

An error δ in the taps becomes (I − μ x* xᵀ) δ at the next sample, and the norm of that matrix is max(1, μ‖x‖² − 1).
So one radius for all the taps is enough, where a ball for each would widen exponentially. A stable filter may still
overshoot at a steady share of its samples. Once that has cost many bits, the norm of the product is bounded instead.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from flint import arb

_CHEAP_BITS = 128
_STRETCH_SAMPLES = 1_024
_STRETCH_BITS = 16  # of growth, which floats can follow
_SQUARINGS = 3
_FLOAT_BITS = 300  # products of three such numbers stay well within the range of floats
_UNIT_ROUNDOFF = 2.0**-53


class Overshoots(NamedTuple):
    """Some samples in integers. At each, μ x xᵀ is top/divisor times X Xᵀ, for the window X of the `inputs`.

    `inputs` start with the samples before the first. `bits` has log₂ of the norm at each place where that is above 0.
    """

    inputs: Sequence[int]
    top: int
    divisors: Sequence[int]
    bits: dict[int, float]


class Drift:
    """`radius` bounds the distance of the computed taps from the true ones.

    `growth` is the most bits by which an early rounding error may have been magnified at any sample so far.
    """

    def __init__(self) -> None:
        self.radius, self.growth = arb(0), 0.0
        self._level = 0.0  # the growth up to the latest sample
        self._restart()

    def _restart(self) -> None:
        self._carried, self._fresh, self._bits, self._length = self.radius, arb(0), 0.0, 0
        self._stretch: list[Overshoots] = []

    def add(self, rounding: arb, bits: float, samples: Overshoots | None = None) -> arb:
        """Allow for samples that round by this much and magnify by so many bits. Return a radius for all of them."""
        self._bits, self._level = self._bits + bits, self._level + bits
        self._fresh = ((self._fresh + rounding) * _power(bits)).upper()
        self.radius = widest = (self._carried * _power(self._bits) + self._fresh).upper()
        self.growth = max(self.growth, self._level)
        if samples is None or self.growth < _CHEAP_BITS:
            self._restart()
            return widest
        self._stretch.append(samples)
        self._length += len(samples.divisors)
        if self._length >= _STRETCH_SAMPLES:
            closer = min(_product_bits(self._stretch), self._bits) if self._bits else 0.0
            self.radius = (self._carried * _power(closer) + self._fresh).upper()
            self._level = max(self._level - self._bits + closer, self._bits)
            self._restart()
        return widest


def _power(bits: float) -> arb:
    """Return 2^bits, with room for the rounding of the floats that were summed for `bits`."""
    return arb(2) ** arb(bits + 1e-9 * abs(bits)) if bits else arb(1)


def _product_bits(stretch: Sequence[Overshoots]) -> float:
    """Return a bound on log₂ of the norm of the product of I − μ x xᵀ over the samples, or ∞ if floats cannot tell."""
    import numpy as np

    size = len(stretch[0].inputs) - len(stretch[0].divisors) + 1
    product, total, pending, count = np.eye(size), 0.0, 0.0, 0

    def closed() -> float:
        # Each update errs by under 4·(size + 8) roundings of (1 + μ‖x‖²)·‖product‖_F, and later ones magnify that.
        error = 16 * count * (size + 8) * math.sqrt(size) * _UNIT_ROUNDOFF * 2**pending
        scale = float(np.linalg.norm(product)) or 1.0
        gram = (product / scale).T @ (product / scale)
        power = np.linalg.matrix_power(gram, 2**_SQUARINGS)
        slack = 2 ** (_SQUARINGS + 2) * (size + 8) * _UNIT_ROUNDOFF  # the Frobenius norms of the factors are at most 1
        norm = scale * (float(np.linalg.norm(power)) + slack) ** 2.0 ** -(_SQUARINGS + 1)
        return min(math.log2(norm + error) + 1e-9, pending)

    for inputs, top, divisors, bits in stretch:
        if max(value.bit_length() for value in (top, max(divisors), max(inputs), min(inputs))) > _FLOAT_BITS:
            return math.inf
        floats = np.array(inputs, float)
        for place, divisor in enumerate(divisors):
            own = bits.get(place, 0.0)
            if pending + own > _STRETCH_BITS:
                total, product, pending, count = total + closed(), np.eye(size), 0.0, 0
            if own > _STRETCH_BITS:
                total += own
            elif divisor:
                window = floats[place : place + size]
                product -= np.outer(window, top / divisor * (window @ product))
                pending, count = pending + own, count + 1
    return total + closed()
