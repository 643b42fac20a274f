"""Functions that have one formula in each of several regions."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import sympy

from lmscli.calculus.atoms import (
    ZERO,
    Atom,
    Expr,
    Index,
    Observed,
    Unsolvable,
    by_name,
    variable,
    variables_in,
)
from lmscli.calculus.expansion import cancels, linear_parts
from lmscli.calculus.regions.cells import as_region, cases, implies, is_possible
from lmscli.calculus.regions.constraints import Constraint, Region, is_linear, joined, substituted, ways_to_fail
from lmscli.calculus.regions.switches import Choose, cases_of, indicator, is_switch
from lmscli.errors import LimitError

T = TypeVar("T")
_MOST_REGIONS = 2_000
_MOST_MERGED = 40
_LONG = 200
_ARCS = (sympy.asin, sympy.acos, sympy.atan)


class Branch(NamedTuple):
    """One case of a piecewise function: a region, and the formula that holds in it."""

    region: Region
    value: Expr


def overlaid(layers: Iterable[tuple[Region, T]]) -> list[tuple[Region, list[T]]]:
    """Return regions that do not overlap, each with the items whose regions cover it.

    Where none does, the list is empty.
    """
    grouped: dict[frozenset[Constraint], tuple[Region, list[T]]] = {}
    for region, item in layers:
        for part in plainly(region):
            grouped.setdefault(frozenset(part), (part, []))[1].append(item)
    parts: list[tuple[Region, list[T]]] = [((), [])]
    for region, items in grouped.values():
        refined = []
        for part, held in parts:
            if is_possible(inside := joined(part, region)):
                refined += [(piece, held) for piece in without(part, region)] + [(minimal(inside), held + items)]
            else:
                refined.append((part, held))
        parts = refined
        if len(parts) > _MOST_REGIONS:
            raise LimitError(f"The answer has more than the limit of {_MOST_REGIONS:,} pieces.", "Use --at or --set.")
    return parts


def without(region: Region, removed: Region) -> Iterator[Region]:
    """Yield disjoint regions that together make up the part of `region` outside `removed`."""
    for constraint in removed:
        if pieces := [piece for way in ways_to_fail(constraint) if is_possible(piece := joined(region, way))]:
            yield from map(minimal, pieces)
            region = joined(region, [constraint])


def plainly(region: Region) -> list[Region]:
    """Return the region in parts, with each nonlinear constraint in one symbol solved: √y < 2 is 0 ≤ y < 4."""
    parts = [region]
    curved = {
        symbol
        for part in region
        if not is_linear(part) and len(part.expr.free_symbols) == 1
        for symbol in (part.expr.free_symbols if part.expr.has(*_ARCS) else variables_in(part.expr))
    }
    for symbol in by_name(curved):
        own = tuple(part for part in region if part.expr.free_symbols == {symbol})
        try:
            options = [as_region(case, symbol) for case in cases(own, symbol)]
        except Unsolvable:
            continue
        parts = [joined(option, (c for c in part if c not in own)) for part in parts for option in options]
    return [minimal(part) for part in parts if is_possible(part)]


def minimal(region: Region) -> Region:
    """Return the region without the constraints that follow from the others."""
    kept = list(region)
    for constraint in sorted(region, key=is_linear):
        others = tuple(other for other in kept if other != constraint)
        # A root or a logarithm in another constraint may have no value without this one.
        if implies(tuple(other for other in others if is_linear(other) or other.expr.is_polynomial()), constraint):
            kept.remove(constraint)
    return tuple(kept)


def pinned(region: Region) -> dict[Expr, Expr]:
    """Return the symbols whose values the region's equalities fix, with those values in terms of the other symbols."""
    values: dict[Expr, Expr] = {}
    for expr, strict in region:
        if not strict and Constraint.of(-expr, False) in region:
            expr = expr.xreplace(values)
            for symbol in sorted(
                by_name(expr.free_symbols), key=lambda own: (not isinstance(own, Atom), not variables_in(own))
            ):
                if (line := linear_parts(expr, symbol)) and line[0].is_Rational:
                    value = -line[1] / line[0]
                    values = {key: old.xreplace({symbol: value}) for key, old in values.items()} | {symbol: value}
                    break
    return values | {variable(own.name, kind=Observed): value for own, value in values.items() if isinstance(own, Atom)}


def agree(first: Expr, second: Expr, region: Region) -> bool:
    """Return whether two formulas are plainly equal throughout a region."""
    if first == second:
        return True
    if first.count_ops() + second.count_ops() > _LONG:
        return False
    values = pinned(region)
    difference = first.xreplace(values) - second.xreplace(values)
    if difference.has(sympy.nan, sympy.zoo) or not is_possible(substituted(region, values)):
        return False
    return cancels(difference)


def merged(branches: list[Branch]) -> list[Branch]:
    """Return the branches, with neighbours that share a formula joined into one."""
    branches = sorted(branches, key=lambda branch: len(pinned(branch.region)))
    if len(branches) > _MOST_MERGED:
        return branches
    for place, first in enumerate(branches):
        for later, second in enumerate(branches[place + 1 :], place + 1):
            if (
                agree(first.value, second.value, second.region)
                and (union := _union(first.region, second.region)) is not None
            ):
                rest = [branch for index, branch in enumerate(branches) if index not in (place, later)]
                return merged([Branch(union, first.value), *rest])
    return branches


def _union(first: Region, second: Region) -> Region | None:
    envelope = joined(
        (part for part in first if implies(second, part)), (part for part in second if implies(first, part))
    )
    if any(True for piece in without(envelope, first) for _ in without(piece, second)):
        return None
    return minimal(envelope)


def innermost_switch(exprs: Iterable[Expr], matters: Callable[[Expr], bool]) -> Expr | None:
    """Return a switch that `matters` and has no such switch inside it, or None if the expressions have none."""
    seen = set()

    def search(part: Expr) -> Expr | None:
        if not part.args or part in seen:
            return None
        seen.add(part)
        for inner in part.args:
            if (found := search(inner)) is not None:
                return found
        is_free = is_switch(part) and not any(isinstance(symbol, Index) for symbol in part.free_symbols)
        return part if is_free and matters(part) else None

    return next((found for expr in exprs if (found := search(expr)) is not None), None)


def branches_of(expr: Expr, region: Region = ()) -> Iterator[Branch]:
    """Yield the cases of the expression in the region, free of our switches. SymPy's own, such as abs, stay."""
    switch = innermost_switch([expr], lambda part: not isinstance(part, sympy.Abs | sympy.sign | sympy.Pow))
    if switch is None:
        yield Branch(region, expr)
        return
    for case, value in cases_of(switch) or ():
        if is_possible(inside := joined(region, case)):
            yield from branches_of(expr.xreplace({switch: value}), inside)


def as_switch(branches: list[Branch], otherwise: Expr = sympy.nan) -> Expr:
    """Return one expression whose value is that of the first branch that holds, or `otherwise` if none does."""
    for region, value in reversed(branches):
        otherwise = Choose(indicator(region), value, otherwise)
    return otherwise


def summed_layers(layers: Iterable[Branch]) -> Expr:
    """Return the sum of the branches' values, each of which counts only in its own region."""
    parts = merged([Branch(region, sympy.Add(*values)) for region, values in overlaid(layers)])
    return as_switch(parts[:-1], parts[-1].value) if parts else ZERO
