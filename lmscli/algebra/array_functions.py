"""The elementary functions on arrays of balls, with proved radii.

Each takes its argument to within 2⁻¹⁴ of a point in a table that FLINT computed, and sums a short series from there in
ball arithmetic. The C library's logarithm and arctangent only suggest the point: if they were wrong, the result would
be unknown or wide, and never wrong. Outside a function's real domain the result is unknown.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from flint import arb, ctx, fmpq

from lmscli.algebra.ball_arrays import OUTWARD, TINY, UNIT_ROUNDOFF, BallArray, Floats, quietly

_COARSE, _FINE = 128, 256
_STEPS = _COARSE * _FINE  # in a doubling, and in a turn
_NEAR = 2.0**-14
_MOST_DOUBLINGS = 900
_NEGLIGIBLE = -600  # exp is under 2^-865 below this
_TABLE_BITS = 160


class _Series:
    """A power series whose coefficients never grow in size, for |x| ≤ 2⁻¹⁴.

    The `leading` terms are summed in balls, and the next four in floats. With c the first of those four, and in units
    of u|cx|, that loses 1 for rounding c, 1 for its sum, 1 for the product, 1 for the low part of x, and under 1 for
    all else: the inner roundings, which x scales down, and the terms that are left out, which are under x⁴·|cx|.
    """

    def __init__(self, coefficient: Callable[[int], fmpq], leading: int) -> None:
        self._leading = [BallArray.of(coefficient(power)) for power in range(leading)]
        self._tail = [float(BallArray.of(coefficient(leading + power)).high) for power in range(4)]

    @quietly
    def at(self, x: BallArray) -> BallArray:
        """Return the sum at x, which is unknown where x may be too large."""
        tail = self._tail[-1] * x.high
        for coefficient in self._tail[-2::-1]:
            tail += coefficient
            tail *= x.high
        size = x.upper_size()
        radius = (5 * UNIT_ROUNDOFF * size + 2 * x.radius) * (abs(self._tail[0]) * OUTWARD) + TINY
        total = BallArray(tail, np.zeros(()), np.where(size <= _NEAR, radius, np.nan)) + self._leading[-1]
        for constant in self._leading[-2::-1]:
            total = total * x + constant
        return total


_EXP = _Series(lambda k: fmpq(1, math.factorial(k)), 3)
_LOG_RATIO = _Series(lambda k: fmpq((-1) ** k, k + 1), 2)  # log(1 + x)/x
_COS = _Series(lambda k: fmpq((-1) ** k, math.factorial(2 * k)), 2)  # cos(√x)
_SINC = _Series(lambda k: fmpq((-1) ** k, math.factorial(2 * k + 1)), 2)  # sin(√x)/√x

with ctx.workprec(_TABLE_BITS):
    _LOG_STEP = BallArray.of(arb(2).log() / _STEPS)
    _ANGLE_STEP = BallArray.of(2 * arb.pi() / _STEPS)
    _PER_LOG_2, _PER_LOG_10 = (BallArray.of(1 / arb(base).log()) for base in (2, 10))
    _DEGREE = BallArray.of(arb.pi() / 180)


def _on_grids(function: Callable[[fmpq], arb]) -> tuple[BallArray, BallArray]:
    """Return the function at the coarse part and at the fine part of each k/_STEPS from 0 up to 1."""
    with ctx.workprec(_TABLE_BITS):
        coarse = BallArray.of_each([function(fmpq(k, _COARSE)) for k in range(_COARSE)])
        fine = BallArray.of_each([function(fmpq(k, _STEPS)) for k in range(_FINE)])
    places = np.arange(_STEPS)
    return coarse.take(places // _FINE), fine.take(places % _FINE)


@cache
def _powers_of_two() -> BallArray:
    coarse, fine = _on_grids(lambda share: arb(2) ** share)
    return coarse * fine


@cache
def _sines() -> BallArray:
    coarse_sine, fine_sine = _on_grids(lambda share: arb.sin_pi_fmpq(2 * share))
    coarse_cosine, fine_cosine = _on_grids(lambda share: arb.cos_pi_fmpq(2 * share))
    return coarse_sine * fine_cosine + coarse_cosine * fine_sine


def _nearest_steps(guess: Floats, most: float) -> tuple[BallArray, np.ndarray]:
    """Return integers near the guesses, as balls and as int64. Where a guess is NaN or past `most`, any will do."""
    steps = np.fmin(np.fmax(np.rint(guess), -most), most)
    return BallArray(steps, np.zeros(()), np.zeros(())), steps.astype(np.int64)


def _two_to(steps: np.ndarray) -> BallArray:
    """Return 2^(steps/_STEPS)."""
    return _powers_of_two().take(steps & (_STEPS - 1)).scaled(np.ldexp(1.0, (steps // _STEPS).astype(np.int32)))


@quietly
def exp(x: BallArray) -> BallArray:
    """Return eˣ. It is unknown above about 10²⁷⁰, and below 10⁻²⁶⁰ it is a ball around zero."""
    nearest, steps = _nearest_steps(x.high / _LOG_STEP.high, _MOST_DOUBLINGS * _STEPS)
    value = _two_to(steps) * _EXP.at(x - nearest * _LOG_STEP)
    if (is_negligible := x.high / OUTWARD + x.radius < _NEGLIGIBLE).any():
        return BallArray(*np.array([0, 0, 2.0**-860])).where(is_negligible, value)
    return value


@quietly
def log(x: BallArray) -> BallArray:
    """Return the natural logarithm."""
    nearest, steps = _nearest_steps(np.log(x.high) / _LOG_STEP.high, _MOST_DOUBLINGS * _STEPS)
    excess = x * _two_to(-steps) - 1
    return nearest * _LOG_STEP + excess * _LOG_RATIO.at(excess)


@quietly
def _turned_sines(x: BallArray, quarters: Sequence[int]) -> list[BallArray]:
    """Return sin(x + q·π/2) for each q of the quarters."""
    nearest, steps = _nearest_steps(x.high / _ANGLE_STEP.high, 2.0**52)
    rest = x - nearest * _ANGLE_STEP
    square = rest * rest
    cosine, sine = _COS.at(square), rest * _SINC.at(square)

    def tabled(turn: int) -> BallArray:
        return _sines().take((steps + turn * (_STEPS // 4)) & (_STEPS - 1))

    return [tabled(turn) * cosine + tabled(turn + 1) * sine for turn in quarters]


def sin(x: BallArray) -> BallArray:
    """Return the sine. It is unknown past about 10¹²."""
    return _turned_sines(x, [0])[0]


def cos(x: BallArray) -> BallArray:
    """Return the cosine. It is unknown past about 10¹²."""
    return _turned_sines(x, [1])[0]


def tan(x: BallArray) -> BallArray:
    """Return the tangent."""
    sine, cosine = _turned_sines(x, [0, 1])
    return sine / cosine


@quietly
def atan(x: BallArray) -> BallArray:
    """Return the arctangent, as a guess y plus atan(t), where t = tan(atan(x) − y) and |atan(t) − t| ≤ |t|³."""
    guess = BallArray.of_floats(np.clip(np.arctan(x.high), -math.pi / 2, math.pi / 2))
    sine, cosine = _turned_sines(guess, [0, 1])
    along = cosine + x * sine
    rest = (x * cosine - sine) / along
    size = rest.upper_size()
    # Only where `along` is positive is the guess within a right angle of the answer.
    radius = np.where(along.high > 0, (rest.radius + size * size * size) * OUTWARD, np.nan)
    return guess + BallArray(rest.high, rest.low, radius)


def power(base: BallArray, exponent: BallArray) -> BallArray:
    """Return a power of a positive base. For an integer exponent, `**` is quicker and takes any base."""
    return exp(exponent * log(base))


def _tanh(x: BallArray) -> BallArray:
    signs = np.copysign(1.0, x.high)
    decay = exp(x.scaled(-2 * signs))
    return ((1 - decay) / (1 + decay)).scaled(signs)


def _asinh(x: BallArray) -> BallArray:
    signs = np.copysign(1.0, x.high)
    return log(x.scaled(signs) + (x * x + 1).sqrt()).scaled(signs)


# By their names in the table of functions. Each takes one argument.
ARRAY_FUNCTIONS: dict[str, Callable[[BallArray], BallArray]] = {
    "abs": abs,
    "sqrt": BallArray.sqrt,
    "exp": exp,
    "expm1": lambda x: exp(x) - 1,
    "log": log,
    "log1p": lambda x: log(x + 1),
    "log2": lambda x: log(x) * _PER_LOG_2,
    "log10": lambda x: log(x) * _PER_LOG_10,
    "sin": sin,
    "cos": cos,
    "tan": tan,
    "cot": lambda x: 1 / tan(x),
    "sec": lambda x: 1 / cos(x),
    "csc": lambda x: 1 / sin(x),
    "atan": atan,
    "asin": lambda x: atan(x / ((1 - x) * (1 + x)).sqrt()),
    "acos": lambda x: atan(((1 - x) / (1 + x)).sqrt()).scaled(2.0),
    "radians": lambda x: x * _DEGREE,
    "degrees": lambda x: x / _DEGREE,
    "sinh": lambda x: (exp(x) - exp(-x)).scaled(0.5),
    "cosh": lambda x: (exp(x) + exp(-x)).scaled(0.5),
    "tanh": _tanh,
    "asinh": _asinh,
    "acosh": lambda x: log(x + ((x - 1) * (x + 1)).sqrt()),
    "atanh": lambda x: log((1 + x) / (1 - x)).scaled(0.5),
}
