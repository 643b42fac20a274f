"""The package's expressions as the scalars that are printed."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import sympy
from flint import acb

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.scalar import NONZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import (
    Atom,
    EstimatedRoot,
    Expr,
    NumericRoot,
    Open,
    Pending,
    Subject,
    Variable,
    by_name,
    is_defined,
    timed_out,
    variables_in,
)
from lmscli.calculus.expansion import cancels
from lmscli.calculus.quadrature.evaluation import computed
from lmscli.calculus.regions.branches import Branch, agree, branches_of, merged, minimal, pinned
from lmscli.calculus.regions.cells import assume, can_vanish, is_possible
from lmscli.calculus.regions.constraints import Constraint, Region, could_hold, span, substituted, symbols_of, zero
from lmscli.calculus.regions.jumps import jumps
from lmscli.calculus.regions.points import points_in
from lmscli.calculus.regions.switches import in_sympy_terms
from lmscli.calculus.simplification.harmonic import with_plain_sums
from lmscli.calculus.simplification.shortening import shortened
from lmscli.calculus.simplification.simplify import is_unwieldy, simplified
from lmscli.calculus.simplification.wording import (
    condition,
    gathered,
    oriented,
    plainer,
    under_one_root,
    with_root_of_pi,
)
from lmscli.errors import DoesNotExist, NotDetermined, NotFound

T = TypeVar("T")
Shown = Mapping[Expr, Expr]
_MOST_JUMPS = 4
GIVE_AT = "Give the observed value with --at for a numeric answer."
_TAKEN_FOR_ZERO = 1e-9
_ORDER_TRIALS = 5


class LeftOpen(NotDetermined):
    """The result depends on a moment that the model does not give."""


class NoFormula(NotFound):
    """The result can be found only as a number, and it has symbols."""


def is_numeric(expr: Expr) -> bool:
    """Return whether the expression holds an integral, a sum or a root that has no closed form."""
    return expr.has(Pending, NumericRoot)


def plain(expr: Expr, shown: Shown | None = None) -> Expr:
    """Return the expression in SymPy's own functions, with a symbol, or what `shown` gives, for each variable."""
    expr = in_sympy_terms(expr)
    return expr.xreplace({own: symbol(own.name) for own in expr.atoms(Variable)} | dict(shown or {}))


def as_scalar(expr: Expr, shown: Shown | None = None) -> Scalar:
    """Return the expression as a simplified Scalar, with its integrals and roots computed if they have no closed form.

    Values of the parameters at which it is undefined are ruled out by conditions. Raises NoAnswer if it has no value.
    """
    if expr.is_Rational:
        return scalar(expr)
    everywhere = list(branches_of(expr))
    found = [Branch(region, value) for region, value in everywhere if is_defined(value)]
    return piecewise(found, shown, is_whole_range=len(found) == len(everywhere))


def piecewise(
    branches: list[Branch],
    shown: Shown | None = None,
    is_whole_range: bool = False,
    keeps_ranges: bool = False,
    subject: str = "",
) -> Scalar:
    """Return the Scalar whose value is that of the first branch that holds.

    A branch that is alone is given without its range. A note says where the `subject`, if one is named, jumps.
    """
    found = [Branch(region, simplified(value, region)) for region, value in branches if is_possible(region)]
    if len(found) > 1:
        plain_cases = (Branch(plainer(region), value) for region, value in found)
        found = [case for case in plain_cases if is_possible(case.region)]
    found = [branch for branch in found if is_defined(branch.value)]
    if not found:
        raise DoesNotExist("It is undefined.")
    if not any(variables_in(own) for region, _ in found for own in pinned(region)):
        found = merged(found)
    elif not keeps_ranges:
        found = _as_line(found) or _without_redundant_points(found)
        if any(not pinned(region) for region, _ in found) and not any(c.expr.has(Atom) for r, _ in found for c in r):
            found = merged(found)
    found = _either_sign(found, is_whole_range) or found
    is_one_formula = all(value == found[0].value for _, value in found)
    if len(found) == 1 or (is_one_formula and (is_whole_range or (_are_ranges(found) and not keeps_ranges))):
        for constraint in found[0].region if len(found) == 1 else ():
            if not variables_in(constraint.expr):
                assume(constraint)
        return _single(found[0].value, found[0].region if len(found) == 1 else (), shown)
    for region, value in found:
        for expr in (value, *(constraint.expr for constraint in region)):
            _refuse_unknown(expr, is_alone=False)
    found = in_rising_order(found, lambda own: own.region, lambda own: own.value == 0)
    steps = list(jumps(found))
    pairs = [
        (
            _printed(_at_pins(*each), each.region, shown),
            _condition(each.region, shown, [step.edge for step in steps if step.place == place]),
        )
        for place, each in enumerate(found)
    ]
    if subject:
        _note_jumps(subject, [step.edge for step in steps if step.is_certain], shown)
    if is_whole_range:
        pairs[-1] = (pairs[-1][0], sympy.true)
    return scalar(sympy.Piecewise(*pairs, evaluate=False))


