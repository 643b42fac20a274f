"""A mean is given only if that of the absolute value is finite."""

import mpmath
import pytest

from lmscli.errors import NoAnswer
from tests.probability.asking import ask, is_exactly
from tests.support import floats, solved

SQUARE = "X, Y ~ Uniform(0, 1)"
CAUCHY = "X ~ Uniform(-pi/2, pi/2); Y = tan(X)"
HEAVY = "X ~ Density(1/X^2, X > 1); Y ~ Uniform(-X, X)"
STUDENT = "T ~ Gamma(1/2, rate=1); X, Y ~ Normal(0, var=1/T); Z ~ Normal(0, 1)"


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("X ~ Geometric(1/2)", "E[(-2)^X/X^2]", "-pi^2/12"),
        (SQUARE, "E[(X - Y)/(X + Y)^2]", "0"),
    ],
)
def test_terms_of_both_signs_are_summed_if_their_sizes_converge(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "query"),
    [
        (SQUARE, "E[(X - Y)/(X + Y)^3]"),
        ("Y, X ~ Uniform(0, 1)", "E[(X - Y)/(X + Y)^3]"),
        (SQUARE, "E[(X^2 - Y^2)/(X^2 + Y^2)^2]"),
        (SQUARE, "E[(X - Y)/(X + Y)^3 | X < 1/2]"),
        (SQUARE + "; Z ~ Bernoulli(1 - X)", "E[(X - Y)/(X + Y)^3 | Z = 1]"),
        ("X ~ Geometric(1/2)", "E[(-2)^X/X]"),
        ("X ~ Mass(c/X^2, X >= 1)", "E[(-1)^X*X]"),
        ("X ~ Poisson(1)", "E[(-1)^X*factorial(X)/(X + 1)]"),
        (CAUCHY, "E[Y]"),
    ],
)
def test_a_mean_needs_absolute_convergence(model, query):
    with pytest.raises(NoAnswer, match="does not exist"):
        ask(model, query)


@pytest.mark.parametrize(
    ("model", "missing", "present"),
    [(HEAVY, "E[Y]", "E[Y | X < 3]"), (STUDENT, "E[X | Z]", "E[X | T]"), (STUDENT, "E[X + Z | Z = 1]", "E[X | Y = 1]")],
)
def test_an_inner_mean_of_zero_does_not_hide_a_heavy_tail(model, missing, present):
    assert is_exactly(ask(model, present), "0")
    with pytest.raises(NoAnswer, match="does not exist"):
        ask(model, missing)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("(exp(-X) - exp(-2X))/X", lambda x: (mpmath.exp(-x) - mpmath.exp(-2 * x)) / x),
        ("(1 - exp(-X))/X", lambda x: -mpmath.expm1(-x) / x),
        ("exp(-X)*log(X)", lambda x: mpmath.exp(-x) * mpmath.log(x)),
        ("(exp(-X) - exp(-2X))/X^(4/3)", lambda x: -mpmath.exp(-x) * mpmath.expm1(-x) / mpmath.cbrt(x) ** 4),
    ],
)
def test_poles_that_cancel_leave_a_finite_part(formula, function):
    with mpmath.workdps(30):
        area = float(mpmath.quad(function, [0, 1]))
    assert float(ask("X ~ Uniform(0, 1)", f"E[{formula}]")) == pytest.approx(area, rel=1e-12)


def test_a_pole_in_disguise():
    found = ask("X ~ Uniform(0, log(2) + log(5))", "E[(exp(X) - 10)/(X - log(10))]")
    end = mpmath.log(10)
    assert float(found) == pytest.approx(float(mpmath.quad(lambda u: -10 * mpmath.expm1(-u) / u, [0, end]) / end))


def test_an_incomplete_gamma_function_at_zero():
    assert "uppergamma(a, 0)" not in ask("X ~ Gamma(a, rate=1)", "P(X < 1)").text()
    for model in ("X ~ Exponential(rate=1)", "X ~ Gamma(1/3, rate=1)"):
        with pytest.raises(NoAnswer, match="infinite"):
            ask(model, "E[1/X | X < 1]")


def test_independent_factors_need_no_caution():
    found = solved("expect --model 'T ~ Density(c*exp(-T^4)); W ~ Any(mean=0, var=1)' --of 'E[T*W]'")
    assert (floats(found["values"]), found["notes"]) == ([0], [])
