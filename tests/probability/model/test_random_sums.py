"""The distribution of a sum of many terms."""

from fractions import Fraction
from math import comb, factorial

import pytest

from tests.probability.asking import ask, estimated, is_exactly


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("T ~ Sum(5, Uniform(a, 3a))", "P(T < 7a)", "1/120"),
        ("T ~ Sum(4, Beta(2, 1))", "P(T < 1)", "16/factorial(8)"),
        ("N ~ Poisson(2); T ~ Sum(N, Choice(1, 2, 3))", "P(T = 2)", "exp(-2)*(2/3 + 2/9)"),
        ("N ~ Poisson(2); T ~ Sum(N, Uniform(0, 1))", "E[exp(T)]", "exp(2*(e - 2))"),
        ("T ~ Sum(100, Choice(-1, 1))", "P(T = 0)", "binomial(100, 50)/2^100"),
    ],
)
def test_a_sum_has_exact_probabilities_and_means(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "limit"), [(12, 7), (30, 13)])
def test_long_sums_of_uniforms(count, limit):
    below = Fraction(sum((-1) ** k * comb(count, k) * (limit - k) ** count for k in range(limit)), factorial(count))
    assert is_exactly(ask(f"T ~ Sum({count}, Uniform(0, 1))", f"P(T > {limit})"), str(1 - below))


def test_an_average_of_a_symbolic_number_of_counts():
    report = estimated("T ~ Gamma(a, rate=b); X ~ Sum(n, Poisson(T)); M = X/n", "T", "M")
    assert is_exactly(report["estimator"][0], "(n*M + a)/(n + b)")