def _note_jumps(subject: str, edges: list[Constraint], shown: Shown | None) -> None:
    places = list(dict.fromkeys(expression_text(plain(condition(zero(edge.expr)), shown)) for edge in edges))
    if places:
        where = ", ".join([*places[:_MOST_JUMPS], "…"] if len(places) > _MOST_JUMPS else places)
        current().note(f"{subject} jumps at {where}. That has probability zero, so the value there is a convention.")


def _either_sign(branches: list[Branch], is_whole_range: bool) -> list[Branch]:
    """One formula for the two signs of a parameter, if they give the same value or opposite multiples of it."""
    if len(branches) != 2 or any(variables_in(part.expr) for region, _ in branches for part in region):
        return []
    branches = [Branch(minimal(region), value) for region, value in branches]
    if any(len(region) != 1 for region, _ in branches):
        return []
    ((first,), value), ((second,), other) = branches
    gap = first.expr
    if gap + second.expr != 0 or is_numeric(value) or is_numeric(other):
        return []
    if value == other:
        found = value
    elif cancels(value + other) and (factor := simplified(value / gap)).free_symbols.isdisjoint(gap.free_symbols):
        found = factor * abs(gap)
    else:
        return []
    if first.strict and second.strict and not is_whole_range:
        scalar(gap).assume(NONZERO)
    return [Branch((), found)]


def _as_line(branches: list[Branch]) -> list[Branch]:
    """A table of three values or more that lie on a line is that line."""
    tables = [[(own, at) for own, at in pinned(region).items() if not isinstance(own, Atom)] for region, _ in branches]
    if len(branches) < 3 or any(
        len(table) != 1 or len(region) != 2 for table, (region, _) in zip(tables, branches, strict=True)
    ):
        return []
    own, places, values = tables[0][0][0], [table[0][1] for table in tables], [value for _, value in branches]
    if any(table[0][0] != own for table in tables) or not variables_in(own) or any(map(is_numeric, values)):
        return []
    line = values[0] + (values[1] - values[0]) * (own - places[0]) / (places[1] - places[0])
    is_line = all(cancels(line.xreplace({own: at}) - value) for at, value in zip(places, values, strict=True))
    return [Branch((), simplified(line))] if is_line else []


def _without_redundant_points(branches: list[Branch]) -> list[Branch]:
    """Single values at which the one formula for all the rest holds too."""
    ranges = [branch for branch in branches if not pinned(branch.region)]
    if len(ranges) == 1 and all(agree(ranges[0].value, value, region) for region, value in branches):
        return [Branch(tuple(part for part in ranges[0].region if not variables_in(part.expr)), ranges[0].value)]
    return branches


def _printed(value: Expr, region: Region, shown: Shown | None) -> Expr:
    for divisor in (part.base for part in value.atoms(sympy.Pow) if part.exp.is_negative and not region):
        if divisor.free_symbols and not variables_in(divisor) and divisor.is_polynomial() and can_vanish((), divisor):
            scalar(divisor).assume(NONZERO)
    value = oriented(with_plain_sums(shortened(value, region), region), region)
    return with_root_of_pi(gathered(plain(under_one_root(value), shown)))


