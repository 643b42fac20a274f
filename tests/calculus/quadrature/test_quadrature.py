"""Single integrals and sums with no closed form, against answers known by construction."""

import random

import mpmath
import pytest
import sympy
from flint import acb, arb, ctx
from sympy import Rational, atan, cos, cosh, erf, exp, factorial, log, oo, pi, sin, sqrt, tanh

from lmscli.calculus.atoms import NumericRoot, Unsolvable, pending
from lmscli.calculus.quadrature.analytic import ANALYTIC, plain
from lmscli.calculus.quadrature.asymptotics import Asymptotics
from lmscli.calculus.quadrature.compiling import constant_ball
from lmscli.calculus.quadrature.enclosures import Enclosure
from lmscli.calculus.quadrature.evaluation import computed
from lmscli.calculus.quadrature.integrals import along
from lmscli.calculus.quadrature.roots import numeric_roots, turning_points
from lmscli.errors import NoAnswer

x, k = sympy.Symbol("x", real=True), sympy.Symbol("k", integer=True)

# Each step rises from −1 to 1, so its derivative is a peak of area 2.
STEPS = [tanh, erf, lambda z: 2 * atan(z) / pi, lambda z: z / sqrt(1 + z**2)]


def worked_out(term, index, low, high):
    return computed(pending(term, index, sympy.S(low), sympy.S(high)))


def assert_right(found, truth, bits=55, is_estimated=False):
    with ctx.workprec(400):
        assert found.ball.overlaps(constant_ball(sympy.S(truth)).real)
    assert found.ball.rel_accuracy_bits() > bits
    assert is_estimated in (None, found.is_estimated)


@pytest.mark.parametrize("seed", range(8))
def test_a_narrow_peak_on_a_smooth_background_is_found(seed):
    draw = random.Random(seed)
    centre, width = Rational(draw.randrange(1, 997), 997), Rational(1, 10 ** draw.choice([3, 9, 15, 25]))
    primitive = exp(sin(x)) + STEPS[seed % 4]((x - centre) / width) / 10 ** draw.choice([0, 9])
    assert_right(worked_out(primitive.diff(x), x, 0, 1), primitive.subs(x, 1) - primitive.subs(x, 0))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_a_far_narrow_peak_on_an_infinite_range_is_found(seed):
    draw = random.Random(seed)
    centre = Rational(draw.randrange(-997, 997), 7) * 10 ** draw.choice([0, 6, 40])
    peak = (
        STEPS[seed % 4]((x - centre) * 10 ** draw.choice([0, 9]))
        .diff(x)
        .replace(tanh, lambda z: sqrt(1 - cosh(z) ** -2))
    )
    background, area = draw.choice([(exp(-(x**2)), sqrt(pi)), (1 / (1 + x**2), pi)])
    assert_right(worked_out(background + peak, x, -oo, oo), area + 2, is_estimated=None)


@pytest.mark.parametrize(
    ("integrand", "low", "high", "truth"),
    [
        (x ** Rational(-99, 100) * (1 - x) ** Rational(-1, 3), 0, 1, sympy.beta(Rational(1, 100), Rational(2, 3))),
        (log(x) * log(1 - x), 0, 1, 2 - pi**2 / 6),
        (1 / sqrt(2 - x**2), 0, sqrt(2), pi / 2),
        (log(sin(x)), 0, pi, -pi * log(2)),
        (log(abs(x - Rational(1, 3))), 0, 1, log(Rational(1, 3)) / 3 + 2 * log(Rational(2, 3)) / 3 - 1),
        (sin(x) / x, -1, 2, sympy.Si(1) + sympy.Si(2)),
        (abs(x**2 - 2) + sympy.floor(x), 0, 2, (8 * sqrt(2) - 1) / 3),
        (x ** Rational(-1, 7) / (1 + x), 0, oo, pi / sin(pi / 7)),
        (log(x) / x ** Rational(101, 100), 1, oo, 10_000),
        (exp(x - exp(x)), -oo, oo, 1),
        (x**3 / (exp(x) - 1), 0, oo, pi**4 / 15),
        (exp(-x / 10**12) * sqrt(x), 0, oo, sqrt(pi) * 10**18 / 2),
        (cos(3 * x) / (1 + x**2), -oo, oo, pi * exp(-3)),
        (sin(x) ** 2 / x**2, 0, oo, pi / 2),
        (x * cos(300 * x**2), 0, 1, sin(300) / 600),
        (cos(12 * x) * exp(-(x**2) / 2), -oo, oo, sqrt(2 * pi) * exp(-72)),
    ],
)
def test_singular_ends_heavy_tails_and_oscillation_are_proved(integrand, low, high, truth):
    assert_right(worked_out(integrand, x, low, high), truth)


