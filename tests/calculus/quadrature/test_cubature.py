"""Integrals and sums within each other, and the floating-point functions that they use."""

import random
from itertools import product

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Rational, atan, cosh, exp, factorial, oo, pi, sin, sqrt

from lmscli.calculus.atoms import Pending, pending
from lmscli.calculus.quadrature.compiling import constant_ball
from lmscli.calculus.quadrature.evaluation import computed
from lmscli.calculus.quadrature.floats import FUNCTIONS
from lmscli.calculus.quadrature.intervals import BoxEvaluator
from lmscli.errors import LimitError, NoAnswer

x, y, z = sympy.symbols("x y z", real=True)
m, n = sympy.symbols("m n", integer=True)
SQUARE, PLANE = [(y, 0, 1), (x, 0, 1)], [(y, -oo, oo), (x, -oo, oo)]
SMOOTH = (1 + x * y) * exp(x * y)  # its integral over the square is e − 1


@pytest.fixture(autouse=True)
def small_grids(monkeypatch):
    """A peak that rounding blurs never settles to 13 digits, and would use up every point allowed."""
    monkeypatch.setattr("lmscli.calculus.quadrature.cubature._MOST_POINTS", 4 * 10**6)
    monkeypatch.setattr("lmscli.calculus.quadrature.survey._MOST_BOXES", 30_000)


def worked_out(term, axes):
    for axis in axes:
        term = pending(term, *map(sympy.S, axis))
    assert any(part.args[0].has(Pending) for part in term.atoms(Pending))
    return computed(term)


def assert_right(found, truth, bits=14):
    assert found.is_estimated
    assert found.ball.overlaps(constant_ball(sympy.S(truth)).real)
    assert found.ball.rel_accuracy_bits() > bits


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_spot_or_strip_is_found(seed):
    draw = random.Random(seed)
    a, b = (Rational(draw.randrange(100, 900), 997) for _ in range(2))
    slope = 10 ** (9 if seed < 2 else 5)
    across, along = (slope / (pi * cosh(slope * offset)) for offset in (x - a, y - b))
    assert_right(worked_out(SMOOTH + across * (along if seed % 2 else 2 * y), SQUARE), exp(1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "axes", "truth"),
    [
        (
            exp(-(x**2) - y**2 - x * y) + exp(-((x - 3000) ** 2) - (y + 70) ** 4),
            PLANE,
            2 * pi / sqrt(3) + 2 * sqrt(pi) * sympy.gamma(Rational(5, 4)),
        ),
        (y**2 * exp(-(x**2) - 10**8 * (y - x) ** 2), PLANE, pi * (1 + Rational(1, 10**8)) / (2 * 10**4)),
        (1 / sqrt(x - y) / sqrt(y), [(y, 0, x), (x, 0, 1)], pi),
        ((1 + x + y) ** Rational(-7, 2), [(y, 0, oo), (x, 0, oo)], Rational(4, 15)),
        (x**n * exp(-2 * x) * n / factorial(n), [(n, 0, oo), (x, 0, oo)], 1),
        ((m + 1) ** n / (factorial(n) * factorial(m)), [(n, 0, oo), (m, 0, oo)], exp(1 + exp(1))),
        ((1 + m * n * 2**300 * exp(-100 * (n - 300) ** 2)) / 2 ** (m + n), [(m, 0, oo), (n, 0, oo)], 604),
    ],
)
def test_far_humps_ridges_singular_ends_and_heavy_tails(term, axes, truth):
    assert_right(worked_out(term, axes), truth)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "axes"),
    [
        (SMOOTH + 10**6 / cosh(10**6 * (x - y - Rational(1, 7))), SQUARE),
        (SMOOTH + 10**20 / cosh(10**20 * (x - Rational(1, 7))), SQUARE),
        (SMOOTH + 10**30 * exp(-(10**60) * (y - x / 2 - Rational(1, 7)) ** 2), SQUARE),
        (SMOOTH + 10**30 * exp(-(10**60) * (y - Rational(1, 7)) ** 2), SQUARE),
        (SMOOTH / (x - y - Rational(1, 7)), SQUARE),
        (exp(-m * n - m - n) + exp(-m - (n - 10**6) ** 2), [(m, 0, oo), (n, 0, oo)]),
    ],
)
def test_detail_that_no_grid_can_reach_is_refused(term, axes):
    with pytest.raises(NoAnswer):
        worked_out(term, axes)


