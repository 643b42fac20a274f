"""Several queries at once, and the symbols that a model makes positive."""

import pytest

from tests.support import exact, refused, solved


def answers(model, *queries):
    return solved("expect --model", model, *(part for query in queries for part in ("--of", query)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "queries"),
    [
        ("X ~ Exponential(rate=1)", ["E[exp(t*X)]", "P(X < t - 2)"]),
        ("X ~ Poisson(1)", ["P(X = k)", "P(X < k)"]),
        ("X ~ Density(a/X^(a + 1), X > 1)", ["var(X)", "E[min(X, a)]"]),
    ],
)
def test_the_order_of_queries_changes_nothing(model, queries):
    forward, backward = answers(model, *queries), answers(model, *queries[::-1])
    assert exact(forward["values"]) == exact(backward["values"])[::-1]
    assert forward["conditions"] == backward["conditions"]


def test_queries_whose_conditions_conflict_are_refused():
    command = "expect --model 'X ~ Exponential(rate=1)' --of 'E[exp(t*X)]' --of 'E[exp((2 - t)*X)]'"
    assert "one at a time" in refused(command, status=3)


@pytest.mark.parametrize(
    "model",
    [
        "X ~ Normal(0, var=s^2)",
        "X ~ Normal(0, sd=s)",
        "X, Y ~ MultiNormal([0, 0], [[s^2, 0], [0, 1]])",
        "X ~ Any(mean=0, var=s^2)",
        "X ~ Any(mean=0, sd=s)",
    ],
)
def test_a_standard_deviation_is_positive(model):
    found = answers(model, "sd(X)")
    assert (exact(found["values"]), found["conditions"]) == (["s"], ["s > 0"])
