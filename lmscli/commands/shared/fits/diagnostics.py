"""The leverage and influence of each row of a fit, and the HC3 covariance, in flat memory."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from operator import mul
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import NONZERO, ZERO, Scalar
from lmscli.commands.shared.fits.fitted import FittedModel, FittedRows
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

    def _with_leverages(self) -> Iterator[tuple[FittedRows, list[Scalar | None]]]:
        if self.fit.why_no_error_bars:
            raise DoesNotExist(self.fit.why_no_error_bars)
        for rows in self.model.rows():
            forms = _row_products(rows.matrix @ self.fit.spread, rows.matrix)
            yield rows, [None if w is None else (w * x).real for w, x in zip(rows.weights, forms, strict=True)]

    def each_row(self) -> Iterator[Influence]:
        """Yield the diagnostics of each row in order."""
        fit = self.fit
        free = fit.sums.observations - fit.dof
        has_noise = fit.dof > 0 and fit.rss.assume(NONZERO)
        per_parameter = fit.rss * free / fit.dof if has_noise and free else None
        for rows, leverages in self._with_leverages():
            for line, residual, weight, leverage in zip(
                rows.lines, rows.residuals, rows.weights, leverages, strict=True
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
        return list(self.each_row())

    @cached_property
    def most_influential(self) -> list[Influence]:
        """The few rows of the largest Cook's distance, after any of leverage 1, which alone fix a parameter."""
        if self.fit.rss.symbols or self.fit.sums.gram.symbols:
            raise NotFound("With symbols, the rows cannot be put in order of influence.")

        def size(row: Influence) -> float:
            if row.cooks_distance is not None:
                return float(row.cooks_distance)
            return float("inf") if row.leverage is not None and row.leverage.equals(1) else 0.0

        return heapq.nlargest(_INFLUENTIAL, self.each_row(), key=size)

    @cached_property
    def robust_gram(self) -> Matrix:
        """The middle of the HC3 sandwich, Σ w²|e|²/(1 − h)²·xᴴx. Raises DoesNotExist if a leverage is 1."""
        total = Matrix.zeros(self.fit.sums.size, self.fit.sums.size)
        for rows, leverages in self._with_leverages():
            factors = []
            for line, residual, weight, leverage in zip(
                rows.lines, rows.residuals, rows.weights, leverages, strict=True
            ):
                if weight is None or leverage is None:
                    factors.append(ZERO)
                    continue
                if not (rest := 1 - leverage).assume(NONZERO):
                    raise DoesNotExist(
                        f"The fit must pass through {self.model.row_word} {line}, whose leverage is 1, so nothing "
                        "shows its noise.",
                        "Leave out that row, or --robust-errors.",
                    )
                factor = weight * residual / rest
                factors.append((factor if self._is_exact else factor.numeric()).squared_size())
            total += rows.matrix.H @ rows.matrix.rows_scaled(factors)
        return total


def _row_products(left: Matrix, right: Matrix) -> list[Scalar]:
    """Return the diagonal of left·rightᴴ."""
    right = right.conjugate()
    if left.is_rational and right.is_rational:  # FLINT's own numbers are several times quicker
        rows = zip(left.data.tolist(), right.data.tolist(), strict=True)
        return [Scalar(sum(map(mul, *pair))) for pair in rows]
    return [sum(map(mul, *pair), ZERO) for pair in zip(left.rows(), right.rows(), strict=True)]
