"""The identities that define a nonlinear fit, tested on the values in its report."""

from collections.abc import Iterator

import numpy as np
from flint import arb

from lmscli import limits
from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.scalar import ZERO
from lmscli.commands.nls.problem import real_balls
from lmscli.commands.nls.solution import NlsSolution
from lmscli.commands.shared.curves.expansion import column_lengths, is_definite, midpoints
from lmscli.commands.shared.curves.lagrange import noise_free_residuals
from lmscli.errors import LimitError, NoAnswer
from lmscli.report.entries import Identity, Report, leaves
from lmscli.syntax.tree import Name

_NUDGE = arb(2) ** -20  # of the response


def curve_identities(report: Report, solution: NlsSolution) -> Iterator[Identity]:
    """Yield the identities that --verify tests on the reported values.

    Each reported ball holds the true value, so an identity that holds has sides that overlap.
    """
    problem, minimum = solution.problem, solution.minimum
    curve, data, free = problem.curve, problem.data, minimum.free
    point, mark = real_balls(report["solution"]), "ᵀW" if problem.weight_kind else "ᵀ"
    here, rss = solution.expansion_at(point, with_hessian=True), report["rss"].ball().real

    def rows_agree() -> bool:
        # By the general evaluator, so that the fit's own arithmetic is tested too.
        names, known = problem.predictors, dict(zip(curve.parameters, report["solution"], strict=True))
        table = problem.columns.matrix([*map(Name, names), problem.response, *problem.also]).rows()
        for row, fitted, residual in zip(table, report["fitted"], report["residual"], strict=True):
            try:
                value = evaluate(
                    curve.completed, numeric_constants() | known | dict(zip(names, row, strict=False)), True
                )
            except LimitError as error:
                raise NoAnswer(error.message) from None
            if not (value - fitted).ball().contains(0) or not (fitted + residual - row[len(names)]).ball().contains(0):
                return False
        return True

    def nudges_cost() -> bool:
        units = _NUDGE * here.response_size / column_lengths(here.normal_matrix)
        moves = [sign * column / max(abs(midpoints(column / units))) for column in free.T for sign in (-1, 1)]
        return not any(solution.expansion_at(list(point + move)).rss < rss for move in moves)

    def covariance_inverts() -> bool:
        covariance = np.reshape(real_balls([x or ZERO for x in leaves(report["covariance"])]), here.normal_matrix.shape)
        scale = arb(1) if problem.known_scale else rss / report["dof"]
        return _are_zero(covariance @ here.normal_matrix @ free - free * scale)

    if data.rows <= limits.LISTED_ROWS:
        yield Identity("fitted = f(x; θ), and fitted + residual = y", rows_agree)
    where = ", along the constraints" if data.noise_free or minimum.active else ""
    along = ", along the corner" if minimum.corners else where
    yield Identity(
        f"J{mark}e = 0{along}: the residual is orthogonal to each derivative",
        lambda: _are_zero(here.normal_rhs @ minimum.tangent),
    )
    yield Identity(f"rss = e{mark}e", lambda: here.rss.overlaps(rss))
    if data.noise_free:
        yield Identity("the rows with no noise are met", lambda: _are_zero(noise_free_residuals(curve, data, point)))
    else:
        if not minimum.corners:
            yield Identity(
                f"the Hessian of the rss is positive definite{where}: a minimum",
                lambda: is_definite(minimum.along_free(here.hessian)),
            )
        if data.rows <= limits.LISTED_ROWS:
            yield Identity("a small change in any one parameter does not lower the rss", nudges_cost)
    yield Identity(
        "J has full rank along the free directions"
        if minimum.active or minimum.jump_intervals
        else "J has full rank: each parameter is determined",
        lambda: is_definite(minimum.along_free(here.normal_matrix)),
    )
    if (problem.known_scale or report["dof"] > 0) and not (
        problem.request.robust_errors or solution.fit.why_no_error_bars
    ):
        yield Identity(f"cov(θ̂) J{mark}J = {'I' if problem.known_scale else 's² I'}{where}", covariance_inverts)


def _are_zero(balls: np.ndarray) -> bool:
    return all(ball.is_finite() and ball.contains(0) for ball in balls.flat)
