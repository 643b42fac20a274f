"""What another set of parameter values is worth."""

from collections.abc import Sequence

from flint import arb, fmpq

from lmscli.algebra.decimals import rounded
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.report.nonlinear.problem import CurveProblem, real_balls
from lmscli.report.style import Style
from lmscli.solver.nonlinear.expansion import expand
from lmscli.solver.nonlinear.linearised import LinearisedFit
from lmscli.solver.nonlinear.minimise import nearest_minimum

_LONGEST_DECIMAL = 60


def appraisal(problem: CurveProblem, fit: LinearisedFit, values: Sequence[Scalar]) -> str:
    rss = expand(problem.curve, problem.data, real_balls(values), "Judging your answer").rss
    if not rss.is_finite():
        return "With it, the model has no value in some row."
    own, best = (Style().words(each) for each in (scalar(rss), fit.rss))
    return f"Its rss is {own}, against {'the least' if not rss < fit.rss.ball().real else 'this fit’s'}, {best}."


def why_equivalent(problem: CurveProblem, fit: LinearisedFit, values: Sequence[Scalar]) -> str | None:
    """Symmetric models have several best fits, such as with two like terms swapped or the sign of a width changed."""
    if len(values) != len(problem.curve.parameters):
        return None
    other = nearest_minimum(problem.curve, problem.data, real_balls(values))
    is_same = all(a.overlaps(b) for a, b in zip(other.point, fit.minimum.point, strict=True))
    if is_same or other.expansion.rss > fit.minimum.expansion.rss or not all(map(_rounds, values, other.point)):
        return None
    how = "a lower rss" if other.expansion.rss < fit.minimum.expansion.rss else "the same rss"
    return f"To the digits given it is another minimum, with {how}."


def _rounds(value: Scalar, truth: arb) -> bool:
    """Whether the value is the truth, rounded or cut, to as many digits as it has, and two at least."""
    error = abs(value.ball().real - truth)
    if error.contains(0) or not value.rational:
        return bool(error.contains(0))
    for digits in range(2, _LONGEST_DECIMAL):
        mantissa, exponent = rounded(value.rational, digits)
        if mantissa * (unit := fmpq(10) ** exponent) == value.rational:
            return bool(error < (unit if abs(truth) > abs(value.rational) else unit / 2))
    return False
