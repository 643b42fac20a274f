"""Densities and mass functions with constants, symbols and curved regions."""

import pytest

from tests.probability.asking import ask, is_exactly


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("X ~ Mass(c*binomial(4,X)*binomial(6,3-X), 0<=X<=3)", "E[X]", "6/5"),
        ("X ~ Density(c*X, a < X < b)", "E[X]", "2*(b^3 - a^3)/(3*(b^2 - a^2))"),
        ("X ~ Density(c/(a^2 + X^2)^2)", "var(X)", "a^2"),
        ("X, Y ~ Density(c, X > 0, Y > 0, X/a + Y/b < 1)", "E[Y]", "b/3"),
        ("X, Y ~ Density(c, 0 < Y < sqrt(1 - X^2))", "E[Y]", "4/(3*pi)"),
        ("X, Y ~ Density(c, 0 < Y < sqrt(1 - X^2), -2 < X < 2)", "E[Y]", "4/(3*pi)"),
        ("X ~ Density(k*X^(k - 1)*exp(-X^k), X > 0)", "E[X]", "gamma(1 + 1/k)"),
        ("X ~ Density(b*X^(b - 1)/(1 + X^b)^2, X > 0)", "P(X < 2)", "2^b/(1 + 2^b)"),
        ("X ~ Density(c*exp(-abs(X - m)^b))", "var(X)", "gamma(3/b)/gamma(1/b)"),
        ("X ~ Density(c*X^(a - 1)*(1 - X^a)^2, 0 < X < 1)", "P(X > 1/2)", "(1 - 2^(-a))^3"),
        ("X ~ Density(c*X^(2*m - 1)*exp(-m*X^2), X > 0)", "E[X^2]", "1"),
    ],
)
def test_a_density_is_normalised_over_its_region(model, query, answer):
    assert is_exactly(ask(model, query), answer)
