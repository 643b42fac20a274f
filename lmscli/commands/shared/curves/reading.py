"""Reading the rows of a nonlinear fit and their weights, from typed points or a table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.observations import NoiseFree, Observations
from lmscli.commands.shared.curves.rows import MatrixRows, Rows
from lmscli.commands.shared.curves.stores import BallStore, Store, Terms
from lmscli.commands.shared.fits.weights import RowWeights
from lmscli.errors import InputError, LimitError
from lmscli.inputs.designs import Design, take_notes
from lmscli.inputs.terms import LinearModel, Points
from lmscli.solver.noise import Weighting
from lmscli.syntax.tree import Name, Node, names_in

if TYPE_CHECKING:
    from lmscli.inputs.tables import Table

GUARD_BITS = 64  # a nonlinear fit is often ill-conditioned, and a small one can afford them
_NO_WEIGHT = "Every weight is zero, so there is nothing to fit."


def read_rows(columns: "Points | Table", terms: Sequence[Node]) -> list[Rows]:
    """Return the cells that these terms use. Raises LimitError if a table has too many to hold."""
    names = [name for name in columns.names if any(name in names_in(term) for term in terms)]
    if isinstance(columns, Points):
        return [typed_rows(columns, names, "point {}")]
    rows = current().once("rows of the fit", lambda: list(_table_rows(columns, names)))
    take_notes(columns)
    return rows


def typed_rows(points: Points, names: list[str], place: str) -> Rows:
    """Return some columns of typed points, whose `place` is worded by a format. They must be real numbers."""
    values = Matrix.of([points.columns[name] for name in names]).T
    if values.symbols:
        symbols = ", ".join(sorted(values.symbols))
        raise InputError(f"A nonlinear fit needs numbers, not {symbols}.", "Give each symbol a value with --set.")
    if values.is_complex:
        raise InputError("A nonlinear fit needs real data.", "Fit the real and imaginary parts, or the size.")
    return MatrixRows(names, range(1, values.height + 1), place.format, values)


def _table_rows(table: "Table", names: list[str]) -> Iterator[Rows]:
    def describe(line: int) -> str:
        return f"line {line} of {table.label}"

    terms, most, count = [Name(name) for name in names], limits.HELD_VALUES // len(names), 0
    message = f"{table.label} is too large for a nonlinear fit: the limit is {limits.HELD_VALUES:,} values."
    too_large = LimitError(message, "Fit a sample of its rows, or their means.")
    if table.is_small:
        blocks: Iterable[Rows] = (MatrixRows(names, lines, describe, values) for lines, values in table.chunks(terms))
    else:
        from lmscli.commands.shared.curves.long_tables import scanned_rows

        blocks = scanned_rows(table, names, describe)
    for rows in blocks:
        if (count := count + rows.height) > most:
            raise too_large
        yield rows


def read_observations(
    curve: Curve, blocks: list[Rows], response: Node, weights: RowWeights | None
) -> tuple[Observations, Scalar | None]:
    """Return the data, and the weight of a further observation if all rows have the same."""
    terms, total = Terms(curve, response, weights), sum(rows.height for rows in blocks)
    if weights and not weights.term:
        return _with_typed_weights(terms, blocks, weights.kind, _typed_weighting(weights, total))
    stores = [_store(rows, terms) for rows in blocks]
    if not weights:
        return Observations(curve.inputs, stores, False, None, total, cells=blocks), ONE
    sizes = np.concatenate([store.floats()[-1] for store in stores])
    weightless = np.flatnonzero(sizes == 0).tolist()
    if weights.kind == "weight" and len(weightless) == total:
        raise InputError(_NO_WEIGHT)
    noise_free = NoiseFree(weightless) if weightless and weights.kind != "weight" else None
    data = Observations(curve.inputs, stores, True, None, total - len(weightless), noise_free, blocks)
    is_even = np.ptp(sizes) <= 1e-15 * sizes[0] and (weights.is_constant or _is_uniform(weights.term, blocks))
    return data, scalar(stores[0].balls(np.array([0]))[-1, 0]) if is_even else None


def _store(rows: Rows, terms: Terms) -> Store:
    if isinstance(rows, MatrixRows):
        return BallStore.of(terms.in_balls(rows))
    from lmscli.commands.shared.curves.long_tables import ScannedRows, ScannedStore

    assert isinstance(rows, ScannedRows)
    return ScannedStore(rows, terms)


def _is_uniform(term: Node | None, blocks: list[Rows]) -> bool:
    """Return whether a term has the same value in every row."""
    assert term
    values = (value for rows in blocks for value in rows.term(term, rows.columns()))
    return all(map(next(values).overlaps, values))


def _with_typed_weights(
    terms: Terms, blocks: list[Rows], kind: str, weighting: Weighting
) -> tuple[Observations, Scalar | None]:
    table, total = np.concatenate([terms.in_balls(rows) for rows in blocks], axis=1), weighting.size
    matrix = weighting.times(Matrix.identity(total)) if weighting.full else None
    if not matrix:
        table[-1] = weighting.times(Matrix.column([ONE] * total)).numeric().data.entries()
    noise_free = None
    if kind != "weight" and weighting.rank < total:
        mixing = weighting.noise_free(Matrix.identity(total)) if matrix else None
        noise_free = NoiseFree(range(total) if mixing else np.flatnonzero(table[-1] == 0).tolist(), mixing)
    elif not weighting.rank:
        raise InputError(_NO_WEIGHT)
    ends = [] if matrix else list(accumulate(rows.height for rows in blocks[:-1]))
    stores = [BallStore.of(list(part)) for part in np.split(table, ends, axis=1)]
    data = Observations(terms.curve.inputs, stores, True, matrix, weighting.rank, noise_free, blocks)
    return data, scalar(table[-1, 0]) if not matrix and all(map(table[-1, 0].overlaps, table[-1])) else None


def _typed_weighting(weights: RowWeights, count: int) -> Weighting:
    weighting = weights.weighting(Design(LinearModel([], [], None), Matrix.zeros(count, 1), None))
    values = weighting.full or Matrix.column(weighting.diagonal)
    if values.symbols or values.is_complex:
        raise weights.given.error("A nonlinear fit needs real numbers as weights.", "Give a symbol a value with --set.")
    return weighting
