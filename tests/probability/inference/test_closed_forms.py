"""Means that have closed forms, and how those are printed."""

import mpmath
import pytest

from lmscli.calculus import measure
from lmscli.errors import NoAnswer, OutOfTime
from tests.probability.asking import ask, estimated, is_exactly
from tests.support import value_of

SQUARE = "X, Y ~ Uniform(0, 1)"
DISC = "X, Y ~ Density(c, X^2 + Y^2 <= R^2)"


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        (SQUARE, "E[sqrt(X^2 + Y^2)]", "(sqrt(2) + log(1 + sqrt(2)))/3"),
        (SQUARE, "E[tan(pi*X/4)]", "2*log(2)/pi"),
        ("X ~ Uniform(-1, 1)", "E[X^n]", "(1 + (-1)^n)/(2*(n + 1))"),
        ("X ~ Normal(0, 1)", "E[X^(2n)]", "2^n*gamma(n + 1/2)/sqrt(pi)"),
    ],
)
def test_a_mean_of_a_root_a_tangent_or_a_symbolic_power_is_exact(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("sines", "cosines"), [(2, -2), (0, -3), (-3, 0), (-1, -1), (3, -1), (-2, 3), (4, -1), (-1, 4)]
)
def test_quotients_of_sines_and_cosines(sines, cosines):
    found = ask("X ~ Uniform(pi/6, pi/3)", f"E[sin(X)^({sines})*cos(X)^({cosines})]")
    area = mpmath.quad(lambda x: mpmath.sin(x) ** sines * mpmath.cos(x) ** cosines, [mpmath.pi / 6, mpmath.pi / 3])
    assert found.is_exact
    assert float(found) == pytest.approx(float(area * 6 / mpmath.pi), rel=1e-12)


@pytest.mark.parametrize("power", [0, 1, 2, 5])
def test_powers_of_a_root_in_a_divisor(power):
    found = ask(SQUARE, f"E[X^{power}/(2X^2 + 2X + 1)^(5/2)]")
    area = mpmath.quad(lambda x: x**power / (2 * x**2 + 2 * x + 1) ** 2.5, [0, 1])
    assert found.is_exact
    assert float(found) == pytest.approx(float(area), rel=1e-12)


def test_the_error_of_a_precision_is_exact():
    assert is_exactly(estimated("T ~ Gamma(2, rate=1); X ~ Normal(0, var=1/T)", "T", "X")["mse"], "12/7")


def test_a_truncated_normal_mean_is_printed_as_in_a_book():
    (found,) = estimated("T ~ Exponential(rate=1); W ~ Normal(0, 1); X = T + W", "T", "X")["estimator"]
    assert found.equals(value_of("X - 1 + exp(-(X - 1)^2/2)/(sqrt(2pi)*Phi(X - 1))"))
    assert found.text().count("erf") == found.text().count("exp") == 1


@pytest.mark.slow
def test_results_are_printed_in_their_shortest_forms():
    assert "2*asin(y)/pi" in ask("X ~ Uniform(0, pi/2)", "P(sin(X) < y)").text()
    assert ask(DISC, "E[sqrt(X^2 + Y^2)]").text() == "2*abs(R)/3"
    coin = estimated("T ~ Uniform(0, 1); X ~ Bernoulli(T)", "T", "X")
    assert coin["conditional_mse"].text() == "1/18"
    assert "factorial" not in coin["posterior"][0].text()
    (rule,) = estimated("T ~ Bernoulli(p); X ~ Normal(2T - 1, var=s)", "T", "X")["map"]
    assert rule.text().startswith("if(X <")


def test_running_out_of_time_is_not_called_having_no_closed_form(monkeypatch):
    def too_late(share, compute):
        raise OutOfTime("late")

    monkeypatch.setattr(measure, "within", too_late)
    with pytest.raises(NoAnswer, match="time allowed"):
        ask(SQUARE, "E[exp(t*X)]")


def test_an_observed_value_is_not_asked_for_twice():
    with pytest.raises(NoAnswer, match="closed form") as caught:
        estimated("T ~ Normal(0, 1); X ~ Normal(T^3, 1)", "T", "X", 2)["posterior"]
    assert "--at" not in caught.value.hint
