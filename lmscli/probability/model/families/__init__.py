"""The named families of distributions.

To add one, write its class in `continuous.py` or `discrete.py`, with its parameters, range, density and raw moments.
Give it a sampler in `simulation/program.py` too, for the second opinion.
"""

from lmscli.probability.model.families.continuous import (
    Beta,
    ChiSquare,
    Exponential,
    Gamma,
    InverseGamma,
    Laplace,
    LogNormal,
    Normal,
    Pareto,
    Rayleigh,
    Uniform,
)
from lmscli.probability.model.families.discrete import Bernoulli, Binomial, DiscreteUniform, Geometric, Pascal, Poisson
from lmscli.probability.model.families.family import FAMILIES, Family

__all__ = [
    "FAMILIES",
    "Bernoulli",
    "Beta",
    "Binomial",
    "ChiSquare",
    "DiscreteUniform",
    "Exponential",
    "Family",
    "Gamma",
    "Geometric",
    "InverseGamma",
    "Laplace",
    "LogNormal",
    "Normal",
    "Pareto",
    "Pascal",
    "Poisson",
    "Rayleigh",
    "Uniform",
]
