"""The points of a support at which two formulas must agree to be the same function."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise, product
from math import prod

import sympy
from flint import arb_mat

from lmscli.calculus.atoms import (
    ONE,
    Atom,
    Expr,
    Observed,
    Unsolvable,
    by_name,
    has_fraction,
    is_integer_valued,
    variables_in,
)
from lmscli.calculus.quadrature.evaluation import ball
from lmscli.calculus.regions.branches import Branch, innermost_switch, pinned
from lmscli.calculus.regions.cells import cells
from lmscli.calculus.regions.constraints import (
    NEVER,
    Region,
    could_hold,
    joined,
    known_facts,
    nonnegative,
    number_sign,
    positive,
    span,
    substituted,
    symbols_of,
)
from lmscli.calculus.regions.points import points_in
from lmscli.calculus.regions.switches import cases_of, is_switch
from lmscli.errors import NoAnswer

Point = dict[Expr, Expr]
_MOST_LISTED = 300
_SAMPLES = 10
_MOST_BRANCHES = 8
_MOST_CASES = 200
_MOST_LINES = 8
_NEAR = sympy.Rational(1, 10**40)  # nearer than a decimal that is cut can come to the next one
_STAIRS = (sympy.floor, sympy.ceiling, sympy.Mod)


def listed_points(region: Region, symbols: set[Expr], most: int) -> list[Point] | None:
    """Return every point of a region of integers, or None if it is continuous or has more than `most`."""
    order = by_name(symbols)
    spans = [span(region, own) for own in order]
    if not all(own.is_integer for own in order) or prod((high - low + 1 for low, high in spans), start=ONE) > most:
        return None
    grid = product(*(map(sympy.Integer, range(low, high + 1)) for low, high in spans))
    points = (dict(zip(order, values, strict=True)) for values in grid)
    return [point for point in points if NEVER not in substituted(region, point)]


def telling_points(regions: Iterable[Region], functions: Sequence[Expr], generator: random.Random) -> Iterator[Point]:
    """Yield points of the regions at which the functions would differ if they were not the same.

    They are all of a small support, and otherwise some in each case and some on both sides of each breakpoint.
    """
    symbols = set().union(*(function.free_symbols for function in functions))
    for region in regions:
        everything = symbols | symbols_of(region)
        pins = pinned(region)
        atoms = {own.name: pin for own, pin in pins.items() if isinstance(own, Atom)}
        pins |= {own: atoms[own.name] for own in everything if isinstance(own, Observed) and own.name in atoms}
        rest, free = substituted(region, pins), everything - pins.keys()
        found = listed_points(rest, free, _MOST_LISTED) if free else ([] if NEVER in rest else [{}])
        if found is None:
            found = _spread(rest, free, [function.xreplace(pins) for function in functions], generator)
        for point in {frozenset(point.items()): point for point in found}.values():
            point = point | {own: pin.xreplace(point) for own, pin in pins.items()}
            if not has_fraction(point):
                yield point


def switches_in(functions: Iterable[Expr]) -> list[Expr]:
    """Return the parts of the functions that have breakpoints, such as max, if and floor."""
    parts = (part for function in functions for part in sympy.preorder_traversal(function))
    return list(dict.fromkeys(part for part in parts if is_switch(part) or isinstance(part, _STAIRS)))


def _spread(region: Region, free: set[Expr], functions: list[Expr], generator: random.Random) -> list[Point]:
    samples = list(islice(points_in(region, generator, 20 * _SAMPLES, free), _SAMPLES))
    inner = [
        point
        for case in islice(_cases(sympy.Tuple(*functions), region), _MOST_CASES)
        for point in islice(points_in(case, generator, _SAMPLES, free), 2)
    ]
    switches, found = switches_in(functions), samples + inner
    for point in found[: 1 if len(free) == 1 else 2]:
        for own in by_name(free)[:_MOST_LINES]:
            others = {other: at for other, at in point.items() if other != own}
            line = substituted((*region, *known_facts()), others)
            places = {point[own], *_near_ends(line, own), *(each[own] for each in found if len(free) == 1)}
            if is_integer_valued(own):
                places |= {min(places) + step for step in range(2 * _SAMPLES)}
            for edge in _edges([switch.xreplace(others) for switch in switches], own, sorted(places)[:_SAMPLES]):
                places |= _beside(edge, line, own, sorted(places))
            found += [point | {own: at} for at in sorted(places) if NEVER not in substituted(line, {own: at})]
    return found


def _cases(functions: Expr, region: Region) -> Iterator[Region]:
    """Yield the parts of the region in which no function has a breakpoint. Some may be empty."""
    switch = innermost_switch([functions], lambda part: True)
    if switch is None:
        yield region
        return
    for case, value in cases_of(switch) or ():
        if could_hold(inside := joined(region, case)):
            yield from _cases(functions.xreplace({switch: value}), inside)


def _edges(switches: list[Expr], own: Expr, places: list[Expr]) -> list[Expr]:
    """Return expressions that change sign at a breakpoint. For a staircase these are the steps beside the places."""
    found = []
    for switch in (switch for switch in switches if own in switch.free_symbols):
        if isinstance(switch, _STAIRS):
            height = switch.args[0] / switch.args[1] if isinstance(switch, sympy.Mod) else switch.args[0]
            levels = [level for at in places if (level := sympy.floor(height.xreplace({own: at}))).is_Integer]
            found += [height - level - step for level in levels for step in (0, 1)]
        else:
            found += [part.expr for case, _ in (cases_of(switch) or ())[:-1] for part in case]
    return list(dict.fromkeys(found))


def _beside(edge: Expr, line: Region, own: Expr, places: list[Expr]) -> set[Expr]:
    """Return values on both sides of each change of sign, by algebra or else by bisection between the places."""
    if not switches_in([edge]):
        with suppress(Unsolvable):
            sides = (joined(line, [part]) for part in (positive(edge), positive(-edge), nonnegative(edge)))
            return {at for side in sides for at in _ends(side, own)}

    def sign(at: Expr) -> int | None:
        return number_sign(edge.xreplace({own: at}))

    found = set()
    for low, high in pairwise(places):
        if (first := sign(low)) != sign(high):
            while high - low > (1 if is_integer_valued(own) else _NEAR):
                middle = (low + high) // 2 if is_integer_valued(own) else (low + high) / 2
                low, high = (middle, high) if sign(middle) == first else (low, middle)
            found |= {low, high}
    return found


def _near_ends(line: Region, own: Expr) -> list[Expr]:
    try:
        return list(_ends(line, own))
    except Unsolvable:
        return []


def _ends(line: Region, own: Expr) -> Iterator[Expr]:
    for low, high, _ in cells(line, own):
        for end, side in ((low, 1), (high, -1)):
            if end.is_number and end.is_finite and end.is_real:
                if is_integer_valued(own):
                    yield from (sympy.ceiling(side * end) * side + step for step in (0, side))
                else:
                    yield (end if end.is_Rational else sympy.Rational(str(end.evalf(60)))) + side * _NEAR


def is_curved(branches: list[Branch]) -> bool:
    """Return whether values at a few points prove that a function is not linear. This is far quicker than algebra."""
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
