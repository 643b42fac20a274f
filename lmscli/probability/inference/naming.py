"""Naming a posterior by its family, such as Beta(2, 2) or 3 + Poisson(1).

A density is settled by its range and its score, the derivative of its logarithm. A mass function is settled by its
range and the ratio of neighbouring probabilities. In each family one of these is linear, once multiplied by a factor
that the family fixes, and the line gives the parameters.
"""

from itertools import combinations
from typing import NamedTuple

import sympy

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Expr, Unsolvable, is_integer_valued, variables_in
from lmscli.calculus.expansion import cancels, coefficients, reduced
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.regions.cells import Cell, cells, implies, is_possible, sign_in
from lmscli.calculus.regions.constraints import Region, joined, nonnegative
from lmscli.calculus.scalars import Shown, is_numeric, piecewise, plain
from lmscli.calculus.simplification.simplify import simplified
from lmscli.probability.inference.posterior import Posterior, PosteriorCase
from lmscli.probability.model import families
from lmscli.probability.model.families import Family

_MOST_CASES = 24
_LOGARITHM = sympy.Dummy("logarithm", real=True)


class NamedLaw(NamedTuple):
    """The distribution of shift + scale·V, for V drawn from the family."""

    family: Family
    shift: Expr = ZERO
    scale: Expr = ONE

    def density(self, value: Expr) -> Expr:
        """Return the density or mass function at a symbol, which is 0 outside the range."""
        inner, (low, high) = (value - self.shift) / self.scale, map(plain, self.family.ends())
        conditions = [bound for end, bound in ((low, inner >= low), (high, inner <= high)) if not end.is_infinite]
        height = plain(self.family.density(inner))
        if self.family.is_integer_valued:
            conditions.append(sympy.Eq(sympy.floor(inner), inner))
        else:
            height /= abs(self.scale)
        return sympy.Piecewise((height, sympy.And(*conditions)), (0, True))

    def arguments(self) -> tuple[Expr, ...]:
        """Return the parameters that are typed. Exponential and the like leave out their general family's first."""
        return self.family.parameters()[-len(self.family.spellings) :]

    def text(self) -> str:
        """Return an unscaled law as a model states it, with a keyword for each parameter on which books disagree."""
        family, typed = self.family, []
        for spellings, value in zip(family.spellings, self.arguments(), strict=True):
            needs_keyword = len(set(spellings.values())) > 1 or not family.has_usual_order
            typed.append((f"{next(iter(spellings))}=" if needs_keyword else "") + expression_text(value))
        call = f"{type(family).__name__}({', '.join(typed)})"
        return call if self.shift == 0 else f"{expression_text(self.shift)} + {call}"


def named_law(posterior: Posterior, shown: Shown) -> NamedLaw | None:
    """Return the family of a posterior, with its parameters as they are printed and the observations as `shown`.

    Returns None if it has no family, or has different ones for different observations.
    """
    cases = laws_by_case(posterior)
    if len(kinds := {type(law.family) for _, law in cases}) != 1:
        return None
    columns = zip(*((law.shift, *law.arguments()) for _, law in cases), strict=True)
    shift, *arguments = (
        _one_formula([Branch(region, value) for (region, _), value in zip(cases, column, strict=True)], shown)
        for column in columns
    )
    if not all(value.is_exact and not value.expr().has(sympy.Piecewise) for value in (shift, *arguments)):
        return None
    return NamedLaw(kinds.pop()(*(value.expr() for value in arguments)), shift.expr())


def _one_formula(branches: list[Branch], shown: Shown) -> Scalar:
    """Return a parameter from its cases, as a maximum or a minimum if each case holds where it is that."""
    values = list(dict.fromkeys(value for _, value in branches))
    for side, extreme in ((1, sympy.Max), (-1, sympy.Min)) if len(values) == 2 else ():
        gaps = ((region, side * (value - other)) for region, value in branches for other in values)
        if any(map(variables_in, values)) and all(implies(region, nonnegative(gap)) for region, gap in gaps):
            return scalar(extreme(*(plain(value, shown) for value in values)))
    return piecewise(branches, shown)


