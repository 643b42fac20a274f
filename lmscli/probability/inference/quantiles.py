"""Quantiles of a distribution. The quantile at level p is the least t with P(X ≤ t) ≥ p."""

from bisect import bisect_left
from contextlib import suppress
from functools import cached_property, cmp_to_key

import sympy

from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import INFINITY, ONE, Expr, Unsolvable, is_defined, is_plainly_real
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.quadrature.rising import level_crossing
from lmscli.calculus.regions.branches import Branch, branches_of, overlaid
from lmscli.calculus.regions.cells import cells
from lmscli.calculus.regions.constraints import NEVER, joined, nonnegative, number_sign, substituted, symbols_of
from lmscli.calculus.regions.inequalities import solutions
from lmscli.calculus.regions.switches import smallest
from lmscli.calculus.scalars import in_words, is_numeric
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import NotFound
from lmscli.probability.inference.naming import laws_by_case
from lmscli.probability.inference.posterior import Posterior
from lmscli.probability.model.families import Family, LogNormal, Normal

_LEVEL = sympy.Dummy("level", positive=True)
_LONGEST_SOLVED = 80
_NO_FORMULA = "No formula was found for a quantile.", "Give numbers for the observations and the symbols."


def standard_normal_quantile(level: Expr) -> Expr:
    """Return a quantile of the standard normal distribution as a numeric value."""
    point = sympy.Symbol("point′", real=True)
    tail, side = min(level, 1 - level), 1 if 2 * level < 1 else -1
    below = sympy.erfc(-point / sympy.sqrt(2)) / 2
    return side * current().once(("normal", tail), lambda: level_crossing(below, point, tail, -INFINITY, INFINITY))


def standard_normal_formula(level: Expr) -> Expr:
    """Return a quantile of the standard normal distribution in terms of erfinv, with a note of its size."""
    side = 1 if level.free_symbols else sympy.sign(2 * level - 1)
    size = sympy.sqrt(2) * sympy.erfinv(side * (2 * level - 1))
    if side and not level.free_symbols:
        current().note(f"The normal quantile is {in_words(size)}.")
    return side * size


