"""The data of a nonlinear fit, as blocks of balls and as floats."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.rows import Rows, as_array, as_balls, located
from lmscli.commands.shared.curves.stores import BallStore, Store
from lmscli.errors import NotFound
from lmscli.solver.normal import along
from lmscli.syntax.tree import Node

BLOCK_ROWS = 2048
_EXTREME_ROWS = 12
_HEAVY = 10_000  # times the weight of all the other rows


class NoiseFree(NamedTuple):
    """Rows that the curve must meet. With `mixing`, only the combinations of them in its rows must hold."""

    rows: Sequence[int]
    mixing: Matrix | None = None

    @property
    def size(self) -> int:
        """The number of constraints that the rows make."""
        return self.mixing.height if self.mixing else len(self.rows)


class Block(NamedTuple):
    """Some rows in balls: a column for each input of the curve, the response and the weights."""

    given: dict[Node, np.ndarray]
    response: np.ndarray
    weights: np.ndarray


@dataclass(eq=False)
class Sample:
    """Rows in floats, with their `places` among all the rows unless they are all of them.

    `whitener` is a vector or a matrix, scaled so that the whitened response is at most 1.
    """

    given: dict[Node, np.ndarray]
    response: np.ndarray
    whitener: np.ndarray
    places: np.ndarray | None
    _thinned: dict[int, "Sample"] = field(default_factory=dict)

    def whitened(self, values: np.ndarray) -> np.ndarray:
        """Return the values times the square root of W. Their last axis runs over the rows."""
        if self.whitener.ndim == 1:
            return values * self.whitener
        return (values * np.ones(len(self.response))) @ self.whitener

    def thinned(self, count: int) -> "Sample":
        """Return about `count` rows: a seeded draw, which no period can hide from, with the ends and the peaks."""
        total = len(self.response)
        if total <= 1.25 * count or self.whitener.ndim == 2:
            return self
        if count not in self._thinned:
            order = np.argpartition(self.response, [_EXTREME_ROWS, total - _EXTREME_ROWS])
            ends = [end(column) for column in self.given.values() for end in (np.argmin, np.argmax)]
            drawn = np.random.default_rng(0).choice(total, count, replace=False)
            self._thinned[count] = self.take(
                np.unique([*drawn, *ends, *order[:_EXTREME_ROWS], *order[-_EXTREME_ROWS:]])
            )
        return self._thinned[count]

    def parts(self, count: int) -> Iterator["Sample"]:
        """Yield the rows `count` at a time. W must be diagonal."""
        for span in (slice(start, start + count) for start in range(0, len(self.response), count)):
            yield Sample(
                {node: x[span] for node, x in self.given.items()}, self.response[span], self.whitener[span], None
            )

    def take(self, rows: np.ndarray) -> "Sample":
        """Return the rows at these indices."""
        given = {node: column[rows] for node, column in self.given.items()}
        return Sample(
            given, self.response[rows], self.whitener[rows], rows if self.places is None else self.places[rows]
        )

    def distinct(self, is_chosen: np.ndarray) -> list[int]:
        """Return the place of one chosen row for each distinct set of inputs."""
        inputs = np.column_stack([column[is_chosen] for column in self.given.values()])
        rows = np.flatnonzero(is_chosen)[np.unique(inputs, axis=0, return_index=True)[1]]
        return (rows if self.places is None else self.places[rows]).tolist()


@dataclass
class Observations:
    """The rows of a fit, some in each of the `stored` parts, with their weights.

    With a full weight `matrix` there is one part. `count` is the rank of W, which is zero where there is no noise.
    `cells` are the same rows as they were read.
    """

    inputs: Sequence[Node]
    stored: Sequence[Store]
    is_weighted: bool
    matrix: Matrix | None
    count: int
    noise_free: NoiseFree | None = None
    cells: Sequence[Rows] = ()

    @cached_property
    def rows(self) -> int:
        """The number of rows, whatever their weight."""
        return sum(store.height for store in self.stored)

    @property
    def is_long(self) -> bool:
        """Whether the rows are many, and can be summed in double-double balls."""
        return self.rows > BLOCK_ROWS and any(store.arrays() for store in self.stored[:2])

    def _table(self) -> np.ndarray:
        return np.concatenate([store.balls() for store in self.stored], axis=1)

    def _block(self, table: np.ndarray) -> Block:
        return Block(dict(zip(self.inputs, table[:-2], strict=True)), table[-2], table[-1])

    @cached_property
    def whole(self) -> Block:
        """Every row, whatever its weight."""
        return self._block(self._table())

    def stores(self, task: str) -> Iterator[Store]:
        """Yield the stored parts, showing the progress as `task`."""
        done = 0
        for store in self.stored:
            yield store
            done += store.height
            current().progress(task, done, self.rows)

    def block_of(self, store: Store, rows: np.ndarray | None = None) -> Block:
        """Return the rows of a part that have weight: all of them, or those among these indices."""
        table = store.balls(rows)
        if self.count < self.rows and not self.matrix:
            table = table[:, [not weight.is_zero() for weight in table[-1]]]
        return self._block(table)

    def inputs_at(self, row: int) -> dict[Node, arb]:
        """Return the inputs in one row."""
        store, row = located(self.stored, row)
        return dict(zip(self.inputs, store.balls(np.array([row]))[:, 0], strict=False))

    def cells_at(self, row: int) -> dict[str, Scalar]:
        """Return the exact cells of one row."""
        rows, place = located(self.cells, row)
        return rows.cells(place)

    def all_blocks(self) -> Iterator[Block]:
        """Yield every row, whatever its weight, some at a time."""
        return (self._block(store.balls()) for store in self.stored)

    def log_det_weights(self) -> arb:
        """Return log det W over the observations. Raises NotFound for a singular W that is not diagonal."""
        if not self.matrix:
            blocks = map(self.block_of, self.stores("Summing the weights")) if self.is_weighted else ()
            return sum((weight.log() for block in blocks for weight in block.weights), arb(0))
        if self.count < self.rows:
            raise NotFound("They are not given for a singular weight matrix that is not diagonal.")
        return self.matrix.numeric().data.det().log()

    def weighted(self, values: arb_mat, block: Block) -> arb_mat:
        """Return values·W, where `values` has a column for each row of the block."""
        if self.matrix:
            return values * self.matrix.numeric().data
        return as_balls(list(as_array(values) * block.weights), values.ncols()) if self.is_weighted else values

    def weighted_square(self, values: Sequence[arb]) -> arb:
        """Return vᵀWv, for a value in each row."""
        row = arb_mat(1, self.rows, list(values))
        return (self.weighted(row, self.whole) * row.transpose())[0, 0]

    @cached_property
    def noise_free_block(self) -> Block:
        """The rows that have no noise."""
        assert self.noise_free
        return self._block(self._table()[:, self.noise_free.rows])

    @cached_property
    def softened(self) -> "Observations":
        """The same rows with a great weight in place of no noise, which a search can follow."""
        if not self.noise_free:
            return self
        (rows, mixing), soft = self.noise_free, replace(self, count=self.count + self.noise_free.size, noise_free=None)
        if self.matrix and mixing:
            onto = along(mixing.T, Matrix.identity(self.rows))
            return replace(soft, matrix=self.matrix + onto * (self.matrix.trace() * _HEAVY))
        table = self._table()
        table[-1, rows] = table[-1].sum() * _HEAVY if self.count else arb(1)
        parts = np.split(table, range(BLOCK_ROWS, self.rows, BLOCK_ROWS), axis=1)
        return replace(soft, stored=[BallStore.of(list(part)) for part in parts])

    def reweighted(self, change: Callable[[arb], arb]) -> "Observations":
        """Return the rows with each nonzero weight on the diagonal changed, and none off it."""
        stored = []
        for table in (store.balls() for store in self.stored):
            weights = [x.ball().real for x in self.matrix.diagonal_entries()] if self.matrix else table[-1]
            table[-1] = [weight if weight.is_zero() else change(weight) for weight in weights]
            stored.append(BallStore.of(list(table)))
        return replace(self, stored=stored, is_weighted=True, matrix=None)

    def transformed(self, change: Callable[[arb], arb]) -> "Observations":
        """Return the rows with each response changed."""
        stored = []
        for table in (store.balls() for store in self.stored):
            table[-2] = [change(response) for response in table[-2]]
            stored.append(BallStore.of(list(table)))
        return replace(self, stored=stored)

    @cached_property
    def sample(self) -> Sample:
        """The rows that have weight, in floats. Raises LimitError for a value past their range."""
        table, done = np.empty((len(self.inputs) + 2, self.rows)), 0
        for store in self.stored:
            table[:, done : done + store.height] = store.floats()
            done += store.height
        places = np.flatnonzero(table[-1]) if self.count < self.rows and not self.matrix else None
        *inputs, response, whitener = table if places is None else table[:, places]
        whitener = np.sqrt(whitener, out=whitener)
        if self.matrix:
            sizes, axes = np.linalg.eigh(as_array(self.matrix.numeric().data).astype(float))
            whitener = axes * np.sqrt(np.maximum(sizes, 0))
        sample = Sample(dict(zip(self.inputs, inputs, strict=True)), response, whitener, places)
        whitener /= np.abs(sample.whitened(response)).max() or 1
        return sample