def test_a_tail_with_no_bound_is_marked_as_estimated():
    assert_right(worked_out(sympy.besselk(0, x), x, 0, oo), pi / 2, is_estimated=True)


@pytest.mark.slow
def test_a_narrow_peak_is_found_where_cancelling_terms_leave_only_an_estimate():
    primitive = x**4 / (exp(x) - 1 - x - x**2 / 2) + erf(10**9 * (x - Rational(1, 70)))
    ends = Rational(1, 10**6), Rational(1)
    found = worked_out(primitive.diff(x), x, *ends)
    assert_right(found, primitive.subs(x, ends[1]) - primitive.subs(x, ends[0]), is_estimated=True)


@pytest.mark.slow
def test_a_slow_sum_of_factorials_is_found():
    assert_right(worked_out(sympy.binomial(2 * k, k) / (4**k * k), k, 1, oo), 2 * log(2), is_estimated=None)


def test_an_odd_integrand_is_exactly_zero():
    assert worked_out(sin(x) * exp(cos(x) - x**2), x, -oo, oo).ball.is_zero()


@pytest.mark.parametrize(
    ("term", "index", "low", "high"),
    [
        (exp(x) / (x - Rational(3, 7)), x, 0, 1),
        (1 / (exp(x) - x - 2), x, 0, 2),
        (exp(-x) + 1 / (10**40 * x), x, 1, oo),
        (exp(x**3 / 10**9 - x**2), x, 0, oo),
        (sin(x) / x, x, 1, oo),
        (1 / (x * log(x)), x, 2, oo),
        (x / (1 + x**2), x, -oo, oo),
        ((-1) ** k / sqrt(k), k, 1, oo),
        (2**-k + 1 / (10**40 * k), k, 1, oo),
    ],
)
def test_what_does_not_converge_absolutely_is_refused(term, index, low, high):
    with pytest.raises(NoAnswer):
        worked_out(term, index, low, high)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "low", "high", "truth"),
    [
        (k ** Rational(-11, 10), 1, oo, sympy.zeta(Rational(11, 10))),
        ((-2) ** k / (2**k * k**2), 1, oo, -(pi**2) / 12),
        (1 / (1 + k**2), -oo, oo, pi / tanh(pi)),
        (2**k / factorial(k) + 5000**k * exp(-5000) / factorial(k), 0, oo, exp(2) + 1),
        (atan(k + 1) - atan(k), 0, 10**7, atan(10**7 + 1)),
        (k**-2 + exp(-100 * (k - 10**6) ** 2), 1, oo, pi**2 / 6 + 1),
    ],
)
def test_long_and_infinite_sums_are_proved(term, low, high, truth):
    assert_right(worked_out(term, k, low, high), truth)


@pytest.mark.parametrize(
    "function",
    [sqrt(x), log(x), x ** Rational(1, 3), abs(x), sympy.floor(x), sympy.sign(x), sympy.Max(x, 0), sympy.Ei(x)]
    + [each(x + 1) for each in (sympy.asin, sympy.acos, sympy.atanh, sympy.acosh)]
    + [each(Rational(1, 2), x + shift) for each, shift in ((sympy.besselk, 0), (sympy.polylog, 1))]
    + [sympy.expint(Rational(4, 3), x), sympy.uppergamma(Rational(1, 3), x), sympy.besselj(Rational(1, 3), x)]
    + [sympy.Ci(x), sympy.atan2(x, -1), sympy.Mod(x, 1)],
)
def test_a_function_is_not_taken_as_analytic_on_its_cut_or_kink(function):
    assert not Enclosure(function, x)(acb(arb(0, 0.01), arb(0, 0.01)), analytic=True).is_finite()


