"""Comparing an answer with a posterior, its support or its highest point."""

import sympy

from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.calculus.atoms import Expr, by_name, is_defined, with_atoms
from lmscli.calculus.expansion import linear_parts
from lmscli.calculus.regions.branches import branches_of
from lmscli.calculus.regions.constraints import NEVER, closure, substituted, symbols_of
from lmscli.calculus.regions.switches import indicator
from lmscli.calculus.scalars import as_scalar
from lmscli.commands.shared.models.functions import at_points, compared, thresholds_of
from lmscli.errors import NotFound
from lmscli.probability.inference.comparing import Point
from lmscli.probability.inference.domains import Domain, domain_of, through_model, value_at
from lmscli.probability.inference.least_mean_squares import LeastMeanSquares
from lmscli.probability.inference.modes import tied_tops
from lmscli.probability.inference.reading_back import are_equal
from lmscli.report.entries import Comparison


def _is_degenerate(solver: LeastMeanSquares) -> bool:
    """Return whether normal observations are redundant, so that they fill only a subspace."""
    return solver.is_by_moments and not solver.linear.system.is_regular


def observation_domain(solver: LeastMeanSquares, is_at_values: bool) -> Domain:
    """Return where the observations can fall. If it `is_at_values`, those that have values are fixed at them."""
    shown = solver.shown_values if is_at_values else solver.in_own_names
    if is_at_values and solver.has_numbers:
        return Domain()
    if _is_degenerate(solver) and all(each.is_Symbol and each.name in solver.means.model.values for each in shown):
        return through_model(solver.given, shown)
    regions = [()] if solver.is_by_moments else None
    return domain_of(solver.given, shown, regions)


def posterior_domain(solver: LeastMeanSquares, place: int) -> Domain:
    """Return where a target's posterior is not zero."""
    if solver.is_by_moments:
        return observation_domain(solver, True) if _is_degenerate(solver) else Domain()
    posterior = solver.posterior(place)
    own, regions = posterior.symbol, [region for region, _ in posterior.branches()]
    inside = Domain(regions) if solver.has_numbers else domain_of(solver.given, solver.shown_values, regions)
    return inside._replace(names={**inside.names, own.name: own})


def compared_posterior(solver: LeastMeanSquares, place: int, answer: Scalar, truth: Scalar) -> Comparison:
    """Compare an answer with a target's posterior.

    A bare formula is judged where the posterior is not zero. An answer that says where it is zero is judged everywhere.
    """
    inside = posterior_domain(solver, place)
    found = compared(inside, answer, truth, sympy.S.Zero)
    if solver.is_by_moments:
        return found
    mine, own = inside.function(answer, sympy.S.Zero), solver.posterior(place).symbol
    if not any(value == 0 and own in symbols_of(region) for region, value in branches_of(mine)):
        return found
    outside = _outside(solver, place, inside, mine)
    return found._replace(
        read=lambda value: found.read(value) + outside.read(value), truths=found.truths + outside.truths
    )


def _outside(solver: LeastMeanSquares, place: int, inside: Domain, mine: Expr) -> Comparison:
    """Compare a function with zero off the posterior's support. The ends of a density's support are left open."""
    posterior = solver.posterior(place)
    is_density = not posterior.symbol.is_integer and all(part.atom is None for part in posterior.parts)
    regions = [closure(region) if is_density else region for region in inside.regions]

    def is_outside(point: Point) -> bool:
        return all(NEVER in substituted(region, with_atoms(point)) for region in regions)

    points = observation_domain(solver, True).points([mine, posterior.symbol, *map(indicator, inside.regions)])
    return at_points(inside, [(point, ZERO) for point in points if is_outside(point)], sympy.S.Zero, ())


