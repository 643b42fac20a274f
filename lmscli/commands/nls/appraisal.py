"""Judging parameter values other than the solution, for --check."""

from collections.abc import Sequence

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.commands.nls.problem import real_balls
from lmscli.commands.nls.solution import NlsSolution, as_scalars
from lmscli.commands.shared.curves.lagrange import noise_free_residuals
from lmscli.commands.shared.curves.newton import Minimum
from lmscli.commands.shared.fits.problem import as_equations
from lmscli.report.style import Style


def appraisal(solution: NlsSolution, estimate: Sequence[Scalar]) -> str:
    """Say what a wrong θ costs: its rss beside the least, or why it is not allowed."""
    curve, data, point = solution.problem.curve, solution.problem.data, real_balls(estimate)
    rss, least = solution.expansion_at(point).rss, solution.fit.rss
    if not rss.is_finite():
        return "With it, the model has no value in some row."
    if data.noise_free and not all(x.contains(0) for x in noise_free_residuals(curve, data, point)[0]):
        return "With it, the curve misses a row that has no noise."
    if curve.constraints:
        slack = real_balls(as_equations(curve.constraints).slack(Matrix.column(estimate)).entries())
        for constraint, value in zip(curve.constraints, slack, strict=True):
            if value < 0 or (constraint.is_equality and value > 0):
                return f"It breaks {constraint.text}."
    own, best = (Style().words(each) for each in (scalar(rss), least))
    return f"Its rss is {own}, against {'this fit’s' if rss < least.ball().real else 'the least'}, {best}."


def minimum_near(solution: NlsSolution, estimate: Sequence[Scalar]) -> list[Scalar]:
    """Return the minimum that θ leads to, or θ itself if it leads to none."""
    minimum = solution.minimum_from(estimate)
    return _with_own_jumps(minimum, estimate) if minimum else list(estimate)


def why_equivalent(solution: NlsSolution, estimate: Sequence[Scalar]) -> str | None:
    """Say why θ is right though it is not the solution, as with two like terms swapped; or return None."""
    if len(estimate) != len(solution.problem.curve.parameters):
        return None
    other, least = solution.minimum_from(estimate), solution.minimum.expansion.rss
    if (
        not other
        or other.expansion.rss > least
        or not all(
            a.overlaps(b)
            for a, b in zip(real_balls(_with_own_jumps(other, estimate)), real_balls(estimate), strict=True)
        )
    ):
        return None
    return f"It is another minimum, with {'a lower rss' if other.expansion.rss < least else 'the same rss'}."


def _with_own_jumps(minimum: Minimum, estimate: Sequence[Scalar]) -> list[Scalar]:
    """Return the minimum with each jump placed as in the estimate, if that is within its interval."""
    values = as_scalars(minimum.point)
    for place, (low, high) in minimum.jump_intervals.items():
        if low.ball().real < estimate[place].ball().real < high.ball().real:
            values[place] = estimate[place]
    return values
