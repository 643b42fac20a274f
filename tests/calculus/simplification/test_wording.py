"""Results of models read as a book prints them."""

import pytest

from tests.probability.asking import ask, estimated


@pytest.mark.parametrize(
    ("model", "query", "text"),
    [
        (
            "X, Y ~ U(0, 1)",
            "P(X/(X + Y) <= z)",
            "if(z <= 0, 0, 0 < z <= 1/2, z/(2*(1 - z)), 1/2 < z < 1, (3*z - 1)/(2*z), 1)",
        ),
        ("U ~ U(0, 1); L ~ Exp(rate=r); X = -log(U)/r", "cdf(X)", "if(X <= 0, 0, 1 - exp(-X*r))"),
        ("X ~ N(0, 1)", "pdf(X)", "exp(-X^2/2)/sqrt(2*pi)"),
        ("K ~ DiscreteUniform(1, n)", "E[1/K]", "sum(1/k, k, 1, n)/n"),
    ],
)
def test_the_printed_form(model, query, text):
    assert ask(model, query).text() == text


def test_no_fraction_has_both_parts_negated():
    result = estimated("B ~ Bernoulli(p); W ~ N(0, 1); X = B + W", "B", "X")
    assert result["linear_mse"].text() == "p*(1 - p)/(p - p^2 + 1)"
