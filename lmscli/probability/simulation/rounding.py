"""Whether floating point can be blamed for a disagreement: chosen draws are evaluated again by mpmath."""

import numpy as np

from lmscli.probability.simulation import precise
from lmscli.probability.simulation.floats import Floats, evaluate
from lmscli.probability.simulation.formulas import Abstain
from lmscli.probability.simulation.means import Population
from lmscli.syntax.tree import Node

_LOOKED_AT, _AT_RANDOM, _MOST_COLUMNS, _MOST_DISTINCT = 2**14, 60, 10, 40


def refuse_rounding(population: Population) -> None:
    """Raise Abstain if rounding has changed the values of a formula enough to move a mean."""
    sample = population.sample
    known = {name: np.broadcast_to(own, sample.count)[:_LOOKED_AT] for name, own in sample.known.items()}
    weights = population.weights[:_LOOKED_AT]
    generator = sample.generator("rounding")
    for node in dict.fromkeys(sample.evaluated):
        values = np.broadcast_to(evaluate(node, lambda name: known.get(name, sample.value(name))), len(weights))
        counted = np.arange(len(weights)) if node is population.weight else np.flatnonzero(weights)
        if not len(counted := counted[np.isfinite(values[counted])]):
            continue
        names = sample.program.reach(node, through_laws=False)
        columns = [values, *(known[name] for name in names[:_MOST_COLUMNS])]
        shares = {} if names else {int(counted[0]): 1.0}
        for column in columns if names else ():
            shares |= {int(counted[place]): share for place, share in _representatives(column[counted])}
        if names:
            likely = generator.choice(len(weights), _AT_RANDOM, p=weights / weights.sum())
            shares |= dict.fromkeys(
                [*generator.choice(counted, _AT_RANDOM // 2), *np.intersect1d(likely, counted)], 0.1
            )
        _compare(node, population, values, shares, values[counted])


def _representatives(column: Floats) -> list[tuple[int, float]]:
    """Choose a draw for each distinct value, or else draws towards both ends, with the share that each stands for."""
    _, first, counts = np.unique(column, return_index=True, return_counts=True)
    if len(first) <= _MOST_DISTINCT:
        return list(zip(first, counts / len(column), strict=True))
    ranks = [rank for rank in (1, 4, 16, 64, 256) if rank < len(first)]
    return [(first[at], max(4 * rank, counts[at]) / len(column)) for rank in ranks for at in (rank - 1, -rank)]


def _compare(node: Node, population: Population, values: Floats, shares: dict[int, float], counted: Floats) -> None:
    sample, middle = population.sample, np.median(counted)
    allowed = 1e-5 * np.abs(counted - middle).mean() + 1e-11 * abs(middle)
    drawn = {name: np.broadcast_to(sample.known[name], sample.count) for name in sample.program.drawn_in(node)}
    for draw, share in shares.items():
        exact = precise.value(node, {name: own[draw] for name, own in drawn.items()}, sample.program.definitions)
        if not share * abs(exact - values[draw]) <= allowed:
            raise Abstain("floating point is not accurate enough for it")
