"""Checking what a model's laws and formulas require. A requirement on symbols becomes a condition of the answer."""

import random
from collections.abc import Iterable

import sympy

from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import ONE, ZERO, Expr, Unsolvable, by_name, is_integer_valued, variables_in
from lmscli.calculus.expansion import expand_in, linear_parts
from lmscli.calculus.regions.branches import branches_of
from lmscli.calculus.regions.cells import assume, is_possible, rule_out, sign_in
from lmscli.calculus.regions.constraints import (
    Constraint,
    Region,
    is_linear,
    joined,
    nonnegative,
    positive,
    span,
    symbols_of,
)
from lmscli.calculus.regions.points import points_in
from lmscli.calculus.regions.switches import Choose, Switch, comparison, in_sympy_terms
from lmscli.calculus.simplification.wording import condition
from lmscli.errors import InputError, Span
from lmscli.probability.model.joint import Model
from lmscli.probability.model.laws import KnownByMoments, Law
from lmscli.probability.model.translation import Demand

_OPPOSITE = {">": "<=", ">=": "<", "!=": "="}
_TRIALS = 400


def meet_demands(model: Model, demands: Iterable[Demand]) -> None:
    """Raise InputError if a formula can be undefined with positive probability."""
    for expr, relation, guard, fault, where in demands:
        if not holds(model, expr, relation, guard, where):
            hint = "Restrict the variable's range, or guard the formula with if(…)."
            raise InputError(f"{' '.join(where.text.split())} {fault}.", hint, where)


def meet_requirements(model: Model, law: Law, family: str, where: Span) -> None:
    """Raise InputError if the law's parameters can break a requirement of its family."""
    for words, expr, kind in law.requirements():
        if not (
            _is_integer(model, expr) if kind == "integer" else holds(model, expr, relation_for(expr, kind), ONE, where)
        ):
            hint = "A variable in its parameters can take a value that breaks this." if variables_in(expr) else ""
            raise InputError(f"{family} needs {words}.", hint, where)
        # The spread λ·T, or if(B = 1, λ, 1), is no more meant to vanish with λ than the spread λ is.
        for _, value in branches_of(expr) if kind == "spread" else ():
            scale, _ = sympy.factor_terms(value).as_independent(*variables_in(value), as_Add=False)
            if scale.free_symbols:
                scalar(scale).assume(NONZERO)


def relation_for(expr: Expr, kind: str) -> str:
    """Return the relation to zero, > or >=, that a kind of requirement asks of the expression."""
    if kind != "spread":
        return kind
    return ">" if expr.free_symbols and not variables_in(expr) else ">="


def _is_integer(model: Model, expr: Expr) -> bool:
    scope = current()
    parameters = {free.name for free in expr.free_symbols - variables_in(expr)} - assumed().integers
    scope.assumptions = assumed().with_integers(parameters)
    unknown = model.without_density([expr])
    if not is_integer_valued(expr.xreplace(dict.fromkeys(unknown, ONE))) and not model.takes_integer_values(expr):
        return False
    for name in sorted(parameters | {own.name for own in unknown if expr.has(own)}):
        scope.note(f"{name} is taken to be a whole number.")
    return True


def holds(model: Model, expr: Expr, relation: str, guard: Expr, where: Span) -> bool:
    """Return whether the expression has this relation to zero almost surely, wherever the guard is 1.

    What the symbols need for that is assumed.
    """
    expr = _undecided_part(model, expr)
    bad = guard * comparison(_OPPOSITE[relation], expr, ZERO)
    if bad == 0:
        return True
    if not variables_in(bad) and guard == 1 and relation != "!=" and expr.is_rational_function():
        return assume(Constraint.of(expr, relation == ">"))
    if relation == ">=" and (weights := _mixture_weights(expr)):
        return all(assume(nonnegative(weight)) for weight in weights)
    outcomes = model.outcomes(bad)
    if outcomes and (unknown := model.without_density([expr]) & expr.free_symbols):
        _assume(model, expr, unknown, bad, guard, where)
        return True
    # In Bernoulli(if(X > a, p, 1/2)) it is p that must be a probability, and not a that must keep X from it.
    for region, value in branches_of(expr) if outcomes and relation != "!=" else ():
        if (
            region
            and value.free_symbols
            and not variables_in(value)
            and value.free_symbols.isdisjoint(symbols_of(region))
        ):
            assume(Constraint.of(value, relation == ">"))
    return all(is_ruled_out(piece.region) for piece in outcomes)


