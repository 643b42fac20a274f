"""A column read as a factor: each distinct value is a level, which has an indicator."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, product

from flint import fmpq

from lmscli import limits
from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.errors import InputError, LimitError, suggestion
from lmscli.inputs.tables.cells.column import Column
from lmscli.inputs.tables.cells.source import Cells
from lmscli.inputs.tables.notes import shortened
from lmscli.inputs.tables.text.dialect import Row

# Among numbers these mark a gap. Among words they are the control group, or the low level of a factorial design.
_LEVELS_AMONG_WORDS = {"none", "null", "nat", "-", "--", "–"}
_MOST_COMBINATIONS = 100_000


class Factor:
    """The levels of a column in sorted order: numbers and dates by value, and then text without regard to case.

    As a field, it gives the place of each row's level in `labels`. The whole column is surveyed on first use, which
    raises LimitError as soon as it has shown too many different cells.
    """

    def __init__(self, column: Column, cells: Cells) -> None:
        self.column, self._cells, self.name = column, cells, f"factor({column.name})"
        self.title, self.parts = column.name, [self]

    def _is_missing(self, cell: str) -> bool:
        is_level = self.column.first is None and cell.lower() in _LEVELS_AMONG_WORDS
        return cell in self._cells.layout.options.missing if is_level else self.column.is_missing(cell)

    def _value(self, cell: str) -> fmpq | str:
        """Return the number or date in a cell, so that 4 and 4.0 are one level, or else its text."""
        if self.column.first is None:
            return cell
        try:
            value = self.column.read(Row(0, [cell] * (self.column.position + 1)))
        except InputError:
            return cell
        return cell if value is None or value.rational is None else value.rational

    def _distinct_cells(self) -> list[str]:
        options = self._cells.layout.options
        most = limits.SURVEYED_LEVELS if options.where else 4 * limits.GROUPS  # a level may have several spellings
        found: dict[str, None] = {}
        for _, cell in self._cells.survey([self.column.position], "."):
            found[cell] = None
            if len(found) > most:
                raise too_many_levels(self.column.name, f"over {most:,}", found)
        return [cell for cell in found if not self._is_missing(cell)]

    @cached_property
    def _spellings(self) -> dict[fmpq | str, list[str]]:
        found: dict[fmpq | str, list[str]] = {}
        for cell in self._distinct_cells():
            found.setdefault(self._value(cell), []).append(cell)
        numbers = sorted(value for value in found if not isinstance(value, str))
        texts = sorted((value for value in found if isinstance(value, str)), key=lambda text: (text.casefold(), text))
        return {value: found[value] for value in (*numbers, *texts)}

    @cached_property
    def labels(self) -> list[str]:
        """Each level in the file, in its shortest spelling."""
        return [min(cells, key=len) for cells in self._spellings.values()]

    @cached_property
    def codes(self) -> dict[str, int]:
        """The place in `labels` for each cell that is not missing."""
        return {cell: code for code, cells in enumerate(self._spellings.values()) for cell in cells}

    def code_of(self, text: str) -> int:
        """Return the place in `labels` of a level that the user typed. Raises InputError if there is no such level."""
        text = text.strip()
        if text not in self.codes and len(text) > 1 and text[0] == text[-1] in "'\"":
            text = text[1:-1]
        if text in self.codes:
            return self.codes[text]
        if (value := self._value(text)) in self._spellings:
            return self.codes[self._spellings[value][0]]
        hint = f"{suggestion(text, self.labels)} Its levels are {listed(self.labels)}."
        raise InputError(f"The column {self.column.name} has no level {text}.", hint.strip())

    def parted(self, rows: Iterable[Row]) -> dict[int, list[Row]]:
        """Return the rows of each level, by its code. A row whose level is missing is left out."""
        found: dict[int, list[Row]] = {}
        for row in rows:
            if (code := self.code_in(row)) is not None:
                found.setdefault(code, []).append(row)
        return found

    def code_in(self, row: Row) -> int | None:
        """Return the place in `labels` of the row's level, or None if it is missing."""
        return self.codes.get(self.column.cell_in(row))

    def read(self, row: Row) -> Scalar | None:
        """Return that place as a scalar, or None if the level is missing."""
        code = self.code_in(row)
        return None if code is None else scalar(code)

    def missing_column(self, row: Row) -> Column:
        """Return the column that lacks a value, in a row that has no level."""
        return next(part.column for part in self.parts if part.code_in(row) is None)


class CrossedFactor(Factor):
    """The combinations of the levels of some factors, its `parts`, named like south:2020. The first changes slowest."""

    def __init__(self, parts: Sequence[Factor]) -> None:
        super().__init__(parts[0].column, parts[0]._cells)
        self.title, self.parts = ":".join(part.title for part in parts), list(parts)
        self.name = f"factor({self.title})"

    @cached_property
    def labels(self) -> list[str]:
        """Each combination, whether or not a row has it. Raises LimitError if there are far too many."""
        if (count := math.prod(len(part.labels) for part in self.parts)) > _MOST_COMBINATIONS:
            message = f"{self.title} has {count:,} combinations of levels, past the limit of {_MOST_COMBINATIONS:,}."
            raise LimitError(message, "Leave out a column that names single rows, or that follows from another.")
        return list(map(":".join, product(*(part.labels for part in self.parts))))

    def code_in(self, row: Row) -> int | None:
        """Return the place in `labels` of the row's combination, or None if one of its levels is missing."""
        code = 0
        for part in self.parts:
            if (own := part.code_in(row)) is None:
                return None
            code = code * len(part.labels) + own
        return code


class Indicator:
    """A field that is 1 in the rows of one level of a factor, and 0 in the others. Its name is like field[south]."""

    def __init__(self, factor: Factor, code: int) -> None:
        self.factor, self.code, self.column, self.level = factor, code, factor.column, factor.labels[code]
        # Braces enclose the name in a formula, which is one line.
        written = " ".join(self.level.replace("{", "(").replace("}", ")").splitlines())
        self.name = f"{factor.title}[{written}]"

    @property
    def levels(self) -> list[str]:
        """The level in each of the factor's columns."""
        code, found = self.code, list[str]()
        for part in reversed(self.factor.parts):
            code, own = divmod(code, len(part.labels))
            found.insert(0, part.labels[own])
        return found

    def holds(self, row: Row) -> bool:
        """Return whether the row has this level."""
        return self.factor.code_in(row) == self.code

    def read(self, row: Row) -> Scalar | None:
        """Return 1 or 0, or None if the row's level is missing."""
        code = self.factor.code_in(row)
        return None if code is None else ONE if code == self.code else ZERO


def listed(labels: Iterable[str]) -> str:
    """Return the first few levels, for a message."""
    first = list(islice(labels, 9))
    return ", ".join(map(shortened, first[:8])) + (", …" if len(first) > 8 else "")


def too_many_levels(name: str, count: str, labels: Iterable[str]) -> LimitError:
    """Return the refusal of a column that has `count` levels."""
    return LimitError(
        f"The column {name} has {count} different values, past the limit of {limits.LEVELS:,} levels for a factor and "
        f"{limits.GROUPS:,} for --by.",
        f"They start {listed(labels)}. If they name single rows, leave the column out.",
    )
