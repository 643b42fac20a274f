"""Reading the options of `nls` as a problem: the formula, the rows, their weights and the start."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from lmscli import limits
from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.commands.nls.options import Nls
from lmscli.commands.nls.problem import CurveProblem
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.expansion import values_at
from lmscli.commands.shared.curves.reading import read_observations, read_rows, typed_rows
from lmscli.commands.shared.curves.rows import Rows
from lmscli.commands.shared.curves.singular_rows import singular_rows
from lmscli.commands.shared.curves.stores import inputs_in
from lmscli.commands.shared.fits.analysis import read_request
from lmscli.commands.shared.fits.designs import chosen_terms, note_columns
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.commands.shared.fits.solve import note_weights
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.commands.shared.levels import read_level
from lmscli.errors import InputError, LimitError, Source, suggestion
from lmscli.inputs.constraints import LinearConstraint, nonnegativity, read_constraints
from lmscli.inputs.designs import Design
from lmscli.inputs.fit_formulas import read_equation
from lmscli.inputs.given import Given
from lmscli.inputs.points import points_at
from lmscli.inputs.references import with_parameters_braced
from lmscli.inputs.terms import LinearModel, Points
from lmscli.inputs.values import read_assignments
from lmscli.solver.least_squares import Sums
from lmscli.syntax.tree import names_in
from lmscli.syntax.vocabulary import written_name

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

_PASTED_LIST = re.compile(r"\s*(?:list|c|dict)\((.*)\)\s*", re.DOTALL)


def read_problem(options: Nls, fit: Given, columns: "Points | Table") -> CurveProblem:
    """Return the problem that the options state.

    Raises InputError if the data are not real numbers, or the model has no value at a complete start.
    """
    weights = RowWeights.of(options)
    also = weights.terms_in(columns) if weights else []
    equation = read_equation(fit, columns, options.x, options.y)
    response = equation.response or chosen_terms(options, columns, also, [equation.right])[0]
    assert response
    if len(equation.parameters) > limits.NONLINEAR_PARAMETERS:
        count = len(equation.parameters)
        raise LimitError(f"{count:,} parameters are past the limit of {limits.NONLINEAR_PARAMETERS} for nls.")
    start = _read_start(options.start, equation.parameters) if options.start else {}
    parameters = list(dict.fromkeys([*start, *equation.parameters]))
    predictors = [name for name in columns.names if name in names_in(equation.right)]
    if not predictors and len(parameters) > 1:
        listed = ", ".join(map(written_name, columns.names[:20]))
        hint = f"In a formula the columns are {listed}. It takes {', '.join(parameters[:20])} as parameters."
        raise fit.error("This formula uses no column of the data.", hint)
    note_columns(columns, response, [equation.right], also)
    constraints, request = _read_constraints(options, parameters, columns), read_request(options, parameters, columns)
    rows, at, labels = read_rows(columns, [equation.right, response, *also]), list[Rows](), list[str]()
    if options.predict:
        points, labels = points_at(options.predict, [equation.right], columns)
        at = [typed_rows(points, points.names, f"point {{}} of {options.predict.origin}")]
    singular = singular_rows(equation.right, parameters, [*rows, *at])
    curve = Curve(equation.right, parameters, columns.names, constraints, singular)
    data, new_weight = read_observations(curve, rows, response, weights)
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
    source = Source(", ".join(given.items), given.origin) if given.items else given.source
    text = with_parameters_braced(source, parameters).text
    if pasted := _PASTED_LIST.fullmatch(text):
        text = " " * pasted.start(1) + pasted[1]
    start = read_assignments(Given(text, given.origin), "a=1, b=0.5")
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
