"""The fitted values and residuals of scanned rows, as decimals whose every digit is right."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from flint import arb, fmpq

from lmscli.algebra.array_decimals import MOST_DIGITS, decimal_rows
from lmscli.algebra.ball_arrays import BallArray
from lmscli.algebra.balls import exact_value
from lmscli.algebra.decimals import written_decimal
from lmscli.algebra.matrix import Matrix
from lmscli.inputs.tables.sums.approximating import Approximations
from lmscli.inputs.tables.sums.limbs import BITS
from lmscli.inputs.tables.sums.rounding import Rounded
from lmscli.inputs.tables.sums.scanning import Scan
from lmscli.inputs.tables.sums.terms import NeedsScalars, real_number, term_columns
from lmscli.syntax.tree import Node

_SPARE_DIGITS = 20


def fitted_texts(scan: Scan, terms: Sequence[Node], solution: Matrix, digits: int) -> tuple[list[bytes], np.ndarray]:
    """Return `fitted,residual` for each row, and the rows whose text means nothing because a digit is in doubt.

    The last term is the response. Double-double balls decide nearly every row, and long integers most of the rest.
    """
    count = len(scan.lines)
    texts, doubtful = [b""] * count, np.arange(count)
    with suppress(NeedsScalars):
        factors = list(map(real_number, solution.entries()))
        if digits <= MOST_DIGITS and (found := _by_balls(scan, terms, factors, digits)):
            texts, doubtful = found
        if len(doubtful):
            columns = {name: column.take(doubtful) for name, column in scan.columns.items()}
            exact = _by_integers(term_columns(terms, columns), len(doubtful), factors, digits)
            for row, text in zip(doubtful.tolist(), exact, strict=True):
                texts[row] = text
            doubtful = doubtful[[not text for text in exact]]
    return texts, doubtful


def _by_balls(
    scan: Scan, terms: Sequence[Node], factors: Sequence[fmpq | arb], digits: int
) -> tuple[list[bytes], np.ndarray] | None:
    values = Approximations(scan.columns)
    fitted = BallArray.of_floats(np.zeros(len(scan.lines)))
    for term, factor in zip(terms, factors, strict=False):
        if (column := values.balls(term)) is None:
            return None
        fitted += column * factor
    if (response := values.balls(terms[-1])) is None:
        return None
    texts, is_certain = decimal_rows([fitted, response - fitted], digits)
    return texts, np.flatnonzero(~is_certain)


def _by_integers(columns: Sequence[Rounded], count: int, factors: Sequence[fmpq | arb], digits: int) -> list[bytes]:
    """Return the text of each row, which is empty if it is in doubt."""
    # Work in units of 10^-places, in which each factor is rounded to a whole number.
    places = digits + _SPARE_DIGITS + max(column.values.denominator.bit_length() for column in columns) // 3
    places += max(len(column.values.limbs) for column in columns) * BITS // 3
    fitted, error = np.zeros(count, object), 0
    for column, factor in zip(columns, factors, strict=False):
        product, product_error = _scaled(column, factor * 10**places)
        fitted, error = fitted + product, error + product_error
    response, response_error = _scaled(columns[-1], fmpq(10**places))
    texts = []
    for value, residual in zip(fitted.tolist(), (response - fitted).tolist(), strict=True):
        first, second = _text(value, error, places, digits), _text(residual, error + response_error, places, digits)
        texts.append(f"{first},{second}".encode() if first and second else b"")
    return texts


def _scaled(column: Rounded, factor: fmpq | arb) -> tuple[np.ndarray, int]:
    """Return column·factor as integers, and a bound on their error."""
    numerators = column.values.integers()
    ratio = factor / column.values.denominator
    whole = (ratio if isinstance(ratio, fmpq) else exact_value(ratio.mid())).floor()
    error = abs(arb(ratio - whole)) * max(max(numerators), -min(numerators)) + column.radius * abs(arb(factor))
    return np.array(numerators, object) * int(whole), int(exact_value(error.upper()).ceil())


def _text(value: int, error: int, places: int, digits: int) -> str | None:
    """Return value·10^-places as a decimal, or None unless all values within `error` of it round alike."""
    if not value:
        return None if error else "0"
    size = abs(value)
    dropped = len(str(size)) - digits if size.bit_length() < 10_000 else 0
    if dropped < 1:
        return None
    unit = 10**dropped
    mantissa, rest = divmod(size + unit // 2, unit)
    if error and not (error < rest < unit - error and 20 * error < unit):
        return None
    if mantissa == 10**digits:
        mantissa, dropped = mantissa // 10, dropped + 1
    return written_decimal(mantissa if value > 0 else -mantissa, dropped - places, digits)
