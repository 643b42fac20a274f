"""Seeded rational points in a region."""

import random
from collections.abc import Iterable, Iterator

import sympy

from lmscli.calculus.atoms import Expr, by_name, is_integer_valued
from lmscli.calculus.regions.constraints import NEVER, Region, joined, known_facts, span, substituted, symbols_of

_GRID = 1009


def points_in(
    region: Region, generator: random.Random, trials: int, more: Iterable[Expr] = ()
) -> Iterator[dict[Expr, Expr]]:
    """Yield random values of the region's symbols, and of `more`, that lie in it and meet the assumptions.

    Some of the trials miss, and give no point.
    """
    region = joined(region, known_facts())
    symbols = by_name(symbols_of(region).union(more))
    for _ in range(trials):
        rest, point = region, {}
        for symbol in generator.sample(symbols, len(symbols)):
            point[symbol] = _value(*span(rest, symbol), is_integer_valued(symbol), generator)
            if NEVER in (rest := substituted(rest, {symbol: point[symbol]})):
                break
        else:
            yield point


def _value(low: Expr, high: Expr, is_integer: bool, generator: random.Random) -> Expr:
    reach = generator.choice([1, 3, 3, 10, 40])
    if low.is_infinite and high.is_infinite:
        low, high = sympy.Integer(-reach), sympy.Integer(reach)
    low, high = high - reach if low.is_infinite else low, low + reach if high.is_infinite else high
    if is_integer:
        return sympy.Integer(
            generator.randint(int(sympy.ceiling(low)), int(max(sympy.ceiling(low), sympy.floor(high))))
        )
    return low + (high - low) * sympy.Rational(generator.randrange(1, _GRID), _GRID)
