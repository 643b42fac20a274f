"""The simulator on its own, against answers known by construction."""

import doctest

import numpy as np
import pytest

from lmscli.probability import simulation
from lmscli.probability.simulation import Equals, PrintedModel, Simulator, formula, judging, read
from lmscli.probability.simulation.floats import evaluate
from lmscli.probability.simulation.intervals import FloatInterval, enclose
from lmscli.probability.simulation.sample import Sample


def opinion(model, query, value, **details):
    return Simulator(PrintedModel(model, **details)).opinion(Equals(formula(query), read(value)))


@pytest.fixture
def quick_confirmation(monkeypatch):
    monkeypatch.setattr(judging, "_GROWTH", 1)


LANGUAGE = [
    ("X ~ Uniform(high=3, low=1)", "var(X)", "1/3"),
    ("X ~ Normal(1, sd=3)", "E[X^2]", "10"),
    ("X ~ Exponential(mean=3)", "sd(X)", "3"),
    ("X ~ Gamma(3, scale=2)", "E[X]", "6"),
    ("X ~ Laplace(1, rate=2)", "var(X)", "1/2"),
    ("X ~ Pascal(3, 1/2)", "P(X = 4)", "3/16"),
    ("X, Y ~ Choice((0, 1), (2, 3))", "E[X*Y]", "3"),
    ("X, Y ~ Table((0, 1): 1/4, (1, 3): 3/4)", "cov(X, Y)", "3/8"),
    ("X, Y ~ MultiNormal([1, 0], [[4, 1], [1, 1]])", "rho(X, Y)", "1/2"),
    ("N ~ Poisson(3); T ~ Sum(N, Uniform(0, 1))", "E[T]", "3/2"),
    ("N ~ Poisson(3); T ~ Sum(N, Geometric(1/2))", "E[T | N]", "2*N"),
    ("X ~ Density(1/(pi*(1 + X^2)))", "P(X > 1)", "1/4"),
    ("X ~ Density(1/(pi*sqrt(X*(1 - X))), 0 < X < 1)", "var(X)", "1/8"),
    ("X ~ Density((exp(-X^2) + exp(-(X - 1000)^2))/(2*sqrt(pi)))", "E[X]", "500"),
    ("X, Y ~ Density(exp(-Y), 0 < X < Y)", "E[X | X + Y = 2]", "(e - 1)^(-1)"),
    ("X, Y ~ Density(exp(-Y), 0 < X < Y)", "var(X | Y)", "Y^2/12"),
    ("T ~ Uniform(1, 2); X ~ Density(T*exp(-T*X), X > 0)", "E[X]", "log(2)"),
    ("K ~ Mass(2^(-abs(K))/3)", "E[K^2]", "4"),
    ("T ~ Uniform(0, 1); X ~ Uniform(0, T)", "E[T | X = 1/2]", "1/(2*log(2))"),
    ("T ~ Uniform(0, 1); X ~ Binomial(10, T)", "E[T | X = 7]", "2/3"),
    ("T ~ Normal(0, 1); X, Y ~ Normal(T, 1)", "var(T | X = 1, Y = 0)", "1/3"),
    ("X ~ Exponential(rate=2)", "E[X | X > t]", "t + 1/2"),
    ("X ~ Exponential(rate=2)", "P(X > E[X])", "1/e"),
    ("T ~ Uniform(0, 1); X ~ Uniform(0, T)", "E[var(X | T)]", "1/36"),
    ("T ~ Uniform(0, 1); X ~ Uniform(0, T)", "var(E[2*X | T])", "1/12"),
    ("X, Y ~ Choice(0.1, 0.2)", "P(X + Y <= 0.3)", "3/4"),
    ("pi ~ Uniform(1, 2); X ~ Normal(0, 1); Y = X*pi", "E[pi | Y = 0]", "1/log(2)"),
]


@pytest.mark.parametrize(("model", "query", "value"), LANGUAGE)
def test_it_tells_the_right_answer_from_one_that_is_a_third_too_large(model, query, value, quick_confirmation):
    assert opinion(model, query, value).verdict == "agrees"
    assert opinion(model, query, f"({value})*4/3" if "var(E" not in query else "1/6").verdict == "disagrees"


def test_a_confirmed_disagreement_finds_an_error_of_three_per_cent():
    found = opinion("X ~ Uniform(0, 1)", "E[X]", "0.515")
    assert found.verdict == "disagrees"
    assert "524,288 draws" in found.detail


def test_a_suspicion_that_the_larger_sample_does_not_share_is_dropped(monkeypatch):
    monkeypatch.setattr(judging, "_SCREENING", judging.Rigour(errors=0, expected=1e-9))
    assert opinion("X ~ Uniform(0, 1)", "E[X]", "1/2").verdict == "agrees"


