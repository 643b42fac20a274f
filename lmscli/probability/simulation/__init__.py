"""A second opinion on the results of a model, by simulation. It shares only the grammar with the code that it judges.

>>> simulator = Simulator(PrintedModel("X ~ Uniform(0, 1); Y ~ Uniform(0, X)"))
>>> [simulator.opinion(Equals(formula("E[Y]"), read(text))).verdict for text in ("1/4", "1/3")]
['agrees', 'disagrees']

`program` turns the model into draws from `samplers` and `densities`, and `sample` draws them. `means` gives
intervals that allow both for chance and for events too rare to be drawn, which `intervals` bounds. `claims` says what
each kind of result implies about such means, and `judging` reaches the opinion.
"""

from lmscli.probability.simulation.claims import (
    Claim,
    Equals,
    IsDistributionFunction,
    IsJointDistribution,
    IsMode,
    IsPosterior,
    Same,
    conditional_mean,
)
from lmscli.probability.simulation.formulas import Abstain, formula, read, total
from lmscli.probability.simulation.judging import Opinion, PrintedModel, Simulator
from lmscli.probability.simulation.queries import Query

__all__ = [
    "Abstain", "Claim", "Equals", "IsDistributionFunction", "IsJointDistribution", "IsMode", "IsPosterior",
    "Opinion", "PrintedModel", "Query", "Same", "Simulator", "conditional_mean", "formula", "read", "total",
]  # fmt: skip
