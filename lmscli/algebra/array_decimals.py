"""Arrays of balls as decimal text, character for character as `decimals.py` writes a single value."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from flint import fmpq

from lmscli.algebra.ball_arrays import BallArray, quietly

MOST_DIGITS = 17  # with a place for the point, they fit in an int64
_RANGE = 200  # of the decimal exponent
_LEADING_ZEROS = 4  # past these, a small number takes an exponent
_FIGURES = 20
_SLACK = 2.0**-40  # for the rounding of the fraction that is cut off
_TENS = 10 ** np.arange(MOST_DIGITS + 2)


def decimal_rows(columns: Sequence[BallArray], digits: int) -> tuple[list[bytes], np.ndarray]:
    """Return each row's values, rounded to at most 17 digits and joined by commas, and whether each row is certain.

    The text of a row that is not certain means nothing. That is so for a zero and a tie, which balls cannot prove.
    """
    count, parts = len(columns[0].high), []
    is_certain = np.ones(count, bool)
    for column in columns:
        mantissas, points, is_sure = _rounded(column, digits)
        parts += [*_characters(mantissas, points, column.high < 0, digits), np.full((count, 1), ord(","), np.uint8)]
        is_certain &= is_sure
    parts[-1][:] = ord("\n")
    return np.concatenate(parts, axis=1).tobytes().translate(None, b"\0").split(b"\n")[:-1], is_certain


@quietly
def _rounded(values: BallArray, digits: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each size as a mantissa of this many digits, the number of places before its point, and if it is sure."""
    sizes, least, most = abs(values), 10 ** (digits - 1), 10**digits
    points = np.fmin(np.fmax(np.floor(np.log10(sizes.high)) + 1, -_RANGE), _RANGE).astype(np.intp)
    scaled = sizes * _powers_of_ten().take(_RANGE + digits - points)
    integers = np.rint(np.fmin(scaled.high, 2.0 * most))
    rest = scaled.high - integers + scaled.low
    steps = np.rint(rest)
    mantissas, fractions = integers.astype(np.int64) + steps.astype(np.int64), rest - steps
    errors = scaled.radius + _SLACK
    # The logarithm is only a guess. Just under a power of ten, the last digit is a tenth of what it was taken for.
    is_in_range = (mantissas > least) | ((mantissas == least) & (fractions - errors > -0.05))
    is_sure = (np.abs(fractions) + errors < 0.5) & is_in_range & (mantissas <= most) & (scaled.high < 2.0 * most)
    is_carried = mantissas == most
    return np.where(is_carried | ~is_sure, least, mantissas), np.where(is_carried, points + 1, points), is_sure


def _characters(mantissas: np.ndarray, points: np.ndarray, is_negative: np.ndarray, digits: int) -> list[np.ndarray]:
    """Return blocks of bytes whose rows spell the numbers, once their zero bytes are taken out."""
    has_exponent = (points < -_LEADING_ZEROS) | (points > digits)
    before = np.where(has_exponent, 1, np.maximum(points, 0))  # figures before the point
    unit = _TENS[digits - before]
    rest = mantissas + 9 * unit * (mantissas // unit)  # with a zero where the point goes
    groups = np.empty((len(rest), _FIGURES // 4), np.uint32)
    for place in reversed(range(_FIGURES // 4)):
        higher = rest // 10_000
        groups[:, place] = _four_figures()[rest - higher * 10_000]
        rest = higher
    figures = groups.view(np.uint8)[:, -digits - 1 :]
    figures[np.arange(len(figures)), before] = np.where(before > 0, ord("."), 0)
    # Zeros after the point are left off the end, and then so is the point.
    rows = np.arange(len(figures))
    for place in range(digits, 0, -1):
        last = figures[rows, place]
        rows = rows[(last == ord("0")) | (last == ord("."))]
        rows = rows[before[rows] <= place]
        figures[rows, place] = 0
    starts = _starts()[np.where(is_negative, 1, 0), np.where(before > 0, 0, 1 - points)]
    parts = [starts.view(np.uint8).reshape(len(starts), -1), figures]
    if has_exponent.any():
        ends = np.where(has_exponent, _exponents()[points + _RANGE], b"")
        parts.append(ends.view(np.uint8).reshape(len(ends), -1))
    return parts


@cache
def _powers_of_ten() -> BallArray:
    return BallArray.of_each([fmpq(10) ** power for power in range(-_RANGE, _RANGE + MOST_DIGITS + 1)])


@cache
def _four_figures() -> np.ndarray:
    places = np.arange(10_000)[:, None] // _TENS[3::-1] % 10
    return (places + ord("0")).astype(np.uint8).view(np.uint32).ravel()


@cache
def _starts() -> np.ndarray:
    """What goes before the figures, by sign, and by 1 plus the number of zeros after the point or else 0."""
    unsigned = [b"", *(b"0." + b"0" * zeros for zeros in range(_LEADING_ZEROS + 1))]
    return np.array([unsigned, [b"-" + start for start in unsigned]], "S8")


@cache
def _exponents() -> np.ndarray:
    return np.array([b"e%+d" % (point - 1) for point in range(-_RANGE, _RANGE + 2)], "S8")
