"""A mean is given only if that of the absolute value is finite. The cases are built so that this is known."""

import random
from fractions import Fraction

import pytest

from lmscli.errors import NoAnswer
from tests.probability.asking import ask, estimated, is_exactly

SIGNS = ["S ~ Choice(-1, 1)", "S ~ Normal(0, 1)", "S ~ Uniform(-1, 1)", "S ~ Any(mean=0, var=1)"]
NORMALS = "X, Z ~ Normal(0, 1); Y ~ Normal(1, 1)"


def has_mean_zero(model, query):
    try:
        return is_exactly(ask(model, query), "0")
    except NoAnswer as error:
        assert "exist" in error.message
        return False


@pytest.mark.parametrize("seed", range(8))
def test_a_pole_is_integrable_only_below_order_one(seed):
    generator = random.Random(seed)
    order, place = Fraction(generator.choice([1, 2, 4, 5, 6]), 4), Fraction(generator.randrange(1, 97), 97)
    model = f"X ~ {generator.choice(['Uniform(0, 1)', 'Beta(2, 3)'])}; {generator.choice(SIGNS)}"
    assert has_mean_zero(model, f"E[S/abs(X - {place})^({order})]") == (order < 1)


@pytest.mark.parametrize("seed", range(8))
def test_a_power_tail_has_only_the_moments_below_its_index(seed):
    generator = random.Random(seed)
    index, power = (Fraction(generator.randint(1, 6), 2) for _ in range(2))
    tail = f"X ~ Density(c/X^({index + 1}), X > 1)"
    assert has_mean_zero(f"{tail}; {generator.choice(SIGNS)}", f"E[S*X^({power})]") == (power < index)
    assert has_mean_zero(f"{tail}; Y ~ Normal(0, sd=X^({power}))", "E[Y]") == (power < index)


@pytest.mark.parametrize(
    ("model", "query", "exists"),
    [
        (NORMALS, "E[X/Y]", False),
        (NORMALS, "cov(X, 1/Y^2)", False),
        (NORMALS, "E[1/Y] - E[1/Y]", False),
        (NORMALS, "E[X/Y | Z]", False),
        (NORMALS, "E[X/Y | X = 0]", False),
        (NORMALS, "E[X/Y | Y]", True),
        (NORMALS, "E[X/Y | Y > 1]", True),
        (NORMALS, "E[X*exp(Y^2/2)]", False),
        (NORMALS, "E[X*exp(Y^2/4)]", True),
        (NORMALS, "E[X*log(abs(Y))]", True),
        (NORMALS, "E[sin(X/Y)]", True),
        (NORMALS, "E[Y/(X^2 + Z^2) - 1/(X^2 + Z^2)]", False),
        ("X ~ Uniform(0, 1); S ~ Normal(0, 1)", "E[S/(exp(X) - 2)]", False),
        ("X ~ Uniform(0, 1); S ~ Normal(0, 1)", "E[S*exp(sin(a*X))]", True),
        (NORMALS, "E[X*cos(20*Y)/(2 + cos(Y))]", True),
        (NORMALS, "E[X*sin(Y*Z)/(Y*Z)]", True),
        ("X ~ Density(1/X^2, X > 1)", "E[X*sin(X)]", False),
        ("X ~ Density(1/(pi*(1 + X^2))); Y ~ Normal(X, 1)", "E[Y - X]", True),
        ("N ~ Geometric(1/2); S ~ Choice(-1, 1)", "E[S*2^N]", False),
        ("N ~ Geometric(1/2); S ~ Choice(-1, 1)", "E[S*2^N/N^2]", True),
    ],
)
def test_no_shortcut_hides_an_infinite_size(model, query, exists):
    assert has_mean_zero(model, query) == exists


def test_a_moment_past_those_given_may_be_infinite():
    model = "W ~ Any(mean=0, var=1); Z ~ Normal(0, 1)"
    assert is_exactly(ask(model, "E[W^2*Z]"), "0")
    with pytest.raises(NoAnswer, match="m3 of W"):
        ask(model, "E[W^3*Z]")


def test_a_heavy_prior_can_have_a_posterior_mean():
    report = estimated("T ~ Density(1/(pi*(1 + T^2))); X ~ Normal(T, 1)", "T", "X", 1)
    assert float(report["estimate"][0]) == pytest.approx(0.554202, abs=1e-6)
