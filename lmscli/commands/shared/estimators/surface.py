"""--eigen in a report: the eigenvalues of R and the error surface, with their working, identities and plot."""

import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product

from flint import fmpq

from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import IMAGINARY, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, InputError, NoAnswer, NotDetermined
from lmscli.grading.notations import judge_eigenvalues
from lmscli.report.combination import Combination
from lmscli.report.coordinates import Axis, refuse_symbols, stem_panel
from lmscli.report.entries import Identity, NotListed, Report, Section, Slip
from lmscli.report.figures import Panel, Series
from lmscli.report.rounding import Leeway, Verdict
from lmscli.report.shapes import contours
from lmscli.solver.filters import Correlations
from lmscli.solver.normal import NormalSystem
from lmscli.solver.steps import Factor, Step, adjoint_mark, step
from lmscli.solver.surface import ErrorSurface
from lmscli.syntax.tree import ONE, Call, Name, Node, Number, Operation

_MOST_WEIGHTS, _MOST_SHOWN_WEIGHTS = 24, 4
_SPARE_POINTS = 4
_GRID, _LEVELS = 61, 6


class Quadratic(Combination):
    """A polynomial of degree two in the weights, and in their conjugates if they are complex."""

    def with_coefficients(self, coefficients: Sequence[Scalar]) -> "Quadratic":
        """Return the polynomial with the same terms and other coefficients."""
        return Quadratic(coefficients, self.terms, self.variables)

    def text(self) -> str | None:
        """Return the exact polynomial term by term, or None if a coefficient is only numeric."""
        return self.written_exactly()

    def at(self, weights: Sequence[Scalar]) -> Scalar:
        """Return the value at these weights."""
        point = dict(zip(self.variables, weights, strict=True))
        return sum(
            (value * evaluate(term, point) for value, term in zip(self.coefficients, self.terms, strict=True)), ZERO
        )

    def coefficients_of(self, node: Node) -> list[Scalar] | None:
        """Return the coefficients of an expression, from its values at more points than there are terms, or None."""
        is_complex = any(isinstance(term, Call) for term in self.terms)
        draw = random.Random(0)

        def part() -> Scalar:
            return scalar(fmpq(draw.randint(-999, 999), 97))

        points = [
            {name: part() + IMAGINARY * part() if is_complex else part() for name in self.variables}
            for _ in range(len(self.terms) + _SPARE_POINTS)
        ]
        try:
            values = Matrix.column([evaluate(node, point) for point in points])
        except InputError:
            return None
        design = Matrix.of([[evaluate(term, point) for term in self.terms] for point in points])
        found = NormalSystem(design.H @ design).solve(design.H) @ values
        return found.entries() if (design @ found).equals(values) else None

    def in_another_form(self, node: Node, leeway: Leeway) -> tuple[Verdict, str]:
        """Return the verdict on an expression that is no such polynomial."""
        return "wrong", "It is not a quadratic in the weights."


def add_surface(report: Report, surface: ErrorSurface, best: Callable[[], Matrix], first: int, no_power: str) -> None:
    """Add the eigenvalues and the error surface, whose weights are numbered from `first` and are least at `best`.

    `no_power` says how to supply the power of the target, or why the surface does not exist.
    """
    size = surface.correlations.matrix.height
    weights = [f"w{place + first}" for place in range(size)]
    has_target = surface.correlations.cross.width == 1

    def cost() -> Quadratic:
        if not has_target:
            raise DoesNotExist("It is defined for one target.")
        if surface.correlations.power is None:
            raise NotDetermined("It needs the power of the target.", no_power)
        if size > _MOST_WEIGHTS:
            raise NotListed(f"It is written out for up to {_MOST_WEIGHTS} weights.")
        if taken := sorted(current().symbols & set(weights)):
            raise NotDetermined(f"{taken[0]} is a symbol of the problem, and would also be a weight.", "Rename it.")
        return _quadratic(surface.correlations, weights)

    names = [f"lambda{place + 1}" for place in range(size)]
    report.variables = [*report.variables, *(name for name in weights[:_MOST_WEIGHTS] if name not in current().symbols)]
    report.add("eigenvalues", "", lambda: surface.eigenvalues, names=names, notation=judge_eigenvalues)
    report.add(
        "spread",
        "spread λmax/λmin",
        lambda: surface.spread,
        derive=lambda get: get("eigenvalues")[0] / get("eigenvalues")[-1],
    )
    report.add(
        "step_limit", "step limit 2/λmax", lambda: surface.step_limit, derive=lambda get: 2 / get("eigenvalues")[0]
    )
    report.add("cost", "J", cost, wanted=has_target, arguments=weights)
    report.chain += ["eigenvalues", "spread", "step_limit"]
    report.sections.append(Section("Eigenvalues of R", ["eigenvalues", "spread", "step_limit"]))
    if size <= _MOST_SHOWN_WEIGHTS:
        report.sections.append(Section("Error surface", ["cost"]))
    current().note("The descent w ← w + μ(g − Rw) converges for 0 < μ < 2/λmax. With 2μ in place of μ, halve that.")
    steps, identities, slips, figure = report.steps, report.identities, report.slips, report.figure
    named = report.named
    report.named = lambda key: (report, "cost") if re.fullmatch(r"J(\(.*\))?", key) else named(key)
    report.steps = lambda: [*steps(), *_steps(report, surface)]
    report.identities = lambda: [*identities(), *_identities(report, surface, best)]
    report.slips = lambda: [*_slips(report, surface, weights), *slips()]
    report.figure = lambda: [_panel(surface, best(), weights), *(figure() if figure else ())]