def _at_pins(region: Region, value: Expr) -> Expr:
    pins = pinned(region)
    return simplified(value.xreplace(pins), region) if value.free_symbols & pins.keys() else value


def _are_ranges(branches: list[Branch]) -> bool:
    return all(variables_in(constraint.expr) for region, _ in branches for constraint in region)


def _condition(region: Region, shown: Shown | None, left_out: list[Constraint]) -> Expr:
    return plain(condition(minimal(region) if len(pinned(region)) * 2 < len(region) else region, left_out), shown)


def in_rising_order(
    cases: Sequence[T], region_of: Callable[[T], Region], is_zero: Callable[[T], bool] = lambda case: False
) -> list[T]:
    """Sort cases by their regions, from left to right.

    Single values come first, for they override a range that holds them, and of those the cases that are not zero.
    """
    regions = list(map(region_of, cases))
    symbols = by_name(set().union(*map(symbols_of, regions)))
    symbols.sort(key=lambda own: (not variables_in(own), isinstance(own, Subject)))

    # Ends that are formulas are compared at one value of the parameters, at which every branch can occur.
    parameters = {own for own in symbols if not variables_in(own)}
    trials = points_in((), random.Random(0), _ORDER_TRIALS, parameters) if set() < parameters < set(symbols) else ()
    sample = next((at for at in trials if all(could_hold(substituted(region, at)) for region in regions)), {})

    def atoms_of(case: T) -> set[Expr]:
        return {own for own in pinned(region_of(case)) if isinstance(own, Atom)}

    # A case of 0 at a single value overrides the cases that fix other symbols only.
    overriding = set().union(*map(atoms_of, filter(is_zero, cases)))

    def place(case: T) -> tuple:
        points = len(atoms_of(case) & overriding), len(atoms_of(case))
        region = substituted(region_of(case), sample) if sample else region_of(case)
        return -points[0], -points[1], any(points) and is_zero(case), [span(region, own) for own in symbols[:3]]

    return sorted(cases, key=place)


def _single(value: Expr, region: Region, shown: Shown | None) -> Scalar:
    _refuse_unknown(value, is_alone=True)
    if not is_numeric(value) and (value.free_symbols or not is_unwieldy(value)):
        return scalar(_printed(value, tuple(part for part in region if variables_in(part.expr)), shown))
    number = computed(value)
    is_in_doubt = number.ball.contains(0) and not number.ball.is_zero()
    if not number.ball.is_finite() or (is_in_doubt and not number.ball.rad() < _TAKEN_FOR_ZERO):
        raise NotFound("It could not be computed numerically.")
    if number.ball.is_zero() and not number.is_estimated:
        return scalar(0)
    # No quadrature can prove a zero, and a higher working precision would not sharpen it.
    is_estimated = number.is_estimated or value.has(EstimatedRoot) or (is_in_doubt and is_numeric(value))
    return Scalar(acb(number.ball), is_estimated=is_estimated)


def _refuse_unknown(expr: Expr, is_alone: bool) -> None:
    if unknown := by_name(expr.atoms(Open)):
        names = " and ".join(moment.name for moment in unknown[:3])
        is_given_by_keyword = any(moment.name.endswith(")") for moment in unknown)
        hint = "Give it in Any(…), or give the variable a family." if is_given_by_keyword else ""
        raise LeftOpen(f"It needs a moment that the model leaves open: {names}.", hint)
    if is_numeric(expr) and (expr.free_symbols or not is_alone):
        if timed_out():
            raise NoFormula("No closed form was found in the time allowed.", "Raise --timeout.")
        if variables_in(expr) or not expr.free_symbols:
            raise NoFormula("No closed form was found.", GIVE_AT)
        raise NoFormula("No closed form was found, and it depends on symbols.", "Give them values with --set.")


def in_words(expr: Expr) -> str:
    """Return the value as text for a message: its exact form, and a decimal beside a number that is not an integer."""
    if expr.free_symbols:
        return "a value with no closed form" if is_numeric(expr) else expression_text(plain(expr))
    value = as_scalar(expr)
    if not value.is_exact:
        return decimal_text(value, 6)
    return f"{value.text()}" + ("" if expr.is_Integer else f" ≈ {decimal_text(value, 6)}")
