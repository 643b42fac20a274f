"""A model that is malformed, or a question with no answer, gets a message that names the cause."""

import pytest

from lmscli.errors import InputError, NoAnswer
from tests.probability.asking import ask

MALFORMED = {
    "": "empty",
    "X Uniform(0, 1)": "~ or =",
    "X = Uniform(0, 1)": "drawn with ~",
    "X ~ Uniform(0, 1) + 1": "part of a formula",
    "X ~ Uniform(0, 1), Y ~ Uniform(0, 1)": "comma",
    "X ~ Uniform(0)": "2 parameters",
    "X ~ Uniform(1, 0)": "lower end",
    "X ~ Normal(0, 4)": "var=4 or sd=4",
    "X ~ Normal(0, sd=-1)": "nonnegative sd",
    "X ~ Normal(0, variance=1)": "no parameter variance",
    "X ~ Exponential(2)": "rate=2 or mean=2",
    "X ~ Binomial(5/2, 1/2)": "whole number",
    "N ~ Uniform(0, 3); X ~ Binomial(N, 1/2)": "whole number",
    "P ~ Uniform(0, 2); X ~ Bernoulli(P)": "Bernoulli needs a probability",
    "V ~ Normal(1, 1); X ~ Normal(0, var=V)": "variance",
    "N ~ Poisson(1); X ~ Exponential(rate=N)": "positive rate",
    "X ~ Normal(Y, 1); Y ~ Normal(0, 1)": "Y is used before",
    "X ~ Normal(X, 1)": "itself",
    "X ~ Normal(0, 1); X = 2": "twice",
    "Theta ~ Normal(0, 1); X ~ Normal(theta, 1)": "capitals",
    "X ~ Density(2x, 0 < X < 1)": "capitals",
    "X, Y ~ Density(c*(x + xy), 0 < x < 1, 0 < y < 1)": "not a product",
    "X ~ U(0, 1); Z ~ U(0, 1); Y | Z ~ U(0, X)": "not after the bar",
    "Y | X ~ U(0, 1)": "has not been drawn",
    "X ~ Pareto(3, 1)": "order",
    "X ~ Rayleigh(s^2)": "or its square",
    "X ~ Density(4X - 1, 0 < X < 1)": "negative",
    "X ~ Density(c sin(X), 0 < X < 4)": "negative",
    "X ~ Density(X, 0 < X < 1)": "1/2 ≈ 0.5, not 1",
    "X ~ Density(c, 1 < X < 0)": "empty",
    "X ~ Density(c/X, X > 1)": "infinite",
    "X ~ Density(a b, 0 < X < 1)": "Both a and b",
    "X ~ Density(0 < X < 1)": "formula first",
    "T ~ Uniform(1, 2); X ~ Density(1, 0 < X < T)": "not 1",
    "X ~ Table(0: 1/2, 1: p)": "--set p=1/2",
    "X ~ Table(0: 3/2, 1: -1/2)": "not negative",
    "X ~ Table(0: 1/2, 0: 1/2)": "twice",
    "X ~ Table((0, 1): 1)": "2 values",
    "X ~ Any(mean=0, var=1, m4=1/2)": "m4 is too small",
    "W ~ Any(mean=0, var=1); X = sqrt(W)": "do not fit",
    "X, Y ~ MultiNormal([0, 0], [[1, 2], [2, 1]])": "semidefinite",
    "X, Y ~ MultiNormal([0, 0], [[1, 0], [1, 1]])": "symmetric",
    "X, Y ~ Elliptical(X^2 - Y^2)": "not ellipses",
    "W ~ Normal(0, 1); X = sqrt(W)": "square root",
    "N ~ Poisson(1); X = 1/N": "can be zero",
    "W ~ Uniform(0, 2); X = if(W < 1, 1)": "none of its conditions",
    "W ~ Normal(0, 1); X = i*W": "real",
    "W ~ Normal(0, 1); X = W > 0": "indicator",
    "W ~ Normal(0, 1); X = W^100000": "limit",
}


@pytest.mark.parametrize("model", MALFORMED)
def test_malformed_models(model):
    with pytest.raises(InputError) as caught:
        ask(model, "E[X]")
    assert MALFORMED[model] in str(caught.value)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("X", "not a query"),
        ("E[X] + X", "outside"),
        ("E[Z]", "no variable Z"),
        ("E[x]", "no variable x"),
        ("E[2]", "no random variable"),
        ("P(X)", "condition"),
        ("cov(X)", "2 quantities"),
    ],
)
def test_malformed_queries(query, words):
    with pytest.raises(InputError, match=words):
        ask("X ~ Uniform(0, 1)", query)


@pytest.mark.parametrize(
    ("model", "query", "words"),
    [
        ("X ~ Density(c/(1 + X^2))", "E[X]", "infinite"),
        ("X, Y ~ Normal(0, 1)", "E[Y/X]", "infinite"),
        ("U ~ Uniform(0, 1); X ~ Normal(0, sd=1/U)", "E[X]", "infinite"),
        ("X ~ Uniform(0, 1)", "E[1/(X - 1/2)]", "infinite"),
        ("X ~ Uniform(0, 2 pi)", "E[tan(X)]", "infinite"),
        ("X ~ Poisson(2)", "E[factorial(X)]", "infinite"),
        ("X ~ Any(mean=0, var=1)", "var(X^2)", "m4 of X"),
        ("X ~ Any(mean=0, var=1)", "P(X > 0)", "moments only"),
        ("X, Y ~ Uniform(0, 1)", "E[X | Y > 2]", "probability zero"),
        ("X, Y ~ Uniform(0, 1)", "E[X | Y = 2]", "cannot occur"),
        ("X ~ Poisson(1); Y ~ Binomial(X, 1/2)", "E[X | Y = 1/2]", "cannot occur"),
        ("X ~ Normal(0, 1); Y = 2X", "E[X | X = 1, Y = 3]", "cannot occur"),
        ("X ~ Uniform(0, 1); Y ~ Choice(1)", "rho(X, Y)", "undefined"),
    ],
)
def test_questions_with_no_answer(model, query, words):
    with pytest.raises(NoAnswer, match=words):
        ask(model, query)
