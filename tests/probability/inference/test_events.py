"""Probabilities of equations, and of inequalities with poles, symbols and close bounds."""

import pytest

from lmscli.algebra.symbolic import ball_of, symbol
from lmscli.errors import NoAnswer
from tests.probability.asking import ask, is_exactly
from tests.support import exact, solved, value_of

SQUARE = "X, Y ~ Uniform(0, 1)"
CAUCHY = "X ~ Uniform(-pi/2, pi/2); Y = tan(X)"
NORMAL = "X, Y ~ Normal(0, 1)"
COUNT = "X ~ DiscreteUniform(0, 40)"


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        (CAUCHY, "P(Y < y)", "1/2 + atan(y)/pi"),
        (CAUCHY, "P(Y < 1)", "3/4"),
        ("X ~ Uniform(0, 2pi)", "P(cot(X) > 1)", "1/4"),
        ("X ~ Poisson(l)", "P((-1)^X = 1)", "(1 + exp(-2l))/2"),
        ("X ~ Normal(0, 1)", "P(X > 1)", "1 - Phi(1)"),
        ("X ~ Normal(0, var=4)", "P(X < 1)", "Φ(1/2)"),
        (SQUARE, "P(X > erf(30))", "erfc(30)"),
        (SQUARE, "P(log(2) < X < log(2 + 10^-1000))", "log(2 + 10^-1000) - log(2)"),
        (SQUARE, "P(log(6)/2 < X < (log(2) + log(3))/2)", "0"),
        (COUNT, "P(cos(pi*X/10) = 1)", "3/41"),
        (COUNT, "P(2^X >= 1 + X)", "1"),
        (COUNT, "P(2^X > 1 + X)", "39/41"),
        (COUNT, "P(X + sqrt(X) > 0)", "40/41"),
        ("N ~ Poisson(1)", "P(N = 0 or 1/N < 1/2)", "1 - 3/(2*e)"),
    ],
)
def test_the_probability_of_an_event_is_exact(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("N ~ Poisson(1); X ~ Normal(0, 1)", "P(N*X = 0)", "1/e"),
        ("N ~ Poisson(1); X ~ Normal(0, 1)", "P(exp(N*X) = 1)", "1/e"),
        ("N ~ Poisson(1); X ~ Uniform(0, 1)", "P(N*X <= 0)", "1/e"),
        ("N ~ Poisson(1); X ~ Uniform(0, 1)", "P(N*X = X)", "1/e"),
        ("N ~ Poisson(1); X ~ Uniform(0, 1)", "E[floor(N*X)]", "1/(2*e)"),
        ("N ~ Binomial(100, 1/100); X ~ Uniform(0, 1)", "P(N*X = 0)", "(99/100)^100"),
        (SQUARE + "; U = X/(X + Y); V = Y/(X + Y)", "P(U + V = 1)", "1"),
        (SQUARE, "P(log(X*Y) = log(X) + log(Y))", "1"),
        (SQUARE, "P(sin(X) = Y)", "0"),
    ],
)
def test_an_equation_in_continuous_variables_can_have_probability(model, query, answer):
    assert is_exactly(ask(model, query), answer)


def test_an_equation_that_holds_on_a_range_is_not_given_probability_zero():
    with pytest.raises(NoAnswer, match="over a range"):
        ask("X ~ Uniform(0, 3)", "P(asin(sin(X)) = X)")


def test_an_equation_that_a_parameter_can_make_certain_has_a_condition():
    found = solved("expect --model", NORMAL, "--of", "P(a*X = 0)")
    assert (exact(found["values"]), found["conditions"]) == (["0"], ["a != 0"])


def test_two_poles_that_meet_are_counted_once():
    found = ask("N, M ~ Geometric(1/2)", "P(N = 1 or M = 1 or 1/(N - 1) + 1/(M - 1) >= 2)")
    assert float(found) == pytest.approx(13 / 16, rel=1e-13)


@pytest.mark.parametrize(
    ("model", "query", "values", "answer"),
    [
        ("X ~ Uniform(r, r + 2)", "P(X^3 > t)", {"r": "-1/2", "t": "1"}, "1/4"),
        ("X ~ Uniform(r, r + 2)", "P(X^3 > t)", {"r": "1", "t": "-2"}, "1"),
        ("X ~ Exponential(rate=1)", "P(exp(r*X) > t)", {"r": "-1", "t": "-1"}, "1"),
    ],
)
def test_cases_cover_the_values_at_which_another_has_no_meaning(model, query, values, answer):
    formula = ask(model, query).expr()
    found = ball_of(formula, {symbol(name): value_of(text).expr() for name, text in values.items()})
    assert float(found.real) == pytest.approx(float(value_of(answer)))


def test_a_symbolic_power_is_undone_for_each_sign():
    (formula,) = exact(solved("expect --model", SQUARE, "--of", "P(X^a < 1/2)")["values"])
    assert formula == "if(a <= 0, 0, (1/2)^(1/a))"
