"""Names and ranges in a model that could be read in two ways."""

import pytest

from lmscli.errors import InputError
from tests.probability.asking import ask, estimated, is_exactly
from tests.support import solved

SQUARE = "X, Y ~ Uniform(0, 1)"


@pytest.mark.parametrize(
    ("model", "query", "product"),
    [
        ("x, y ~ Density(8xy, 0 < x < y < 1)", "E[x]", "x*y"),
        ("x ~ Density(cx^2, 0 < x < 1)", "E[x]", "c*x"),
        ("X ~ Density(cx^2, 0 < X < 1)", "E[X]", "c*X"),
        ("x ~ Density(cxe^(-x), x > 0)", "E[x]", "c*x*e"),
        ("X, Y ~ Density(cXY, 0 < X < 1, 0 < Y < 1)", "E[X]", "c*X*Y"),
        ("X ~ Density(l*exp(-lX), X > 0)", "E[X]", "l*X"),
        ("X ~ Uniform(0, 1); Y = aX + b", "var(Y)", "a*X"),
        ("X ~ Uniform(0, 1); Y = cos(2piX)", "var(Y)", "pi*X"),
        ("Theta, W ~ Normal(0, 1); X = aTheta + W", "E[X]", "a*Theta"),
        ("X1, X2 ~ Normal(0, 1); Y = a1X1 + X2", "E[Y]", "a1*X1"),
        ("L ~ Uniform(0, 1); N ~ Poisson(Lt)", "E[N]", "L*t"),
        (SQUARE + "; Z = XY", "E[Z]", "X*Y"),
        (SQUARE, "E[XY]", "X*Y"),
        (SQUARE, "E[exp(tX)]", "t*X"),
    ],
)
def test_a_product_run_together_is_refused(model, query, product):
    with pytest.raises(InputError) as caught:
        ask(model, query)
    assert f"Write {product} for the product" in caught.value.hint


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("X ~ Normal(mX, var=vX); Y = X - mX", "E[Y^2]", "vX"),
        ("u ~ Uniform(0, 1); X ~ Normal(mu, var=u)", "E[X]", "mu"),
        ("X ~ Uniform(0, 1); Y = {aX} + X", "E[Y]", "aX + 1/2"),
        ("x ~ Density(1/xm, 0 < x < xm)", "E[x]", "xm/2"),
    ],
)
def test_a_name_that_only_looks_like_a_product_is_one_symbol(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("X, Y ~ Density(c, 0 < X, Y < 1, X < Y)", "E[X]", "1/3"),
        ("X, Y ~ Density(exp(Y - X - 1), X > 0, Y < 1)", "E[Y]", "0"),
    ],
)
def test_a_comma_between_bounds_is_read_where_only_one_reading_fits(model, query, answer):
    assert is_exactly(ask(model, query), answer)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("X ~ Density(a + b*X^2, 0 < X < 1)", "a + b/3, not 1"),
        ("X, Y ~ Density(c*exp(-X^2 - Y^2), 0 < X, Y < 1)", "0 < X < 1, 0 < Y < 1"),
        ("X ~ Hypergeometric(10, 4, 3)", "Mass("),
    ],
)
def test_a_refusal_names_its_cause(model, words):
    with pytest.raises(InputError) as caught:
        ask(model, "E[X]")
    assert words in str(caught.value)


def test_a_condition_as_an_observation_is_shown_as_an_indicator():
    with pytest.raises(InputError) as caught:
        estimated("T ~ Normal(0, 1); X ~ Normal(T, 1)", "T", "X>0")
    assert "if(X>0, 1, 0)" in caught.value.hint


@pytest.mark.parametrize(
    ("model", "conditions"),
    [
        ("T ~ Uniform(0, 1); X ~ Bernoulli(if(T > a, p, 1/2))", ["p <= 1", "p >= 0"]),
        ("T ~ Uniform(0, 1); X ~ Poisson(k*T)", ["k > 0"]),
        ("T ~ Uniform(0, 1); X = 1/(T^2 + a)", ["a > 0"]),
        ("X ~ Density(p*exp(-X) + 2*(1 - p)*exp(-2*X), X > 0)", ["p <= 1", "p >= 0"]),
    ],
)
def test_the_conditions_are_those_that_are_meant(model, conditions):
    assert solved("expect --of 'E[X]' --model", model)["conditions"] == conditions
