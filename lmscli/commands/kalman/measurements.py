"""Reading the measurements and inputs of a Kalman filter, typed or from a table."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple

from lmscli import limits
from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.kalman.matrices import STEP, ModelReader
from lmscli.commands.kalman.options import Kalman
from lmscli.commands.kalman.problem import Readings
from lmscli.commands.shared.names import numbered
from lmscli.errors import InputError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.terms import column_terms, label_of
from lmscli.inputs.values import names_a_table, read_integer, read_matrix, shape_text
from lmscli.solver.kalman.model import Reading, StateSpace
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Table

MISSING = re.compile(r"(?<![\w.{])(?:(?:np\.)?nan|n/a|na|null|none|missing|\?)(?![\w}])", re.IGNORECASE)
_USUAL_COLUMNS = ("y", "z")

Row = Sequence[Scalar | None]


class Measurements(NamedTuple):
    """The readings, the `names` of the measurements in each, and the first step's model, which perhaps `varies`."""

    model: StateSpace
    names: Sequence[str]
    readings: Readings
    varies: bool


def _reading(row: Row, inputs: Sequence[Scalar], model: StateSpace | None) -> Reading:
    present = tuple([place for place, value in enumerate(row) if value is not None])
    return Reading(present, [value for value in row if value is not None], inputs, model)


def typed_measurements(options: Kalman) -> Measurements:
    """Read --y, or make --count steps of zeros. Raises InputError if the shapes do not fit together."""
    reader = ModelReader(options)
    width = reader.measurement_count() or 1
    if options.y:
        reader.model({STEP: ONE}, ZERO)  # so that a fault in H is not blamed on y
        rows = _typed_rows(options.y, width)
    else:
        rows = [[ZERO] * width] * read_integer(options.need("count", "the number of steps"), 1, limits.COUNTED_STEPS)
    variances = reader.variances_by_step(len(rows))
    varies = bool(variances or reader.columns)

    def model_at(step: int) -> StateSpace:
        return reader.model({STEP: scalar(step)}, variances[step - 1] if variances else None)

    model = model_at(1)
    if varies:
        current().note(
            "The model changes from step to step"
            + (", and row counts the steps from 1." if reader.columns else ": --R gives a variance for each.")
        )
    inputs = _typed_inputs(options, model.B.width, len(rows))

    def readings() -> Iterator[Reading]:
        models = map(model_at, range(1, len(rows) + 1)) if varies else repeat(None)
        return map(_reading, rows, inputs, models)

    return Measurements(model, (options.y and options.y.header) or numbered("y", width), readings, varies)


def _typed_rows(given: Given, width: int) -> Sequence[Row]:
    rows = _rows_in_file(given) if names_a_table(given) else _rows_with_marks(given)
    if len(rows[0]) != width and (len(rows) == 1 == width or (len(rows), len(rows[0])) == (width, 1)):
        rows = list(zip(*rows, strict=True))
    if len(rows[0]) != width:
        found = f"Each row of {given.origin} has {counted(len(rows[0]), 'entry', 'entries')}"
        hint = "Give a row for each step, with an entry for each row of H. Rows end at a semicolon."
        raise given.error(f"{found}, but H has {counted(width, 'row')}.", hint)
    return rows


def _rows_with_marks(given: Given) -> Sequence[Row]:
    """Read typed rows. An entry is missing if it depends on what is put for a mark such as nan."""
    if given.reference or not MISSING.search(given.text):
        return read_matrix(given).rows()

    def with_marks_as(digit: str) -> list[list[Scalar]]:
        return read_matrix(
            Given(MISSING.sub(lambda mark: digit.rjust(len(mark[0]), "0"), given.text), given.origin)
        ).rows()

    pairs = zip(with_marks_as("1"), with_marks_as("2"), strict=True)
    return [[one if one.equals(two) else None for one, two in zip(*pair, strict=True)] for pair in pairs]


