"""Hermitian Toeplitz matrices, which are kept as their first column, and the quick certified solve of large ones.

Schur's algorithm in balls proves the matrix positive definite and bounds its inverse. The formula of Gohberg and
Semencul then gives an approximate inverse as four polynomial products, and the solution is refined with it until its
residual proves every entry, however small.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from flint import (
    acb,
    acb_mat,
    acb_poly,
    arb,
    arb_mat,
    arb_poly,
    ctx,
    fmpq_mat,
    fmpz_mod_poly_ctx,
    fq_default,
    fq_default_ctx,
    fq_default_poly_ctx,
    nmod,
    nmod_poly,
)

from lmscli.algebra.deferred import DeferredMatrix
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.residues import PRIME
from lmscli.algebra.scalar import Operand, Scalar
from lmscli.algebra.scope import current

# FLINT's numbers and polynomials, real or complex, of balls or modulo a prime. The algorithms below serve them all.
Element = Any
Polynomial = Any

_SMALL = 40
_LEAST_BITS = 192
_MOST_BITS = 2**14
_EXACT_STEPS = 10**9  # an exact solve of size³·bits steps is worth its time


class Toeplitz(DeferredMatrix):
    """The Hermitian matrix with R[m, k] = r[m − k], for the `column` r[0], r[1], …"""

    def __init__(self, column: Matrix) -> None:
        super().__init__((column.height, column.height), lambda: Matrix.toeplitz(column.entries()))
        self.column_of_lags = column

    @property
    def is_complex(self) -> bool:
        """Whether any lag is complex."""
        return self.column_of_lags.is_complex

    @property
    def symbols(self) -> frozenset[str]:
        """The free symbols in the lags."""
        return self.column_of_lags.symbols

    def take(self, rows: Iterable[int] | None = None, columns: Iterable[int] | None = None) -> Matrix:
        """Return the chosen rows and columns. The first column is had without forming the matrix."""
        return self.column_of_lags if rows is None and columns == [0] else super().take(rows, columns)

    def __add__(self, other: Matrix) -> Matrix:
        if isinstance(other, Toeplitz):
            return Toeplitz(self.column_of_lags + other.column_of_lags)
        return super().__add__(other)

    def __mul__(self, factor: Operand) -> Matrix:
        if isinstance(factor, int) or factor.is_real():
            return Toeplitz(self.column_of_lags * factor)
        return super().__mul__(factor)

    def __matmul__(self, other: Matrix) -> Matrix:
        lags = self.column_of_lags
        is_numeric = _is_number(lags) and _is_number(other) and not (lags.is_exact and other.is_exact)
        if self.height <= _SMALL or other.width != 1 or not is_numeric:
            return super().__matmul__(other)
        lags.record_magnitudes()
        other.record_magnitudes()
        return _column(_product(lags, _balls(other)))


def _product(column: Matrix, vector: list[Element]) -> list[Element]:
    """Return the Hermitian Toeplitz matrix of this column times a vector, as one product of polynomials."""
    lags = _balls(column)
    product = _polynomial([*map(_conjugate, lags[:0:-1]), *lags]) * _polynomial(vector)
    return [product[place] for place in range(len(lags) - 1, 2 * len(lags) - 1)]


def is_surely_definite(column: Matrix) -> bool:
    """Return whether the Toeplitz matrix of a column of numbers could be proved positive definite."""
    return _certificate(column) is not None


def is_nearly_semidefinite(column: Matrix) -> bool:
    """Return whether it could be proved that no eigenvalue lies below −2⁻⁶³·r[0], less than a float's rounding.

    Unlike a proof of definiteness, this succeeds for the singular matrices of sinusoids and of bands.
    """
    if not _is_number(column):
        return False
    margin = (_power(column) / 2**64).mid()
    return _width(column) < margin and _certified_reflections(column, margin) is not None


def large_toeplitz_solution(matrix: Matrix, right: Matrix) -> Matrix | None:
    """Solve a positive definite Toeplitz system in balls, if it is too large to solve exactly.

    Returns None for every other system, which the general solver then takes.
    """
    if not isinstance(matrix, Toeplitz) or not _is_number(right):
        return None
    column, size = matrix.column_of_lags, matrix.height
    if (fractions := _fractions(column)) is not None:
        bits = max(entry.bit_length() for entry in fractions.numer_denom()[0].entries())
        if size <= 12 or fractions.nrows() ** 3 * bits <= _EXACT_STEPS:
            return None
    elif size <= _SMALL:
        return None
    if (certified := _certificate(column)) is None:
        return None
    current().is_large = True
    column.record_magnitudes()
    right.record_magnitudes()
    return _column(_refined(column, right, *certified))


def _fractions(column: Matrix) -> fmpq_mat | None:
    """Return a rational column, the real blocks of one of complex fractions, or None for any other."""
    return column.data if column.is_rational else column.as_real_blocks() if column.is_exact else None


def _is_number(column: Matrix) -> bool:
    """Return whether the entries are proved balls, or fractions that may be complex."""
    return _fractions(column) is not None if column.is_exact else not column.estimated


def _balls(column: Matrix) -> list[Element]:
    if type(column.data) in (fmpq_mat, arb_mat):
        return [arb(entry) for entry in column.data.entries()]
    return [entry.ball() for entry in column.entries()]


def _column(balls: list[Element]) -> Matrix:
    return Matrix((acb_mat if acb in map(type, balls) else arb_mat)(len(balls), 1, balls))


def _polynomial(balls: list[Element]) -> Polynomial:
    return (acb_poly if acb in map(type, balls) else arb_poly)(balls)


def _conjugate(value: Element) -> Element:
    return value.conjugate() if type(value) is acb else value.frobenius() if type(value) is fq_default else value


def _power(column: Matrix) -> arb:
    return column[0, 0].ball().real


def _reflections(lags: Polynomial, size: int) -> Iterator[Element]:
    """Yield the reflection coefficients of a sequence r[0], …, r[size − 1], by Schur's algorithm."""
    forward, backward = lags.right_shift(1), lags
    for left in range(size - 1, 0, -1):
        yield (reflection := forward[0] / backward[0])
        backward = backward.truncate(left)
        forward, backward = (
            (forward - backward * reflection).right_shift(1),
            backward - forward * _conjugate(reflection),
        )