def _quadratic(correlations: Correlations, weights: Sequence[str]) -> Quadratic:
    matrix, cross, power = correlations
    names, places = list(map(Name, weights)), range(len(weights))
    terms: dict[Node, Scalar] = {ONE: power or ZERO}
    if matrix.is_complex or cross.is_complex:
        conjugates = [Call("conj", (name,)) for name in names]
        for place in places:
            terms |= {names[place]: -cross[place, 0].conjugate(), conjugates[place]: -cross[place, 0]}
        terms |= {Operation("*", (conjugates[m], names[k])): matrix[m, k] for m, k in product(places, places)}
    else:
        terms |= {names[place]: -2 * cross[place, 0] for place in places}
        for m in places:
            terms[Operation("^", (names[m], Number("2")))] = matrix[m, m]
            terms |= {Operation("*", (names[m], names[k])): 2 * matrix[m, k] for k in places[m + 1 :]}
    return Quadratic(list(terms.values()), list(terms), weights)


def _steps(report: Report, surface: ErrorSurface) -> Iterator[Step]:
    matrix, cross, _ = surface.correlations
    is_real = adjoint_mark(matrix, cross) == "ᵀ"
    with suppress(NoAnswer):
        formula = "J = E[d²] − 2gᵀw + wᵀRw" if is_real else "J = E[|d|²] − gᴴw − wᴴg + wᴴRw"
        text = "For any weights w, the mean squared error is a quadratic, where g is the cross-correlation."
        yield step(text, (f"{formula} = ", report["cost"]) if matrix.height <= _MOST_SHOWN_WEIGHTS else (formula,))
    with suppress(NoAnswer):
        values = report["eigenvalues"]
        equation = ("det(R − λI) = 0",)
        if matrix.height == 2:
            determinant = (matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]).real
            equation = ("det(R − λI) = λ² − ", Factor(matrix.trace()), "·λ + ", Factor(determinant), " = 0")  # type: ignore[assignment]
        yield step(
            "The eigenvalues of R are the curvatures of the error along its axes.",
            equation,
            ("λ = ", Matrix.of([values])),
        )
        yield step(
            "Each step multiplies the distance along an axis by 1 − μλ, which must lie between −1 and 1.",
            ("μ < 2/λmax = 2/", Factor(values[0]), " = ", report["step_limit"]),
        )
        text = "The flattest axis converges slowest, by the ratio of the curvatures."
        yield step(text, ("spread = ", Factor(values[0]), "/", Factor(values[-1]), " = ", report["spread"]))


def _identities(report: Report, surface: ErrorSurface, best: Callable[[], Matrix]) -> Iterator[Identity]:
    matrix, cross, power = surface.correlations

    def power_sum(exponent: int) -> Scalar:
        return sum((value**exponent for value in report["eigenvalues"]), ZERO)

    yield Identity("the eigenvalues add up to the trace of R", lambda: power_sum(1).equals(matrix.trace()))
    yield Identity("their squares add up to Σ |R[m, k]|²", lambda: power_sum(2).equals(matrix.squared_norm()))
    if power is not None and cross.width == 1 and matrix.height <= _MOST_WEIGHTS:
        yield Identity(
            "J at the best weights is the mse", lambda: report["cost"].at(best().entries()).equals(report["mse"])
        )


