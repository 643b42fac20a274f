"""The usual mistakes in a nonlinear fit, each made on purpose."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from flint import arb

from lmscli import limits
from lmscli.algebra.scalar import ONE, scalar
from lmscli.commands.nls.problem import CurveProblem, real_balls
from lmscli.commands.nls.solver.curve import Curve
from lmscli.commands.nls.solver.expansion import Point, expand, solved
from lmscli.commands.nls.solver.linearised import LinearisedFit
from lmscli.commands.nls.solver.minimise import nearest_minimum
from lmscli.commands.nls.solver.observations import Observations
from lmscli.commands.shared.fits.slips import miscounted_dof
from lmscli.errors import NoAnswer
from lmscli.report.entries import Report, Slip, Value, as_matrix
from lmscli.syntax.tree import Call, Node, Operation

Reporter = Callable[[CurveProblem, LinearisedFit], Report]
_REWEIGHTS = "That weights the points differently, so it does not minimise this rss."


def curve_slips(report: Report, problem: CurveProblem, fit: LinearisedFit, reporter: Reporter) -> Iterator[Slip]:
    if problem.data.rows <= limits.LISTED_ROWS and not problem.data.noise_free:
        yield from _of_the_method(report, problem, fit, reporter)
    yield from _of_the_noise(problem, fit, reporter)
    yield Slip("This is the residual, y − f.", lambda: {"fitted": report["residual"]})
    yield Slip("This is the fitted value; the residual is y − f.", lambda: {"residual": report["fitted"]})
    yield Slip("This is the mean of the squares; the rss is their sum.", lambda: {"rss": fit.rss / problem.data.count})
    yield Slip("This is the unweighted sum of squares.", lambda: {"rss": as_matrix(report["residual"]).squared_norm()})


def _of_the_method(report: Report, problem: CurveProblem, fit: LinearisedFit, reporter: Reporter) -> Iterator[Slip]:
    curve, data = problem.curve, problem.data

    def from_solution(point: Point) -> dict[str, Value]:
        """The solution, and all that is worked out from it."""
        values: dict[str, Value] = {"solution": [scalar(value) for value in point]}
        for key in ("equation", "fitted", "residual", "rss", "prediction"):
            if derive := report.entries[key].derive:
                values[key] = derive(values.__getitem__)
        return values

    def refitted(model: Curve, other: Observations) -> LinearisedFit:
        return LinearisedFit(nearest_minimum(model, other, fit.minimum.point), other)

    def transformed(hint: str, formula: Node, change: Callable[[arb], arb]) -> Iterator[Slip]:
        @cache
        def solve() -> LinearisedFit:
            return refitted(Curve(formula, curve.parameters, curve.columns), data.transformed(change))

        yield Slip(hint, lambda: from_solution(solve().minimum.point))
        yield Slip(hint, lambda: {"rss": solve().rss})

    def reweighted(change: Callable[[arb], arb]) -> Report:
        other = data.reweighted(change)
        return reporter(problem._replace(data=other), refitted(curve, other))

    def stepped(count: int) -> dict[str, Value]:
        point = real_balls([problem.start[name] for name in curve.parameters])
        for _ in range(count):
            here = expand(curve, data, point, "Judging your answer")
            if (step := solved(here.normal_matrix, here.pull)) is None:
                raise NoAnswer("There is no Gauss-Newton step from here.")
            point = list(point + step)
        return from_solution(point)

    if problem.weight_kind:
        changes: dict[str, Callable[[arb], arb]] = {
            "The weights were ignored.": lambda weight: arb(1),
            "The weights were inverted: a noisier row must count for less.": lambda weight: 1 / weight,
            "The square roots of the weights were used: 1/σ in place of 1/σ².": arb.sqrt,
            "The weights were inverted and not squared: σ in place of 1/σ².": arb.rsqrt,
            "The weights were squared, or a variance was taken for a standard deviation.": lambda weight: weight**2,
        }
        changes |= {"The entries off the diagonal of W were ignored.": arb} if data.matrix else {}
        yield from (Slip(hint, partial(reweighted, change)) for hint, change in changes.items())
    logs = f"This fits the logarithms, as a straight line on a log plot does. {_REWEIGHTS}"
    yield from transformed(logs, Call("log", (curve.formula,)), arb.log)
    reciprocals = f"This fits the reciprocals, as a Lineweaver-Burk plot does. {_REWEIGHTS}"
    yield from transformed(reciprocals, Operation("inv", (curve.formula,)), lambda response: 1 / response)
    if isinstance(problem.response, Call) and problem.response.function == "log":
        plain = "This fits the values themselves, but the left side asks for their logarithms."
        yield from transformed(plain, Call("exp", (curve.formula,)), arb.exp)
    if len(problem.start) == len(curve.parameters):
        for count, steps in enumerate(("one Gauss-Newton step", "two Gauss-Newton steps"), 1):
            yield Slip(f"This is {steps} from the start: repeat until it settles.", partial(stepped, count))


def _of_the_noise(problem: CurveProblem, fit: LinearisedFit, reporter: Reporter) -> Iterator[Slip]:
    data = problem.data
    counts = [data.count, data.count - 1, data.rows - fit.rank]
    yield from miscounted_dof(
        fit,
        counts,
        "observations − " + "free " * bool(fit.minimum.gradients) + "parameters",
        partial(reporter, problem),
    )
    if problem.known_scale is None:
        yield Slip("The factor s² = rss/dof was left out.", lambda: reporter(problem._replace(known_scale=ONE), fit))
        yield Slip(
            "The noise was taken as known: the normal distribution was used in place of t.",
            lambda: reporter(problem._replace(known_scale=fit.rss / fit.dof), fit),
        )
    else:
        yield Slip(
            "The noise is known, but the error bars were rescaled by the residuals.",
            lambda: reporter(problem._replace(known_scale=None), fit),
        )
