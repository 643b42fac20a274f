"""York's fit: a line or plane through points whose errors in x and in y are known.

With the best correction put in, a row adds e²/v to χ², where e = y − a − Σ b·x and v = σy² + Σ b²σx² − 2brσxσy is the
variance of e. So this is nonlinear least squares in e/√v. The derivatives of that are the corrected x's over √v, which
makes the linearised covariance York's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from flint import ctx

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.linearised import LinearisedFit
from lmscli.commands.shared.curves.minimise import minimise, nearest_minimum
from lmscli.commands.shared.curves.reading import GUARD_BITS, read_observations, read_rows
from lmscli.commands.shared.curves.rows import Rows, located
from lmscli.commands.shared.fits.analysis import Analysis
from lmscli.commands.shared.fits.weights import weighted_sums
from lmscli.commands.tls.known_errors import KnownErrors
from lmscli.commands.tls.options import Tls
from lmscli.commands.tls.uncertainty import Questions, analysis_of, read_questions
from lmscli.errors import InputError, NotDetermined, NotFound, counted
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.terms import Points
from lmscli.solver.inference import Inference
from lmscli.solver.least_squares import Fit
from lmscli.solver.normal import best_solution
from lmscli.syntax.tree import Call, Name, Node, Number, Operation

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_DIRECTIONS = 48
_ZERO = Number("0")


class RowErrors(NamedTuple):
    """The standard deviations of one row's `x`'s and of its `y`, and the `correlation` of the two if there is one x."""

    x: Sequence[Scalar]
    y: Scalar
    correlation: Scalar = ZERO

    def covariances(self, slopes: Sequence[Scalar]) -> list[Scalar]:
        """Return the covariance of the residual y − Σ b·x with each x, and then with y."""
        shared = self.correlation * self.x[0] * self.y
        return [
            *(shared - slope * sigma * sigma for slope, sigma in zip(slopes, self.x, strict=True)),
            self.y * self.y - slopes[0] * shared,
        ]

    def variance(self, slopes: Sequence[Scalar]) -> Scalar:
        """Return the variance of the residual y − Σ b·x."""
        *with_x, with_y = self.covariances(slopes)
        return with_y - sum((slope * each for slope, each in zip(slopes, with_x, strict=True)), ZERO)


@dataclass(frozen=True)
class YorkSolution:
    """A solved York fit: `design` holds A and b, and `fit` the θ with the least χ², linearised there.

    `read_errors` gives the known errors of every row, and `new_weight` is 1/σ² if one σ was given for every y.
    The answers to the further `questions`, and the other results, are computed when they are first asked for.
    """

    design: Design
    fit: LinearisedFit
    read_errors: Callable[[], list[RowErrors]]
    new_weight: Scalar | None
    questions: Questions

    @property
    def noisy(self) -> list[int]:
        """The columns of A that have errors: all but that of the intercept."""
        return _noisy(self.design)

    @cached_property
    def errors(self) -> list[RowErrors]:
        """The known errors of each row."""
        return self.read_errors()

    @cached_property
    def analysis(self) -> Analysis:
        """The error bars, which take the given errors as they are, and the derived quantities."""
        inference = Inference(self.fit, self.questions.level, ONE)
        return analysis_of(self.design, inference, self.questions.request, self.new_weight)

    @cached_property
    def ordinary(self) -> Fit:
        """The ordinary least-squares fit of the same data, which ignores the given errors."""
        return Fit(weighted_sums(self.design, None)[0])

    def residual_at(self, estimate: Matrix) -> Matrix:
        """Return b − Aθ for any θ."""
        return self.design.response - self.design.matrix @ estimate

    def variances_at(self, estimate: Matrix) -> list[Scalar]:
        """Return the variance of each row's residual for any θ."""
        slopes = estimate.numeric().take(self.noisy).entries()
        return [row.variance(slopes) for row in self.errors]

    def chi2_at(self, estimate: Matrix) -> Scalar:
        """Return the least χ² of a correction that makes any θ exact."""
        pairs = zip(self.residual_at(estimate).entries(), self.variances_at(estimate), strict=True)
        return sum((residual * residual / variance for residual, variance in pairs), ZERO)

    def correction_at(self, estimate: Matrix) -> Matrix:
        """Return that correction, with a column for each x and for y."""
        slopes = estimate.numeric().take(self.noisy).entries()
        rows = zip(self.errors, self.residual_at(estimate).entries(), self.variances_at(estimate), strict=True)
        return Matrix.of([[-each * e / variance for each in row.covariances(slopes)] for row, e, variance in rows])

    def weighted_by(self, variances: Sequence[Scalar], matrix: Matrix | None = None) -> Matrix:
        """Return the weighted least-squares θ for fixed variances, of b against A or against another `matrix`."""
        design = self.design
        weighted = (matrix or design.matrix).numeric().rows_scaled([1 / each for each in variances]).T
        return best_solution(weighted @ design.matrix, weighted @ design.response)

    def refitted(self, change: Callable[[RowErrors], RowErrors]) -> Matrix:
        """Return θ for other errors in each row. Raises NoAnswer if there is none."""
        rows = [change(row) for row in self.errors]
        typed = [[*row.x, row.y, row.correlation] for row in rows]
        points, terms = _as_points(self.design, [list(column) for column in zip(*typed, strict=True)])
        curve = _standardised_residual(self.design, terms, points.names)
        data = read_observations(curve, read_rows(points, terms), _ZERO, None)[0]
        return LinearisedFit(nearest_minimum(curve, data, self.fit.minimum.point), data).solution


