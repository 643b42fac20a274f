"""A data table in a file."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.extents import extent_of
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.algebra.threads import keep_blas_to_one_thread
from lmscli.errors import InputError, LimitError
from lmscli.inputs.files import File
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.columns import TableColumns
from lmscli.inputs.tables.cells.conditions import Condition
from lmscli.inputs.tables.cells.factors import Indicator
from lmscli.inputs.tables.cells.rows import Chunk, RowReader, Values
from lmscli.inputs.tables.layout.body import SMALL_BYTES, Body
from lmscli.inputs.tables.options import Options
from lmscli.inputs.tables.sums.summation import Summation, TermSums, Weight
from lmscli.inputs.tables.text.dialect import Row
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables.residuals import PooledResiduals


class NamedColumns:
    """The columns of a table by name, whether the table is in a file or in a live pipe."""

    def __init__(self, columns: TableColumns) -> None:
        self.columns = columns
        self.label, self.names, self.notes = columns.cells.label, columns.names, columns.cells.notes
        self.has_header = columns.cells.layout.header is not None

    def find(self, name: str) -> str | None:
        """Return the column that a typed name means, or None. See `TableColumns.find`."""
        return self.columns.find(name)

    def find_in_other_lines(self, name: str) -> str | None:
        """Return the column under this name on another line of the header, or None. In a formula it is a parameter."""
        return self.columns.find_in_other_lines(name)

    def level_of(self, name: str) -> Indicator | None:
        """Return the indicator that has this name, such as field[south], or None for any other name."""
        field = self.columns.derived.get(name)
        return field if isinstance(field, Indicator) else None

    def advice_on(self, name: str) -> str:
        """Return a hint on the option that might bring a name that was not found into the header, or an empty text."""
        return self.columns.advice_on(name)

    @property
    def _grouping(self) -> list[str]:
        group = self.columns.group
        return [part.column.name for part in group.factor.parts] if group else []

    @property
    def usable(self) -> list[str]:
        """The columns that may be fitted without being named: not an index, nor empty, nor wholly textual."""
        levels = {*self.columns.options.factors, *self._grouping}
        return [name for name in self.columns.usable if name not in levels]

    @property
    def filled(self) -> list[str]:
        """The columns that hold anything, other than an unnamed index. They are worth a mention if left out."""
        usable, columns = set(self.usable), self.columns.by_name
        columns = {name: each for name, each in columns.items() if name not in self._grouping}
        return [name for name, each in columns.items() if name in usable or (each.sample and not each.is_index)]

    def unread(self) -> dict[str, list[str]]:
        """Return the first cells of each named column that holds no number or date."""
        columns = self.columns.by_name.items()
        return {name: each.sample[:20] for name, each in columns if not each.first and not each.is_unnamed}

    def refuse_hidden(self, names: Iterable[str]) -> None:
        """Raise InputError if one of these columns, which the user did not name, is hidden in its sheet."""
        for name in names:
            if self.columns.options.reads_hidden is None and self.columns.by_name[name].is_hidden:
                raise InputError(
                    f"The column {name} of {self.label} is hidden in the sheet, and would be used.",
                    "Give --hidden skip for the columns that you see, or --hidden include for all of them.",
                )

    def check_condition(self) -> None:
        """Raise InputError if --where is malformed, and count the --set values in it as used."""
        if sources := self.columns.options.where:
            scope = current()
            scope.used_settings |= scope.settings.keys() & names_in(Condition(sources, self.columns).tree)

    def read_like(self, name: str, table: "NamedColumns", other: str) -> None:
        """Read a column of points to predict at as the column `other` of the fitted `table` was read."""
        if name in self.columns.by_name and other in table.columns.by_name:
            self.columns.by_name[name].read_like(table.columns.by_name[other])

    def share_origin(self, names: Iterable[str]) -> None:
        """Count the dates of these columns from one day, since they meet in one expression."""
        self.columns.share_origin(names)

    def days_until(self, name: str, text: str) -> Scalar | None:
        """Return the value that a column would give a typed date, or None unless both are dates."""
        column = self.columns.by_name.get(name)
        return column.days_until(text) if column else None

    def date_at(self, name: str, days: Scalar, is_rounded: bool = True) -> str | None:
        """Return the date that a value of this column stands for, or None. See `Column.date_at`."""
        column = self.columns.by_name.get(name)
        return column.date_at(days, is_rounded) if column else None


class Table(NamedColumns):
    """A table in a file, which gives the values of terms: expressions in its `names`.

    Rows are checked, and dropped, by the columns in the terms of each call. A bad cell in one raises InputError.
    """

    def __init__(self, body: Body) -> None:
        super().__init__(TableColumns(body))
        self.body = body
        self.is_small = body.is_small
        self.pool: PooledResiduals | None = None  # takes the residuals of a group, in place of a file
        self._held: tuple[set[str], Values] | None = None
        self._summations: dict[object, Summation] = {}
        # The views of a table share this, so that it is parted into its groups only once.
        self._rows_by_level: dict[int, list[Row]] = {}

    def find(self, name: str) -> str | None:
        """Return the column that a typed name means, or the indicator of a level such as field[south], or None."""
        found = super().find(name)
        if found or not (parts := re.fullmatch(r"([^\[\],]*[^\[\], ])\[([^\[\]]+)\]", name)):
            return found
        column = super().find(parts[1]) or ""
        if not self.text_column(column) and column not in self.columns.fitted_levels:
            return None
        factor = self.columns.factor(column)
        return self.columns.add(Indicator(factor, factor.code_of(parts[2])))

    def text_column(self, name: str) -> Column | None:
        """Return the column of this name if it holds text and no number or date, and otherwise None."""
        column = self.columns.by_name.get(name)
        return column if column and column.sample and column.first is None else None

    def view(self, group: Indicator | None) -> "Table":
        """Return the table with only the rows of one level, or with all. Its cells are read as they are here."""
        other = copy.copy(self)
        other.columns = self.columns.view(group)
        other.names, other._held, other._summations = other.columns.names, None, {}
        return other

    def matrix(self, terms: Sequence[Node]) -> Matrix:
        """Return a matrix with the kept rows and a column for each term.

        Raises LimitError if it is too large to hold.
        """
        return RowReader(self.columns, terms).chunk(self._all_values(terms)).values

    def lines(self, terms: Sequence[Node]) -> list[int]:
        """Return the line in the file of each row of `matrix(terms)`."""
        return self._all_values(terms).lines

    def chunks(self, terms: Sequence[Node]) -> Iterator[Chunk]:
        """Yield the rows of `matrix(terms)`, some at a time."""
        reader = RowReader(self.columns, terms)
        yield from map(reader.chunk, self.values(reader))

    def has_more_rows(self, terms: Sequence[Node], count: int) -> bool:
        """Return whether `matrix(terms)` surely has over `count` rows. No cell is made a scalar, so this is quick."""
        if self.body.size <= 2 * count:
            return False
        from lmscli.inputs.tables.sums.streaming import scans

        totals = accumulate(len(scan.lines) for _, scan in scans(self.body, RowReader(self.columns, terms)))
        return any(total > count for total in totals)

    def sample(self, terms: Sequence[Node], count: int) -> Matrix:
        """Return about `count` rows of `matrix(terms)`, spread over the whole table."""
        from lmscli.inputs.tables.sampling import sampled_values

        reader = RowReader(self.columns, terms)
        return reader.chunk(sampled_values(self.body, reader, count)).values

    def extent(self, name: str, also: Sequence[Node]) -> tuple[Scalar, Scalar] | None:
        """Return the least and greatest value of a real column, in the rows that have the terms `also` too."""
        terms = [Name(name), *also]
        if self.is_small:
            return extent_of(self._all_values(terms).columns[name])
        from lmscli.inputs.tables.sums.streaming import stream_ends

        return extent_of(list(stream_ends(self.body, RowReader(self.columns, terms), name)))

    def sums(self, terms: Sequence[Node], weight: Weight | None = None) -> TermSums:
        """Return Σ w·tᴴt over the rows t of `matrix(terms)`, in flat memory."""
        key = tuple(terms), weight
        if key not in self._summations or not self._summations[key].is_current():
            from lmscli.inputs.tables.sums.streaming import stream_sums

            reader = RowReader(self.columns, [*terms, weight.node] if weight else terms)
            self._summations[key] = stream_sums(self.body, reader, weight)
        return self._summations[key].result()

    def write_residuals(
        self,
        path: Path,
        terms: Sequence[Node],
        solution: Matrix,
        digits: int,
        names: Sequence[str] = (),
        more: Iterable[list[str]] = (),
    ) -> None:
        """Write the table again, with fitted = terms[:-1]·solution and residual = terms[-1] − fitted.

        `names` head further columns, whose cells `more` gives for each row that is kept, in order.
        """
        from lmscli.inputs.tables.residuals import linear_results, write_residuals

        reader, further = RowReader(self.columns, terms), iter(more)
        rows = self._group_rows() if self.is_small and self.columns.group else None
        found = linear_results(self.body, reader, solution, digits, rows)
        results = ((block, own.extended(further) if names else own) for block, own in found)
        if self.pool:
            self.pool.add(reader, names, (own for _, own in results))
        else:
            write_residuals(path, self.body, reader, (own.placed_in(block) for block, own in results), names)

    def _group_rows(self) -> list[Row]:
        """Return the rows of this view's group, in a small table."""
        group = self.columns.group
        assert group
        if not self._rows_by_level:
            rows = (row for block in self.body.blocks(SMALL_BYTES) for row in self.body.rows(block))
            self._rows_by_level |= group.factor.parted(rows)
        return self._rows_by_level[group.code]

    def values(self, reader: RowReader) -> Iterator[Values]:
        """Yield the cells that a reader uses, as exact values, some rows at a time."""
        if self.is_small and self.columns.group:
            yield from (part for part in [reader.values(self._group_rows())] if part.lines)
        elif self.is_small:
            parts = (reader.values(self.body.rows(block)) for block in self.body.blocks(SMALL_BYTES))
            yield from (part for part in parts if part.lines)
        else:
            from lmscli.inputs.tables.sums.streaming import stream_values

            yield from (part for part in stream_values(self.body, reader) if part.lines)
        reader.finish()

    def _all_values(self, terms: Sequence[Node]) -> Values:
        names = {name for term in terms for name in names_in(term)} & set(self.names)
        if self._held is None or self._held[0] != names:
            most = limits.HELD_VALUES // max(len(terms), len(names))
            too_large = LimitError(
                f"{self.label} is too large for this: the limit is {limits.HELD_VALUES:,} values held at once.",
                "ls, wls, linear-lms and rls take tables of any length.",
            )
            if self.has_more_rows(terms, most):
                raise too_large
            whole = Values([], {name: [] for name in names})
            for part in self.values(RowReader(self.columns, terms)):
                whole.lines.extend(part.lines)
                for name in names:
                    whole.columns[name] += part.columns[name]
                if len(whole.lines) > most:
                    raise too_large
            self._held = names, whole
        return self._held[1]


def open_table(file: File, options: Options | None = None) -> Table:
    """Find the table in a text file or a workbook. Only its first rows are read."""
    body = Body(file, options or Options())
    if not body.is_small:
        keep_blas_to_one_thread()
    return Table(body)
