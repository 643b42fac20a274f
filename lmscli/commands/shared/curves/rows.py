"""Rows of data as they were read, and the values of terms in them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol, TypeVar

import numpy as np
from flint import arb, arb_mat

from lmscli.algebra.evaluate import numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import InDoubt
from lmscli.commands.shared.curves.arithmetic import BALLS, NAN
from lmscli.commands.shared.curves.program import Program, real_value
from lmscli.errors import InputError
from lmscli.syntax.tree import COMPARISONS, ONE, Call, Name, Node, Number, Operation, names_in


class _HasHeight(Protocol):
    @property
    def height(self) -> int: ...


Part = TypeVar("Part", bound=_HasHeight)


class Rows(ABC):
    """Some rows of the named columns, as they were read. `describe` words one of their `lines` for a message."""

    def __init__(
        self, names: Sequence[str], lines: "Sequence[int] | np.ndarray", describe: Callable[[int], str]
    ) -> None:
        self.names, self.lines, self.describe, self.height = names, lines, describe, len(lines)

    @property
    @abstractmethod
    def values(self) -> Matrix:
        """The cells, with a column for each name."""

    def place(self, row: int) -> str:
        """Say where a row is."""
        return self.describe(self.lines[row])

    def floats(self, name: str) -> np.ndarray:
        """Return a column in floats."""
        return as_array(self.values.take(columns=[self.names.index(name)]).numeric().data)[:, 0].astype(float)

    def term_in_floats(self, node: Node) -> np.ndarray:
        """Return a term in every row, in floats. Raises InputError where it has no value."""
        if isinstance(node, Name) and node.name in self.names:
            return self.floats(node.name)
        if set(names_in(node)).isdisjoint(self.names):
            return np.full(self.height, float(real_value(node, numeric_constants())))
        return self.term(node, self.columns()).astype(float)

    def columns(self) -> dict[Node, np.ndarray]:
        """Return each column in balls."""
        return dict(zip(map(Name, self.names), as_array(self.values.numeric().data.transpose()), strict=True))

    def cells(self, row: int) -> dict[str, Scalar]:
        """Return the exact values in one row."""
        return {name: self.values[row, column] for column, name in enumerate(self.names)}

    def term(
        self, node: Node, columns: Mapping[Node, np.ndarray], is_optional: bool | np.ndarray = False
    ) -> np.ndarray:
        """Return a term in every row, as balls. Exact arithmetic settles the rows that balls leave in doubt.

        Where it has no value it is NaN in the rows in which it `is_optional`, and otherwise InputError is raised.
        """
        if node in columns:
            return columns[node]
        if is_condition(node):
            node = Call("if", (node, ONE, Number("0")), span=node.span)
        values = np.full(self.height, NAN, object)
        with suppress(InputError):
            program = Program([], columns, self.names)
            values[:] = program.run([program.slot(node)], BALLS, columns)[0]
        constants, may_lack = numeric_constants(), np.broadcast_to(is_optional, self.height)
        for row, ball in enumerate(values):
            if ball.contains(0) and not ball.is_zero():
                try:
                    value = real_value(node, constants | self.cells(row))
                    values[row] = arb(0) if value.is_zero() else value.ball().real
                except InDoubt:
                    if not ball.is_finite() and not may_lack[row]:
                        raise
                except InputError as error:
                    if not may_lack[row]:
                        raise InputError(f"At {self.place(row)}: {error.message}", error.hint, error.span) from None
        return values


class MatrixRows(Rows):
    """Rows whose cells are held as a matrix."""

    def __init__(
        self, names: Sequence[str], lines: Sequence[int], describe: Callable[[int], str], cells: Matrix
    ) -> None:
        super().__init__(names, lines, describe)
        self._cells = cells

    @property
    def values(self) -> Matrix:
        """The cells, with a column for each name."""
        return self._cells


def located(parts: Sequence[Part], row: int) -> tuple[Part, int]:
    """Return the part that holds a row, counted over all the parts, and the row's place in it."""
    for part in parts:
        if row < part.height:
            return part, row
        row -= part.height
    raise IndexError(row)


def is_condition(node: Node) -> bool:
    """Return whether a term is a condition, whose value is 1 where it holds and 0 elsewhere."""
    return isinstance(node, Operation) and node.operator in (*COMPARISONS, "and", "or", "not")


def as_array(matrix: arb_mat) -> np.ndarray:
    """Return a matrix of balls as an array of them."""
    return np.fromiter(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())


def as_balls(rows: Sequence[np.ndarray | arb], width: int) -> arb_mat:
    """Return the matrix with these rows. Each is an array of balls, or one ball that stands for all."""
    entries: list[arb] = []
    for row in rows:
        entries += row.tolist() if isinstance(row, np.ndarray) else [row] * width
    return arb_mat(len(rows), width, entries)


def as_ball_matrix(array: np.ndarray) -> Matrix:
    """Return an array of balls as a Matrix."""
    return Matrix(as_balls(list(array), array.shape[1]))