def _noisy(design: Design) -> list[int]:
    return [place for place in range(len(design.model.parameters)) if place != design.model.intercept]


def solve_york(options: Tls, design: Design, known: KnownErrors) -> YorkSolution:
    """Find the θ for which the least χ² of corrections makes Aθ = b.

    Raises InputError for an error that is negative, and NotFound if χ² has no minimum, as for a vertical line.
    """
    count, questions = len(_noisy(design)), read_questions(options, design)

    def errors() -> list[RowErrors]:
        return [RowErrors(row[:count], *row[count:]) for row in zip(*known.values(design, count), strict=True)]

    if isinstance(design, ColumnDesign) and design.model.response and (terms := known.terms(count)):
        xs = [design.model.terms[place] for place in _noisy(design)]
        fit = _minimum(design, design.columns, [*xs, design.model.response, *terms])
    else:
        fit = _minimum(design, *_as_points(design, known.values(design, count)))
    return YorkSolution(design, fit, errors, known.common_weight(), questions)


def _as_points(design: Design, errors: list[list[Scalar]]) -> tuple[Points, list[Node]]:
    """Return the x's, y and these columns of errors as typed points, with the term for each."""
    columns = [*design.matrix.take(columns=_noisy(design)).T.rows(), design.response.entries(), *errors]
    points = Points({f"column {place}": column for place, column in enumerate(columns)})
    return points, [Name(name) for name in points.names]


def _minimum(design: Design, columns: "Points | Table", terms: list[Node]) -> LinearisedFit:
    """Minimise χ². The `terms` are the x's, y, their errors, and the correlation if there is one."""
    count, size = len(_noisy(design)), len(design.model.parameters)
    is_long = current().is_large = not isinstance(columns, Points) and not columns.is_small
    with ctx.workprec(ctx.prec if is_long else ctx.prec + GUARD_BITS):
        rows = read_rows(columns, terms)
        table = np.array([np.concatenate([block.term_in_floats(term) for block in rows]) for term in terms])
        _check_errors(table[count + 1 :], count, rows)
        if (height := table.shape[1]) < size:
            raise NotDetermined(f"{counted(height, 'point')} cannot determine {counted(size, 'parameter')}.")
        curve = _standardised_residual(design, terms, columns.names)
        data, seeds = read_observations(curve, rows, _ZERO, None)[0], _directions(table, count)
        try:
            return LinearisedFit(minimise(curve, data, {}, seeds).minimum, data)
        except NotFound:
            shape = "line" if count == 1 else "plane"
            raise NotFound(
                f"No fit was found: χ² has no strict minimum. The closest {shape} may be vertical, or not unique.",
                "For a vertical one, fit another variable in place of y.",
            ) from None


def _standardised_residual(design: Design, terms: list[Node], columns: Sequence[str]) -> Curve:
    """Return the model (a + Σ b·x − y)/√v. The names of its parameters cannot clash with a column's."""
    unknowns = [f"\n{place}" for place in range(len(design.model.parameters))]
    slopes, intercept = [Name(unknowns[place]) for place in _noisy(design)], design.model.intercept
    count = len(slopes)
    xs, y, sigmas, (sigma, *correlation) = terms[:count], terms[count], terms[count + 1 :], terms[2 * count + 1 :]
    parts: list[Node] = [Operation("*", pair) for pair in zip(slopes, xs, strict=True)]
    parts += [Operation("neg", (y,)), *([] if intercept is None else [Name(unknowns[intercept])])]
    shares = [Operation("*", pair) for pair in zip(slopes, sigmas, strict=False)]
    squares: list[Node] = [Operation("^", (share, Number("2"))) for share in (*shares, sigma)]
    squares += [Operation("neg", (Operation("*", (Number("2"), shares[0], sigma, r)),)) for r in correlation]
    deviation = Call("sqrt", (Operation("+", tuple(squares)),))
    return Curve(Operation("*", (Operation("+", tuple(parts)), Operation("inv", (deviation,)))), unknowns, columns)


def _check_errors(errors: np.ndarray, count: int, blocks: Sequence[Rows]) -> None:
    """Raise InputError at the first row with a negative error, with none at all, or with an impossible correlation."""
    faults = [((errors[:count] < 0).any(axis=0), "--sigma-x is negative"), (errors[count] < 0, "--sigma is negative")]
    faults += [
        (np.abs(column) >= 1, "--correlation is not strictly between -1 and 1") for column in errors[count + 1 :]
    ]
    faults.append((~errors[: count + 1].any(axis=0), "There is no error in x or in y"))
    for is_wrong, message in faults:
        for row in np.flatnonzero(is_wrong)[:1]:
            rows, place = located(blocks, row)
            raise InputError(f"{message} at {rows.place(place)}.")


@np.errstate(all="ignore")
def _directions(table: np.ndarray, count: int) -> np.ndarray:
    """Return starting slopes in all directions, on the scale of the data and on that of their errors."""
    if count == 1:
        slopes = np.tan(np.pi * ((np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS - 0.5))[:, None]
    else:
        normals = np.random.default_rng(0).normal(size=(_DIRECTIONS, count + 1))
        slopes = normals[:, :-1] / normals[:, -1:]
    sizes = np.ptp(table[: count + 1], axis=1), table[count + 1 : 2 * count + 2].mean(axis=1), np.ones(count + 1)
    seeds = np.concatenate([slopes * size[-1] / size[:-1] for size in sizes])
    return seeds[np.isfinite(seeds).all(axis=1)]
