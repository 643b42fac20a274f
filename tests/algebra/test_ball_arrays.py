"""Arrays of double-double balls hold the true values, which mpmath and exact fractions give, and are narrow."""

import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq

from lmscli.algebra.array_functions import ARRAY_FUNCTIONS, log, power
from lmscli.algebra.ball_arrays import BallArray, two_sum

EDGES = [0, 5e-324, 1e-310, 1e-300, 1e-170, 1e-17, 0.5, 1, 1 + 2**-52, 1 - 2**-53, 2, np.pi, np.pi / 2, 599, 601, 710]
EDGES += [1e9, 1e12, 3e15, 2.0**63, 1e155, 1e300, 1.7e308]
ORACLES = {"abs": abs, "log2": lambda x: mpmath.log(x, 2)}


def balls(highs, seed, width=0.0):
    """With low parts as large as they can be, and radii of this relative width."""
    generator, highs = np.random.default_rng(seed), np.array(highs, float)
    lows = highs * 2.0**-53 * generator.choice([-1, 0, 1], len(highs)) * generator.uniform(0.5, 1, len(highs))
    return BallArray(*two_sum(highs, lows), np.abs(highs) * width)


def points(array, row, number=Fraction):
    """The ends and the middle of a ball."""
    high, low, radius = (number(float(part[row])) for part in (array.high, array.low, array.radius))
    return {high + low + side * radius for side in (-1, 0, 1)}


def holds(array, row, true, number=Fraction):
    return min(points(array, row, number)) <= true <= max(points(array, row, number))


@pytest.mark.parametrize("width", [0, 1e-25, 0.3, 2])
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic_holds_the_exact_result(operation, width):
    generator = np.random.default_rng(0)
    usual, edges = generator.normal(size=150), [x for x in EDGES if x < 1e305]
    lefts = [*usual, *usual[:50], *generator.choice(edges, 100), *-generator.choice(edges, 30)]
    rights = [*usual[::-1], *usual[:50], *generator.choice(edges, 130)]
    left, right = balls(lefts, 1, width), balls(rights, 2, width)
    result = operation(left, right)
    for row in np.flatnonzero(result.is_known):
        assert abs(result.low[row]) <= 2.0**-53 * abs(result.high[row])
        assert all(holds(result, row, operation(a, b)) for a in points(left, row) for b in points(right, row))
    if not width:
        assert (result.radius[:150] < 2.0**-100 * (1 + np.abs(result.high[:150]))).all()


def test_a_divisor_that_may_be_zero_and_an_overflow_are_unknown():
    assert not (1 / balls([0, 1, -3], 0, 1.5)).is_known.any()
    huge = BallArray.of_floats(np.array([1.7e308, np.inf, np.nan]))
    assert not any(each.is_known.any() for each in (huge + huge, huge * 2, huge.scaled(2.0), huge * huge * 0))


@pytest.mark.parametrize("width", [0, 1e-20, 1e-6])
@pytest.mark.parametrize("name", ARRAY_FUNCTIONS)
def test_functions_hold_the_true_value(name, width):
    generator = np.random.default_rng(3)
    usual = generator.uniform(0.05, 0.95, 25) + (name == "acosh")
    wide = generator.normal(size=15) * 10.0 ** generator.integers(-3, 4, 15)
    x = balls([*usual, *wide, *(sign * each for each in EDGES[:-1] for sign in (1, -1) if not width)], 4, width)
    result, oracle = ARRAY_FUNCTIONS[name](x), ORACLES.get(name) or getattr(mpmath, name)
    with mpmath.workprec(1200 if not width else 200):
        for row in np.flatnonzero(result.is_known):
            for true in map(oracle, points(x, row, mpmath.mpf)):
                assert not mpmath.im(true) and holds(result, row, true, mpmath.mpf), x.high[row]
    if not width:
        assert (result.radius[:25] < 2.0**-94 * (1 + result.high[:25] ** 2)).all()


def test_a_wrong_guess_from_the_c_library_gives_no_wrong_value(monkeypatch):
    monkeypatch.setattr(np, "log", lambda x: np.log2(x) * 0.69)
    result = log(BallArray.of_floats(np.array([1.001, 50.0])))
    assert result.ball(0).contains(arb(1.001).log())
    assert result.is_known.tolist() == [True, False]


def test_powers_and_constants():
    x = BallArray.of_each([fmpq(7, 3), fmpq(-2, 7), fmpq(10) ** 400])
    assert (x**-5).ball(1).contains(fmpq(-7, 2) ** 5)
    assert (x**0).ball(0).contains(1)
    root = power(x, BallArray.of(fmpq(1, 3)))
    assert (root**3).ball(0).contains(fmpq(7, 3))
    assert root.is_known.tolist() == [True, False, False]
