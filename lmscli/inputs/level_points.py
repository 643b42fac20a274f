"""The points of --predict for a model with factors, where a value may be a level: `water=2, field=south`."""

import re
from collections.abc import Sequence

from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.errors import InputError, LimitError
from lmscli.inputs.attached import attached_table
from lmscli.inputs.given import Given
from lmscli.inputs.tables import Table
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.layout.body import SMALL_BYTES
from lmscli.inputs.tables.text.dialect import Row
from lmscli.inputs.terms import Points
from lmscli.inputs.values import read_scalar
from lmscli.syntax.tree import Name, Number

_ENTRY = r"""(?:'[^']*'|"[^"]*"|\{[^{}]*\}|\([^()]*\)|[^%s])+"""


def points_with_levels(given: Given, names: Sequence[str], table: Table) -> tuple[Points, list[str]]:
    """Return the values of the fields `names`, some of which are indicators, and a label for each point.

    Raises InputError for a level that the fit has not seen, since it would silently be taken for the baseline.
    """
    levels = {name: level for name in names if (level := table.level_of(name))}
    columns = list(dict.fromkeys(levels[name].column.name if name in levels else name for name in names))
    points = _in_file(given, columns, table) if given.reference else _typed(given, columns, table)

    def value(name: str, point: dict[str, str]) -> Scalar:
        if (level := levels.get(name)) is None:
            days = table.days_until(name, point[name])
            return read_scalar(Given(point[name], given.origin)) if days is None else days
        column = level.column.name
        code = level.factor.code_of(point[column])
        if code not in table.columns.fitted_levels.get(column, [code]):
            raise given.error(f"No row that was fitted has {column} = {point[column]}, so nothing is known of it.")
        return ONE if code == level.code else ZERO

    labels = ["at " + ", ".join(f"{name} = {point[name]}" for name in columns) for point in points]
    return Points({name: [value(name, point) for point in points] for name in names}), labels


def _entries(text: str, separators: str) -> list[str]:
    return [entry.strip() for entry in re.findall(_ENTRY % separators, text) if entry.strip()]


def _typed(given: Given, columns: list[str], table: Table) -> list[dict[str, str]]:
    text, points = given.text, []
    for line in given.items or _entries(text, ";\n"):
        entries = _entries(line, ",")
        if len(columns) == 1 and "=" not in line:
            factor = table.columns.factor(columns[0])
            words = [word for entry in entries for word in ([entry] if entry in factor.codes else _entries(entry, " "))]
            points += [{columns[0]: word} for word in words]
            continue
        pairs = [(name.strip("{}` "), value.strip()) for name, _, value in (x.partition("=") for x in entries)]
        point = {table.find(name) or name: value for name, value in pairs if value}
        if len(pairs) != len(columns) or set(point) != set(columns):
            example = ", ".join(f"{name}={table.columns.by_name[name].sample[0]}" for name in columns if name != "row")
            message = f"{given.origin} needs a named value for each of {', '.join(columns)}, and for nothing else."
            raise given.error(message, f'Write it like "{example}", with ; between points.')
        points.append(point)
    if not points:
        raise given.error(f"{given.origin} is empty.")
    return points


def _in_file(given: Given, columns: list[str], table: Table) -> list[dict[str, str]]:
    with attached_table(given, dates_like=table) as other:
        own = {name: other.columns.by_name.get(other.find(name) or "") for name in columns}
        if absent := [name for name, column in own.items() if column is None]:
            raise InputError(f"{other.label} has no column {absent[0]}, which {given.origin} needs.")
        found = {name: column for name, column in own.items() if column}
        if not other.is_small:
            raise LimitError(f"With factors, {given.origin} takes a file of up to {SMALL_BYTES:,} bytes.")
        kept = set(other.lines([Number("1"), *(Name(column.name) for column in found.values() if column.first)]))
        rows = (row for block in other.body.blocks(SMALL_BYTES) for row in other.body.rows(block) if row.line in kept)
        return [{name: _as_typed(column, row) for name, column in found.items()} for row in rows]


def _as_typed(column: Column, row: Row) -> str:
    cell = column.cell_in(row)
    return (column.plain_spelling(cell) or cell) if column.first and not column.calendar else cell
