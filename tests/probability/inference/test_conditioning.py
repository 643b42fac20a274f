"""Conditioning on single values, atoms and the edges of a support."""

import pytest

from lmscli.errors import NoAnswer
from tests.probability.asking import ask, estimated, is_exactly
from tests.support import exact, solved

SQUARE = "X, Y ~ Uniform(0, 1)"
CAUCHY = "X ~ Uniform(-pi/2, pi/2); Y = tan(X)"
DISC = "X, Y ~ Density(c, X^2 + Y^2 <= R^2)"
NORMAL = "X, Y ~ Normal(0, 1)"
SPIKE = "B ~ Bernoulli(1/2); X ~ Normal(0, 1); Y = if(B = 1, X, a)"


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        (SQUARE, "E[(X - Y)/(X + Y)^3 | X]", "1/(X + 1)^2"),
        (CAUCHY, "E[X | Y = 1]", "pi/4"),
        (DISC, "P(X > 0 | Y > X)", "1/4"),
        (NORMAL, "P(X = 1 | X^2 = 1)", "1/2"),
        (SQUARE, "P(X = 1/2 | max(X, Y) = 1/2)", "1/2"),
        (SQUARE, "P(X <= t | max(X, Y) = t)", "1"),
        ("X ~ Uniform(0, 1)", "E[X | X*exp(X) = e]", "1"),
        ("X, Y ~ Exponential(rate=1); Z = X + Y/3", "E[X + 1 | Z = 0]", "1"),
    ],
)
def test_a_condition_may_be_a_curve_a_corner_or_a_region(model, query, answer):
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
def test_a_query_with_no_value_says_why(model, query, message):
    with pytest.raises(NoAnswer, match=message):
        ask(model, query)


def test_an_atom_at_a_symbol_counts_only_where_it_is_observed():
    found = solved("expect --model", SPIKE, "--of", "E[B | Y = 1]")
    assert exact(found["values"]) == ["if(a < 1, 1, a = 1, 0, 1)"]


def test_an_atom_overrides_the_density_at_a_symbolic_value():
    report = estimated("T ~ Exponential(rate=1); X = min(T, 1)", "T", "X", "t")
    assert report["estimate"][0].text() == "if(0 <= t < 1, t, t = 1, 2)"


def test_a_case_with_a_repeated_root_can_be_written_as_json():
    found = solved("expect --model 'X ~ Choice(0, 2)' --of 'E[X | X^2]'")
    assert exact(found["values"]) == ["if(X^2 = 0, 0, X^2 = 4, 2)"]
