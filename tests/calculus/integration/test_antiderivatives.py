"""Each antiderivative F satisfies F′ = f, and each definite integral and sum agrees with mpmath or with its terms."""

import mpmath
import pytest
import sympy
from sympy import Rational, atan, cos, erf, exp, log, oo, sin, sqrt

from lmscli.calculus.atoms import Diverges, NoClosedForm, variable
from lmscli.calculus.integration.antiderivatives import antiderivative, of_sinusoids, of_trigonometric_quotient
from lmscli.calculus.integration.integrals import integral
from lmscli.calculus.integration.products import Interval, products
from lmscli.calculus.integration.sums import summed

x, k = variable("x"), variable("k", integer=True)
THIRD, HALF = Rational(1, 3), Rational(1, 2)
UNIT = Interval(x, sympy.S.Zero, sympy.S.One, ())

RULES = {
    "polynomial": (antiderivative, 3 * x**4 - x + 2),
    "damped polynomial": (antiderivative, (x**3 + 1) * exp(-2 * x)),
    "power of a line": (antiderivative, x**2 * (2 * x + 1) ** THIRD),
    "logarithm": (antiderivative, x / (3 - x)),
    "incomplete gamma": (antiderivative, x**THIRD * exp(-3 * x)),
    "exponential integral": (antiderivative, exp(-x) / (x + 1) ** 2),
    "Gaussian": (antiderivative, (x**3 + x**2) * exp(-(x**2) + x)),
    "partial fractions": (antiderivative, (x**3 + 1) / ((x + 2) ** 2 * (x + 3))),
    "quadratic with no root": (antiderivative, (x + 5) / (x**2 + x + 1) ** 2),
    "quadratic with surd roots": (antiderivative, 1 / (x**2 - 2)),
    "root of a quadratic": (antiderivative, x**2 * sqrt(1 + x**2)),
    "root of a concave quadratic": (antiderivative, x**2 / sqrt(4 - x**2)),
    "over a root": (antiderivative, (x + 1) / (2 + x**2) ** Rational(5, 2)),
    "binomial": (antiderivative, (x + 1) ** THIRD / (2 - x) ** Rational(7, 3)),
    "damped sinusoid": (of_sinusoids, x**2 * exp(-x) * sin(3 * x + 1)),
    "product of sinusoids": (of_sinusoids, sin(x) ** 2 * cos(2 * x)),
    "trigonometric quotient": (of_trigonometric_quotient, sin(x) ** 2 / cos(x) ** 3),
}


@pytest.mark.parametrize(("rule", "integrand"), RULES.values(), ids=RULES)
def test_the_derivative_of_an_antiderivative_is_the_integrand(rule, integrand):
    gap = sum(rule(term, UNIT) for term in products(integrand, UNIT)).diff(x) - integrand
    assert all(abs(gap.evalf(30, subs={x: point})) < 1e-25 for point in (Rational(1, 7), Rational(9, 11)))


@pytest.mark.parametrize(
    ("integrand", "low", "high"),
    [
        (x**THIRD * exp(-2 * x), 0, oo),
        (x**THIRD * (1 - x) ** HALF, 0, 1),
        (x * log(x) * exp(-x), 0, oo),
        (exp(-(x**2)) * erf(2 * x + 1), -oo, oo),
        (x**2 * exp(-(x**2)) * cos(3 * x), -oo, oo),
        (x * atan(x), 0, 2),
        (x**2 * exp(-(x**3)), 0, oo),
        (1 / ((x + 1) * (x + 2)), 0, oo),
    ],
    ids=str,
)
def test_a_definite_integral_agrees_with_quadrature(integrand, low, high):
    found = integral(integrand, Interval(x, sympy.S(low), sympy.S(high), ()))
    plain = sympy.Symbol("y")
    expected = mpmath.quad(sympy.lambdify(plain, integrand.subs(x, plain), "mpmath"), [float(low), float(high)])
    assert float(found) == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize(("integrand", "high"), [(1 / x, 1), (x / (1 + x**2), oo), (exp(x), oo)], ids=str)
def test_a_divergent_integral_has_no_value(integrand, high):
    with pytest.raises(Diverges):
        integral(integrand, Interval(x, sympy.S.Zero, sympy.S(high), ()))


def test_an_integral_beyond_the_rules_is_left_open():
    with pytest.raises(NoClosedForm):
        integral(exp(sin(x)), UNIT)


@pytest.mark.parametrize(
    ("term", "last"),
    [
        (k**3 - 2 * k, 70),
        (k**2 * THIRD**k, 70),
        (k**2 * THIRD**k, oo),
        (HALF**k / (k + 1), oo),
        (k * 2**k / sympy.factorial(k), oo),
        (k * sympy.binomial(70, k) * THIRD**k, 70),
    ],
    ids=str,
)
def test_a_sum_agrees_with_its_terms(term, last):
    found = summed(term, Interval(k, sympy.S.Zero, sympy.S(last), ()))
    assert float(found) == pytest.approx(float(sum(term.subs(k, each) for each in range(71))), rel=1e-14)
