"""The highest point of a log-likelihood, in closed form and with a proof that it is the highest.

The unknowns are removed in turn. Each is set to its best value for all values of the others, which is a root at which
the slope changes from rising to falling, an edge of its range, a median or a phase. What is left is the profile
log-likelihood of the others.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import sympy

from lmscli.algebra import sums
from lmscli.algebra.aggregates import Aggregate, Median, Total, outermost
from lmscli.algebra.scope import assumed
from lmscli.calculus.atoms import ONE, ZERO, Choose, Expr, Unsolvable, is_defined
from lmscli.calculus.expansion import cancels, coefficients, expand_in, factored, reduced
from lmscli.calculus.regions.cells import Cell, cells, implies, side_of, sign_in
from lmscli.calculus.regions.constraints import Constraint, Region, joined, nonnegative, span, symbols_of
from lmscli.calculus.regions.inequalities import solutions
from lmscli.calculus.regions.switches import IsNonnegative, Largest, smallest
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import DoesNotExist, LimitError, NotDetermined, NotFound
from lmscli.probability.samples.stand_ins import StandIns

Rule = Literal[
    "quadratic", "root", "clipped", "rising", "falling", "flat", "median", "phase", "ratio", "search", "local"
]


class NoClosedMaximum(NotFound):
    """No formula was found for the highest point."""


class Move(NamedTuple):
    """Unknowns set to their best `values` by one `rule`, which leaves the height `rest` in the `region`.

    `slopes` are the derivatives by those unknowns or, for the rule `ratio`, L(k + 1)/L(k). `needs` is what the data
    must meet for there to be a maximum.
    """

    rule: Rule
    values: dict[Expr, Expr]
    slopes: list[Expr]
    rest: Expr
    region: Region
    needs: Region = ()


Search = Callable[[Expr, Sequence[Expr], Region], Move]


def best_point(moves: Sequence[Move]) -> dict[Expr, Expr]:
    """Return the value of each unknown, with the later moves substituted in the earlier."""
    point: dict[Expr, Expr] = {}
    for move in reversed(moves):
        point |= {own: value.xreplace(point) for own, value in move.values.items()}
    return point


class Maximiser:
    """Maximises heights whose statistics have the symbols of `stand_ins`. A `search` takes over where formulas end."""

    def __init__(self, stand_ins: StandIns, search: Search | None = None) -> None:
        self.stand_ins, self.search = stand_ins, search

    def moves(self, height: Expr, unknowns: Sequence[Expr], region: Region) -> list[Move]:
        """Return the moves that reach the highest point in the region.

        Raises NoClosedMaximum if no order of the unknowns gives one, and DoesNotExist if there is no highest point.
        """
        if not unknowns:
            return []
        for move in self._first_moves(height, unknowns, region):
            with suppress(NoClosedMaximum):
                return [move, *self.moves(move.rest, [own for own in unknowns if own not in move.values], move.region)]
        if self.search:
            return [self.search(height, unknowns, region)]
        raise NoClosedMaximum("No closed form was found for the highest point of the likelihood.")

    def _first_moves(self, height: Expr, unknowns: Sequence[Expr], region: Region) -> Iterator[Move]:
        inside = set().union(*(own.free_symbols for own in outermost(height, Aggregate)))
        free = [own for own in unknowns if own not in symbols_of(region) and not _is_integer(own)]
        for own in free:
            if move := self._median(height, own, region):
                yield move
        if inside & set(unknowns):
            return
        if move := _quadratic(height, free, region):
            yield move
        for own in unknowns:
            with suppress(Unsolvable, LimitError):
                found = cells(region, own, as_extremes=True)
                if not found:
                    raise DoesNotExist("The likelihood is zero for every value of the unknowns.")
                if len(found) == 1 and (move := _single(height, own, found[0], region, unknowns)):
                    yield move

    def _median(self, height: Expr, own: Expr, region: Region) -> Move | None:
        """Σ|xₙ − θ| is least at a median of the xₙ, and a weighted sum of such terms at a weighted one."""
        parts = {term: factor for term, factor in _by_corner(height, own).items() if term != 1}
        corners = [term.term if isinstance(term, Total) else term for term in parts]
        if not parts or not all(isinstance(corner, sympy.Abs) for corner in corners):
            return None
        lines = [(corner.args[0].diff(own), corner.args[0].xreplace({own: ZERO})) for corner in corners]
        first = next(iter(parts.values()))
        if not all(slope.is_number for slope, _ in lines) or sign_in(region, first) != -1:
            return None
        places = [-offset / slope for slope, offset in lines]
        weights = [reduced(factor / first) * abs(line[0]) for factor, line in zip(parts.values(), lines, strict=True)]
        if isinstance(total := next(iter(parts)), Total) and len(parts) == 1:
            middle = sums.order_statistic(Median, places[0], total.index, *total.ends)
            rest = self.stand_ins.masked(height.xreplace({own: middle}))
            middle = self.stand_ins.masked(middle)
            return Move("median", {own: middle}, [], rest, joined(region, self.stand_ins.region()))
        if any(isinstance(term, Total) for term in parts) or not all(x.is_number for x in (*places, *weights)):
            return None
        if min(weights) <= 0:
            return None
        middle = _weighted_median(places, weights)
        return Move("median", {own: middle}, [], height.xreplace({own: middle}), region)


def _is_integer(own: Expr) -> bool:
    return own.name in assumed().integers


def _by_corner(height: Expr, own: Expr) -> dict[Expr, Expr]:
    return expand_in(height, {own}) if height.has(sympy.Abs) else {}


def _weighted_median(places: Sequence[Expr], weights: Sequence[Expr]) -> Expr:
    pairs, below = sorted(zip(places, weights, strict=True)), ZERO
    for number, (place, weight) in enumerate(pairs):
        below += weight
        if 2 * below >= sum(weights):
            return (place + pairs[number + 1][0]) / 2 if 2 * below == sum(weights) else place
    raise ValueError("The weights must be positive.")


def _quadratic(height: Expr, free: Sequence[Expr], region: Region) -> Move | None:
    """Solve the normal equations for the unbounded unknowns in which the height is quadratic.

    It is concave in them, for otherwise the density would grow past a total of 1 as they grow.
    """
    block: list[Expr] = []
    for own in free:
        terms = expand_in(height, {*block, own})
        if all(term.is_polynomial() and sympy.total_degree(term, *block, own) <= 2 for term in terms):
            block += [own] if any(term == own**2 for term in terms) else []
    if not block:
        return None
    slopes = [height.diff(own) for own in block]
    rest, found = height, []
    for own in block:
        line = coefficients(sympy.expand_mul(rest.diff(own)), own) or []
        if len(line) < 2:
            hint = "Estimate a combination of them, or give one a value with --set."
            raise NotDetermined(f"The observations cannot tell {own.name} from the other unknowns.", hint)
        value = reduced(-line[0] / line[1])
        rest = _gathered(rest.xreplace({own: ZERO}) + line[0] * value / 2, block)
        found.append(Move("quadratic", {own: value}, [], rest, region))
    return Move("quadratic", {own: reduced(value) for own, value in best_point(found).items()}, slopes, rest, region)


def _gathered(expr: Expr, symbols: Sequence[Expr]) -> Expr:
    parts = expand_in(expr, set(symbols)).items()
    return sympy.Add(*(term * reduced(factor) for term, factor in parts))


def _single(height: Expr, own: Expr, cell: Cell, region: Region, unknowns: Sequence[Expr]) -> Move | None:
    """Return the best value of one unknown on its interval, or None if the signs of the slope do not settle it."""
    if height.has(sympy.sin, sympy.cos) and (move := _phase(height, own, cell, region)):
        return move
    if any(own in part.free_symbols for part in height.atoms(sympy.Abs, sympy.Piecewise, sympy.floor)):
        return None
    slope = height.diff(own)
    if slope.free_symbols == {own} and any(part.has(own) for part in slope.atoms(sympy.Function)):
        return None  # with numbers, a search is far quicker than solving inequalities
    slope = simplified(slope, region)

    def to(rule: Rule, value: Expr, needs: Region = ()) -> Move:
        is_last = len(unknowns) == 1
        rest = ZERO if is_last else _profile(height, own, value)
        return Move(rule, {own: value}, [slope], rest, cell.region, needs)

    if slope == 0:
        if cell.low.is_infinite or cell.high.is_infinite:
            raise NotDetermined(f"The likelihood does not change with {own.name}, so it has no one highest point.")
        return None if _is_integer(own) else to("flat", (cell.low + cell.high) / 2)
    top = _deciding_part(slope, own, region)
    if top is None:
        return None
    if top.is_number:
        return to("rising" if top > 0 else "falling", _edge(height, own, cell, top > 0))
    if _is_integer(own) or own not in top.free_symbols:
        return None
    root, needs = _falling_root(top, own, cell, region)
    if root is None:
        return None
    value = root
    for end, side in ((cell.low, 1), (cell.high, -1)):
        if end.is_infinite or not is_defined(gap := side * top.xreplace({own: end})):
            continue
        if implies(cell.region, nonnegative(gap := reduced(gap))) or side_of(cell.region, gap) == 1:
            continue
        if not is_defined(height.xreplace({own: end})):
            needs = (*needs, Constraint(gap, True))
        elif side_of(cell.region, gap) == -1:
            return to("falling" if side == 1 else "rising", end)
        elif root.is_rational_function():
            value = Largest(value, end) if side == 1 else smallest(value, end)
        else:  # past the edge, a root or a logarithm may have no value to compare with it
            value, within = Choose(IsNonnegative(gap), value, end), joined(cell.region, [nonnegative(gap)])
            needs = tuple(need for need in needs if not implies(within, need))
    if value != root and len(unknowns) > 1 and _is_coupled(height, own, unknowns, value):
        return None
    return to("root" if value == root else "clipped", value, needs)


def _is_coupled(height: Expr, own: Expr, unknowns: Sequence[Expr], value: Expr) -> bool:
    """Return whether a clipped value depends on another unknown, which would put a corner in the profile."""
    return value.has(*(other for other in unknowns if other != own))


def _profile(height: Expr, own: Expr, value: Expr) -> Expr:
    """Return the height with an unknown replaced, and each of its terms in lowest terms."""
    found = height.xreplace({own: value})
    logarithms = {part: sympy.Dummy() for part in found.atoms(sympy.log)}
    parts = expand_in(found.xreplace(logarithms), set(logarithms.values())).items()
    back = {mark: part for part, mark in logarithms.items()}
    return sympy.Add(*(term.xreplace(back) * reduced(factor.xreplace(back)) for term, factor in parts))


def _deciding_part(slope: Expr, own: Expr, region: Region) -> Expr | None:
    """Return the product of the factors of a slope whose signs are open, or None if `own` is in such a divisor."""
    constant, parts = factored(slope)
    top = sympy.sign(constant)
    for part, power in parts:
        if power % 2 == 0:
            continue
        if side := sign_in(region, part) or (side_of(region, part) if part.is_polynomial() else None):
            top *= side
        elif power < 0 and part.has(own):
            return None
        else:
            top *= part if power > 0 else 1 / part
    return top


def _edge(height: Expr, own: Expr, cell: Cell, is_high: bool) -> Expr:
    end = cell.high if is_high else cell.low
    if end.is_infinite or not is_defined(height.xreplace({own: end})):
        way = "grows" if is_high else "falls"
        raise DoesNotExist(f"The likelihood has no highest point: it keeps rising as {own.name} {way}.")
    return (sympy.floor if is_high else sympy.ceiling)(end) if _is_integer(own) and end.is_number else end


def _falling_root(top: Expr, own: Expr, cell: Cell, region: Region) -> tuple[Expr | None, Region]:
    """Return the one place where an expression can change sign, if it does so from + to −, and what that needs."""
    found = list(map(reduced, coefficients(top, own) or []))
    is_positive = not cell.low.is_infinite and implies(cell.region, nonnegative(cell.low))
    others = [power for power, factor in enumerate(found) if power and factor != 0]
    if len(others) == 1 and (others == [1] or is_positive):
        root = reduced(-found[0] / found[-1]) ** (ONE / others[0])
        if (side := sign_in(cell.region, found[-1])) == -1:
            return root, ()
        starts_rising = not cell.low.is_infinite and sign_in(cell.region, top.xreplace({own: cell.low})) == 1
        is_open = side is None and starts_rising and cell.high.is_infinite
        return (root, (Constraint(-found[-1], True),)) if is_open else (None, ())
    if len(found) == 3 and is_positive and (sign_in(cell.region, found[0]), sign_in(cell.region, found[2])) == (1, -1):
        middle, product = reduced(-found[1] / (2 * found[2])), reduced(-found[0] / found[2])
        return middle + sympy.sqrt(middle**2 + product), ()
    if not found and sign_in(region, simplified(top.diff(own), region)) == -1:
        roots = solutions(top, ZERO, own, span(region, own))
        if len(roots) == 1:
            return roots[0]
    return None, ()


def _phase(height: Expr, own: Expr, cell: Cell, region: Region) -> Move | None:
    """a·cos θ + b·sin θ is highest at θ = atan2(b, a), where it is √(a² + b²)."""
    cosine, sine = sympy.cos(own), sympy.sin(own)
    parts = expand_in(height, {own})
    squares = parts.pop(sine**2, ZERO)
    if not cancels(parts.pop(cosine**2, ZERO) - squares) or not cancels(parts.pop(sine * cosine, ZERO)):
        return None
    a, b = parts.pop(cosine, ZERO), parts.pop(sine, ZERO)
    if parts.keys() - {ONE} or cancels(a) or cancels(b):
        return None
    scale = sympy.Mul(*(own for own in sympy.Mul.make_args(reduced(a)) if _is_shared(own, b, region)))
    a, b = reduced(a / scale), reduced(b / scale)
    angle = sympy.atan2(b, a, evaluate=not (a + b).free_symbols)
    if (cell.low, cell.high) == (0, 2 * sympy.pi):
        angle = sympy.pi + sympy.atan2(-b, -a, evaluate=not (a + b).free_symbols)
    elif not (cell.low.is_infinite or cell.low == -sympy.pi) or not (cell.high.is_infinite or cell.high == sympy.pi):
        return None
    rest = parts.get(ONE, ZERO) + squares + scale * sympy.sqrt(a**2 + b**2)
    return Move("phase", {own: angle}, [simplified(height.diff(own), region)], rest, cell.region)


def _is_shared(factor: Expr, other: Expr, region: Region) -> bool:
    """Return whether a factor is positive and also divides the other expression."""
    base = factor.as_base_exp()[0]
    is_common = factor.is_Rational or not reduced(other / factor).has(base)
    return is_common and sign_in(region, factor) == 1
