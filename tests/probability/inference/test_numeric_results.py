"""Numeric results in far tails, at narrow peaks and from long sums."""

import mpmath
import pytest
from scipy import stats

from tests.probability.asking import ask, estimated
from tests.support import exact, floats, solved

NORMAL = "X, Y ~ Normal(0, 1)"


def test_a_far_tail_is_a_possible_condition():
    """By the series x + 1/x − 2/x³ + 10/x⁵."""
    found = solved("expect --model 'X ~ Normal(0, 1)' --of 'E[X | X > 100]'")
    assert floats(found["values"]) == pytest.approx([100.009998001], rel=1e-13)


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


@pytest.mark.slow
def test_the_error_settles_when_the_noise_is_narrow():
    error = float(estimated("T ~ Beta(2, 2); X ~ Normal(T, var=0.0001)", "T", "X")["mse"])
    assert 0.99 / 10020 < error < 1 / 10020


def test_a_prior_of_many_values_in_normal_noise():
    weights = {k: mpmath.npdf(998, k, 5) for k in range(1, 1001)}
    mean = sum(k * weight for k, weight in weights.items()) / sum(weights.values())
    report = estimated("T ~ DiscreteUniform(1, 1000); X ~ Normal(T, sd=5)", "T", "X", 998)
    assert float(report["estimate"][0]) == pytest.approx(float(mean), rel=1e-13)


def test_a_long_sum_of_roots_is_numeric():
    found = ask("X ~ Binomial(1000, 1/2)", "E[sqrt(X)]")
    assert float(found) == pytest.approx(stats.binom(1000, 0.5).expect(lambda k: k**0.5), rel=1e-10)
