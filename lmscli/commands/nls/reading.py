"""Reading the options of `nls` as a problem: the formula, the rows, their weights and the start."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from lmscli import limits
from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.nls.options import Nls
from lmscli.commands.nls.problem import CurveProblem
from lmscli.commands.nls.solver.curve import Curve
from lmscli.commands.nls.solver.expansion import values_at
from lmscli.commands.nls.solver.observations import NoiseFree, Observations
from lmscli.commands.nls.solver.rows import MatrixRows, Rows
from lmscli.commands.nls.solver.singular_rows import singular_rows
from lmscli.commands.nls.solver.stores import BallStore, Store, Terms, inputs_in
from lmscli.commands.shared.fits.analysis import read_request
from lmscli.commands.shared.fits.designs import chosen_terms, note_columns
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.commands.shared.fits.solve import note_weights
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.commands.shared.levels import read_level
from lmscli.errors import InputError, LimitError, suggestion
from lmscli.inputs.constraints import LinearConstraint, nonnegativity, read_constraints
from lmscli.inputs.designs import Design, points_at, take_notes
from lmscli.inputs.given import Given
from lmscli.inputs.terms import LinearModel, Points, read_equation
from lmscli.inputs.values import read_assignments
from lmscli.solver.least_squares import Sums
from lmscli.solver.noise import Weighting
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_NO_WEIGHT = "Every weight is zero, so there is nothing to fit."


def read_problem(options: Nls, fit: Given, columns: "Points | Table") -> CurveProblem:
    """Return the problem that the options state.

    Raises InputError if the data are not real numbers, or the model has no value at a complete start.
    """
    weights = RowWeights.of(options)
    also = weights.terms_in(columns) if weights else []
    equation = read_equation(fit, columns)
    response = equation.response or chosen_terms(options, columns, also, [equation.right])[0]
    assert response
    if len(equation.parameters) > limits.NONLINEAR_PARAMETERS:
        count = len(equation.parameters)
        raise LimitError(f"{count:,} parameters are past the limit of {limits.NONLINEAR_PARAMETERS} for nls.")
    start = _read_start(options.start, equation.parameters) if options.start else {}
    parameters = list(dict.fromkeys([*start, *equation.parameters]))
    predictors = [name for name in columns.names if name in names_in(equation.right)]
    if not predictors and len(parameters) > 1:
        listed = ", ".join(columns.names[:20])
        raise fit.error("This formula uses no column of the data.", f"The columns are {listed}.")
    note_columns(columns, response, [equation.right], also)
    constraints, request = _read_constraints(options, parameters, columns), read_request(options, parameters, columns)
    rows, at, labels = _read_rows(columns, [equation.right, response, *also]), list[Rows](), list[str]()
    if options.predict:
        points, labels = points_at(options.predict, [equation.right], columns)
        at = [_typed_rows(points, points.names, f"point {{}} of {options.predict.origin}")]
    singular = singular_rows(equation.right, parameters, [*rows, *at])
    curve = Curve(equation.right, parameters, columns.names, constraints, singular)
    data, new_weight = _observations(curve, rows, response, weights)
    if len(start) == len(curve.parameters) and (error := why_undefined(curve, rows[:1], start)):
        message = f"With this --start the model has {error.message}"
        raise InputError(message, "Choose another start, or leave it out.", error.span)
    problem = CurveProblem(
        curve, data, rows, columns, response, also, start, read_level(options.level), request, weights, new_weight
    )
    if weights:
        note_weights(weights)
        problem = problem._replace(known_scale=ONE if weights.is_known else None)
    if at:
        problem = problem._replace(at=(inputs_in(curve, at[0]), labels))
    return problem


def _read_constraints(options: Nls, parameters: list[str], columns: "Points | Table") -> list[LinearConstraint]:
    """Read --constraint and --nonnegative. Raises DoesNotExist, naming those in conflict, if no θ meets them all."""
    constraints = read_constraints(options.constraint, parameters, columns)
    constraints += nonnegativity(parameters) if options.nonnegative else []
    for each in constraints:
        if any(x.symbols or not x.is_real() or not math.isfinite(float(x)) for x in (*each.row, each.bound)):
            hint = "Give each symbol a value with --set."
            raise InputError(f"A nonlinear fit needs real numbers, under 1e308 in size, in {each.text}.", hint)
        if all(factor.is_zero() for factor in each.row):
            raise InputError(f"The parameters cancel in {each.text}.", "Leave it out.")
    if constraints:
        # The point that is nearest to zero exists if any does.
        design = Design(
            LinearModel(parameters, [], None), Matrix.identity(len(parameters)), Matrix.zeros(len(parameters), 1)
        )
        FitProblem(design, Sums.of(design.matrix, design.response), ONE, constraints=constraints).minimise()
    return constraints


def _read_start(given: Given, parameters: list[str]) -> dict[str, Scalar]:
    if "=" not in given.text:
        example = ", ".join(f"{name}=1" for name in parameters[:3])
        raise given.error(f"{given.origin} names the parameter of each value.", f'Write it like this: "{example}".')
    listed = Given(", ".join(given.items), given.origin) if given.items else given
    start = read_assignments(listed, "a=1, b=0.5")
    for name, value in start.items():
        if name not in parameters:
            hint = f"{suggestion(name, parameters)} The parameters are {', '.join(parameters)}."
            raise given.error(f"{name} is not a parameter of the formula.", hint.strip())
        if value.symbols or not value.is_real() or not math.isfinite(float(value)):
            raise given.error(f"The start for {name} must be a real number, under 1e308 in size.")
    return start


def why_undefined(curve: Curve, blocks: Sequence[Rows], values: dict[str, Scalar]) -> InputError | None:
    """Return an error that names the first row in which the model has no value with these parameters, or None."""
    point = [values[name].ball().real for name in curve.parameters]
    for rows in blocks:
        fitted = values_at(curve, [curve.value], point, inputs_in(curve, rows))[0]
        for row in [row for row, value in enumerate(np.atleast_1d(fitted)) if not value.is_finite()][:1]:
            try:
                evaluate(curve.formula, numeric_constants() | rows.cells(row) | values, on_data=True)
            except LimitError:
                return None
            except InputError as error:
                return InputError(f"no value at {rows.place(row)}. {error.message}", span=error.span)
    return None


def _read_rows(columns: "Points | Table", terms: Sequence[Node]) -> list[Rows]:
    names = [name for name in columns.names if any(name in names_in(term) for term in terms)]
    if isinstance(columns, Points):
        return [_typed_rows(columns, names, "point {}")]
    rows = current().once("rows of the fit", lambda: list(_table_rows(columns, names)))
    take_notes(columns)
    return rows


def _typed_rows(points: Points, names: list[str], place: str) -> Rows:
    values = Matrix.of([points.columns[name] for name in names]).T
    if values.symbols:
        symbols = ", ".join(sorted(values.symbols))
        raise InputError(f"A nonlinear fit needs numbers, not {symbols}.", "Give each symbol a value with --set.")
    if values.is_complex:
        raise InputError("A nonlinear fit needs real data.", "Fit the real and imaginary parts, or the size.")
    return MatrixRows(names, range(1, values.height + 1), place.format, values)


def _table_rows(table: "Table", names: list[str]) -> Iterator[Rows]:
    def describe(line: int) -> str:
        return f"line {line} of {table.label}"

    terms, most, count = [Name(name) for name in names], limits.HELD_VALUES // len(names), 0
    message = f"{table.label} is too large for nls: the limit is {limits.HELD_VALUES:,} values."
    too_large = LimitError(message, "Fit a sample of its rows, or their means.")
    if table.is_small:
        blocks: Iterable[Rows] = (MatrixRows(names, lines, describe, values) for lines, values in table.chunks(terms))
    else:
        from lmscli.commands.nls.solver.long_tables import scanned_rows

        blocks = scanned_rows(table, names, describe)
    for rows in blocks:
        if (count := count + rows.height) > most:
            raise too_large
        yield rows


def _observations(
    curve: Curve, blocks: list[Rows], response: Node, weights: RowWeights | None
) -> tuple[Observations, Scalar | None]:
    """Return the data, and the weight of a further observation if all rows have the same."""
    terms, total = Terms(curve, response, weights), sum(rows.height for rows in blocks)
    if weights and not weights.term:
        return _with_typed_weights(terms, blocks, weights.kind, _typed_weighting(weights, total))
    stores = [_store(rows, terms) for rows in blocks]
    if not weights:
        return Observations(curve.inputs, stores, False, None, total), ONE
    sizes = np.concatenate([store.floats()[-1] for store in stores])
    weightless = np.flatnonzero(sizes == 0).tolist()
    if weights.kind == "weight" and len(weightless) == total:
        raise InputError(_NO_WEIGHT)
    noise_free = NoiseFree(weightless) if weightless and weights.kind != "weight" else None
    data = Observations(curve.inputs, stores, True, None, total - len(weightless), noise_free)
    is_even = np.ptp(sizes) <= 1e-15 * sizes[0] and (weights.is_constant or _is_uniform(weights.term, blocks))
    return data, scalar(stores[0].balls(np.array([0]))[-1, 0]) if is_even else None


def _store(rows: Rows, terms: Terms) -> Store:
    if isinstance(rows, MatrixRows):
        return BallStore.of(terms.in_balls(rows))
    from lmscli.commands.nls.solver.long_tables import ScannedRows, ScannedStore

    assert isinstance(rows, ScannedRows)
    return ScannedStore(rows, terms)


def _is_uniform(term: Node | None, blocks: list[Rows]) -> bool:
    """Return whether a term has the same value in every row."""
    assert term
    values = (value for rows in blocks for value in rows.term(term, rows.columns()))
    return all(map(next(values).overlaps, values))


def _with_typed_weights(
    terms: Terms, blocks: list[Rows], kind: str, weighting: Weighting
) -> tuple[Observations, Scalar | None]:
    table, total = np.concatenate([terms.in_balls(rows) for rows in blocks], axis=1), weighting.size
    matrix = weighting.times(Matrix.identity(total)) if weighting.full else None
    if not matrix:
        table[-1] = weighting.times(Matrix.column([ONE] * total)).numeric().data.entries()
    noise_free = None
    if kind != "weight" and weighting.rank < total:
        mixing = weighting.noise_free(Matrix.identity(total)) if matrix else None
        noise_free = NoiseFree(range(total) if mixing else np.flatnonzero(table[-1] == 0).tolist(), mixing)
    elif not weighting.rank:
        raise InputError(_NO_WEIGHT)
    ends = [] if matrix else list(accumulate(rows.height for rows in blocks[:-1]))
    stores = [BallStore.of(list(part)) for part in np.split(table, ends, axis=1)]
    data = Observations(terms.curve.inputs, stores, True, matrix, weighting.rank, noise_free)
    return data, scalar(table[-1, 0]) if not matrix and all(map(table[-1, 0].overlaps, table[-1])) else None


def _typed_weighting(weights: RowWeights, count: int) -> Weighting:
    weighting = weights.weighting(Design(LinearModel([], [], None), Matrix.zeros(count, 1), None))
    values = weighting.full or Matrix.column(weighting.diagonal)
    if values.symbols or values.is_complex:
        raise weights.given.error("A nonlinear fit needs real numbers as weights.", "Give a symbol a value with --set.")
    return weighting
