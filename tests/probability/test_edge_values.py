"""Boundaries, single points and far tails, where a general rule is easily wrong."""

import mpmath
import pytest
from scipy import stats

from lmscli.algebra.symbolic import ball_of, symbol
from lmscli.errors import NoAnswer
from tests.probability.asking import ask, estimated, is_exactly
from tests.support import exact, floats, solved, value_of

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
        (SQUARE, "P(X > erf(30))", "erfc(30)"),
        (SQUARE, "P(log(2) < X < log(2 + 10^-1000))", "log(2 + 10^-1000) - log(2)"),
        (SQUARE, "P(log(6)/2 < X < (log(2) + log(3))/2)", "0"),
        (COUNT, "P(cos(pi*X/10) = 1)", "3/41"),
        (COUNT, "P(2^X >= 1 + X)", "1"),
        (COUNT, "P(2^X > 1 + X)", "39/41"),
        (COUNT, "P(X + sqrt(X) > 0)", "40/41"),
        ("N ~ Poisson(1)", "P(N = 0 or 1/N < 1/2)", "1 - 3/(2*e)"),
        ("X ~ Uniform(0, 1)", "E[X | X*exp(X) = e]", "1"),
        ("X ~ Density(c*X, a < X < b)", "E[X]", "2*(b^3 - a^3)/(3*(b^2 - a^2))"),
        ("X ~ Density(c/(a^2 + X^2)^2)", "var(X)", "a^2"),
        ("X, Y ~ Density(c, X > 0, Y > 0, X/a + Y/b < 1)", "E[Y]", "b/3"),
        ("X, Y ~ Density(c, 0 < Y < sqrt(1 - X^2))", "E[Y]", "4/(3*pi)"),
        ("X, Y ~ Density(c, 0 < Y < sqrt(1 - X^2), -2 < X < 2)", "E[Y]", "4/(3*pi)"),
        ("X, Y ~ Exponential(rate=1); Z = X + Y/3", "E[X + 1 | Z = 0]", "1"),
        ("N ~ Poisson(2); T ~ Sum(N, Choice(1, 2, 3))", "P(T = 2)", "exp(-2)*(2/3 + 2/9)"),
        ("N ~ Poisson(2); T ~ Sum(N, Uniform(0, 1))", "E[exp(T)]", "exp(2*(e - 2))"),
        ("T ~ Sum(100, Choice(-1, 1))", "P(T = 0)", "binomial(100, 50)/2^100"),
        ("X ~ Density(k*X^(k - 1)*exp(-X^k), X > 0)", "E[X]", "gamma(1 + 1/k)"),
        ("X ~ Density(b*X^(b - 1)/(1 + X^b)^2, X > 0)", "P(X < 2)", "2^b/(1 + 2^b)"),
        ("X ~ Density(c*exp(-abs(X - m)^b))", "var(X)", "gamma(3/b)/gamma(1/b)"),
        ("X ~ Density(c*X^(a - 1)*(1 - X^a)^2, 0 < X < 1)", "P(X > 1/2)", "(1 - 2^(-a))^3"),
        ("X ~ Density(c*X^(2*m - 1)*exp(-m*X^2), X > 0)", "E[X^2]", "1"),
    ],
)
def test_exact_value(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("model", "query", "message"),
    [
        (NORMAL, "E[X/Y | Y = 0]", "does not exist"),
        (NORMAL, "E[exp(X^3/1000)]", "does not settle"),
        ("L ~ Exponential(rate=1); N ~ Poisson(L)", "E[N*(-3)^N]", "does not exist"),
        (SQUARE, "E[Y | X = 1/2, X = 1/3]", "cannot occur"),
        ("W ~ Any(mean=1, var=2)", "P(W^2 > 0)", "whole distribution"),
        ("W ~ Any(mean=1, var=2); Y = sqrt(W)", "E[sign(W)]", "whole distribution"),
    ],
)
def test_no_value(model, query, message):
    with pytest.raises(NoAnswer, match=message):
        ask(model, query)


def test_two_poles_that_meet_are_counted_once():
    found = ask("N, M ~ Geometric(1/2)", "P(N = 1 or M = 1 or 1/(N - 1) + 1/(M - 1) >= 2)")
    assert float(found) == pytest.approx(13 / 16, rel=1e-13)


def test_an_atom_at_a_symbol_counts_only_where_it_is_observed():
    found = solved("expect --model", SPIKE, "--of", "E[B | Y = 1]")
    assert exact(found["values"]) == ["if(a < 1, 1, a = 1, 0, 1)"]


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


@pytest.mark.parametrize(
    ("model", "conditions"),
    [
        ("T ~ Uniform(0, 1); X ~ Bernoulli(if(T > a, p, 1/2))", ["p <= 1", "p >= 0"]),
        ("T ~ Uniform(0, 1); X ~ Poisson(k*T)", ["k > 0"]),
        ("T ~ Uniform(0, 1); X = 1/(T^2 + a)", ["a > 0"]),
        ("X ~ Density(p*exp(-X) + 2*(1 - p)*exp(-2*X), X > 0)", ["p <= 1", "p >= 0"]),
    ],
)
def test_the_conditions_are_those_that_are_meant(model, conditions):
    assert solved("expect --of 'E[X]' --model", model)["conditions"] == conditions


def test_an_atom_overrides_the_density_at_a_symbolic_value():
    report = estimated("T ~ Exponential(rate=1); X = min(T, 1)", "T", "X", "t")
    assert report["estimate"][0].text() == "if(0 <= t < 1, t, t = 1, 2)"


def test_a_symbolic_threshold_is_taken_to_let_the_observation_vary():
    options = "--model 'T ~ Uniform(0, 1); X = if(T > a, 1, 0)' --estimate T --from X"
    found = solved(f"linear-lms {options}")
    assert (exact(found["intercept"]), found["conditions"]) == (["a/2"], ["a < 1", "a > 0"])
    assert solved(f"mmse {options}")["is_linear"]


def test_an_average_of_a_symbolic_number_of_counts():
    report = estimated("T ~ Gamma(a, rate=b); X ~ Sum(n, Poisson(T)); M = X/n", "T", "M")
    assert is_exactly(report["estimator"][0], "(n*M + a)/(n + b)")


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


def test_the_top_of_a_posterior_whose_terms_have_their_own_corners():
    model = "A, B ~ Density(c*if(A < B, 1, 2), -1 <= A <= 3, 0 <= B <= 2, max(A, B) >= 1); Y = sign(B - 1/2)"
    assert is_exactly(estimated(model, "max(A, B)", "Y")["map"][0], "2")


def test_a_range_of_the_observation_does_not_speak_for_an_atom_in_it():
    (posterior,) = estimated("A ~ Bernoulli(1/3); B ~ Uniform(0, A)", "A", "B")["posterior"]
    at_zero = [
        ball_of(posterior.expr(), {symbol("A"): value_of(a).expr(), symbol("B"): value_of("0").expr()}) for a in "01"
    ]
    assert at_zero == [1, 0]


def test_a_case_on_an_indicator_is_written_in_the_grammar():
    (posterior,) = estimated("T ~ Uniform(0, 1); X = T", "T^2", "if(X > 1/2, 1, 0)")["posterior"]
    assert value_of(posterior.text()).symbols == {"X", "value1"}
