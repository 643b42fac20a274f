"""The data of a nonlinear fit, as blocks of balls and as floats."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat

from lmscli.algebra.evaluate import numeric_constants
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import InDoubt, current
from lmscli.commands.nls.solver.arithmetic import BALLS, NAN
from lmscli.commands.nls.solver.program import Program, real_value
from lmscli.errors import InputError, LimitError
from lmscli.solver.normal import along
from lmscli.syntax.tree import COMPARISONS, ONE, Call, Name, Node, Number, Operation

BLOCK_ROWS = 2048
_EXTREME_ROWS = 12
_HEAVY = 10_000  # times the weight of all the other rows


class Rows(NamedTuple):
    """Some rows of the named columns, as they were read. `place` says where one of them is, for a message."""

    names: Sequence[str]
    values: Matrix
    place: Callable[[int], str]

    def columns(self) -> dict[Node, np.ndarray]:
        return dict(zip(map(Name, self.names), as_array(self.values.numeric().data.transpose()), strict=True))

    def cells(self, row: int) -> dict[str, Scalar]:
        return {name: self.values[row, column] for column, name in enumerate(self.names)}

    def term(self, node: Node, columns: Mapping[Node, np.ndarray], is_optional: bool = False) -> np.ndarray:
        """A term in every row, as balls. Exact arithmetic settles the rows that balls leave in doubt."""
        if node in columns:
            return columns[node]
        if isinstance(node, Operation) and node.operator in (*COMPARISONS, "and", "or", "not"):
            node = Call("if", (node, ONE, Number("0")), span=node.span)
        values = np.full(self.values.height, NAN, object)
        with suppress(InputError):
            program = Program([], columns, self.names)
            values[:] = program.run([program.slot(node)], BALLS, columns)[0]
        constants = numeric_constants()
        for row, ball in enumerate(values):
            if ball.contains(0) and not ball.is_zero():
                try:
                    value = real_value(node, constants | self.cells(row))
                    values[row] = arb(0) if value.is_zero() else value.ball().real
                except InDoubt:
                    if not ball.is_finite() and not is_optional:
                        raise
                except InputError as error:
                    if not is_optional:
                        raise InputError(f"At {self.place(row)}: {error.message}", error.hint, error.span) from None
        return values


def as_array(matrix: arb_mat) -> np.ndarray:
    return np.fromiter(matrix.entries(), object).reshape(matrix.nrows(), matrix.ncols())


def as_balls(rows: Sequence[Any], width: int) -> arb_mat:
    """Each row is a column of balls, or one ball that stands for all."""
    entries: list[arb] = []
    for row in rows:
        entries += row.tolist() if isinstance(row, np.ndarray) else [row] * width
    return arb_mat(len(rows), width, entries)


def as_ball_matrix(array: np.ndarray) -> Matrix:
    return Matrix(as_balls(list(array), array.shape[1]))


class NoiseFree(NamedTuple):
    """Rows that the curve must meet. With `mixing`, only the combinations of them in its rows must hold."""

    rows: Sequence[int]
    mixing: Matrix | None = None

    @property
    def size(self) -> int:
        return self.mixing.height if self.mixing else len(self.rows)


class Block(NamedTuple):
    given: dict[Node, Any]
    response: np.ndarray
    weights: np.ndarray


class Sample(NamedTuple):
    """Rows in floats. `whitener` is a vector or a matrix, scaled so that the whitened response is at most 1."""

    given: dict[Node, np.ndarray]
    response: np.ndarray
    whitener: np.ndarray

    def whitened(self, values: Any) -> np.ndarray:
        """The last axis runs over the rows."""
        if self.whitener.ndim == 1:
            return values * self.whitener
        return (values * np.ones(len(self.response))) @ self.whitener

    def thinned(self, count: int) -> "Sample":
        """About `count` rows: a seeded draw, which no period can hide from, with the ends and the highest peaks."""
        total = len(self.response)
        if total <= 1.25 * count or self.whitener.ndim == 2:
            return self
        order = np.argsort(self.response)
        ends = [end(column) for column in self.given.values() for end in (np.argmin, np.argmax)]
        drawn = np.random.default_rng(0).choice(total, count, replace=False)
        return self.take(np.unique([*drawn, *ends, *order[:_EXTREME_ROWS], *order[-_EXTREME_ROWS:]]))

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample({node: x[rows] for node, x in self.given.items()}, self.response[rows], self.whitener[rows])


@dataclass
class Observations:
    """Each stored matrix has a column for each row of data, and a row for each input, the response and the weight.

    With a full weight `matrix` there is one block. `count` is the rank of the weights, which are zero where
    there is no noise.
    """

    inputs: Sequence[Node]
    stored: Sequence[arb_mat]
    is_weighted: bool
    matrix: Matrix | None
    count: int
    noise_free: NoiseFree | None = None

    @cached_property
    def rows(self) -> int:
        return sum(block.ncols() for block in self.stored)

    def _table(self) -> np.ndarray:
        return np.concatenate([as_array(block) for block in self.stored], axis=1)

    def _block(self, table: np.ndarray) -> Block:
        return Block(dict(zip(self.inputs, table[:-2], strict=True)), table[-2], table[-1])

    @cached_property
    def whole(self) -> Block:
        """Every row, whatever its weight."""
        return self._block(self._table())

    def blocks(self, task: str) -> Iterator[Block]:
        """The rows that have weight."""
        done = 0
        for stored in self.stored:
            table = as_array(stored)
            if self.count < self.rows and not self.matrix:
                table = table[:, [not weight.is_zero() for weight in table[-1]]]
            yield self._block(table)
            done += stored.ncols()
            current().progress(task, done, self.rows)

    def weighted(self, values: arb_mat, block: Block) -> arb_mat:
        """values·W"""
        if self.matrix:
            return values * self.matrix.numeric().data
        return as_balls(list(as_array(values) * block.weights), values.ncols()) if self.is_weighted else values

    def weighted_square(self, values: Sequence[arb]) -> arb:
        """vᵀWv, for a value in each row."""
        row = arb_mat(1, self.rows, list(values))
        return (self.weighted(row, self.whole) * row.transpose())[0, 0]

    def joined(self) -> "Observations":
        """With all the rows in one block."""
        return replace(self, stored=[as_balls(list(self._table()), self.rows)])

    @cached_property
    def noise_free_block(self) -> Block:
        assert self.noise_free
        return self._block(self._table()[:, self.noise_free.rows])

    @cached_property
    def softened(self) -> "Observations":
        """With a great weight in place of no noise, which a search can follow."""
        if not self.noise_free:
            return self
        (rows, mixing), soft = self.noise_free, replace(self, count=self.count + self.noise_free.size, noise_free=None)
        if self.matrix and mixing:
            onto = along(mixing.T, Matrix.identity(self.rows))
            return replace(soft, matrix=self.matrix + onto * (self.matrix.trace() * _HEAVY))
        table = self._table()
        table[-1, rows] = table[-1].sum() * _HEAVY if self.count else arb(1)
        parts = np.split(table, range(BLOCK_ROWS, self.rows, BLOCK_ROWS), axis=1)
        return replace(soft, stored=[as_balls(list(part), part.shape[1]) for part in parts])

    def reweighted(self, change: Callable[[arb], arb]) -> "Observations":
        """With each nonzero weight on the diagonal changed, and none off it."""
        stored = []
        for table in map(as_array, self.stored):
            weights = [x.ball().real for x in self.matrix.diagonal_entries()] if self.matrix else table[-1]
            table[-1] = [weight if weight.is_zero() else change(weight) for weight in weights]
            stored.append(as_balls(list(table), table.shape[1]))
        return replace(self, stored=stored, is_weighted=True, matrix=None)

    def transformed(self, change: Callable[[arb], arb]) -> "Observations":
        """With each response changed."""
        stored = []
        for table in map(as_array, self.stored):
            table[-2] = [change(response) for response in table[-2]]
            stored.append(as_balls(list(table), table.shape[1]))
        return replace(self, stored=stored)

    @cached_property
    def sample(self) -> Sample:
        """The rows that have weight."""
        parts = []
        for table in map(as_array, self.stored):
            parts.append(table.astype(float))
            lost = table[np.isinf(parts[-1]) | (parts[-1] == 0)]
            if beyond := [ball for ball in lost if ball.is_finite() and not ball.contains(0)]:
                size = f"about 1e{float(scalar(abs(beyond[0]).log() / arb(10).log())):+.0f}"
                raise LimitError(f"A value of {size} is past the limits of nls, 1e-308 to 1e+308.", "Change its units.")
        *inputs, response, weights = np.concatenate(parts, axis=1)
        sample = Sample(dict(zip(self.inputs, inputs, strict=True)), response, np.sqrt(weights))
        if self.matrix:
            sizes, axes = np.linalg.eigh(as_array(self.matrix.numeric().data).astype(float))
            sample = sample._replace(whitener=axes * np.sqrt(np.maximum(sizes, 0)))
        else:
            sample = sample.take(np.flatnonzero(weights))
        return sample._replace(whitener=sample.whitener / (np.abs(sample.whitened(sample.response)).max() or 1))
