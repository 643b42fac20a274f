"""Seeded values for the symbols of a problem that meet its printed conditions."""

import random
from collections.abc import Collection, Sequence

import numpy as np

from lmscli.probability.simulation.floats import CONSTANTS, Floats, evaluate, floats
from lmscli.probability.simulation.formulas import Abstain, fraction
from lmscli.syntax.tree import Node, names_in

ATTEMPTS = 3
_CANDIDATES = 400


def values_for(
    symbols: Collection[str], integers: Collection[str], conditions: Sequence[Node], attempt: int
) -> dict[str, Node]:
    """Choose a value for each symbol, and for those that conditions tie to them.

    Moderate positive values come first. The second attempt prefers values below 1, and the third integers.
    """
    names, used = set(symbols), []
    while more := [own for own in conditions if own not in used and not names.isdisjoint(names_in(own))]:
        used += more
        names |= {name for own in more for name in names_in(own)} - CONSTANTS.keys()
    known = {name: floats(value) for name, value in CONSTANTS.items()}
    known |= {name: _candidates(name, name in integers, attempt) for name in names}
    chosen = np.zeros(_CANDIDATES)
    for condition in used:
        chosen = chosen + (evaluate(condition, known.__getitem__) != 1)
    if chosen.min() > 0:
        chosen = _searched(known, sorted(names), used)
    return {name: fraction(float(known[name][np.argmin(chosen)])) for name in names}


def _searched(known: dict[str, Floats], names: list[str], conditions: list[Node]) -> Floats:
    """Many conditions are seldom met at once, so mend one symbol at a time, keeping the best value of each."""
    best = dict(known) | {name: known[name][0] for name in names}
    for name in names * 3:
        trying = best | {name: known[name]}
        broken = sum((evaluate(own, trying.__getitem__) != 1 for own in conditions), np.zeros(_CANDIDATES))
        best[name] = known[name][np.argmin(broken)]
        if broken.min() == 0:
            known |= {own: np.full(_CANDIDATES, best[own]) for own in names}
            return np.zeros(_CANDIDATES)
    raise Abstain("no values of its symbols were found that meet the conditions")


def _candidates(name: str, is_integer: bool, attempt: int) -> Floats:
    """Return seeded values for a symbol. Their denominator is prime, so that they seldom fall on a boundary."""
    generator = random.Random(f"{name} {attempt}")
    found: list[float] = []
    for place in range(_CANDIDATES):
        reach = 1 if place < 100 else generator.choice([1, 1, -1, -1, 10, -10, 100])
        if is_integer or (attempt == 2 and place < 50):
            found.append(generator.randint(2, 6) if place < 50 else generator.randint(0, 12) * reach)
        else:
            is_small = attempt == 1 if place < 10 else generator.random() < 0.5
            found.append(generator.randint(*((15, 85) if is_small else (110, 290))) * reach / 97)
    return floats(found)
