"""Reading the A and b of a problem from matrices, points or a data table."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.scalar import ZERO
from lmscli.algebra.scope import current
from lmscli.commands.shared.fits.options import FitOptions, TermOptions
from lmscli.engine.options import Command, TableOptions
from lmscli.errors import InputError, LimitError, counted
from lmscli.inputs.defaults import default_predictors, default_response
from lmscli.inputs.designs import ColumnDesign, Design
from lmscli.inputs.fit_formulas import linear_model, read_equation
from lmscli.inputs.given import Given
from lmscli.inputs.terms import (
    LinearModel,
    Points,
    column_terms,
    label_of,
    listed_model,
    powers_of,
    refuse_statistics,
)
from lmscli.inputs.values import read_integer, read_matrix, read_names, read_vector, shape_text, size_shown_by
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Name, Node, Operation, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

# Given the columns, the further terms that will be read with each row, such as a weight.
Extras = Callable[["Points | Table"], Sequence[Node]]
_NEED_RESPONSE = ["constraint", "nonnegative", "orders", "predict", "residuals", "derive", "invert", "diagnostics"]
_NEED_RESPONSE += ["robust_errors", "stats"]


def option(options: Command, key: str) -> Given | None:
    """Return an option that only some of the commands declare, or None if it was not given."""
    return next(iter(options.given(key)), None)


def read_table(options: TableOptions, is_signal: bool = False, allows_gaps: bool = False) -> "Table":
    """Open the data table, once for all attempts. In a table that `is_signal`, no row may be left out.

    If it `allows_gaps`, a row of empty cells is a sample that is missing.
    """
    from lmscli.inputs.tables import open_table, read_options

    file = options.need("data", "the table").file()
    stated = read_options(options.values)._replace(is_signal=is_signal, allows_gaps=allows_gaps)
    table = current().once("table", lambda: open_table(file, stated))
    table.check_condition()
    return table


def read_points(options: Command, needs_y: bool = True) -> Points:
    """Read --x and --y as the columns `x` and `y`. A matrix with a row for each point gives `x1`, `x2`…"""
    given = options.need("x", "the x value of each point")
    x = read_matrix(given, is_vector=True)
    y = read_vector(options.need("y", "the y value of each point")) if needs_y or options.given("y") else None
    if re.fullmatch(r"([-+]?\d+,\d+\s*\n\s*)+[-+]?\d+,\d+", given.text):
        hint = "Write decimals with a point, or put a space after each comma if there are two x's."
        raise given.error(f"{given.origin} is ambiguous: its commas could be decimal commas.", hint)
    if x.height == 1 and not (y and y.height == 1):
        x = x.T
    if y and x.height != y.height:
        found = counted(x.height, "value") if x.width == 1 else f"{counted(x.height, 'row')} (it is {shape_text(x)})"
        raise given.error(
            f"{given.origin} has {found}, but y has {y.height}.", "Give one x, or row of x's, for each y."
        )
    names = ["x"] if x.width == 1 else [f"x{k + 1}" for k in range(x.width)]
    points = Points(dict(zip(names, x.T.rows(), strict=True)) | ({"y": y.entries()} if y else {}))
    if clash := points.symbols & set(names):
        raise InputError(
            f"{min(clash)} is the variable of the fit, so it cannot be a symbol in the data.", "Rename the symbol."
        )
    return points


def read_columns(options: TableOptions, needs_y: bool = True) -> "Points | Table":
    """Return the data table if one is given, and otherwise the typed points."""
    return read_table(options) if options.data else read_points(options, needs_y)


def read_design(options: TableOptions, needs_response: bool = True, extras: Extras = lambda columns: ()) -> Design:
    """Read A and b in whichever form they were given. Raises InputError if there is none, or there are two."""
    if equations := option(options, "equations"):
        from lmscli.inputs.equations import read_equations

        for other in ("A", "b", "x", "data"):
            options.one_of("equations", other)
        return read_equations(equations, option(options, "names"))
    options.one_of("A", "data")
    if not options.given("A", "b", "x", "y", "data"):
        raise InputError("There is no problem to solve.", "Give --A and --b, or --x and --y, or a data file.")
    if options.given("A", "b") and not options.data:
        return _from_matrices(options, needs_response)
    columns = read_columns(options, needs_response)
    also = extras(columns)
    return ColumnDesign(read_model(options, columns, also), columns, also)


def read_fit_design(options: FitOptions, extras: Extras) -> Design:
    """Read A and b as `read_design` does, but let --A stand alone. Raises InputError if an option then needs b."""
    is_alone = bool(options.A) and not options.given("b", "data")
    for given in options.given(*_NEED_RESPONSE) if is_alone else ():
        raise InputError(f"{given.origin} needs --b.", "With no --b, only the estimator and its covariance are given.")
    return read_design(options, not is_alone, extras)


def read_model(options: Command, columns: "Points | Table", also: Sequence[Node]) -> LinearModel:
    """Return the model that --fit states, or else the one that --x, --y and --degree do."""
    fit = option(options, "fit")
    model = _formula_model(options, fit, columns, also) if fit else _model_of_predictors(options, columns, also)
    _refuse_wide(len(model.terms))
    terms = [*model.terms, *([model.offset] if model.offset else [])]
    note_columns(columns, model.response, terms, also, [] if fit else _sums_in(model.terms, columns))
    return model


def _formula_model(options: Command, fit: Given, columns: "Points | Table", also: Sequence[Node]) -> LinearModel:
    if re.search("[~∼]", fit.text):
        from lmscli.inputs.r_formulas import read_r_formula

        refuse_statistics(fit, columns)
        if formula := read_r_formula(fit, columns, also):
            used = [each if isinstance(each, Node) else Name(each.column) for each in formula.variables]
            return formula.model(formula.response or chosen_terms(options, columns, also, used)[0], columns, also)
    equation = read_equation(fit, columns, option(options, "x"), option(options, "y"))
    return linear_model(
        equation, equation.response or chosen_terms(options, columns, also, [equation.right])[0], columns
    )


def _model_of_predictors(options: Command, columns: "Points | Table", also: Sequence[Node]) -> LinearModel:
    degree = read_integer(given, 0, limits.DEGREE) if (given := option(options, "degree")) else None
    has_intercept, x = not getattr(options, "no_intercept", False), option(options, "x")
    # A live pipe cannot be surveyed for its levels, and an indicator has no error for tls to allow for.
    if x and not isinstance(columns, Points) and isinstance(options, TermOptions) and not option(options, "follow"):
        from lmscli.inputs.factors import model_with_factors, read_variables

        variables = read_variables(x, columns)
        used = [each if isinstance(each, Node) else Name(each.column) for each in variables]
        response = chosen_terms(options, columns, also, used)[0]
        _note_degree(degree, [each for each in variables if isinstance(each, Node)])
        powers = (_powers(each, degree) if isinstance(each, Node) else [each] for each in variables)
        return model_with_factors([(term,) for each in powers for term in each], response, has_intercept, columns, also)
    response, predictors = chosen_terms(options, columns, also)
    _note_degree(degree, predictors)
    terms = [term for each in predictors for term in _powers(each, degree)]
    return listed_model(list(map(label_of, terms)), terms, response, has_intercept)


def _powers(term: Node, degree: int | None) -> list[Node]:
    return powers_of(term, 1 if degree is None else degree)


def _note_degree(degree: int | None, predictors: Sequence[Node]) -> None:
    if degree is not None and len(predictors) > 1:
        current().note("--degree takes the powers of each x alone, with no products of different ones.")


def _sums_in(terms: Sequence[Node], columns: "Points | Table") -> list[Node]:
    """Return the terms that add columns, with a caution, since R would give each of those its own coefficient."""
    sums = []
    for term in terms:
        parts = term.operands if isinstance(term, Operation) and term.operator == "+" else ()
        is_negated = any(isinstance(part, Operation) and part.operator == "neg" for part in parts)
        # A date and a time of day add up to one moment.
        is_moment = not isinstance(columns, Points) and all(
            isinstance(part, Name) and columns.date_at(part.name, ZERO) for part in parts
        )
        if parts and not (is_negated or is_moment) and all(set(names_in(part)) & set(columns.names) for part in parts):
            sums.append(term)
            current().caution(
                f"The sum {label_of(term)} is fitted as one term. For a coefficient of each part, put a comma between "
                f'them: --x "{", ".join(map(to_text, parts))}".'
            )
    return sums


def _from_matrices(options: Command, needs_response: bool) -> Design:
    sized = options.given("b", "W", "weights", "V", "noise_cov", "sigma")
    matrix = read_matrix(
        options.need("A", "the matrix"), identity_size=lambda: max(map(size_shown_by, sized), default=0)
    )
    _refuse_wide(matrix.width)
    response = None
    if needs_response or options.given("b"):
        given = options.need("b", "the right-hand side")
        response = read_vector(given)
        # A projection onto the row or null space takes a b as long as a row, and checks that itself.
        if needs_response and response.height != matrix.height:
            hint = 'Give one entry of b for each row of A. Rows end at a semicolon: "1; 2; 3" is a column.'
            rows, entries = counted(matrix.height, "row"), counted(response.height, "entry", "entries")
            raise given.error(f"A has {rows}, but b has {entries}.", hint)
    names = [f"theta{k + 1}" for k in range(matrix.width)]
    if named := option(options, "names"):
        names = read_names(named, matrix.width, "column of A")
    design = Design(LinearModel(names, [], None), matrix, response)
    design.header = options.need("A", "the matrix").header
    return design


def _refuse_wide(count: int) -> None:
    if count > limits.MATRIX_SIDE:
        raise LimitError(f"{count:,} unknowns are past the limit of {limits.MATRIX_SIDE:,}.")


def chosen_terms(
    options: Command, columns: "Points | Table", also: Sequence[Node], predictors: list[Node] | None = None
) -> tuple[Node | None, list[Node]]:
    """Return the response and the predictors: those that --y and --x name, or else the default ones."""
    if isinstance(columns, Points):
        return Name("y") if "y" in columns.names else None, [Name(name) for name in columns.names if name != "y"]
    response = None
    if y := option(options, "y"):
        response, *more = column_terms(y, columns)
        if more:
            raise y.error(f"{y.origin} names {len(more) + 1} columns, but takes one.", "Fit each in its own run.")
    if predictors is None and (x := option(options, "x")):
        predictors = column_terms(x, columns)
    # An expression such as 1/t^2 may weight by a column that is also fitted.
    weights = {name for term in also for name in names_in(term) if name.casefold() not in ("x", "y")}
    is_spare = all(isinstance(term, Name) for term in also) or len(set(columns.usable) - weights) > 1
    reserved = weights if is_spare else set()
    if response is None:
        response = default_response(columns, predictors, reserved)
        columns.refuse_hidden(names_in(response))
    if predictors is None:
        predictors = default_predictors(columns, response, reserved)
        columns.refuse_hidden(name for term in predictors for name in names_in(term))
        read = {name for term in (response, *predictors, *also) for name in names_in(term)}
        if left_out := [name for name in columns.filled if name not in read]:
            current().caution(_left_out(_listed(left_out)))
    return response, predictors


def note_columns(
    columns: "Points | Table",
    response: Node | None,
    terms: Sequence[Node],
    also: Sequence[Node],
    sums: Sequence[Node] = (),
) -> None:
    """Say which columns of a table are fitted, and which are left out. The terms in `sums` are named whole."""
    if isinstance(columns, Points) or response is None:
        return

    def sources(term: Node) -> list[str]:
        names = (name for name in names_in(term) if name in columns.names)
        return [level.column.name if (level := columns.level_of(name)) else name for name in names]

    named = ([f"the sum {label_of(term)}"] if term in sums else sources(term) for term in terms)
    used = list(dict.fromkeys(name for names in named for name in names))
    read = {name for term in (*terms, response, *also) for name in sources(term)}
    note = f"From {columns.label}: {label_of(response)} is fitted to {_listed(used) or 'a constant'}."
    left_out = _listed([name for name in columns.filled if name not in read])
    is_said = not left_out or _left_out(left_out) in current().cautions
    current().note(note if is_said else f"{note} Left out: {left_out}.")


def _left_out(names: str) -> str:
    return f"Columns left out: {names}. --x chooses the columns."


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 25 else f"{', '.join(names[:3])}, … {names[-1]} ({len(names):,} columns)"