def _width(column: Matrix) -> arb:
    """Return a bound on the norm of the difference between the matrix and that of its midpoints."""
    return arb(0) if column.is_exact else 2 * sum((entry.rad() for entry in column.data.entries()), arb(0))


def _certificate(column: Matrix) -> tuple[list[Element], int, arb] | None:
    """Prove the matrix definite. Returns its reflection coefficients, their precision, and a bound on its inverse."""
    if (certified := _certified_reflections(column, arb(0))) is None:
        return None
    # The inverse is Σ aₘaₘᴴ/Eₘ over the predictors of each order, and ‖aₘ‖₁ ≤ Π(1 + |κ|).
    norm = column.height / _power(column)
    for reflection in certified[0]:
        norm *= (1 + abs(reflection)) / (1 - abs(reflection))
    return (*certified, 2 * norm) if 2 * norm * _width(column) < 1 else None


def _certified_reflections(column: Matrix, shift: arb) -> tuple[list[Element], int] | None:
    """Return the reflection coefficients of the midpoints, with `shift` added at lag 0, and their precision.

    The result is None unless all are proved to be below 1 in size.
    """
    if not _is_number(column) or not _power(column) > 0 or not column[0, 0].ball().imag.contains(0):
        return None
    # The balls widen by up to a bit or so with each order.
    for bits in (max(_LEAST_BITS, column.height * 3 // 4) * factor for factor in (1, 4, 16)):
        with ctx.workprec(bits):
            found = []
            first, *rest = _balls(column) if column.is_exact else [entry.mid() for entry in column.data.entries()]
            for reflection in _reflections(_polynomial([first.real + shift, *rest]), column.height):
                if abs(reflection) >= 1:
                    return None
                if not abs(reflection) < 1:
                    break
                found.append(reflection)
            else:
                return found, bits
    return None


def _inverse(first: Element, reflections: Sequence[Element], kind: Callable[[list[Element]], Polynomial]) -> Any:
    """Return the function that multiplies a list by the inverse matrix, by the formula of Gohberg and Semencul."""
    size, error = len(reflections) + 1, first
    predictor = mirrored = kind([1])
    for reflection in reflections:
        mirrored = mirrored.left_shift(1)
        predictor, mirrored = predictor - mirrored * reflection, mirrored - predictor * _conjugate(reflection)
        error *= 1 - reflection * _conjugate(reflection)
    added, taken = ((each, kind([*map(_conjugate, each.coeffs())])) for each in (predictor, mirrored.left_shift(1)))

    def twice(factor: Polynomial, conjugate: Polynomial, backwards: Polynomial) -> Polynomial:
        product = conjugate * backwards
        return factor * kind([product[place] for place in reversed(range(size))])

    def apply(vector: list[Element]) -> list[Element]:
        backwards = kind(vector[::-1])
        total = twice(*added, backwards) - twice(*taken, backwards)
        return [total[place] / error for place in range(size)]

    return apply


def _zero_parts(column: Matrix, right: Matrix) -> set[tuple[int, int]]:
    """Return the parts of the solution that vanish modulo a prime, as (place, 0) if real and (place, 1) if imaginary.

    None is known unless the data are fractions.
    """
    if not (column.is_exact and right.is_exact):
        return set()
    is_real = column.is_rational and right.is_rational
    # The prime is 3 modulo 4, so the residues a + bi form a field.
    field = None if is_real else fq_default_ctx(modulus=fmpz_mod_poly_ctx(PRIME)([1, 0, 1]))
    kind = partial(nmod_poly, mod=PRIME) if field is None else fq_default_poly_ctx(field)

    def residue(value: Scalar) -> Element:
        if field is None:
            return nmod(value.value, PRIME)
        return field([int(nmod(part.value, PRIME)) for part in (value.real, value.imag)])

    try:
        lags, cross = (list(map(residue, part.entries())) for part in (column, right))
        solution = _inverse(lags[0], list(_reflections(kind(lags), len(lags))), kind)(cross)
    except ZeroDivisionError:
        return set()
    parts = ([each] if is_real else each.to_list() for each in solution)
    return {(place, side) for place, own in enumerate(parts) for side, part in enumerate(own) if not part}


def _refined(column: Matrix, right: Matrix, reflections: list[Element], step: int, norm: arb) -> list[Element]:
    """Return balls round the solution, each sharp to the working precision if the data allow it."""
    size, wanted = column.height, ctx.prec
    is_real = all(type(part.data) in (fmpq_mat, arb_mat) for part in (column, right))
    with ctx.workprec(step):
        kind = arb_poly if is_real else acb_poly
        inverse = _inverse(_power(column).mid(), [each.mid() for each in reflections], kind)
    zeros, solution, bits, radius = _zero_parts(column, right), [arb(0)] * size, step, arb("inf")
    residual, sides = _balls(right), range(1 if is_real else 2)
    while True:
        with ctx.workprec(step):
            correction = inverse([entry.mid() for entry in residual])
        bits += step
        with ctx.workprec(bits):
            solution = [(value + more).mid() for value, more in zip(solution, correction, strict=True)]
            residual = [value - part for value, part in zip(_balls(right), _product(column, solution), strict=True)]
        earlier, radius = radius, (norm * sum(map(abs, residual))).upper()
        parts = {
            (place, side): value.imag if side else value.real for place, value in enumerate(solution) for side in sides
        }
        sizes = [abs(part) for key, part in parts.items() if key not in zeros] or [arb(1)]
        # The first taps of a long filter differ from the IIR filter's, which may be short decimals that lie halfway
        # between two roundings, by about the square of the last tap. That difference decides how they are printed.
        least, largest = min(sizes), max(sizes)
        if radius * 2**wanted < least**2 / largest or not 2**16 * radius < earlier or bits > _MOST_BITS + wanted:
            with ctx.workprec(bits):
                balls = [arb(0) if key in zeros else part + arb(0, radius) for key, part in parts.items()]
                return balls if is_real else list(map(acb, balls[::2], balls[1::2]))