def laws_by_case(posterior: Posterior) -> list[tuple[Region, NamedLaw]]:
    """Return the posterior's family in each range of the observations, or nothing unless it has one in each."""
    parts = posterior.parts
    if len(parts) > _MOST_CASES or any(is_numeric(part.joint) for part in parts):
        return []
    if all(part.atom is not None for part in parts):
        found = _bernoulli_cases(parts)
    else:
        found = [case for part in parts if (case := _named_case(part, posterior.symbol))]
        found = found if len(found) == len(parts) else []
    is_apart = not any(is_possible(joined(first, second)) for (first, _), (second, _) in combinations(found, 2))
    return found if is_apart else []


def _bernoulli_cases(parts: list[PosteriorCase]) -> list[tuple[Region, NamedLaw]]:
    regions = [{frozenset(joined(own.given, own.region)) for own in parts if own.atom == atom} for atom in (0, 1)]
    if regions[0] != regions[1] or len(parts) != 2 * len(regions[0]):
        return []
    successes = (part for part in parts if part.atom == 1)
    return [
        (joined(own.given, own.region), NamedLaw(families.Bernoulli(own.joint / own.evidence))) for own in successes
    ]


def _named_case(part: PosteriorCase, own: Expr) -> tuple[Region, NamedLaw] | None:
    try:
        found = cells(part.region, own, as_extremes=True) if part.atom is None else []
    except Unsolvable:
        return None
    if len(found) != 1 or any(map(is_numeric, found[0][:2])):
        return None
    law = (_of_mass if own.is_integer else _of_density)(part.joint, own, found[0], part.region)
    return law and (joined(part.given, found[0].region), law)


def _line(expr: Expr, own: Expr) -> tuple[Expr, Expr] | None:
    """Return the intercept and the slope of an expression, if it is linear or constant in the symbol."""
    found = coefficients(reduced(expr), own)
    return None if found is None or len(found) > 2 else tuple(map(reduced, [*found, ZERO, ZERO][:2]))


def _of_density(height: Expr, own: Expr, cell: Cell, region: Region) -> NamedLaw | None:
    low, high, _ = cell
    score = simplified(sympy.Add(*(part.diff(own) / part for part in sympy.Mul.make_args(height))), region)
    if score == 0:
        return NamedLaw(families.Uniform(low, high))
    if (low, high) == (-INFINITY, INFINITY) and (line := _line(score, own)):
        return NamedLaw(families.Normal(-line[0] / line[1], -1 / line[1]))
    if (low, high) == (0, 1) and (line := _line(score * own * (1 - own), own)):
        return NamedLaw(families.Beta(line[0] + 1, 1 - line[0] - line[1]))
    if low == -INFINITY or high != INFINITY:
        return None
    if own not in score.free_symbols:
        return NamedLaw(families.Exponential(-score), low)
    if (line := _line(score * (own - low), own)) and line[1] != 0:
        return NamedLaw(families.Gamma(line[0] + 1, -line[1]), low)
    power = reduced(score * own)
    if low != 0:
        return None if own in power.free_symbols else NamedLaw(families.Pareto(-power - 1, low))
    if line := _line(power * own, own):
        return NamedLaw(families.InverseGamma(-line[1] - 1, line[0]))
    if own not in (square := reduced(own**2 / (1 - power))).free_symbols:
        return NamedLaw(families.Rayleigh(sympy.sqrt(square)))
    power = power.xreplace({sympy.log(own): _LOGARITHM})
    if own not in power.free_symbols and (line := _line(power + 1, _LOGARITHM)):
        return NamedLaw(families.LogNormal(-line[0] / line[1], -1 / line[1]))
    return None


def _of_mass(height: Expr, own: Expr, cell: Cell, region: Region) -> NamedLaw | None:
    low, high, rest = cell
    ratio = simplified(height.xreplace({own: own + 1}) / height, region)
    if ratio == 1:
        return NamedLaw(families.DiscreteUniform(low, high))
    # Counted from the lower end, P(k + 1)/P(k) is (a + b·k)/(k + 1) in each of these families.
    if low == -INFINITY or not (line := _line(ratio.xreplace({own: own + low}) * (own + 1), own)):
        return None
    a, b = line
    if high != INFINITY:
        is_binomial = cancels(a + b * (high - low))
        return NamedLaw(families.Binomial(high - low, b / (b - 1)), low) if is_binomial else None
    if b == 0:
        return NamedLaw(families.Poisson(a), low)
    successes = reduced(a / b)
    if successes == 1:
        return NamedLaw(families.Geometric(1 - b), low - 1)
    is_pascal = is_integer_valued(successes) and sign_in(rest, successes) == 1
    return NamedLaw(families.Pascal(successes, 1 - b), low - successes) if is_pascal else None
