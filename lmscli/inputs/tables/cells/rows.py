"""Rows of text into exact values of terms. Every faster way of reading a table must agree with this one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lmscli.algebra.evaluate import RowError, evaluate_column
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.errors import InputError
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.columns import Field, TableColumns
from lmscli.inputs.tables.cells.conditions import Condition, Match
from lmscli.inputs.tables.cells.doubts import Extremes
from lmscli.inputs.tables.cells.factors import Factor, Indicator
from lmscli.inputs.tables.notes import BadRow, Omissions, Reason, shortened
from lmscli.inputs.tables.text.dialect import Row
from lmscli.syntax.tree import Node, names_in

EVERY_SAMPLE = "A filter needs every sample: leaving a row out would shift the lags of all that follow."


class Chunk(NamedTuple):
    """The terms' values in some rows, and the line of each row in the file."""

    lines: Sequence[int]
    values: Matrix


class Values(NamedTuple):
    """The exact values of some fields, by name, in the rows on these `lines`."""

    lines: list[int]
    columns: dict[str, list[Scalar]]

    @staticmethod
    def joined(parts: Sequence["Values"]) -> "Values":
        """Return the rows of all the parts, one part after another."""
        names = parts[0].columns if parts else ()
        columns = {name: [value for part in parts for value in part.columns[name]] for name in names}
        return Values([line for part in parts for line in part.lines], columns)

    def in_order(self) -> "Values":
        """Return the same rows in the order of their lines."""
        order = sorted(range(len(self.lines)), key=self.lines.__getitem__)
        columns = {name: [values[row] for row in order] for name, values in self.columns.items()}
        return Values([self.lines[row] for row in order], columns)


class RowReader:
    """One pass over a table, for the fields that `terms` name, in the rows that --where keeps."""

    def __init__(self, columns: TableColumns, terms: Sequence[Node]) -> None:
        self.columns, self.terms, self.options = columns, terms, columns.options
        self.label = columns.cells.label
        named = {name for term in terms for name in names_in(term)}
        self.used: list[Field] = [columns.field(name) for name in columns.names if name in named]
        self.condition = Condition(self.options.where, columns) if self.options.where or columns.group else None
        self.kept = 0
        self.omissions = Omissions()
        real = [each for each in self.used if isinstance(each, Column)]
        is_watching = not self.options.sentinels_are_data
        self.extremes = {each.name: Extremes() for each in real if is_watching and not each.calendar}
        self.confirm_columns()

    def confirm_columns(self) -> None:
        """Note how each column in use is read. Raises InputError if another reading of one is as likely."""
        real = [each for each in self.used if isinstance(each, Column)]
        for column in real:
            column.confirm(real)

    def values(self, rows: Iterable[Row]) -> Values:
        """Read the fields in those of these rows that are kept, and count the others by their reason.

        Raises InputError for a bad or missing cell, unless an option leaves such rows out.
        """
        lines, table = [], []
        for row in rows:
            try:
                values = self._read(row)
            except BadRow as error:
                if self.options.is_signal:
                    raise InputError(error.message, f"Mend it, or choose --lines without it. {EVERY_SAMPLE}") from None
                if not self.options.skip_bad:
                    raise BadRow(error.message, f"{error.hint} --skip-bad leaves out such lines.".strip()) from None
                values = Reason.BAD
            if isinstance(values, Reason):
                self.omissions.add(values, row.line)
            else:
                lines.append(row.line)
                table.append(values)
        self.kept += len(lines)
        columns = {each.name: [row[at] for row in table] for at, each in enumerate(self.used)}
        for name, extremes in self.extremes.items():
            extremes.add([_rough(value) for value in columns[name]], lines)
        return Values(lines, columns)

    def _read(self, row: Row) -> list[Scalar] | Reason:
        """Return the row's values, or why it is left out."""
        if (group := self.columns.group) and not group.holds(row):
            return Reason.FILTERED
        self.columns.check_length(row)
        is_kept = self.condition.holds(row, f"{self.label}, line {row.line}") if self.condition else True
        if not isinstance(is_kept, bool):
            return self._missing(is_kept, row)
        if not is_kept:
            return Reason.FILTERED
        values = [field.read(row) for field in self.used]
        found = [value for value in values if value is not None]
        if len(found) < len(values):
            return self._missing(
                next(each for each, value in zip(self.used, values, strict=True) if value is None), row
            )
        return found

    def _missing(self, field: Field, row: Row) -> Reason:
        field = field.factor if isinstance(field, Indicator) else field
        column = field.missing_column(row) if isinstance(field, Factor) else field
        assert isinstance(column, Column)
        if self.options.drop_missing:
            return Reason.MISSING
        hint = "Fill it in, or add --drop-missing to leave such rows out."
        raise InputError(
            f"{column.place(row.line)}: the value is missing ({column.cell_in(row) or 'empty'}).",
            f"Give it a value, or choose --lines without it. {EVERY_SAMPLE}" if self.options.is_signal else hint,
        )

    def term_values(self, term: Node, values: Values) -> list[Scalar]:
        """Return the value of a term in each row. Raises InputError, naming the line, where it has none."""
        settings = current().settings
        has_symbols = any(name in settings and settings[name].symbols for name in names_in(term))
        try:
            return evaluate_column(term, values.columns, len(values.lines), has_symbols)
        except RowError as error:
            where = f"{self.label}, line {values.lines[error.row]}"
            raise InputError(f"{where}: {error.message}", error.hint, error.span) from None

    def chunk(self, values: Values) -> Chunk:
        """Return the values of all the terms in these rows. Raises InputError where a term has none."""
        by_term = [self.term_values(term, values) for term in self.terms]
        return Chunk(values.lines, Matrix.of(by_term).T)

    def refuse_sentinels(self) -> None:
        """Raise InputError if a column read so far has a value such as -999, far from its others."""
        for name, extremes in self.extremes.items():
            extremes.refuse_far_sentinel(self.label, name)

    def finish(self) -> None:
        """Judge what needs every row, and say what was left out."""
        self.refuse_sentinels()
        counts = self.omissions.counts
        if group := self.columns.group:
            counts.pop(Reason.FILTERED, None)  # these are counted once, for the whole table
        if not self.kept and Reason.FILTERED in counts:
            assert self.condition
            matches = [each.column for each in self.condition.fields.values() if isinstance(each, Match)]
            hints = [
                f"{each.name} has {', '.join(map(shortened, list(dict.fromkeys(each.sample))[:8]))}."
                for each in matches
            ]
            raise InputError(f"--where leaves no row of {self.label} to use.", " ".join(dict.fromkeys(hints)))
        if not self.kept:
            cause = "every row has a missing value" if Reason.MISSING in counts else "no row can be read"
            raise InputError(f"In {self.label}, {cause}.", "lmscli table shows how it is read.")
        prefix = f"{group.column.name} = {group.level}: " if group else ""
        self.columns.cells.notes.record(f"{prefix}rows", self.omissions, prefix)


def _rough(value: Scalar) -> float:
    """Return the value as a float, or 0 if it is complex or out of range, since then it is no sentinel."""
    number = value.rational
    return int(number.p) / int(number.q) if number is not None and number.p.bit_length() < 1000 else 0.0