@pytest.mark.slow
def test_a_narrow_slab_in_a_cube_is_found(monkeypatch):
    monkeypatch.undo()
    term = (x + y + z) ** 2 + 10**4 / (pi * cosh(10**4 * (x - Rational(3, 7))))
    assert_right(worked_out(term, [(z, 0, 1), *SQUARE]), Rational(7, 2))


def test_a_sum_of_too_many_terms_names_the_limit():
    with pytest.raises(LimitError, match="the limit is"):
        worked_out(sqrt(m + n), [(m, 1, 9000), (n, 1, 9000)])


@pytest.mark.parametrize(
    "expr",
    [
        sin(3 * x) * atan(x * y) - (x - y) ** 3,
        exp(x * y) / (1 + cosh(x)) ** 2 + sympy.log(1 + y**2),
        sympy.erfc(x) * sympy.gamma(abs(y) + 1) / (x - 5),
        sympy.tan(x / 9) * sympy.floor(y) + abs(x) ** y,
    ],
)
def test_a_range_holds_the_values_in_its_box(expr):
    draw = np.random.default_rng(0)
    low = draw.uniform(-4, 4, (2, 500))
    high = low + draw.exponential(0.5, low.shape)
    values = sympy.lambdify((x, y), expr, "scipy")(*draw.uniform(low, high))
    with np.errstate(all="ignore"):
        found = BoxEvaluator([x, y], low, high).of(expr)
    assert ((found.low <= values + 1e-9) & (values - 1e-9 <= found.high)).all()
    assert np.isfinite(found.high - found.low).mean() > 0.8


SIZES = [1e-30, 1e-6, 0.3, 0.999, 1, 1.001, 2, 2.5, 7, 25.5, 160]
NUMBERS = [0, *SIZES, *(-size for size in SIZES)]
ORDERS = [-7, -2.5, -1, -1e-9, 0, 0.3, 1 - 1e-9, 1, 1.5, 2, 3 + 1e-7, 12, 40.5]
REFERENCES = {
    **{name: (getattr(mpmath, name), [NUMBERS]) for name in FUNCTIONS if name.islower() and hasattr(mpmath, name)},
    "Ei": (mpmath.ei, [NUMBERS]),
    "Pow": (mpmath.power, [NUMBERS, ORDERS]),
    "expint": (mpmath.expint, [ORDERS, SIZES]),
    "uppergamma": (lambda a, t: t**a * mpmath.expint(1 - a, t), [ORDERS, SIZES]),
    "polygamma": (mpmath.polygamma, [[0, 1, 2, 5], [*SIZES, -0.3, -2.5]]),
    "beta": (mpmath.beta, [[*SIZES, -0.3, -2.5], [0.4, 1, 7.2, 160]]),
    "binomial": (mpmath.binomial, [[-3, -2.5, 0, 0.3, 7, 25.5, 160], [0, 1, 2, 2.25, 9, 80]]),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_on_floats_agrees_with_mpmath_wherever_it_is_real(name):
    reference, grids = REFERENCES[name]
    points = list(product(*grids))
    with np.errstate(all="ignore"):
        found = FUNCTIONS[name](*np.array(points, float).T)
    for point, value in zip(points, found, strict=True):
        try:
            with mpmath.workdps(40):
                truth = reference(*map(mpmath.mpf, point))
        except (ValueError, ZeroDivisionError):
            truth = mpmath.inf
        if mpmath.im(truth) or not abs(truth) < 1e300:
            assert not abs(value) < 1e300, point
        else:
            assert value == pytest.approx(float(mpmath.re(truth)), rel=5e-13, abs=1e-300), point
