"""A data table in a file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.errors import InputError, LimitError
from lmscli.inputs.files import File
from lmscli.inputs.tables.body import SMALL_BYTES, Body
from lmscli.inputs.tables.columns import Columns
from lmscli.inputs.tables.dates import (
    NANOSECONDS_A_DAY,
    TIME_ALONE,
    compact_formats_of,
    formats_named,
    formats_of,
    moment_of,
)
from lmscli.inputs.tables.layout import value_test
from lmscli.inputs.tables.rows import Chunk, RowReader, Values
from lmscli.inputs.tables.sums import Summation, Sums, Weight
from lmscli.syntax.tree import Node, names_in


class NamedColumns:
    """What a table in a file and one in a live pipe have in common."""

    def __init__(self, columns: Columns, drop_missing: bool) -> None:
        self._columns, self._drop_missing = columns, drop_missing
        self.label, self.names, self.notes = columns.cells.label, list(columns.by_name), columns.cells.notes
        self.has_header = columns.cells.layout.header is not None
        if columns.date_formats and not any(map(columns.has_dates, self.names)):
            raise InputError(
                f"No column of {self.label} holds dates in this --date-format.", "Mend it, or leave it out."
            )

    def find(self, name: str) -> str | None:
        """The column that a typed name means: exactly, or else without regard to case and space."""
        return self._columns.find(name)

    @property
    def usable(self) -> list[str]:
        """The columns that are neither an unnamed index, nor empty, nor wholly textual."""
        return self._columns.usable

    @property
    def named(self) -> list[str]:
        """The columns other than an unnamed index."""
        return [name for name, each in self._columns.by_name.items() if each.is_named]

    def unread(self) -> dict[str, list[str]]:
        """The first cells of each named column that holds no number or date."""
        usable = set(self.usable)
        columns = (each for each in self._columns.by_name.values() if each.is_named and each.name not in usable)
        return {each.name: each.sample[:20] for each in columns}

    def share_origin(self, names: Iterable[str]) -> None:
        self._columns.share_origin(names)

    def days_until(self, name: str, text: str) -> Scalar | None:
        """The value that a column of dates would give this text; None if either is no date."""
        column = self._columns.by_name[name]
        if not (calendar := column.calendar):
            return None
        is_own = calendar.is_settled and moment_of(text, calendar.pattern)
        patterns = [calendar.pattern] if is_own else formats_of(text) or compact_formats_of(text)
        elapsed = {
            calendar._replace(pattern=pattern).nanoseconds_since_first(text)
            for pattern in patterns
            if (pattern == TIME_ALONE) == column.is_clock
        }
        if not elapsed:
            return None
        if len(elapsed) != 1 or (nanoseconds := elapsed.pop()) is None:
            hint = f"Write it like {column.first}, or as a number of days."
            raise InputError(f"It is not clear what {text} is among the dates of {name}.", hint)
        return scalar(nanoseconds) / NANOSECONDS_A_DAY

    def _reader(self, terms: Sequence[Node]) -> RowReader:
        return RowReader(self._columns, terms, self._drop_missing)


class Table(NamedColumns):
    """A term is an expression in `names`. Rows are checked, and dropped, by the columns in the terms of each call."""

    def __init__(self, body: Body, columns: Columns, drop_missing: bool) -> None:
        super().__init__(columns, drop_missing)
        self._body = body
        self.is_small = body.is_small
        self._held: tuple[set[str], Values] | None = None
        self._summations: dict[object, Summation] = {}

    def matrix(self, terms: Sequence[Node]) -> Matrix:
        """A row for each row of the table and a column for each term."""
        return self._reader(terms).chunk(self._all_values(terms)).values

    def lines(self, terms: Sequence[Node]) -> list[int]:
        """The line in the file of each row of `matrix(terms)`."""
        return self._all_values(terms).lines

    def chunks(self, terms: Sequence[Node]) -> Iterator[Chunk]:
        """The rows of `matrix(terms)`, some at a time."""
        reader = self._reader(terms)
        yield from map(reader.chunk, self._values(reader))

    def has_more_rows(self, terms: Sequence[Node], count: int) -> bool:
        """Whether `matrix(terms)` surely has over `count` rows. No cell is made a scalar, so this is quick."""
        if self._body.size <= 2 * count:
            return False
        from lmscli.inputs.tables.streaming import scans

        totals = accumulate(len(scan.lines) for _, scan in scans(self._body, self._reader(terms)))
        return any(total > count for total in totals)

    def sample(self, terms: Sequence[Node], count: int) -> Matrix:
        """About `count` rows of `matrix(terms)`, spread over the whole table."""
        from lmscli.inputs.tables.sampling import sampled_values

        reader = self._reader(terms)
        return reader.chunk(sampled_values(self._body, reader, count)).values

    def sums(self, terms: Sequence[Node], weight: Weight | None = None) -> Sums:
        """Σ w·tᴴt over the rows t of `matrix(terms)`, in flat memory."""
        key = tuple(terms), weight
        if key not in self._summations or not self._summations[key].is_current():
            from lmscli.inputs.tables.streaming import stream_sums

            reader = self._reader([*terms, weight.node] if weight else terms)
            self._summations[key] = stream_sums(self._body, reader, weight)
        return self._summations[key].result()

    def write_residuals(self, path: Path, terms: Sequence[Node], solution: Matrix, digits: int) -> None:
        """Write the table again, with fitted = terms[:-1]·solution and residual = terms[-1] − fitted."""
        from lmscli.inputs.tables.residuals import write_residuals

        write_residuals(path, self._body, self._reader(terms), solution, digits)

    def _values(self, reader: RowReader) -> Iterator[Values]:
        if self.is_small:
            parts = (reader.values(self._body.rows(block)) for block in self._body.blocks(SMALL_BYTES))
            yield from (part for part in parts if part.lines)
        else:
            from lmscli.inputs.tables.streaming import stream_values

            yield from (part for part in stream_values(self._body, reader) if part.lines)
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
            for part in self._values(self._reader(terms)):
                whole.lines.extend(part.lines)
                for name in names:
                    whole.columns[name] += part.columns[name]
                if len(whole.lines) > most:
                    raise too_large
            self._held = names, whole
        return self._held[1]


def _keep_blas_to_one_thread() -> None:
    """Its spare threads would spin on the cores that are parsing. NumPy reads this as it loads."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def open_table(
    file: File, *, sheet: str | None = None, date_format: str | None = None, drop_missing: bool = False
) -> Table:
    """Find the table in a text file or a workbook. Only its first rows are read."""
    formats = () if date_format is None else formats_named(date_format)
    is_value = value_test(formats)
    body = Body(file, sheet, is_value)
    if not body.is_small:
        _keep_blas_to_one_thread()
    return Table(body, Columns(body, is_value, formats), drop_missing)
