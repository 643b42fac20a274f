"""What another set of parameter values is worth."""

from collections.abc import Sequence

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.commands.nls.problem import CurveProblem, real_balls
from lmscli.commands.nls.solver.expansion import expand
from lmscli.commands.nls.solver.linearised import LinearisedFit
from lmscli.commands.nls.solver.minimise import nearest_minimum
from lmscli.commands.nls.solver.noise_free import misses
from lmscli.commands.nls.solver.polish import Minimum
from lmscli.errors import NoAnswer, OutOfTime
from lmscli.report.style import Style


def appraisal(problem: CurveProblem, fit: LinearisedFit, values: Sequence[Scalar]) -> str:
    point = real_balls(values)
    rss = expand(problem.curve, problem.data, point, "Judging your answer").rss
    if not rss.is_finite():
        return "With it, the model has no value in some row."
    if problem.data.noise_free and not all(x.contains(0) for x in misses(problem.curve, problem.data, point)[0]):
        return "With it, the curve misses a row that has no noise."
    own, best = (Style().words(each) for each in (scalar(rss), fit.rss))
    return f"Its rss is {own}, against {'the least' if not rss < fit.rss.ball().real else 'this fit’s'}, {best}."


def minimum_near(problem: CurveProblem, values: Sequence[Scalar]) -> list[Scalar]:
    """Return the minimum that the values lead to, or the values themselves if they lead to none."""
    minimum = _minimum_from(problem, values)
    return [scalar(value) for value in minimum.point] if minimum else list(values)


def _minimum_from(problem: CurveProblem, values: Sequence[Scalar]) -> Minimum | None:
    if any(value.symbols or not value.is_real() for value in values):
        return None
    try:
        return nearest_minimum(problem.curve, problem.data, real_balls(values))
    except OutOfTime:
        raise
    except NoAnswer:
        return None


def why_equivalent(problem: CurveProblem, fit: LinearisedFit, values: Sequence[Scalar]) -> str | None:
    """Symmetric models have several best fits, such as with two like terms swapped or the sign of a width changed."""
    if len(values) != len(problem.curve.parameters):
        return None
    other, least = _minimum_from(problem, values), fit.minimum.expansion.rss
    if (
        not other
        or other.expansion.rss > least
        or not all(a.overlaps(b) for a, b in zip(other.point, real_balls(values), strict=True))
    ):
        return None
    return f"It is another minimum, with {'a lower rss' if other.expansion.rss < least else 'the same rss'}."
