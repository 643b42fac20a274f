"""Each family's moments and probabilities, against SciPy."""

import math

import pytest
from scipy import stats

from lmscli.probability.model.families import FAMILIES
from tests.probability.asking import ask

LAWS = {
    "Uniform(-1, 5/2)": stats.uniform(-1, 3.5),
    "Normal(1, var=4)": stats.norm(1, 2),
    "Normal(-2, sd=3)": stats.norm(-2, 3),
    "Exponential(rate=3)": stats.expon(scale=1 / 3),
    "Exponential(mean=3)": stats.expon(scale=3),
    "Gamma(5/2, rate=2)": stats.gamma(2.5, scale=0.5),
    "Gamma(3, scale=2)": stats.gamma(3, scale=2),
    "Beta(2, 7/2)": stats.beta(2, 3.5),
    "Laplace(1, scale=2)": stats.laplace(1, 2),
    "Laplace(0, rate=2)": stats.laplace(0, 0.5),
    "ChiSquare(5)": stats.chi2(5),
    "InverseGamma(6, scale=3)": stats.invgamma(6, scale=3),
    "LogNormal(1/2, sd=1/4)": stats.lognorm(0.25, scale=math.exp(0.5)),
    "Rayleigh(3/2)": stats.rayleigh(scale=1.5),
    "Pareto(scale=2, shape=11/2)": stats.pareto(5.5, scale=2),
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Binomial(7, 0.3)": stats.binom(7, 0.3),
    "Binomial(60, 0.05)": stats.binom(60, 0.05),
    "Poisson(5/2)": stats.poisson(2.5),
    "Geometric(0.2)": stats.geom(0.2),
    "Pascal(3, 0.4)": stats.nbinom(3, 0.4, loc=3),
    "DiscreteUniform(-2, 40)": stats.randint(-2, 41),
    "Choice(0, 1, 1, 4)": stats.rv_discrete(values=([0, 1, 4], [0.25, 0.5, 0.25])),
    "Table(-1: 0.2, 3: 0.8)": stats.rv_discrete(values=([-1, 3], [0.2, 0.8])),
    "Sum(3, Exponential(rate=2))": stats.gamma(3, scale=0.5),
    "Sum(2, Uniform(0, 1))": stats.triang(0.5, scale=2),
    "Sum(4, Binomial(2, 0.3))": stats.binom(8, 0.3),
    "Sum(2, Geometric(0.4))": stats.nbinom(2, 0.4, loc=2),
}


def test_every_family_is_tried():
    assert {law.partition("(")[0] for law in LAWS} >= FAMILIES.keys()


@pytest.mark.parametrize("law", LAWS)
def test_moments_and_probabilities(law):
    model, reference = f"X ~ {law}", LAWS[law]
    for order in range(1, 5):
        assert float(ask(model, f"E[X^{order}]")) == pytest.approx(reference.moment(order), rel=1e-9, abs=1e-12)
    for place in (0.5, 1, 4):
        assert float(ask(model, f"P(X <= {place})")) == pytest.approx(reference.cdf(place), rel=1e-9, abs=1e-12)