def _slips(report: Report, surface: ErrorSurface, weights: Sequence[str]) -> Iterator[Slip]:
    matrix, cross, _ = correlations = surface.correlations

    def cost(hint: str, mistaken: Callable[[], Correlations]) -> Slip:
        return Slip(hint, lambda: {"cost": _quadratic(mistaken(), weights)})

    def diagonal() -> Matrix:
        return Matrix.diagonal(matrix.diagonal_entries())

    half = scalar(fmpq(1, 2))
    yield Slip(
        "This is λmin/λmax: the spread is the largest over the smallest.", lambda: {"spread": 1 / report["spread"]}
    )
    yield Slip(
        "This is the difference of the eigenvalues: the spread is their ratio.",
        lambda: {"spread": report["eigenvalues"][0] - report["eigenvalues"][-1]},
    )
    yield Slip("This is 1/λmax, the limit for a step of 2μ(g − Rw).", lambda: {"step_limit": report["step_limit"] / 2})
    yield Slip(
        "The smallest eigenvalue was used, not the largest.", lambda: {"step_limit": 2 / report["eigenvalues"][-1]}
    )
    yield Slip("This is 2/trace(R), a safe bound that is below the limit.", lambda: {"step_limit": 2 / matrix.trace()})
    yield Slip("This is the diagonal of R, not its eigenvalues.", lambda: {"eigenvalues": matrix.diagonal_entries()})
    yield cost("The factor 2 is missing from the linear terms.", lambda: correlations._replace(cross=cross * half))
    yield cost("The linear terms are subtracted, not added.", lambda: correlations._replace(cross=-cross))
    hint = "Each product of two weights comes twice, from R[m, k] and from R[k, m]."
    yield cost(hint, lambda: correlations._replace(matrix=(matrix + diagonal()) * half))
    yield cost("The products of different weights are missing.", lambda: correlations._replace(matrix=diagonal()))
    yield cost("The power of the target is missing.", lambda: correlations._replace(power=ZERO))


def _panel(surface: ErrorSurface, best: Matrix, weights: Sequence[str]) -> Panel:
    """Draw the error against one weight or two, with any others at their best. Otherwise draw the eigenvalues."""
    matrix, cross, power = surface.correlations
    if matrix.is_complex or cross.is_complex or cross.width > 1 or not surface.rank:
        return stem_panel("Eigenvalues of R", ("number", "λ"), {"λ": surface.eigenvalues})
    drawn = range(min(matrix.height, 2))
    refuse_symbols(block := matrix.take(drawn, drawn), best)
    scale = next((entry for entry in block.diagonal_entries() if not entry.is_zero()), scalar(1))
    reach = max((abs(best[place, 0].numeric()) for place in drawn), key=float) * 5 / 4
    reach = scalar(1) if reach.is_zero() else reach
    axes = [Axis(weights[place], [best[place, 0] - reach, best[place, 0] + reach]) for place in drawn]
    centre = tuple(axis(best[place, 0]) for place, axis in enumerate(axes))
    if matrix.height == 1:
        least = ZERO if power is None or power.symbols else power - (cross.T @ best)[0, 0]
        heights = [least + block[0, 0] * (weight - best[0, 0]) ** 2 for weight in axes[0].grid()]
        up = Axis("J" if power is not None and not power.symbols else "J − mse", heights)
        curve = Series("J", "line", list(zip(map(axes[0], axes[0].grid()), map(up, heights), strict=True)))
        return Panel(
            "Error surface", [axes[0].label, up.label], [curve, Series("least", "points", [(centre[0], up(least))])]
        )
    (own, shared), (_, other) = ([float(entry / scale) for entry in row] for row in block.rows())
    xs, ys = ([axis(value) for value in axis.grid(_GRID)] for axis in axes)
    half_widths = (xs[-1] - xs[0]) / 2, (ys[-1] - ys[0]) / 2

    def height(x: float, y: float) -> float:
        u, v = (x - centre[0]) / half_widths[0], (y - centre[1]) / half_widths[1]
        return math.sqrt(max(own * u * u + 2 * shared * u * v + other * v * v, 0))

    top = max(height(xs[-1], centre[1]), height(centre[0], ys[-1]))
    levels = [top * level / _LEVELS for level in range(1, _LEVELS + 1)]
    series = [contours("equal error", height, xs, ys, levels), Series("least error", "points", [centre])]
    title = "Error surface" if matrix.height == 2 else "Error surface, other weights at their best"
    return Panel(title, [axis.label for axis in axes], series, square=True)
