"""Boundaries, single points and far tails, where a general rule is easily wrong."""

import mpmath
import pytest
from scipy import stats

from lmscli.errors import NoAnswer
from tests.probability.asking import ask, estimated, is_exactly
from tests.support import exact, floats, solved

NORMAL = "X, Y ~ Normal(0, 1)"
SQUARE = "X, Y ~ Uniform(0, 1)"
COUNT = "X ~ DiscreteUniform(0, 40)"
SPIKE = "B ~ Bernoulli(1/2); X ~ Normal(0, 1); Y = if(B = 1, X, a)"


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        (NORMAL, "P(X = 1 | X^2 = 1)", "1/2"),
        (SQUARE, "P(X = 1/2 | max(X, Y) = 1/2)", "1/2"),
        (SQUARE, "P(X <= t | max(X, Y) = t)", "1"),
        (COUNT, "P(cos(pi*X/10) = 1)", "3/41"),
        (COUNT, "P(2^X >= 1 + X)", "1"),
        (COUNT, "P(2^X > 1 + X)", "39/41"),
        (COUNT, "P(X + sqrt(X) > 0)", "40/41"),
        ("X, Y ~ Density(c, 0 < Y < sqrt(1 - X^2))", "E[Y]", "4/(3*pi)"),
        ("X, Y ~ Density(c, 0 < Y < sqrt(1 - X^2), -2 < X < 2)", "E[Y]", "4/(3*pi)"),
        ("X, Y ~ Exponential(rate=1); Z = X + Y/3", "E[X + 1 | Z = 0]", "1"),
        ("N ~ Poisson(2); T ~ Sum(N, Choice(1, 2, 3))", "P(T = 2)", "exp(-2)*(2/3 + 2/9)"),
        ("N ~ Poisson(2); T ~ Sum(N, Uniform(0, 1))", "E[exp(T)]", "exp(2*(e - 2))"),
        ("T ~ Sum(100, Choice(-1, 1))", "P(T = 0)", "binomial(100, 50)/2^100"),
        ("X ~ Density(k*X^(k - 1)*exp(-X^k), X > 0)", "E[X]", "gamma(1 + 1/k)"),
    ],
)
def test_exact_value(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        (NORMAL, "E[X/Y | Y = 0]", "does not exist"),
        (SQUARE, "E[Y | X = 1/2, X = 1/3]", "cannot occur"),
        ("W ~ Any(mean=1, var=2)", "P(W^2 > 0)", "whole distribution"),
        ("W ~ Any(mean=1, var=2); Y = sqrt(W)", "E[sign(W)]", "whole distribution"),
    ],
)
def test_no_value(model, query, message):
    with pytest.raises(NoAnswer, match=message):
        ask(model, query)


def test_an_atom_at_a_symbol_counts_only_where_it_is_observed():
    found = solved("expect --model", SPIKE, "--of", "E[B | Y = 1]")
    assert exact(found["values"]) == ["if(a < 1, 1, a = 1, 0, 1)"]


def test_an_equation_that_a_parameter_can_make_certain_has_a_condition():
    found = solved("expect --model", NORMAL, "--of", "P(a*X = 0)")
    assert (exact(found["values"]), found["conditions"]) == (["0"], ["a != 0"])


def test_a_symbolic_power_is_undone_for_each_sign():
    (formula,) = exact(solved("expect --model", SQUARE, "--of", "P(X^a < 1/2)")["values"])
    assert formula == "if(a <= 0, 0, (1/2)^(1/a))"


def test_a_case_with_a_repeated_root_can_be_written_as_json():
    found = solved("expect --model 'X ~ Choice(0, 2)' --of 'E[X | X^2]'")
    assert exact(found["values"]) == ["if(X^2 = 0, 0, X^2 = 4, 2)"]


def test_the_farthest_tails():
    """By the series x + 1/x − 2/x³."""
    found = solved("expect --model", NORMAL, "--of", "E[X | X > 1000]", "--of", "P(X > 1000)")
    assert floats(found["values"])[0] == pytest.approx(1000.000999998, rel=1e-15)
    assert exact(found["values"])[1] == "erfc(500*sqrt(2))/2"
    report = estimated("T ~ Uniform(0, 1); X ~ Normal(T, sd=1/1000)", "T", "X", 5)
    assert float(report["estimate"][0]) == pytest.approx(1 - 1e-6 / 4, abs=1e-13)


def test_a_sharp_observation_of_a_curve():
    def weight(t):
        return mpmath.npdf(t, 1) * mpmath.npdf(9, t**2, 0.01)

    cuts = [-3.1, -3.01, -3, -2.99, -2.9, 2.9, 2.99, 3, 3.01, 3.1]
    mean = mpmath.quad(lambda t: t * weight(t), cuts) / mpmath.quad(weight, cuts)
    found = ask("T ~ Normal(1, var=1); X ~ Normal(T^2, sd=1/100)", "E[T | X = 9]")
    assert float(found) == pytest.approx(float(mean), rel=1e-10)


def test_a_long_sum_of_roots_is_numeric():
    found = ask("X ~ Binomial(1000, 1/2)", "E[sqrt(X)]")
    assert float(found) == pytest.approx(stats.binom(1000, 0.5).expect(lambda k: k**0.5), rel=1e-10)
