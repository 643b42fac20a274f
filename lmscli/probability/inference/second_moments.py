"""The means and covariances that a linear estimator needs, from a model."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.calculus.atoms import ONE, ZERO, Expr, variables_in
from lmscli.calculus.expansion import expand_in, reduced
from lmscli.calculus.regions.branches import branches_of, minimal
from lmscli.calculus.regions.cells import rule_out
from lmscli.calculus.scalars import as_scalar
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import NoAnswer, NotDetermined
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.families import Normal
from lmscli.probability.model.joint import Model
from lmscli.probability.model.laws import Elliptical
from lmscli.solver.linear_lms import Moments

_SIDE_SHARE = 0.4
_BY_HAND = 8  # more normal variables than this are done by matrices


class DerivedMoments(NamedTuple):
    """The moments of a model. `no_variance` says why they lack var(Θ); if `is_scaled`, they share an unknown factor."""

    moments: Moments
    no_variance: NoAnswer | None = None
    is_scaled: bool = False
    is_by_matrices: bool = False


def affine_parts(expr: Expr) -> dict[Expr, Expr] | None:
    """Return the coefficient of each variable, and of 1, or None if the expression is not linear."""
    terms = expand_in(expr, variables_in(expr))
    return terms if all(term == 1 or term.is_Symbol for term in terms) else None


def is_jointly_normal(model: Model, exprs: Sequence[Expr]) -> bool:
    """Return whether the expressions are linear in normal variables with linear means and fixed variances."""
    return all(affine_parts(expr) is not None for expr in exprs) and all(
        isinstance(law, Normal) and not variables_in(law.variance) and affine_parts(law.mean) is not None
        for _, law, _ in model.ancestry(*exprs)
    )


def is_elliptical(model: Model, exprs: Sequence[Expr]) -> bool:
    """Return whether the expressions are linear in the variables of one Elliptical draw."""
    draws = model.ancestry(*exprs)
    return len(draws) == 1 and isinstance(draws[0].law, Elliptical) and all(affine_parts(e) is not None for e in exprs)


def second_moments(
    means: Expectations, targets: Sequence[Expr], observed: Sequence[Expr], is_central: bool = True
) -> DerivedMoments:
    """Return the means and covariances of the targets and the observations.

    An unknown common factor is dropped from the covariances only if the estimator `is_central`, having an intercept.
    """
    model, everything = means.model, [*targets, *observed]
    if len(model.ancestry(*everything)) > _BY_HAND and is_jointly_normal(model, everything):
        places = list(range(len(everything)))
        moments = Moments.split(*_by_matrices(model, everything), places[: len(targets)], places[len(targets) :])
        return DerivedMoments(moments, is_by_matrices=True)

    def covariances(rows: Sequence[Expr], columns: Sequence[Expr]) -> list[list[Expr]]:
        return [[means.covariance(row, column) for column in columns] for row in rows]

    mean_theta, mean_x = ([[means.mean(expr)] for expr in exprs] for exprs in (targets, observed))
    var_x, cov = covariances(observed, observed), covariances(targets, observed)
    for place, row in enumerate(var_x):
        _rule_out_constant(row[place])
    scales = [law.scale for _, law, _ in model.ancestry(*everything) if isinstance(law, Elliptical)]
    is_scaled = False
    if len(scales) == 1 and is_central:
        divided = [[[reduced(entry / scales[0]) for entry in row] for row in block] for block in (var_x, cov)]
        if is_scaled := not any(entry.has(scales[0]) for block in divided for row in block for entry in row):
            var_x, cov = divided
    known = [_matrix(block) for block in (mean_theta, mean_x, var_x, cov)]
    try:
        if is_scaled:
            raise NotDetermined("It depends on the function h, which Elliptical leaves open.")
        var_theta, reason = _matrix(within(_SIDE_SHARE, lambda: covariances(targets, targets))), None
    except NoAnswer as error:
        var_theta, reason = None, error
    return DerivedMoments(Moments(known[0], known[1], var_theta, known[2], known[3]), reason, is_scaled)


def _rule_out_constant(variance: Expr) -> None:
    """Assume that an observation varies, where some values of a symbol make it constant, as in min(X, a)."""
    cases = list(branches_of(variance))
    constant = [region for region, value in cases if simplified(value, region) == 0] if len(cases) > 1 else []
    for region in constant if len(constant) < len(cases) else ():
        rule_out(minimal(region))


def _matrix(rows: list[list[Expr]]) -> Matrix:
    return Matrix.of([[as_scalar(entry) for entry in row] for row in rows])


def _by_matrices(model: Model, exprs: Sequence[Expr]) -> tuple[Matrix, Matrix]:
    """Return the mean and covariance of normal quantities, each being a constant plus independent errors."""
    draws = model.ancestry(*exprs)
    loadings: dict[Expr, Matrix] = {ONE: Matrix.of([[1] + [0] * len(draws)])}

    def loading(expr: Expr) -> Matrix:
        rows = (loadings[term] * as_scalar(factor) for term, factor in (affine_parts(expr) or {ONE: ZERO}).items())
        return sum(rows, Matrix.zeros(1, len(draws) + 1))

    variances: list[Scalar] = []
    for place, ((own,), law, _) in enumerate(draws, 1):
        assert isinstance(law, Normal)
        loadings[own] = loading(law.mean) + Matrix.of([[int(column == place) for column in range(len(draws) + 1)]])
        variances.append(as_scalar(sympy.S(law.variance)))
    first, *rest = map(loading, exprs)
    (whole,) = exact_or_balls(first.above(*rest))
    errors = whole.take(columns=range(1, len(draws) + 1))
    return whole.take(columns=[0]), errors @ errors.T.rows_scaled(variances)
