"""The steps of a nonlinear fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import arb

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.commands.nls.problem import real_balls
from lmscli.commands.nls.solution import NlsSolution, as_scalars
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import Point
from lmscli.commands.shared.curves.failures import listed
from lmscli.commands.shared.curves.rows import as_ball_matrix
from lmscli.commands.shared.fits.variant import Variant
from lmscli.commands.shared.fits.working import SHOWN_ROWS, uncertainty_steps
from lmscli.errors import NoAnswer, Source
from lmscli.inputs.terms import label_of
from lmscli.report.entries import Report, as_matrix
from lmscli.solver.steps import Line, Step, step
from lmscli.syntax.parser import parse_formula

_WEIGHTS = {"weight": "the weights W", "variance": "W = V⁻¹", "sigma": "W = diag(1/σ²)"}


def curve_steps(report: Report, solution: NlsSolution, variants: Sequence[Variant]) -> Iterator[Step]:
    """Yield the working for --steps: the derivatives, the first Gauss-Newton steps, the minimum and its error bars."""
    problem, inference = solution.problem, solution.inference
    curve, fit, is_short = problem.curve, inference.fit, problem.data.rows <= SHOWN_ROWS
    mark = "ᵀW" if problem.weight_kind else "ᵀ"
    weights = f", with {_WEIGHTS[problem.weight_kind]}" if problem.weight_kind else ""
    yield step(
        f"Minimise e{mark}e over θ = ({', '.join(curve.parameters)}), where e holds {label_of(problem.response)} − f "
        f"at each point{weights}.",
        ("f = ", curve.formula),
    )
    for row in curve.singular:
        if row.values in solution.places_of_limits and (limit := row.limit(curve.formula, curve.parameters)):
            yield step("In this row f has no value, so take its limit.", (row.condition, ":   f → ", limit))
    if slopes := list(_derivatives(curve)):
        yield step("Differentiate. Each row of the Jacobian J holds the derivatives of f at one point.", *slopes)
    for variant in variants:
        yield from variant.solving() if variant.solving else ()
    minimum = solution.minimum
    ending = f"In the limit J{mark}e = 0. The Hessian of the rss is positive definite there, so this is a minimum."
    if minimum.gradients and problem.data.noise_free:
        yield step(
            "The rows with no noise are constraints, and carry no weight. The rows of C are their gradients at θ̂.",
            ("C = ", minimum.gradients),
        )
        ending = f"Solve Lagrange's conditions by Newton's method: the constraints hold, and J{mark}e = Cᵀλ."
    elif minimum.corners:
        ending = (
            "The rss has no derivative where a corner of the curve meets a point. Hold the corner there, and solve "
            f"J{mark}e = 0 for the rest. The rss rises as the corner moves to either side, so this is a minimum."
        )
    elif minimum.gradients:
        ending = f"Along the directions that are left free, J{mark}e = 0 and the rss curves upward: this is a minimum."
    else:
        yield from _iterations(solution, mark)
    rows: list[Line] = []
    if is_short:
        with suppress(NoAnswer):
            rows = [("e = ", as_matrix(report["residual"]), ",   J = ", as_matrix(report["jacobian"]))]
    yield step(
        ending,
        ("θ̂ = ", fit.solution),
        *rows,
        (f"rss = e{mark}e = ", fit.rss),
        (f"J{mark}J = ", fit.sums.normal_matrix),
    )
    with suppress(NoAnswer):
        yield from uncertainty_steps(report, inference, f"(J{mark}J)⁻¹", "ᵀ")
    if problem.at:
        pairs = zip(problem.at[1], report["prediction"], strict=True)
        yield step("Predict by putting θ̂ into f.", *((f"f({label.removeprefix('at ')}) = ", x) for label, x in pairs))
    for variant in variants:
        with suppress(NoAnswer):
            yield from variant.steps()


def _derivatives(curve: Curve) -> Iterator[Line]:
    """Yield each derivative of the formula as it was typed, if it is short enough to show."""
    program = curve.program
    for name in curve.parameters:
        if tree := program.tree(program.derivative(program.slot(curve.formula), name)):
            yield f"∂f/∂{name} = ", tree


def _iterations(solution: NlsSolution, mark: str) -> Iterator[Step]:
    """Gauss-Newton as it is done by hand: from the user's start, or else from the answer cut to few digits."""
    problem, curve = solution.problem, solution.problem.curve.unconstrained
    if solution.search.is_from_start and len(problem.start) == len(curve.parameters):
        start, text = [problem.start[name] for name in curve.parameters], "Set out from the given start."
    else:
        start = _rough(solution)
        tried = f"Trying many values of {listed(curve.nonlinear)}" if curve.nonlinear else "A rough solution"
        solving = f", and solving for {listed(curve.linear)} at each," if curve.linear and curve.nonlinear else ""
        text = f"{tried}{solving} gives a start."
    point = real_balls(start)
    here = solution.expansion_at(point)
    if not here.is_finite:
        return
    yield step(text, ("θ₀ = ", Matrix.column(start), ",   rss = ", scalar(here.rss)))
    lines: list[Line] = []
    iterates = solution.gauss_newton(point, is_damped=True)
    for before, number, (moved, there, halvings) in zip("₀₁₂", "₁₂₃", iterates, strict=False):
        if not lines:
            right = as_ball_matrix(here.normal_rhs[:, None])
            lines.append((f"J{mark}J = ", as_ball_matrix(here.normal_matrix), f",   J{mark}e = ", right))
        update = f"θ{number} = θ{before} + δ{f'/{2**halvings}' if halvings else ''} = "
        lines.append((update, Matrix.column(as_scalars(moved)), ",   rss = ", scalar(there.rss)))
    if lines:
        yield step(
            f"Gauss-Newton: solve J{mark}J δ = J{mark}e, and move by δ, or by less if the rss would rise.", *lines
        )


def _rough(solution: NlsSolution) -> list[Scalar]:
    """The solution to the fewest digits that leave a curve which still resembles the data."""

    def rss(point: Point) -> tuple[arb, arb]:
        there = solution.expansion_at(point)
        return there.rss, there.response_size

    estimate = solution.fit.solution.entries()
    least, size = rss(real_balls(estimate))
    for digits in (2, 3, 4, 6, 9, 12):
        texts = [decimal_text(value, digits) for value in estimate]
        if all(len(text.partition("e")[2]) < 5 for text in texts):
            rough = [evaluate(parse_formula(Source(text))) for text in texts]
            if rss(real_balls(rough))[0] < 2 * least + size * size / 100:
                return rough
    return estimate
