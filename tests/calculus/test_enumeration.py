"""Sums over a grid of integers, against plain loops."""

from fractions import Fraction
from itertools import product
from math import comb, fsum, sqrt

import pytest

from lmscli.errors import LimitError
from tests.probability.asking import ask, estimated, is_exactly

CUBE = "X, Y, Z ~ DiscreteUniform(1, 25)"
POINTS = list(product(range(1, 26), repeat=3))


@pytest.mark.parametrize(
    ("query", "function"),
    [
        ("P(mod(X*Y + Z^2, 7) = 1)", lambda x, y, z: (x * y + z * z) % 7 == 1),
        ("E[if(X = Y, 0, Z/(X - Y)^2)]", lambda x, y, z: x != y and Fraction(z, (x - y) ** 2)),
        ("E[max(X*Y, ceil(Z/3)^3)]", lambda x, y, z: max(x * y, (-(-z // 3)) ** 3)),
    ],
)
def test_a_mean_is_that_of_every_case(query, function):
    assert is_exactly(ask(CUBE, query), str(Fraction(sum(function(*point) for point in POINTS), len(POINTS))))


def test_irrational_cases_are_summed_numerically():
    mean = fsum(sqrt(x + y * z) for x, y, z in POINTS) / len(POINTS)
    assert float(ask(CUBE, "E[sqrt(X + Y*Z)]")) == pytest.approx(mean, rel=1e-14)


def test_cases_are_weighted_by_their_probabilities():
    ways = sum(comb(30, x) * comb(30, y) for x, y in product(range(31), repeat=2) if x * y > 200)
    assert is_exactly(ask("X, Y ~ Binomial(30, 1/2)", "P(X*Y > 200)"), f"{ways}/2^60")


@pytest.mark.parametrize(
    ("model", "query", "limit"),
    [
        ("X, Y, Z ~ DiscreteUniform(1, 500)", "P(mod(X*Y + Z^2, 7) = 1)", "1,000,000"),
        ("A, B, C, D, F, G ~ DiscreteUniform(1, 20)", "P(A*B + F^3 > C*D*G)", "1,000,000"),
        ("A, B, C, D, F ~ Normal(0, 1)", "E[(A + B + C + D + F)^40]", "50,000"),
    ],
)
def test_too_much_work_is_refused_with_its_limit(model, query, limit):
    with pytest.raises(LimitError, match=f"limit of {limit}"):
        ask(model, query)


def test_an_observation_with_too_many_cases_is_refused():
    with pytest.raises(LimitError, match="125,000 cases"):
        estimated("X, Y, Z ~ DiscreteUniform(1, 50); W = X*Y*Z", "X", "W")