def compared_support(
    solver: LeastMeanSquares, place: int, answer: Scalar, posterior: Scalar, is_density: bool
) -> Comparison:
    """Compare the indicator of a claimed support with a posterior: it must be 1 exactly where that is positive."""
    domain = posterior_domain(solver, place)

    def closed(value: Scalar) -> Scalar:
        expr = value.expr()
        ends = expr.atoms(sympy.Lt, sympy.Gt) if is_density else ()
        return scalar(expr.xreplace({end: end.weak for end in ends}))

    mine, right = (domain.function(each, sympy.S.Zero) for each in (answer, posterior))
    points = [point for point in domain.points([mine, right]) if value_at(right, point) not in (None, ZERO)]
    inside = at_points(domain, [(point, ONE) for point in points], sympy.S.Zero, thresholds_of(posterior))
    outside = Comparison(lambda value: [], []) if solver.is_by_moments else _outside(solver, place, domain, mine)
    return inside._replace(
        read=lambda value: inside.read(closed(value)) + outside.read(value), truths=inside.truths + outside.truths
    )


def is_mode(solver: LeastMeanSquares, place: int, answer: Scalar, truth: Scalar) -> bool:
    """Return whether the posterior is as high at the answer as at its top, whatever is observed.

    Raises NotFound if the heights cannot be compared.
    """
    if not answer.symbols and any(are_equal(answer, top) for top in _tops(solver, place)):
        return True
    if not (answer.is_exact and truth.is_exact and _uses_only_observations(solver, answer)):
        return False
    posterior, domain = solver.posterior(place), observation_domain(solver, True)
    mine, right = domain.function(answer), domain.function(truth)
    # The answer may leave the posterior's top where neither function has a breakpoint.
    edges = [
        indicator(substituted(substituted(part.region, domain.observed), {posterior.symbol: mine}))
        for part in posterior.parts
    ]
    weights = [part.joint.xreplace(domain.observed).xreplace({posterior.symbol: mine}) for part in posterior.parts]
    points = domain.points([mine, right, *edges, *weights])
    for point in points:
        theirs, ours = value_at(mine, point), value_at(right, point)
        if ours is None or (theirs is not None and theirs.equals(ours)):
            continue
        if theirs is None or not theirs.is_real():
            return False
        where = point | {own: value.xreplace(point) for own, value in domain.observed.items()}
        if not _are_level(*(posterior.height(each.expr(), where) for each in (theirs, ours))):
            return False
    if not points:
        raise NotFound("No observed values were found at which to compare them.")
    return True


def _are_level(first: Expr, second: Expr) -> bool:
    if is_defined(first) and is_defined(second):
        return first != 0 and are_equal(as_scalar(first), as_scalar(second))
    if is_defined(first) or is_defined(second):
        return False
    if sympy.nan in (first, second):
        raise NotFound("The posterior's height there was not found.")
    return True


def _tops(solver: LeastMeanSquares, place: int) -> list[Scalar]:
    is_one_posterior = solver.has_numbers and not solver.means.model.parameters & current().symbols
    return list(map(as_scalar, tied_tops(solver.posterior(place)))) if is_one_posterior else []


def nearest_mode(solver: LeastMeanSquares, place: int, answer: Scalar) -> Scalar:
    """Return the highest point of the posterior that a decimal answer may have been rounded from."""
    tops = _tops(solver, place) if not answer.symbols and answer.is_real() else []
    return min(tops, key=lambda top: abs(float(top) - float(answer)), default=answer)


def _uses_only_observations(solver: LeastMeanSquares, answer: Scalar) -> bool:
    """Return whether an answer is a function of what is observed. Given only A + B, the answer A is not."""
    names, expr = solver.means.model.values.keys(), answer.expr()
    for observation in solver.in_own_names if solver.observed is None else ():
        seen = sympy.Dummy(real=True)
        expr = expr.xreplace({observation: seen})
        for own in by_name(observation.free_symbols & expr.free_symbols):
            if own.name in names and (line := linear_parts(observation, own)):
                expr = sympy.expand(expr.xreplace({own: (seen - line[1]) / line[0]}))
                break
    return names.isdisjoint(free.name for free in expr.free_symbols)