@pytest.mark.parametrize(
    ("name", "order"),
    [(name, None) for name in ("erf", "erfc", "cosh", "sinh", "gamma", "zeta", "Ei", "atan", "asinh")]
    + [(name, 1.5) for name in ("expint", "uppergamma", "besselk", "besseli", "besselj")],
)
def test_an_enclosure_on_a_wide_ball_holds_the_continued_function(name, order):
    draw, compared = random.Random(name), 0
    theirs = {"uppergamma": mpmath.gammainc, "Ei": lambda z: -mpmath.e1(-z) if z.real < 0 else mpmath.ei(z)}
    function, orders = theirs.get(name) or getattr(mpmath, name), [] if order is None else [order]
    for _ in range(12):
        centre, across, up = draw.uniform(-12, 12), draw.uniform(0, 3), draw.choice([0, draw.uniform(0, 3)])
        found = plain(ANALYTIC[name](*map(acb, orders), acb(arb(centre, across), arb(0, up))))
        for side in (-0.99, 0.99) if found.is_finite() else ():
            value, compared = complex(function(*orders, mpmath.mpc(centre + side * across, 0.99 * up))), compared + 1
            assert found.overlaps(acb(value) * acb(arb(1, 1e-12), arb(0, 1e-12)))
    assert compared


@pytest.mark.parametrize(
    "function",
    [
        x**5 * sympy.erfc(x / 3) * exp(x**2 / 10),
        (1 - cos(1 / x)) * log(x) ** 2 / sqrt(1 + x),
        sympy.gamma(x + Rational(1, 2)) / sympy.gamma(x + 3),
        exp(-sqrt(x) * (2 + sin(x))) + atan(1 / x) ** 3,
        sympy.uppergamma(Rational(7, 3), x) * exp(x / 2) + sympy.Ei(-x),
        exp(-(x ** sqrt(2))) + 1 / cosh(x / 2),
    ],
)
def test_a_tail_bound_is_above_the_tail_and_near_it(function):
    with mpmath.workdps(25):
        truth = mpmath.quad(sympy.lambdify(x, function, "mpmath"), [mpmath.e**power for power in (4, 5, 6, 9, 14)])
    assert float(truth) < Asymptotics(function, x).size(arb(4)) < 1e6 * float(truth)


def test_an_interrupt_passes_through_flint():
    def interrupted(point, analytic):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        along(interrupted, arb(0), arb(1))


@pytest.mark.parametrize("digits", [3, 12, 40])
def test_both_sides_of_a_narrow_dip_are_found(digits):
    first, second = numeric_roots(exp(x) * (1 - 2 / cosh(10**digits * (x - Rational(3, 7)))), x, -oo, oo)
    with ctx.workprec(600):
        assert abs(constant_ball((second - first) * 10**digits - 2 * sympy.acosh(2))) < 1e-30


def test_a_root_beside_an_end_is_found_or_refused():
    (root,) = numeric_roots(x * exp(x) - Rational(1, 10**1000), x, sympy.S(0), sympy.S(1))
    assert abs(constant_ball(root * 10**1000 - 1)) < 1e-30
    with pytest.raises(Unsolvable):
        numeric_roots(x + sin(x) - 1 - sin(1) + Rational(1, 10**1000), x, sympy.S(0), sympy.S(1))


def test_a_triple_root_is_one_change_of_sign():
    assert numeric_roots(x - sin(x) + x**5, x, -oo, oo) == [0]


@pytest.mark.parametrize("centre", [Rational(3, 7), Rational(10**9, 7)])
def test_a_narrow_highest_peak_is_among_the_turning_points(centre):
    places = turning_points(exp(-(x**2)) + 2 / cosh(10**9 * (x - centre)), x, -oo, oo)
    assert any(abs(constant_ball(place - centre)) < 1e-15 for place in places)
    assert all(place.is_Rational or isinstance(place, NumericRoot) for place in places)
