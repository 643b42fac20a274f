"""The rows and the curve of a linear fit, in the form that its analysis takes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from flint import arb

from lmscli.algebra.definite import ldl_factorisation
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar, scalar
from lmscli.commands.shared.fits.fitted import FittedCurve, FittedRows
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.errors import DoesNotExist, NotFound
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.terms import Points
from lmscli.syntax.tree import Call, Name, Node, Number, Operation

if TYPE_CHECKING:
    from lmscli.inputs.tables import Chunk


def curve_of(design: Design) -> FittedCurve | None:
    """Return the model as one formula, or None for matrices. Its unknowns cannot clash with a column's name."""
    model = design.model
    if not isinstance(design, ColumnDesign) or model.response is None:
        return None
    unknowns = [f"\n{place}" for place in range(len(model.terms))]
    parts: list[Node] = [Operation("*", (Name(name), term)) for name, term in zip(unknowns, model.terms, strict=True)]
    parts += [model.offset] if model.offset else []
    formula = parts[0] if len(parts) == 1 else Operation("+", tuple(parts))
    return FittedCurve(design.columns, model.response, formula, unknowns, design.also)


def fitted_rows(problem: FitProblem, estimate: Matrix) -> Iterator[FittedRows]:
    """Yield the rows with their residuals and weights; those of a large table some at a time.

    Raises DoesNotExist if W is not diagonal, for then a row has no weight of its own.
    """
    design = problem.design
    if isinstance(design, ColumnDesign) and not isinstance(design.columns, Points):
        if problem.is_streamed:
            yield from (streamed_rows(problem, estimate, chunk) for chunk in design.columns.chunks(design.read_terms))
            return
        lines = design.columns.lines(design.read_terms)
    else:
        lines = list(range(1, problem.sums.rows + 1))
    weighting = problem.weighting()
    if weighting and weighting.full:
        raise DoesNotExist("It is defined for independent rows, and the noise of these is correlated.")
    residuals = (design.response - design.matrix @ estimate).entries()
    yield FittedRows(lines, design.matrix, residuals, weighting.row_weights if weighting else [ONE] * len(lines))


def streamed_rows(problem: FitProblem, estimate: Matrix, chunk: "Chunk") -> FittedRows:
    """Return some rows of a streamed table, given the values of the terms that its design reads."""
    design, size, (lines, values) = problem.design, problem.sums.size, chunk
    assert isinstance(design, ColumnDesign)
    matrix, option = values.take(columns=range(size)), problem.weights if problem.weight_kind else None
    weights: list[Scalar | None] = [ONE] * len(lines)
    if option and option.term:
        weights = list(map(option.weight_from, values.take(columns=[design.read_terms.index(option.term)]).entries()))
    return FittedRows(lines, matrix, (values.take(columns=[size]) - matrix @ estimate).entries(), weights)


def log_det_weights(problem: FitProblem, estimate: Matrix) -> Scalar:
    """Return log det W over the rows that are observations. Raises NotFound for symbols, or a singular full W."""
    design, option = problem.design, problem.weights if problem.weight_kind else None
    if problem.is_streamed and option and option.term and isinstance(design, ColumnDesign):
        logarithm = Call("log", (option.term,))
        if problem.sums.observations < problem.sums.rows:
            logarithm = Call("if", (Operation(">", (option.term, Number("0"))), logarithm, Number("0")))
        return design.moments(logarithm)[0, 1].numeric() * option.power
    total, weighting = arb(0), problem.weighting() if problem.weight_kind else None
    if weighting and weighting.full:
        if weighting.rank < weighting.size:
            raise NotFound("They are not given for a singular weight matrix that is not diagonal.")
        pivots = ldl_factorisation(weighting.full.numeric()).pivots
        total = sum((pivot.ball().real.log() for pivot in pivots), total)
        return scalar(-total if weighting.is_covariance else total)
    for rows in fitted_rows(problem, estimate) if problem.weight_kind else ():
        total = sum((w.ball().real.log() for w in rows.weights if w is not None and not w.is_zero()), total)
    return scalar(total)