BEYOND_SIMULATION = [
    ("X ~ Uniform(0, 1)", "E[1 + 10^4/cosh(10^4*(X - 3/7))]", "1 + pi", "narrow peak"),
    ("X ~ Uniform(0, 1)", "E[1 + 10^9/cosh(10^9*(X - 3/7))]", "1 + pi", "narrow peak"),
    ("T ~ Uniform(0, 1); X ~ Normal(if(abs(T - 1/3) < 10^-9, 10^9, 0), 1)", "E[X]", "2", "narrow peak"),
    ("X ~ Normal(0, 1)", "E[exp(5*X)]", "exp(25/2)", "heavy tail"),
    ("X ~ Normal(0, 1)", "E[10^12*if(X > 7, 1, 0) + X]", "10^12*Q(7)", "rare event"),
    ("X ~ Normal(0, 1)", "E[10^200*if(X > 30, 1, 0) + X]", "10^200*Q(30)", "rare event"),
    ("B ~ Bernoulli(10^-9); X ~ Normal(0, 1)", "E[10^9*B + X]", "1", "rare event"),
    ("X ~ Normal(0, 1)", "P(X > 6)", "Q(6)", "rare event"),
    ("X ~ Density(1.01/X^2.01, X > 1)", "E[X]", "101", "heavy tail"),
    ("X ~ Normal(0, 1)", "E[X | X > 5]", "exp(-25/2)/(sqrt(2*pi)*Q(5))", "too few draws"),
    ("T ~ Normal(0, 1); X ~ Normal(T, var=10^-12)", "E[T | X = 1]", "1/(1 + 10^-12)", "too few draws"),
    ("X ~ Density(1/2, 0 < X < 1 or 10^35 < X < 10^35 + 1)", "P(X < 1/2)", "1/4", "could not be located"),
    ("X ~ Density(if(X < 10^-40, 10^40, 1)/2, 0 < X < 1)", "P(X > 1/2)", "1/4", "could not be located"),
    ("X ~ Normal(10^20, 1)", "var(X)", "1", "floating point"),
    ("X ~ Choice(1, 2)", "P(X < 1 + 10^-1000)", "1/2", "rare event"),
    ("X ~ Choice(1, 2, 3)", "P(X < 2 + 10^-1000)", "2/3", "floating point"),
    ("X ~ DiscreteUniform(1, 8)", "P(cos(pi*X/2) = 0)", "1/2", "floating point"),
    ("X ~ Choice(1, 2)", "E[10^300*exp(-750 - X)]", "10^300*exp(-751)*(1 + 1/e)/2", "every draw gives 0"),
    ("X ~ Choice(1, 2)", "E[10^300*exp(-750 - X)*10^30]", "10^330*exp(-751)*(1 + 1/e)/2", "floating point"),
    ("T ~ Bernoulli(1/2); X ~ Uniform(T, T + 1)", "E[T | X = 1]", "1", "jumps"),
    ("X ~ Any(mean=1, var=1)", "E[X]", "1", "Any"),
    ("X, Y ~ Elliptical(X^2 + Y^2)", "E[X | Y]", "0", "Elliptical"),
]


@pytest.mark.parametrize(("model", "query", "value", "reason"), BEYOND_SIMULATION)
def test_it_abstains_on_right_answers_that_draws_would_get_wrong(model, query, value, reason, quick_confirmation):
    found = opinion(model, query, value)
    assert found.verdict == "abstains"
    assert reason in found.detail or (reason == "rare event" and "floating point" in found.detail)


def test_symbols_meet_their_conditions_and_settings(quick_confirmation):
    details = {"conditions": ["a < -5", "b - a > 0", "n > 0"], "integers": frozenset("n"), "settings": {"p": "1/4"}}
    model = "X ~ Uniform(a, b); K ~ Binomial(n, p)"
    assert opinion(model, "E[K] + P(X < (a + b)/2, a < -5)", "n/4 + 1/2", **details).verdict == "agrees"
    assert opinion(model, "E[K]", "n/3", **details).verdict == "disagrees"
    assert "no values" in opinion(model, "E[K]", "n/4", conditions=["n > 0", "n < 0"]).detail


def test_an_opinion_does_not_depend_on_what_was_asked_before():
    problem = PrintedModel("X ~ Normal(m, 1); Y ~ Poisson(X^2); Z ~ Density(exp(-Z), Z > 0)")
    pairs = [("E[Y]", "m^2 + 1"), ("P(Z > t)", "exp(-t)"), ("E[X*Z | Z < 1]", "m*(e - 2)/(e - 1)")]
    claims = [Equals(formula(query), read(value)) for query, value in pairs]
    forwards, backwards = (list(map(Simulator(problem).opinion, claims[::step])) for step in (1, -1))
    assert forwards == backwards[::-1]
    assert {each.verdict for each in forwards} == {"agrees"}


def test_a_fault_in_the_simulator_is_an_abstention(monkeypatch):
    monkeypatch.setattr(Sample, "unseen", lambda *arguments: [][0])
    assert opinion("X ~ Uniform(0, 1)", "E[X]", "7") == ("abstains", "the simulator failed (IndexError)")


FORMULAS = [
    "x*y - x^3", "x/y", "x^-2", "abs(x)^y", "sqrt(x) + log(y)", "cosh(x) - erfc(y)", "sin(3*x)*cos(y)", "tan(x)",
    "gamma(x) + factorial(y)", "binomial(x + 5, y + 2)", "mod(x, 1.5)", "floor(x)*sign(y)", "acos(x/9) + atan2(x, y)",
    "if(x < y and not x < 0, x, y > 1 or floor(x) = 1, -y, 7)", "min(x, y) - max(x, 1)",
]  # fmt: skip


@pytest.mark.parametrize("text", FORMULAS)
def test_the_bounds_over_a_box_hold_the_values_in_it(text):
    generator = np.random.default_rng(0)
    lows, widths = generator.uniform(-3, 3, (2, 300, 1)), generator.exponential(1, (2, 300, 1))
    boxes = dict(zip("xy", map(FloatInterval, lows, lows + widths), strict=True))
    points = dict(zip("xy", lows + widths * generator.random((2, 300, 10)), strict=True))
    with np.errstate(all="ignore"):
        (low, high), values = enclose(read(text), boxes.__getitem__), evaluate(read(text), points.__getitem__)
    assert not np.any((values < low - 1e-9) | (values > high + 1e-9))
    assert np.mean(np.isfinite(low) & np.isfinite(high) & np.isfinite(values)) > 0.1


def test_the_example_in_the_package_runs():
    assert doctest.testmod(simulation) == (0, 2)
