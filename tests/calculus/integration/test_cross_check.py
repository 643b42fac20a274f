"""Each rule of integration and summation is broken in turn, and the second opinion must catch it."""

import inspect

import pytest
import sympy

from lmscli.calculus import measure
from lmscli.calculus.integration import antiderivatives, cross_check, integrals, products, standard_integrals, sums
from lmscli.errors import Disagreement
from tests.probability.asking import ask

UNIT, NORMAL, DECAY = "X ~ Uniform(0, 1)", "X ~ Normal(0, 1)", "X ~ Exponential(rate=1)"
RULES = [
    (measure, "integral", UNIT, "P(X^2 < 1/4)"),
    (integrals, "antiderivative", UNIT, "E[exp(a*X)]"),
    (integrals, "value_at", UNIT, "E[1/(1 + X)]"),
    (integrals, "gamma_or_beta", DECAY, "E[sqrt(X)]"),
    (standard_integrals, "_beta", "X ~ Beta(a, b)", "E[sqrt(X)]"),
    (integrals, "with_logarithm", DECAY, "E[log(X)]"),
    (integrals, "gaussian_with_erf", NORMAL, "E[erf(X + 1)]"),
    (integrals, "gaussian_with_sinusoids", NORMAL, "E[cos(X)]"),
    (integrals, "of_sinusoids", UNIT, "E[X*sin(X)]"),
    (integrals, "of_trigonometric_quotient", UNIT, "E[tan(X)]"),
    (integrals, "_without_roots_below", UNIT, "E[atan(X)]"),
    (integrals._Integral, "_by_substitution", "X ~ Density(b*X^(b - 1)/(1 + X^b)^2, X > 0)", "P(X < 2)"),
    (antiderivatives, "_damped", DECAY, "E[X^2 | X > 1]"),
    (antiderivatives, "_one_power", UNIT, "E[sqrt(X + 1)]"),
    (antiderivatives, "_incomplete_gamma", "X ~ Gamma(1/3, rate=1)", "P(X > 1)"),
    (antiderivatives, "gaussian_parts", NORMAL, "E[abs(X)^3]"),
    (antiderivatives, "_gaussian_antiderivative", NORMAL, "P(X > t)"),
    (antiderivatives, "_rational", UNIT, "E[1/((X + 1)*(X + 2))]"),
    (antiderivatives, "_over_quadratic", UNIT, "E[1/(1 + X^2)]"),
    (antiderivatives, "_with_root", UNIT, "E[sqrt(1 + X^2)]"),
    (antiderivatives, "_over_root", UNIT, "E[(1 + X^2)^(-3/2)]"),
    (antiderivatives, "_in_powers_of_ratio", UNIT, "E[(X + 1)^(1/3)/(2 - X)^(7/3)]"),
    (antiderivatives, "_sine_cosine_powers", UNIT, "E[1/cos(X)^2]"),
    (products, "_limit_of", "X ~ Density(2/(pi*(1 + X^2)), X > 0)", "P(X > 2)"),
    (sums, "_listed", "X ~ DiscreteUniform(1, 28)", "E[1/X]"),
    (sums, "_weighted", "X ~ Geometric(p)", "P(X > 3)"),
    (sums, "_without_gammas", "X ~ DiscreteUniform(1, n)", "E[X^2 | X > 1]"),
    (sums, "_fractions", "X ~ Geometric(1/2)", "E[1/X]"),
    (sums, "_with_gammas", "X ~ Binomial(n, p)", "E[1/(X + 1)]"),
    (sums, "_part_of_exponential", "X ~ Poisson(2)", "P(X <= k)"),
    (sums, "_outside", "X ~ Poisson(m)", "P(X > 1)"),
    (sums, "_with_four_gammas", "X ~ Binomial(n, 1/2); Y ~ Binomial(n, 1/2)", "P(X = Y)"),
]


def slightly_off(value):
    if isinstance(value, tuple | list):
        return type(value)(map(slightly_off, value))
    return value if value is None or value is sympy.oo else value * sympy.Rational(1001, 1000)


@pytest.mark.parametrize(("owner", "rule", "model", "query"), RULES, ids=[rule for _, rule, _, _ in RULES])
def test_a_broken_rule_is_caught(monkeypatch, owner, rule, model, query):
    assert ask(model, query).is_exact
    assert cross_check.tally().keys() == {"agrees"}
    sound = inspect.getattr_static(owner, rule)
    monkeypatch.setattr(owner, rule, lambda *arguments: slightly_off(sound(*arguments)))
    with pytest.raises(Disagreement, match="fails its numeric check"):
        ask(model, query)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "query", "answer"),
    [
        ("X ~ Normal(1000, sd=1/1000)", "E[abs(X - 1000)]", 0.001 * (2 / 3.141592653589793) ** 0.5),
        ("X ~ Density(c*(exp(-X^2) + exp(-(X - 10^40)^2)))", "E[X]", 5e39),
        ("X ~ Density(c/(10^-20 + (X - 1/3)^2), 0 < X < 1)", "P(X > 1/3)", 0.5),
        ("X ~ Poisson(100000)", "E[1/(X + 1)]", 1e-5),
        ("X ~ Beta(1/100, 1)", "P(X < 1/2)", 0.5**0.01),
    ],
)
def test_a_right_answer_that_floating_point_misses_is_not_refused(model, query, answer):
    assert float(ask(model, query)) == pytest.approx(answer, rel=1e-9)
