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
    def encoding(self) -> str: ...

    def survey(self, positions: Sequence[int], pattern: str) -> Iterator[tuple[int, str]]:
        """The cells of these columns in which `pattern` is found, with their positions. Repeats may be left out."""

    def changes(self, position: int, pattern: str) -> Iterator[tuple[int, str]]:
        """The line and cell of a column, in order, at least wherever a group of `pattern` changes."""


class Neighbours(Protocol):
    """What a column learns from the table that it is in."""

    cells: Cells

    @cached_property
    def mark(self) -> str | None: ...

    @cached_property
    def late_values(self) -> dict[int, str]: ...

    def is_value(self, cell: str) -> bool: ...
