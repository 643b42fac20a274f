"""Models as books print them mean what the long forms mean."""

import pytest

from tests.probability.asking import ask, is_exactly
from tests.support import solved


@pytest.mark.parametrize(
    ("model", "query", "value"),
    [
        ("X, Y ~ Density(8*x*y, 0 < x < y < 1)", "E[X]", "8/15"),
        ("Θ ~ Density(2θ, 0 < θ < 1)", "E[Θ]", "2/3"),
        ("K ~ Mass(c*k, 1 <= k <= 3)", "E[K]", "7/3"),
        ("X ~ U(0, 1); Y | X ~ U(0, x)", "E[Y]", "1/4"),
        ("X ~ U(0, 1); Y | X ~ Density(1/x, 0 < y < x)", "E[Y]", "1/4"),
        ("N ~ Poisson(4); K | N ~ Binomial(n=n, p=1/2)", "E[K]", "2"),
        ("N ~ DiscreteUniform(0, n); K | N ~ Binomial(n, 1/2)", "E[K]", "n/2"),
        ("A, B ~ U(0, 1); S = A + B; Y | S ~ N(S, 2^2)", "var(Y)", "25/6"),
        ("X1, ..., X50 ~ U(0, 1)", "var(X1 + X50)", "1/6"),
        ("X, Y ~ Table(Y=[0 1 2], X=[0 1], [1/8 0; 1/4 1/8; 1/8 3/8])", "E[X*Y]", "7/8"),
    ],
)
def test_book_notation(model, query, value):
    assert is_exactly(ask(model, query), value)


@pytest.mark.parametrize(
    "law", ["LogNormal(T, sd=1/2)", "Rayleigh(T)", "ChiSquare(2*T)", "Pareto(shape=4*T, scale=1)", "InverseGamma(6, T)"]
)
def test_the_simulation_conditions_on_each_family(law):
    result = solved(
        f'expect --model "T ~ Choice(1, 2); X | T ~ {law}" --of "E[T | X = 3/2]" --of "P(X < 3/2)" --verify'
    )
    assert str(result["properties"]).count("a simulation agrees") == 2
