"""What follows from the assumptions taken together, for stating conditions briefly and writing factors positively.

`signs.py` decides a sign quickly, from the bounds on single symbols. This tries harder, and no value depends on it.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import sympy

from lmscli.algebra.assumptions import ANY_SIGN, Assumptions, Signs
from lmscli.algebra.formulas import Formula
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.signs import fact_text, possible_signs
from lmscli.algebra.symbolic import Expr, conjugate

_POSITIVE, _NONNEGATIVE, _NONZERO = frozenset({1}), frozenset({0, 1}), frozenset({-1, 1})
_MOST_DEGREE = 8


def conditions() -> list[str]:
    """Return the facts as text, less those that follow from the others."""
    facts = _independent(_sharpened(assumed())).facts
    return sorted((fact_text(*fact) for fact in facts), key=lambda line: (len(line), line))


def implied_signs(expr: Expr, assumptions: Assumptions) -> Signs:
    """Return the signs that a real expression could have. They may be more than really occur, and are never fewer."""
    with current().assuming(known := _with_bounds(assumptions)):
        signs = possible_signs(Formula(expr))
        ranges = dict(_ranges(expr, assumptions)) if len(signs) > 1 else {}
    if not ranges:
        return signs
    # Each root or function becomes a symbol that has its range, which leaves a polynomial.
    symbols = {atom: sympy.Symbol(f"atom {place}", real=True) for place, atom in enumerate(ranges)}
    for atom, bounds in ranges.items():
        for bound, allowed in bounds:
            known = known.with_signs(symbols[atom] - bound, allowed)
    with current().assuming(known):
        return signs & possible_signs(Formula(expr.xreplace(symbols)))


def _ranges(expr: Expr, assumptions: Assumptions) -> Iterator[tuple[Expr, list[tuple[int, Signs]]]]:
    """Yield each root or function whose range is known, with numbers c and the signs that its excess over c has."""
    for atom in Formula(expr).atoms:
        if not atom.free_symbols or atom.has(sympy.I) or conjugate(atom) != atom:
            continue
        if isinstance(atom, sympy.sin | sympy.cos):
            yield atom, [(-1, _NONNEGATIVE), (1, frozenset({-1, 0}))]
        elif isinstance(atom, sympy.Abs) or (atom.is_Pow and atom.exp is sympy.S.Half):
            inside = implied_signs(atom.args[0], assumptions)
            yield atom, [(0, _NONNEGATIVE if 0 in inside else _POSITIVE)]
        elif isinstance(atom, sympy.Max | sympy.Min):
            # The sign of the greatest is the greatest of the signs.
            choose = max if isinstance(atom, sympy.Max) else min
            each = [implied_signs(argument, assumptions) for argument in atom.args]
            yield atom, [(0, frozenset(range(choose(map(min, each)), choose(map(max, each)) + 1)))]


@lru_cache(maxsize=256)
def _with_bounds(assumptions: Assumptions) -> Assumptions:
    """Add what each fact says of its own factors and symbol: 1 − a² > 0 gives −1 < a < 1."""
    found = assumptions
    for expr, allowed in assumptions.facts:
        if 0 not in allowed and expr.is_Mul:
            for factor in expr.args:
                found = found.with_signs(factor, _NONZERO) if factor.is_Add or factor.is_Symbol else found
        for gap, signs in _bounds_from(expr, allowed):
            found = found.with_signs(gap, signs)
    return found


def _bounds_from(expr: Expr, allowed: Signs) -> Iterator[tuple[Expr, Signs]]:
    """Yield the ends of the least interval that holds the solutions, for one symbol and rational roots."""
    if len(expr.free_symbols) != 1 or allowed >= _NONZERO or not expr.is_polynomial():
        return
    (symbol,) = expr.free_symbols
    polynomial = sympy.Poly(expr, symbol)
    if not 1 < polynomial.degree() <= _MOST_DEGREE or not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        return
    roots = sorted(polynomial.ground_roots())
    if not roots or len(roots) < polynomial.sqf_part().count_roots():
        return
    between = [(low + high) / 2 for low, high in pairwise(roots)]
    points = sorted([roots[0] - 1, *roots, *between, roots[-1] + 1])  # a root at each odd place
    held = [place for place, point in enumerate(points) if sympy.sign(polynomial.eval(point)) in allowed]
    for place, side in ((held[0], 1), (held[-1], -1)) if held else ():
        if place % 2:
            yield _gap(symbol, points[place]), frozenset({0, side})
        elif 0 <= place - side < len(points):
            yield _gap(symbol, points[place - side]), frozenset({side})


def _gap(symbol: Expr, bound: Expr) -> Expr:
    return bound.q * symbol - bound.p


@lru_cache(maxsize=256)
def _sharpened(assumptions: Assumptions) -> Assumptions:
    """Make each inequality strict whose factors are all assumed not to be zero, so that it can replace those facts."""
    found = assumptions
    for expr, allowed in assumptions.facts:
        is_weak_product = expr.is_Mul and 0 in allowed and len(allowed) == 2
        if is_weak_product and all(0 not in assumptions.signs.get(factor, ANY_SIGN) for factor in expr.args):
            found = found.with_signs(expr, _NONZERO)
    return found


@lru_cache(maxsize=256)
def _independent(assumptions: Assumptions) -> Assumptions:
    """Drop the latest fact that follows from the others, until none does. Dropping one can let another be proved."""
    for expr, allowed in reversed(assumptions.facts):
        if implied_signs(expr, others := assumptions.without([expr])) <= allowed:
            return _independent(others)
    return assumptions
