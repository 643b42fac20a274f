"""The leverage and influence of each row of a fit, and the HC3 covariance, in flat memory."""

import heapq
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import mul
from typing import NamedTuple

from lmscli.algebra.decimals import decimal_text
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, ZERO, Scalar
from lmscli.commands.shared.fits.fitted import BulkPasses, FittedModel, FittedRows
from lmscli.errors import DoesNotExist, NotFound

_EXACT_ROWS = 40  # each row brings a denominator or a surd of its own, so past this the sums and roots are numeric
_INFLUENTIAL = 5


class Influence(NamedTuple):
    """The diagnostics of the row at `line`. A value that is not defined there is None."""

    line: int
    leverage: Scalar | None
    cooks_distance: Scalar | None
    studentized: Scalar | None


class Diagnostics:
    """The diagnostics of a fit, from its rows x with weight w and residual e, and p free parameters.

    The leverage is h = w·x·(AᴴWA)⁻¹·xᴴ, and Cook's distance w|e|²h/(p·s²·(1 − h)²). The studentized residual is
    e·√(w/(1 − h))/s₍ᵢ₎, where s₍ᵢ₎ is the residual sd of the fit without the row. Each result raises DoesNotExist for a
    biased fit, or for correlated noise.
    """

    def __init__(self, model: FittedModel) -> None:
        self.model, self.fit = model, model.inference.fit
        self._is_exact = self.fit.sums.rows <= _EXACT_ROWS or bool(self.fit.sums.gram.symbols or self.fit.rss.symbols)

    @cached_property
    def _bulk(self) -> BulkPasses | None:
        """The quicker way over the rows, if there is one. Raises DoesNotExist for a biased fit."""
        fit = self.fit
        if fit.why_no_error_bars:
            raise DoesNotExist(fit.why_no_error_bars)
        is_real = not (fit.sums.gram.symbols or fit.sums.gram.is_complex or fit.rss.symbols)
        return self.model.bulk() if self.model.bulk and is_real else None

    def _leverages(self, rows: FittedRows) -> list[Scalar | None]:
        forms = _row_products(rows.matrix @ self.fit.spread, rows.matrix)
        return [None if w is None else (w * x).real for w, x in zip(rows.weights, forms, strict=True)]

    def _influences(self, parts: Iterable[FittedRows]) -> Iterator[Influence]:
        fit = self.fit
        if fit.why_no_error_bars:
            raise DoesNotExist(fit.why_no_error_bars)
        free = fit.sums.observations - fit.dof
        has_noise = fit.dof > 0 and fit.rss.assume(NONZERO)
        per_parameter = fit.rss * free / fit.dof if has_noise and free else None
        for rows in parts:
            for line, residual, weight, leverage in zip(
                rows.lines, rows.residuals, rows.weights, self._leverages(rows), strict=True
            ):
                if weight is None or leverage is None or not has_noise or not (rest := 1 - leverage).assume(NONZERO):
                    yield Influence(line, leverage, None, None)
                    continue
                share = weight * residual.squared_size() / rest  # what the rss loses without the row
                distance = None if per_parameter is None else share * leverage / (rest * per_parameter)
                studentized = None
                if fit.dof > 1 and not weight.is_zero() and (others := fit.rss - share).assume(NONZERO):
                    square = weight * (fit.dof - 1) / (rest * others)
                    studentized = residual * (square if self._is_exact else square.numeric()).sqrt()
                yield Influence(line, leverage, distance, studentized)

    @cached_property
    def listed(self) -> list[Influence]:
        """The diagnostics of all the rows at once, for a fit of few."""
        return list(self._influences(self.model.rows()))

    def texts(self, digits: int) -> Iterator[list[str]]:
        """Yield the three diagnostics of each row in order, as decimals. One that is not defined is empty."""

        def by_line(parts: Iterable[FittedRows]) -> Iterator[tuple[int, list[str]]]:
            return ((line, [cell_text(x, digits) for x in values]) for line, *values in self._influences(parts))

        if self._bulk is None:
            yield from (cells for _, cells in by_line(self.model.rows()))
            return
        for found, others in self._bulk.texts(digits):
            found |= by_line(others)
            yield from map(found.__getitem__, sorted(found))

    @cached_property
    def most_influential(self) -> list[Influence]:
        """The few rows of the largest Cook's distance, after any of leverage 1, which alone fix a parameter."""
        if self.fit.rss.symbols or self.fit.sums.gram.symbols:
            raise NotFound("With symbols, the rows cannot be put in order of influence.")

        def size(row: Influence) -> tuple[float, int]:
            if row.cooks_distance is not None:
                return float(row.cooks_distance), -row.line
            return float("inf") if row.leverage is not None and row.leverage.equals(1) else 0.0, -row.line

        parts = self._bulk.candidates(_INFLUENTIAL) if self._bulk else self.model.rows()
        return heapq.nlargest(_INFLUENTIAL, self._influences(parts), key=size)

    @cached_property
    def robust_gram(self) -> Matrix:
        """The middle of the HC3 sandwich, Σ w²|e|²/(1 − h)²·xᴴx. Raises DoesNotExist if a leverage is 1."""
        total = Matrix.zeros(self.fit.sums.size, self.fit.sums.size)
        for part in self._bulk.robust_parts() if self._bulk else self.model.rows():
            total += part if isinstance(part, Matrix) else self._robust_part(part)
        return total

    def _robust_part(self, rows: FittedRows) -> Matrix:
        factors = []
        for line, residual, weight, leverage in zip(
            rows.lines, rows.residuals, rows.weights, self._leverages(rows), strict=True
        ):
            if weight is None or leverage is None:
                factors.append(ZERO)
                continue
            if not (rest := 1 - leverage).assume(NONZERO):
                raise DoesNotExist(
                    f"The fit must pass through {self.model.row_word} {line}, whose leverage is 1, so nothing shows "
                    "its noise.",
                    "Leave out that row, or --robust-errors.",
                )
            factor = weight * residual / rest
            factors.append((factor if self._is_exact else factor.numeric()).squared_size())
        return rows.matrix.H @ rows.matrix.rows_scaled(factors)


def cell_text(value: Scalar | None, digits: int) -> str:
    """Return a value as a cell of a CSV file: a decimal, a formula if it has symbols, or nothing for None."""
    return "" if value is None else (value.text() or "") if value.symbols else decimal_text(value, digits)


def _row_products(left: Matrix, right: Matrix) -> list[Scalar]:
    """Return the diagonal of left·rightᴴ."""
    right = right.conjugate()
    if left.is_rational and right.is_rational:  # FLINT's own numbers are several times quicker
        rows = zip(left.data.tolist(), right.data.tolist(), strict=True)
        return [Scalar(sum(map(mul, *pair))) for pair in rows]
    return [sum(map(mul, *pair), ZERO) for pair in zip(left.rows(), right.rows(), strict=True)]