def _rows_in_file(given: Given) -> Sequence[Row]:
    from lmscli.inputs.attached import attached_table
    from lmscli.inputs.tables.series import rows_with_gaps

    with attached_table(given, is_signal=True, allows_gaps=True) as table:
        names = table.usable if table.has_header else table.names
        table.refuse_hidden(names)
        if table.has_more_rows([Name(name) for name in names], limits.HELD_VALUES // max(len(names), 1)) or not names:
            raise given.error(f"{table.label} cannot be read as {given.origin}.", "Give it as the data table.")
        rows = [row for _, row in rows_with_gaps(table, [Name(name) for name in names])]
    if table.has_header:
        given.header = names
        current().note(f"{given.origin} is the columns {', '.join(names)} of {table.label}.")
    if left_out := [name for name in table.filled if name not in names]:
        current().caution(f"Columns of {table.label} left out: {', '.join(left_out[:20])}.")
    return rows


def _typed_inputs(options: Kalman, width: int, steps: int) -> Sequence[Sequence[Scalar]]:
    if not width or not (options.y or options.u):
        return [[ZERO] * width] * steps
    given = options.need("u", "the input that B multiplies")
    inputs = read_matrix(given)
    if inputs.width != width and (inputs.shape == (width, 1) or inputs.height == 1 == width):
        inputs = inputs.T
    if inputs.width != width or inputs.height not in (1, steps):
        needed = f"B has {counted(width, 'column')} and there {'is' if steps == 1 else 'are'} {counted(steps, 'step')}"
        hint = "Give a row for each step, or one row for all of them. The input uₖ leads to the state that yₖ measures."
        raise given.error(f"{given.origin} is {shape_text(inputs)}, but {needed}.", hint)
    rows = inputs.rows() if options.y else [[ZERO] * width]
    return rows * (steps // len(rows))


def table_measurements(options: Kalman, table: "Table | FollowedTable") -> Measurements:
    """Read a step from each row of a table. Raises InputError if a column is unclear, or an input is missing."""
    from lmscli.inputs.tables.series import rows_with_gaps

    reader = ModelReader(options, table)
    inputs = (
        column_terms(options.need("u", "the input that B multiplies"), table, True) if options.given("B", "u") else []
    )
    known = [*inputs, *map(Name, reader.columns)]
    measured = column_terms(options.y, table) if options.y else _default_columns(table, reader, known)
    _note_columns(table, measured, inputs, reader.columns)

    def reading(line: int, row: Row) -> Reading:
        values = [value for value in row[len(measured) :] if value is not None]
        if len(values) < len(known):
            name = next(term for term, value in zip(known, row[len(measured) :], strict=True) if value is None)
            hint = "Only a measurement may be missing. Give it a value."
            raise InputError(f"{table.label}, line {line}: {label_of(name)} is missing.", hint)
        try:
            model = (
                reader.model(dict(zip(reader.columns, values[len(inputs) :], strict=True))) if reader.columns else None
            )
        except InputError as error:
            raise type(error)(f"{table.label}, line {line}: {error.message}", error.hint, error.span) from None
        return _reading(row[: len(measured)], values[: len(inputs)], model)

    def from_start() -> Iterator[Reading]:
        rows = rows_with_gaps(table, [*measured, *known])
        return (reading(line, row) if known else _reading(row, (), None) for line, row in rows)

    # A pipe cannot be read twice, so the pass that gives the first model goes on to serve as the first run.
    rest = from_start()
    first = next(rest)
    passes = chain([chain([first], rest)], iter(from_start, None))
    model = first.model or reader.model({})
    if not options.y and len(measured) != model.H.height:
        raise _unclear_columns(table)
    _check_count(options.y, len(measured), model.H.height, "H has", "row")
    _check_count(options.u, len(inputs), model.B.width, "B has", "column")
    return Measurements(model, [label_of(term) for term in measured], lambda: next(passes), bool(reader.columns))


def _check_count(given: Given | None, found: int, needed: int, owner: str, each: str) -> None:
    if given and found != needed:
        message = f"{given.origin} names {counted(found, 'column')}, but {owner} {counted(needed, each)}."
        raise given.error(message, "Give one for each, with commas between them.")


def _default_columns(table: "Table | FollowedTable", reader: ModelReader, known: Sequence[Node]) -> list[Node]:
    """Return all the columns that nothing else uses if H has as many rows, or else the one called y or z."""
    taken, count = {name for term in known for name in names_in(term)}, reader.measurement_count()
    free = [name for name in table.usable if name not in taken]
    usual = [name for name in free if name.casefold() in _USUAL_COLUMNS]
    chosen = free if len(free) == (count or 1) else usual if len(usual) == 1 == (count or 1) else []
    # A column of times is a likelier reason for the right count than a measurement of time.
    if not chosen or (len(chosen) > 1 and chosen[0].casefold() in ("t", "time", "k", "n", "step", "date")):
        raise _unclear_columns(table)
    table.refuse_hidden(chosen)
    return [Name(name) for name in chosen]


def _unclear_columns(table: "Table | FollowedTable") -> InputError:
    return InputError(
        f"It is not clear which columns of {table.label} are the measurements.",
        f"Name one for each row of H with --y. The numeric columns are {', '.join(table.usable[:20]) or 'none'}.",
    )


def _note_columns(
    table: "Table | FollowedTable", measured: Sequence[Node], inputs: Sequence[Node], varying: Sequence[str]
) -> None:
    parts = [f"y is {', '.join(map(label_of, measured))}"]
    parts += [f"u is {', '.join(map(label_of, inputs))}"] if inputs else []
    current().note(f"From {table.label}, each row is a step: {', and '.join(parts)}.")
    layout = table.columns.cells.layout
    names_end = max((line.number for line in (layout.header, *layout.subheadings) if line), default=layout.first_line)
    if layout.first_line > names_end + 1 and not layout.options.first_line:
        current().caution(f"Step 1 is line {layout.first_line}. If an empty line above it is a step, write NA in it.")
    if varying:
        current().caution(f"The model changes from step to step with {', '.join(varying)} in {table.label}.")
