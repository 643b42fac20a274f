"""Covariances printed from floating point, which miss being singular by a rounding error.

Exact arithmetic would take that error at its word: a redundant observation would seem to hold the target, scaled by
1e-17. So the repair restores the dependence exactly, and what is compared with it later gets the same allowance.
"""

from collections.abc import Callable
from fractions import Fraction

from flint import fmpq, fmpz

from lmscli.algebra.elimination import solve
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import IMAGINARY, ONE, ZERO, Scalar, scalar
from lmscli.algebra.scope import current

_FLOAT_DIGITS = 15
_ROUNDING = scalar(fmpq(1, 10**12))
_CARRIED = scalar(fmpq(1, 10**10))  # what that rounding may grow to in a solve
_SIMPLE_DENOMINATOR = 1000
# A variance printed as 0 or less has no scale of its own. It borrows the largest, up to this.
_LARGEST_BORROWED_SCALE = scalar(10**6)


def has_float_digits(matrix: Matrix) -> bool:
    """Return whether the matrix is of rationals, some with as many digits as floating-point output has."""
    parts = [part.rational for entry in matrix.entries() if not entry.symbols for part in (entry.real, entry.imag)]
    return not matrix.symbols and None not in parts and any(map(_is_long_decimal, parts))


def _is_long_decimal(value: fmpq) -> bool:
    scaled = value * fmpz(10) ** value.q.bit_length()
    return scaled.q == 1 and len(str(abs(scaled.p)).rstrip("0")) >= _FLOAT_DIGITS


def may_be_rounded(matrix: Matrix) -> bool:
    """Return whether the matrix may be floating-point output, or computed from a matrix that was."""
    is_numbers = matrix.is_exact and matrix.as_real_blocks() is not None
    return is_numbers and (current().was_repaired or has_float_digits(matrix))


def report(what_missed: str) -> None:
    """Record that a matrix was repaired, and caution the user. `what_missed` starts the sentence."""
    current().was_repaired = True
    current().caution(f"{what_missed} by under 1e-12, as floating-point output does, and was repaired.")


def mended(matrix: Matrix, is_semidefinite: Callable[[Matrix], bool]) -> Matrix | None:
    """Return a semidefinite matrix within rounding error of this one, or None if there is none.

    It eliminates on the relatively largest pivot until only rounding is left, and drops that.
    """
    diagonal = [entry.real for entry in matrix.diagonal_entries()]
    borrowed = min(max(map(abs, diagonal), key=float), _LARGEST_BORROWED_SCALE, key=float)
    scales = [entry if entry.sign() == 1 else borrowed for entry in diagonal]

    def is_within(difference: Matrix, bound: Scalar) -> bool:
        rows = enumerate(difference.rows())
        slack = (x.squared_size() - bound**2 * scales[r] * scales[c] for r, row in rows for c, x in enumerate(row))
        return all(value.sign() != 1 for value in slack)

    rest = hermitian = (matrix + matrix.H) * (ONE / 2)
    if borrowed.is_zero() or not is_within(matrix - hermitian, _ROUNDING):
        return None
    if is_semidefinite(hermitian):
        return hermitian
    pivots: list[int] = []
    while True:
        ratios = [entry.real / scale for entry, scale in zip(rest.diagonal_entries(), scales, strict=True)]
        best = max(range(matrix.height), key=lambda index: float(ratios[index]))
        if (ratios[best] - _ROUNDING).sign() != 1:
            break
        pivots.append(best)
        column = rest.take(columns=[best])
        rest -= column @ column.H * (1 / rest[best, best])
    if not is_within(rest, _ROUNDING):
        return None
    # Each variable is a combination of the pivots. A multiple such as 2.9999999999999996 or 1e-17 was 3 or 0.
    core = hermitian.take(pivots, pivots)
    rows = solve(core, hermitian.take(pivots)).H.rows()
    simple = [
        [_simplest(x, scales[r] / scales[k]) for k, x in zip(pivots, row, strict=True)] for r, row in enumerate(rows)
    ]
    multiples = Matrix.filled(matrix.height, len(pivots), (entry for row in simple for entry in row))
    return multiples @ core @ multiples.H


def _simplest(value: Scalar, squared_scale: Scalar) -> Scalar:
    def part(number: Scalar) -> Scalar:
        ratio = Fraction(int(number.value.p), int(number.value.q)).limit_denominator(_SIMPLE_DENOMINATOR)
        for candidate in (ZERO, scalar(fmpq(ratio.numerator, ratio.denominator))):
            if ((number - candidate) ** 2 - _CARRIED**2 * squared_scale).sign() != 1:
                return candidate
        return number

    return part(value.real) + IMAGINARY * part(value.imag)


def without_rounding(combinations: Matrix, values: Matrix) -> Matrix:
    """Return combinations·values.

    If a matrix has been repaired, a sum that cancels to a rounding error is made zero.
    """
    product = combinations @ values
    if not current().was_repaired or product.symbols:
        return product
    sizes = combinations.map(Scalar.squared_size) @ values.map(Scalar.squared_size)
    pairs = zip(product.entries(), sizes.entries(), strict=True)
    return Matrix.filled(
        *product.shape, (x if (x.squared_size() - _CARRIED**2 * size).sign() == 1 else ZERO for x, size in pairs)
    )
