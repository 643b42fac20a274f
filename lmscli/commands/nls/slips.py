"""The usual mistakes in a nonlinear fit, each made on purpose."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from flint import arb

from lmscli import limits
from lmscli.algebra.scalar import ONE
from lmscli.commands.nls.problem import real_balls
from lmscli.commands.nls.solution import NlsSolution, as_scalars
from lmscli.commands.shared.curves.expansion import Point
from lmscli.commands.shared.fits.slips import miscounted_dof
from lmscli.errors import NoAnswer
from lmscli.report.entries import Report, Slip, Value, as_matrix
from lmscli.syntax.tree import Call, Node, Operation

Reporter = Callable[[NlsSolution], Report]
_REWEIGHTS = "That weights the points differently, so it does not minimise this rss."


def curve_slips(report: Report, solution: NlsSolution, reporter: Reporter) -> Iterator[Slip]:
    """Yield the usual mistakes, each with the values that it leads to, so that --check can name one."""
    problem, fit = solution.problem, solution.fit
    if problem.data.rows <= limits.LISTED_ROWS and not problem.data.noise_free:
        yield from _of_the_method(report, solution, reporter)
    yield from _of_the_noise(solution, reporter)
    yield Slip("This is the residual, y − f.", lambda: {"fitted": report["residual"]})
    yield Slip("This is the fitted value; the residual is y − f.", lambda: {"residual": report["fitted"]})
    yield Slip("This is the mean of the squares; the rss is their sum.", lambda: {"rss": fit.rss / problem.data.count})
    yield Slip("This is the unweighted sum of squares.", lambda: {"rss": as_matrix(report["residual"]).squared_norm()})


def _of_the_method(report: Report, solution: NlsSolution, reporter: Reporter) -> Iterator[Slip]:
    problem, curve, data = solution.problem, solution.problem.curve, solution.problem.data

    def from_solution(point: Point) -> dict[str, Value]:
        """The solution, and all that is worked out from it."""
        values: dict[str, Value] = {"solution": as_scalars(point)}
        for key in ("equation", "fitted", "residual", "rss", "prediction"):
            if derive := report.entries[key].derive:
                values[key] = derive(values.__getitem__)
        return values

    def transformed(hint: str, formula: Node, change: Callable[[arb], arb]) -> Iterator[Slip]:
        @cache
        def solve() -> NlsSolution:
            return solution.refitted(curve.with_formula(formula), data.transformed(change))

        yield Slip(hint, lambda: from_solution(solve().minimum.point))
        yield Slip(hint, lambda: {"rss": solve().fit.rss})

    def reweighted(change: Callable[[arb], arb]) -> Report:
        return reporter(solution.refitted(curve, data.reweighted(change)))

    def stepped(count: int) -> dict[str, Value]:
        point = real_balls([problem.start[name] for name in curve.parameters])
        for reached, _, _ in islice(solution.gauss_newton(point, is_damped=False), count - 1, count):
            return from_solution(reached)
        raise NoAnswer("There is no Gauss-Newton step from here.")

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


def _of_the_noise(solution: NlsSolution, reporter: Reporter) -> Iterator[Slip]:
    problem, fit, data = solution.problem, solution.fit, solution.problem.data
    counts = [data.count, data.count - 1, data.rows - fit.rank]
    yield from miscounted_dof(
        fit,
        counts,
        "observations − free parameters" if fit.minimum.gradients else "observations − parameters",
        lambda miscounted: reporter(replace(solution, fit=miscounted)),
    )
    if problem.known_scale is None:
        yield Slip("The factor s² = rss/dof was left out.", lambda: reporter(solution.with_known_scale(ONE)))
        yield Slip(
            "The noise was taken as known: the normal distribution was used in place of t.",
            lambda: reporter(solution.with_known_scale(fit.rss / fit.dof)),
        )
    else:
        yield Slip(
            "The noise is known, but the error bars were rescaled by the residuals.",
            lambda: reporter(solution.with_known_scale(None)),
        )
