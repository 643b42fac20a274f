"""Rows of text into exact values of terms. Every faster way of reading a table must agree with this one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lmscli.algebra.evaluate import RowError, evaluate_column
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError, counted
from lmscli.inputs.tables.column import Column
from lmscli.inputs.tables.columns import Columns
from lmscli.inputs.tables.dialect import Row
from lmscli.syntax.tree import Node, names_in


class Chunk(NamedTuple):
    """The terms' values in some rows, and the line of each row in the file."""

    lines: Sequence[int]
    values: Matrix


class Values(NamedTuple):
    lines: list[int]
    columns: dict[str, list[Scalar]]

    @staticmethod
    def joined(parts: Sequence["Values"]) -> "Values":
        names = parts[0].columns if parts else ()
        columns = {name: [value for part in parts for value in part.columns[name]] for name in names}
        return Values([line for part in parts for line in part.lines], columns)


class RowReader:
    """One pass over a table, for the columns that `terms` name."""

    def __init__(self, columns: Columns, terms: Sequence[Node], drop_missing: bool) -> None:
        self.columns, self.terms, self.drop_missing = columns, terms, drop_missing
        self.label = columns.cells.label
        named = {name for term in terms for name in names_in(term)}
        self.used: list[Column] = [column for name, column in columns.by_name.items() if name in named]
        self.kept = self.dropped = 0
        for column in self.used:
            column.note_conventions(self.used)

    def values(self, rows: Iterable[Row]) -> Values:
        lines, table = [], []
        for row in rows:
            self.columns.check_length(row)
            values = [column.value(column.cell_in(row), row.line) for column in self.used]
            if all(value is not None for value in values):
                lines.append(row.line)
                table.append(values)
            elif self.drop_missing:
                self.dropped += 1
            else:
                column = next(column for column, value in zip(self.used, values, strict=True) if value is None)
                raise InputError(
                    f"{column.place(row.line)}: the value is missing ({column.cell_in(row) or 'empty'}).",
                    "Fill it in, or add --drop-missing to leave such rows out.",
                )
        self.kept += len(lines)
        return Values(lines, {each.name: [row[at] for row in table] for at, each in enumerate(self.used)})  # type: ignore[misc]

    def term_values(self, term: Node, values: Values) -> list[Scalar]:
        settings = current().settings
        has_symbols = any(name in settings and settings[name].symbols for name in names_in(term))
        try:
            return evaluate_column(term, values.columns, len(values.lines), has_symbols)
        except RowError as error:
            where = f"{self.label}, line {values.lines[error.row]}"
            raise InputError(f"{where}: {error.message}", error.hint, error.span) from None

    def chunk(self, values: Values) -> Chunk:
        by_term = [self.term_values(term, values) for term in self.terms]
        return Chunk(values.lines, Matrix.of(by_term).T)

    def finish(self) -> None:
        if not self.kept:
            cause = "every row has a missing value" if self.dropped else "there are no rows of data"
            raise InputError(f"In {self.label}, {cause}.")
        if self.dropped:
            self.columns.cells.notes.caution(f"Dropped {counted(self.dropped, 'row')} with a missing value.")