class Quantiles:
    """Finds the quantiles of one distribution, which may depend on observations and on symbols."""

    def __init__(self, law: Posterior) -> None:
        self.law, self._named = law, laws_by_case(law)
        self._bound = sympy.Symbol("bound′", **{"integer" if law.symbol.is_integer else "real": True})

    def at(self, level: Expr) -> list[Branch]:
        """Return the quantile at a level between 0 and 1, for each range of the observations and the symbols.

        Raises NotFound if it has symbols and no formula for it is found.
        """
        symbols = level.free_symbols.union(
            *(part.joint.free_symbols | symbols_of(joined(part.given, part.region)) for part in self.law.parts),
            *(part.atom.free_symbols for part in self.law.parts if part.atom is not None),
        )
        is_number = symbols <= {self.law.symbol}
        if self._named and all(isinstance(law.family, Normal | LogNormal) for _, law in self._named):
            standard = (standard_normal_quantile if is_number else standard_normal_formula)(level)
            return [Branch(region, _from_standard_normal(law.family, standard)) for region, law in self._named]
        if is_number:
            return [Branch((), self._of_integers(level) if self._bound.is_integer else self._of_reals(level))]
        try:
            return self._formula(level)
        except Unsolvable:
            raise NotFound(*_NO_FORMULA) from None

    @cached_property
    def _below(self) -> list[Piece]:
        """Pieces whose sum is the probability of a value at or below the bound."""
        own, atoms, spread = self.law.symbol, [], []
        for given, region, atom, joint, evidence in self.law.parts:
            where = joined(given, region, [nonnegative(self._bound - (own if atom is None else atom))])
            if atom is None:
                spread.append(Piece(joint / evidence, where, (own,)))
            else:
                atoms.append(Piece(joint / evidence, where))
        found = [*atoms, *integrated(spread)]
        if assumed().mentions(self._bound.name):
            raise NotFound(*_NO_FORMULA)
        return found

    def distribution_function(self, name: str) -> list[Branch]:
        """Return the cases of the probability of a value at or below a bound, whose symbol has this name."""
        bound = {self._bound: sympy.Symbol(name, **self._bound.assumptions0)}
        cases = ((region, simplified(value, region)) for region, value in branches_of(total_of(self._below)))
        return [Branch(substituted(region, bound), value.xreplace(bound)) for region, value in cases if value != 0]

    def _formula(self, level: Expr) -> list[Branch]:
        starts = []
        for region, value in branches_of(total_of(self._below)):
            if is_numeric(value):
                raise Unsolvable
            reached = joined(region, [nonnegative(simplified(value, region) - level)])
            starts += [(cell.region, cell.low) for cell in cells(reached, self._bound)]
        found = (Branch(region, smallest(*lows)) for region, lows in overlaid(starts) if lows)
        return [branch for region, value in found for branch in branches_of(value, region)]

    def _formula_around(self, point: Expr) -> Expr:
        """Return the formula, in the bound, that the distribution function has at a point."""
        holding = (piece for piece in self._below if NEVER not in substituted(piece.region, {self._bound: point}))
        return sympy.Add(*(piece.weight for piece in holding))

    def _reaches(self, point: Expr, level: Expr) -> bool:
        sign = number_sign(self._formula_around(point).xreplace({self._bound: point}) - level)
        if sign is None:
            raise NotFound("The distribution function could not be computed.")
        return sign >= 0

    @cached_property
    def _breakpoints(self) -> list[Expr]:
        """The points at which the formula of the distribution function changes, in rising order."""
        ranges = (cell for piece in self._below for cell in cells(piece.region, self._bound))
        points = {end for cell in ranges for end in cell[:2] if not end.is_infinite}
        return sorted(sympy.ordered(points), key=cmp_to_key(_order))

    def _around(self, level: Expr) -> tuple[Expr, Expr]:
        """Return the last breakpoint at which the level is not reached, and the next. Either may be infinite."""
        place = bisect_left(self._breakpoints, True, key=lambda point: self._reaches(point, level))
        ends = [-INFINITY, *self._breakpoints, INFINITY]
        return ends[place], ends[place + 1]

    def _of_integers(self, level: Expr) -> Expr:
        (low, high), step = self._around(level), ONE
        while high - low > 1:
            if low.is_finite and high.is_finite:
                point = (low + high) // 2
            else:
                point, step = low + step if low.is_finite else high - step if high.is_finite else step, 2 * step
            low, high = (low, point) if self._reaches(point, level) else (point, high)
        return high

    def _of_reals(self, level: Expr) -> Expr:
        low, high = self._around(level)
        if low.is_infinite:
            inside = ONE if high.is_infinite else high - 1
        else:
            inside = low + 1 if high.is_infinite else (low + high) / 2
        formula = self._formula_around(inside)
        if self._bound not in formula.free_symbols:
            return high
        # The level may be reached only in the jump at the upper end, or exactly there.
        if not high.is_infinite and number_sign(formula.xreplace({self._bound: high}) - level) in (-1, 0):
            return high
        if (root := self._exact_root(formula, level, low, high)) is not None:
            return root
        return level_crossing(formula, self._bound, level, low, high)

    def _exact_root(self, formula: Expr, level: Expr, low: Expr, high: Expr) -> Expr | None:
        if is_numeric(formula) or formula.count_ops() > _LONGEST_SOLVED:
            return None
        with suppress(Unsolvable):  # with a symbol for the level, no numeric search is tried
            for root, region in solutions(simplified(formula), _LEVEL, self._bound, (-INFINITY, INFINITY)):
                value = root.xreplace({_LEVEL: level})
                is_root = NEVER not in substituted(region, {_LEVEL: level}) and is_defined(value)
                if is_root and is_plainly_real(value) and number_sign(value - low) == 1 == number_sign(high - value):
                    return value
        return None


def _from_standard_normal(family: Family, standard: Expr) -> Expr:
    """Return the quantile of a normal or log-normal distribution that matches one of the standard normal."""
    mean, variance = family.parameters()
    point = mean + sympy.sqrt(variance) * standard
    return sympy.exp(point) if isinstance(family, LogNormal) else point


def _order(first: Expr, second: Expr) -> int:
    return number_sign(first - second) or 0
