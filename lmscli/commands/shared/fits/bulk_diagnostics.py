"""The diagnostics of a streamed linear fit, on whole columns of double-double balls.

A row that those cannot settle, such as one of leverage 1, is handed back to be worked out alone.
"""

import heapq
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from lmscli.algebra.array_decimals import MOST_DIGITS, decimal_rows
from lmscli.algebra.ball_arrays import BallArray, quietly
from lmscli.algebra.matrix import Matrix
from lmscli.commands.shared.fits.fitted import FittedRows
from lmscli.commands.shared.fits.linear_rows import streamed_rows
from lmscli.commands.shared.fits.problem import FitProblem
from lmscli.inputs.designs import ColumnDesign
from lmscli.inputs.tables import Table
from lmscli.inputs.tables.cells.rows import RowReader
from lmscli.inputs.tables.sums import streaming
from lmscli.inputs.tables.sums.approximating import Approximations
from lmscli.inputs.tables.sums.rounding import floats_may_serve, gram_of
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.sums.terms import NeedsScalars, real_number
from lmscli.solver.least_squares import Fit

_SHARP = 2.0**-64  # the relative radius past which a row is worked out alone


class _Part:
    """Some scanned rows, with their terms x, weights w, residuals e and leverages h. `rest` is 1 − h.

    Raises NeedsScalars if a term has no form on arrays.
    """

    def __init__(self, scan: Scan, bulk: "BulkDiagnostics") -> None:
        values, zeros = Approximations(scan.columns), BallArray.of_floats(np.zeros(len(scan.lines)))
        model, option = bulk.design.model, bulk.problem.weights if bulk.problem.weight_kind else None
        found = [
            values.balls(term)
            for term in (*model.terms, model.target, *([option.term] if option and option.term else []))
        ]
        columns = [each for each in found if each is not None]
        if len(columns) < len(found):
            raise NeedsScalars
        size, (estimate, spread) = len(model.terms), bulk.constants
        self.terms = columns[:size]
        self.weights = zeros + (columns[-1] ** option.power if option else 1)
        self.residuals = columns[size] - sum(
            (x * factor for x, factor in zip(self.terms, estimate, strict=True)), zeros
        )
        form = zeros
        for place, term in enumerate(self.terms):
            earlier = sum((x * factor for x, factor in zip(self.terms[:place], spread[place], strict=False)), zeros)
            form += term * (earlier.scaled(2.0) + term * spread[place][place])
        self.leverages = self.weights * form
        self.rest = 1 - self.leverages
        self.is_sharp = _is_positive(self.rest) & _is_positive(self.weights) & self.residuals.is_known

    @cached_property
    def shares(self) -> BallArray:
        """What the rss would lose without each row, w·e²/(1 − h)."""
        return self.weights * self.residuals * self.residuals / self.rest


@quietly
def _is_positive(values: BallArray) -> np.ndarray:
    return np.asarray(values.radius < _SHARP * values.high)


class BulkDiagnostics:
    """The `BulkPasses` over the table of a streamed problem, whose fit must be real."""

    def __init__(self, problem: FitProblem, fit: Fit) -> None:
        assert isinstance(problem.design, ColumnDesign) and isinstance(problem.design.columns, Table)
        self.problem, self.fit, self.design, self._table = problem, fit, problem.design, problem.design.columns

    @cached_property
    def constants(self) -> tuple[list[BallArray], list[list[BallArray]]]:
        """The estimate and (AᵀWA)⁻¹. Raises NeedsScalars unless they are real numbers."""
        rows = [self.fit.solution.entries(), *self.fit.spread.rows()]
        estimate, *spread = ([BallArray.of(real_number(value)) for value in row] for row in rows)
        return estimate, spread

    def _blocks(self) -> Iterator[tuple[list[tuple[Scan, _Part]], list[FittedRows]]]:
        """Yield the parts of each block that are on arrays, and its other rows."""
        body = self._table.body
        self._reader = reader = RowReader(self._table.columns, self.design.read_terms)
        for block, scan in streaming.scans(body, reader):
            body.show_progress("Weighing the rows of", block)
            chunks = (reader.chunk(values) for values in streaming.unscanned(body, reader, scan) if values.lines)
            parts, others = [], [streamed_rows(self.problem, self.fit.solution, chunk) for chunk in chunks]
            for each in streaming.in_slices(scan, reader.terms):
                try:
                    if not floats_may_serve():
                        raise NeedsScalars
                    parts.append((each, _Part(each, self)))
                except NeedsScalars:
                    others += self._alone(each, np.ones(len(each.lines), bool))
            yield parts, others

    def _alone(self, scan: Scan, is_chosen: np.ndarray) -> Iterator[FittedRows]:
        for values in streaming.as_scalars(scan, np.flatnonzero(is_chosen)):
            yield streamed_rows(self.problem, self.fit.solution, self._reader.chunk(values))

    def robust_parts(self) -> Iterator[Matrix | FittedRows]:
        """Yield parts of the sum Σ (w·e/(1 − h))²·xᵀx, and the rows that are in none of them."""
        for parts, others in self._blocks():
            yield from others
            for scan, part in parts:
                factors = part.weights * part.residuals / part.rest
                columns = [(factors * term).where(part.is_sharp, BallArray.of(0)) for term in part.terms]
                if (gram := gram_of(columns, len(scan.lines))) is not None:
                    yield Matrix(gram)
                yield from self._alone(scan, ~part.is_sharp | (gram is None))

    def candidates(self, count: int) -> Iterator[FittedRows]:
        """Yield a few rows, among which are the `count` of largest Cook's distance."""
        floors = [0.0] * count  # lower bounds on the largest distances so far
        for parts, others in self._blocks():
            yield from others
            for scan, part in parts:
                sizes = part.shares * part.leverages / part.rest
                is_sharp = part.is_sharp & sizes.is_known
                lower = np.extract(is_sharp, 2 * sizes.high - sizes.upper_size())
                floors = heapq.nlargest(count, [*floors, *np.sort(lower)[-count:].tolist()])
                yield from self._alone(scan, ~is_sharp | (sizes.upper_size() >= floors[-1]))

    def texts(self, digits: int) -> Iterator[tuple[dict[int, list[str]], list[FittedRows]]]:
        """Yield for each block the three diagnostics as decimals by line, and the rows that are not among those."""
        fit = self.fit
        for parts, others in self._blocks():
            found: dict[int, list[str]] = {}
            for scan, part in parts:
                is_certain = np.zeros(len(scan.lines), bool)
                if digits <= MOST_DIGITS:
                    rss, free = BallArray.of(real_number(fit.rss)), fit.sums.observations - fit.dof
                    distances = part.shares * part.leverages * fit.dof / (part.rest * rss * free)
                    scales = (part.weights * (fit.dof - 1) / (part.rest * (rss - part.shares))).sqrt()
                    texts, is_certain = decimal_rows([part.leverages, distances, part.residuals * scales], digits)
                    is_certain &= part.is_sharp
                    cells = (text.decode().split(",") for text, is_own in zip(texts, is_certain, strict=True) if is_own)
                    found |= zip(scan.lines[is_certain].tolist(), cells, strict=True)
                others += self._alone(scan, ~is_certain)
            yield found, others
