"""What the reader of cells needs of a table's text, wherever that came from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

from lmscli.inputs.tables.layout.record import Layout
from lmscli.inputs.tables.notes import Notes
from lmscli.inputs.tables.text.dialect import Row


class Cells(Protocol):
    """The text of a table: a file, or what has arrived of a pipe. `sample` holds its first rows."""

    label: str
    layout: Layout
    sample: list[Row]
    notes: Notes
    hidden_columns: frozenset[int]

    @cached_property
    def encoding(self) -> str:
        """The name of the encoding that the text is in."""

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]:
        """Yield the position and text of each cell of these columns in which `pattern` is found, perhaps only once."""

    def changes(self, position: int, pattern: str) -> Iterator[tuple[int, str]]:
        """Yield the line and cell of a column, in order, at least wherever a group of `pattern` changes."""


class Neighbours(Protocol):
    """The table that a column is in, as far as the column needs to know it."""

    cells: Cells

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the table shows, or None."""

    @cached_property
    def late_values(self) -> dict[int, str]:
        """The first number or date of each column that has none among the first rows, by position."""

    def is_value(self, cell: str) -> bool:
        """Return whether a cell holds a number or a date."""
