"""The points of a support at which two formulas must agree to be the same function."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from math import prod

import sympy
from flint import arb_mat

from lmscli.errors import NoAnswer
from lmscli.probability.atoms import ONE, Atom, Expr, Unsolvable, by_name, is_whole, variables_in
from lmscli.probability.branches import Branch, pinned
from lmscli.probability.cells import cells
from lmscli.probability.constraints import NEVER, Region, known_facts, span, substituted, symbols_of
from lmscli.probability.numeric import ball
from lmscli.probability.points import points_in

Point = dict[Expr, Expr]
_MOST_LISTED = 300
_SAMPLES = 10
_MOST_BRANCHES = 8
_NEAR = sympy.Rational(1, 10**9)


def listed_points(region: Region, symbols: set[Expr], most: int) -> list[Point] | None:
    """Every point of the region, if its symbols are whole and it has few."""
    order = by_name(symbols)
    spans = [span(region, own) for own in order]
    if not all(own.is_integer for own in order) or prod((high - low + 1 for low, high in spans), start=ONE) > most:
        return None
    grid = product(*(map(sympy.Integer, range(low, high + 1)) for low, high in spans))
    points = (dict(zip(order, values, strict=True)) for values in grid)
    return [point for point in points if NEVER not in substituted(region, point)]


def telling_points(branches: list[Branch], generator: random.Random, symbols: Iterable[Expr] = ()) -> Iterator[Point]:
    """All of a small support. Else some in each branch, and some at its edges, which show a misplaced breakpoint."""
    for region, value in branches:
        pins = pinned(region)
        rest = substituted(region, pins)
        free = (symbols_of(region) | value.free_symbols | set(symbols)) - pins.keys()
        found = listed_points(rest, free, _MOST_LISTED)
        if found is None:
            found = list(islice(points_in(rest, generator, 20 * _SAMPLES, free), _SAMPLES))
            found += [edge for point in found[:2] for edge in _edges(rest, point)]
        yield from (point | {own: pin.xreplace(point) for own, pin in pins.items()} for point in found)


def _edges(region: Region, point: Point) -> Iterator[Point]:
    for own in by_name(point):
        line = substituted((*region, *known_facts()), {other: at for other, at in point.items() if other != own})
        try:
            found = cells(line, own)
        except Unsolvable:
            continue
        for low, high, _ in found:
            for end, side in ((low, 1), (high, -1)):
                if end.is_finite:
                    near = (
                        sympy.ceiling(side * end) * side
                        if is_whole(own)
                        else sympy.Rational(str((end + side * _NEAR).evalf(25)))
                    )
                    if NEVER not in substituted(line, {own: near}):
                        yield point | {own: near}


def is_curved(branches: list[Branch]) -> bool:
    """Whether values at a few points prove that a function is not linear on its branches. Far quicker than algebra."""
    generator = random.Random(0)
    symbols = {own for region, value in branches for own in symbols_of(region) | value.free_symbols}
    names = sorted({own.name for own in symbols if variables_in(own)})
    parameters = {own for own in symbols if not variables_in(own)}
    setting = next(points_in((), generator, _SAMPLES, parameters), None)
    if setting is None:
        return False
    rows = []
    for region, value in branches[:_MOST_BRANCHES]:
        region, value = substituted(region, setting), value.xreplace(setting)
        pins = pinned(region)
        free = {own for own in symbols - parameters - pins.keys() if not isinstance(own, Atom)}
        count = 1 if not free else len(names) + 2
        for point in islice(points_in(substituted(region, pins), generator, 10 * count, free), count):
            point |= {own: pin.xreplace(point) for own, pin in pins.items()}
            places = {own.name: at for own, at in point.items()}
            if not places.keys() >= set(names):
                continue
            with suppress(NoAnswer):
                row = [ball(each).real for each in (ONE, *map(places.get, names), value.xreplace(point))]
                rows += [row] if all(each.is_finite() for each in row) else []
    if len(rows) < len(names) + 2:
        return False
    table = arb_mat(rows)
    return not (table.transpose() * table).det().contains(0)