def _mixture_weights(expr: Expr) -> list[Expr]:
    """Return the coefficients of a sum of exponentials if they can all be positive, as a mixture's are."""
    if not expr.is_Add or not expr.has(sympy.exp):
        return []
    terms = expand_in(expr, variables_in(expr))
    usual = joined(map(positive, (*terms.values(), *(expr.free_symbols - variables_in(expr)))))
    return list(terms.values()) if all(term.is_positive for term in terms) and is_possible(usual) else []


def _undecided_part(model: Model, expr: Expr) -> Expr:
    """Drop the factors that are plainly positive, such as Xᵃ for X > 1, which could not be solved for a symbol."""
    support = model.support(expr)

    def is_positive(part: Expr) -> bool:
        base, power = part.as_base_exp()
        if isinstance(base, sympy.factorial | sympy.gamma):
            return sign_in(support, base.args[0] + int(isinstance(base, sympy.factorial))) == 1
        if not power.free_symbols or base.has(Choose, Switch):
            return False
        if not variables_in(base):  # as in pᴷ, where p is meant to be positive
            return bool(variables_in(power)) and assume(positive(base))
        return not model.has_atoms(base) and sign_in(support, base) == 1

    return sympy.Mul(*(part for part in sympy.Mul.make_args(expr) if not is_positive(part)))


def is_ruled_out(region: Region) -> bool:
    """Return whether the region is empty, or can be made so by conditions on the symbols.

    If its boundaries cannot be solved, it is searched for a point instead.
    """
    try:
        return rule_out(region)
    except Unsolvable:
        if next(points_in(region, random.Random(0), _TRIALS), None) is None:
            return True
        parameters = by_name(own for own in symbols_of(region) if not variables_in(own))
        if parameters:
            names = ", ".join(own.name for own in parameters)
            current().caution(
                f"The model is not valid for every value of {names}, and no condition was found for when it is."
            )
        return bool(parameters)


def _assume(model: Model, expr: Expr, unknown: set[Expr], bad: Expr, guard: Expr, where: Span) -> None:
    """Assume, with a note, that variables with no density lie where the expression is not negative."""
    wanted = nonnegative(expr)
    before = model.bounds
    is_simple = guard == 1 and len(variables_in(expr)) == 1 and linear_parts(expr, by_name(unknown)[0])
    added = (wanted,) if is_simple else tuple(map(nonnegative, by_name(unknown)))
    model.bounds = joined(before, added)
    if not is_simple and model.outcomes(bad):
        model.bounds = before
        current().note(f"{expression_text(in_sympy_terms(expr))} is taken as nonnegative.")
        return
    for constraint in added:
        is_plain = constraint.expr.is_Symbol
        words = f"{constraint.expr.name} is taken as nonnegative" if is_plain else ""
        current().note(
            f"{words or 'It is taken that ' + expression_text(condition((constraint,)))}, as the model needs."
        )
    if not moments_fit_bounds(model):
        names = ", ".join(own.name for own in by_name(unknown))
        raise InputError(f"This restricts {names} to a range that its mean and variance do not fit.", span=where)


def moments_fit_bounds(model: Model) -> bool:
    """Return whether the given means and variances are possible within the assumed ranges.

    A mean lies strictly inside (a, b) unless the variance is zero, and E[(X − a)(b − X)] is not negative.
    """
    for own in by_name(symbols_of(model.bounds)):
        draw = model.draws[model.places[own]] if own in model.places else None
        if not draw or draw.parents or not isinstance(draw.law, KnownByMoments) or 1 not in draw.law.raw:
            continue
        mean, variance = draw.law.raw[1], draw.law.variance
        if variance is None and 2 in draw.law.raw:
            variance = draw.law.raw[2] - mean**2
        low, high = span(tuple(filter(is_linear, model.bounds)), own)
        gaps = [
            gap for gap in (mean - low, high - mean) if gap.is_finite is not False and not gap.has(sympy.oo, -sympy.oo)
        ]
        needed = [Constraint.of(gap, bool(variance is not None and variance.is_positive)) for gap in gaps]
        if len(gaps) == 2 and variance is not None:
            needed.append(nonnegative(gaps[0] * gaps[1] - variance))
        if not all(map(assume, needed)):
            return False
    return True
