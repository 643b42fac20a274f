"""Row reduction and linear solves, for every kind of matrix."""

from typing import Any, NamedTuple

from flint import arb_mat, ctx, fmpq_mat, nmod_mat

from lmscli.algebra.magnitudes import binary_exponent
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.residues import PRIME, reduced_matrix
from lmscli.algebra.scalar import NONZERO, ONE, ZERO, Scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, NotFound

# An exact solve costs about size³ · bits steps, and each entry of its answer has size · bits bits.
_EXACT_STEPS = 10**9
_EXACT_ANSWER_BITS = 8 * 10**6
_LARGE = 60
_LONG_BITS = 1000
_FLOAT_SIZE = 150  # from here on, refining a floating-point inverse repays loading NumPy


class Echelon(NamedTuple):
    """The nonzero rows of the reduced row echelon form, and the column of each one's leading 1."""

    rows: Matrix
    pivots: list[int]

    def null_space(self) -> Matrix:
        """Return a basis of the null space, as columns: one for each free column, with a 1 in that place."""
        width = self.rows.width
        free = sorted(set(range(width)) - set(self.pivots))
        stacked = (-self.rows.take(columns=free)).above(Matrix.identity(len(free)))
        place = {column: row for row, column in enumerate(self.pivots + free)}
        return stacked.take(place[column] for column in range(width))


def row_reduce(matrix: Matrix) -> Echelon:
    """Return the reduced row echelon form of a matrix, and its pivot columns.

    With symbols, each pivot is assumed not to be zero, and that becomes a condition of the answer.
    """
    if matrix.height == matrix.width and is_surely_invertible(matrix):
        return Echelon(Matrix.identity(matrix.width), list(range(matrix.width)))
    if matrix.is_rational:
        return _rational_echelon(matrix.data)
    if matrix.is_exact and (blocks := matrix.as_real_blocks()) is not None:
        real = _rational_echelon(blocks)
        return Echelon(Matrix.from_real_blocks(real.rows.data), [pivot // 2 for pivot in real.pivots[::2]])
    echelon, minor = _gauss_jordan(matrix)
    if minor.symbols:
        minor.assume(NONZERO)
    return echelon


def rank(matrix: Matrix) -> int:
    """Return the rank of a matrix. With symbols, it holds under the conditions that `row_reduce` adds."""
    return len(row_reduce(matrix).pivots)


def solve(square: Matrix, right: Matrix) -> Matrix:
    """Return X with square·X = right, as balls if the exact answer would be too large to be of use.

    Raises DoesNotExist if the matrix is singular.
    """
    try:
        return _solve(square, right)
    except ZeroDivisionError:
        raise DoesNotExist("The matrix is singular.") from None


def _solve(square: Matrix, right: Matrix) -> Matrix:
    size = square.height
    if not size or not right.width:
        return Matrix.zeros(size, right.width)
    if square.is_rational and right.is_rational:
        if is_affordable(square.data, right.width):
            return Matrix(square.data.solve(right.data))
    elif square.is_exact and right.is_exact:
        left, blocks = square.as_real_blocks(), right.as_real_blocks()
        if left is None or blocks is None:
            echelon = _gauss_jordan(square.beside(right))[0]
            if echelon.pivots != list(range(size)):
                raise ZeroDivisionError
            return echelon.rows.take(columns=range(size, size + right.width))
        if is_affordable(left, right.width):
            return Matrix.from_real_blocks(left.solve(blocks))
    return _solve_with_balls(square, right)


def _solve_with_balls(square: Matrix, right: Matrix) -> Matrix:
    """An exact matrix can be had at any precision, so it is solved however ill-conditioned it is."""
    scope = current()
    bits = first_bits = ctx.prec
    scope.is_large |= square.height > _LARGE
    while True:
        with ctx.workprec(bits):
            pair = _in_integers(square, right) or square.numeric().in_flint_with(right)
            assert pair
            try:
                solution = Matrix.computed(_ball_solution(*pair), square, right, rule=nmod_mat.solve)
            except ZeroDivisionError:
                if square.is_exact and bits == first_bits and rank(square) < square.height:
                    raise
                if not square.is_exact:
                    scope.ask_for_precision()
                    raise NotFound("The equations are too ill-conditioned for the precision of their data.") from None
            else:
                break
        bits *= 4
    scope.needed_bits = max(scope.needed_bits, 2 * bits)
    if bits > first_bits:
        scope.need_precision(bits)
    return solution


def _in_integers(square: Matrix, right: Matrix) -> tuple[Any, Any] | None:
    """A large system of short decimals, scaled so that its balls are exact: they multiply four times as fast."""
    if square.height < _FLOAT_SIZE or not square.is_rational or not right.is_rational:
        return None
    if square.data[square.height - 1, square.height - 1].q.bit_length() > 64:
        return None
    square.record_magnitudes()
    right.record_magnitudes()
    integers, denominator = square.data.numer_denom()
    return (arb_mat(integers), arb_mat(right.data * denominator)) if denominator.bit_length() <= 64 else None


def _ball_solution(square: Any, right: Any) -> Any:
    if near := _near_inverse(square):
        # Each step on a whole inverse is a matrix product, so the bits that the digits do not need are spared.
        spared = 0 if right.ncols() <= _LARGE else 64 if current().digits <= 8 else 24
        if (refined := near.solve(right, ctx.prec - spared)) is not None:
            return refined
    return square.solve(right)


def _near_inverse(square: Any) -> Any:
    """For a large real matrix, a floating-point inverse that is certified to be close; else None."""
    if type(square) is not arb_mat or square.nrows() < _FLOAT_SIZE:
        return None
    from lmscli.algebra.refinement import NearInverse

    near = NearInverse(square)
    return near if near.is_certified else None


def inverse(square: Matrix) -> Matrix:
    """Return the inverse of a square matrix. Raises DoesNotExist if it is singular."""
    return solve(square, Matrix.identity(square.height))


def is_affordable(square: fmpq_mat, columns: int) -> bool:
    """Return whether `solve` gives an exact answer for this many right-hand sides."""
    size = square.nrows()

    def fits(bits: int) -> bool:
        return size**3 * bits <= _EXACT_STEPS and size**2 * bits * columns <= _EXACT_ANSWER_BITS

    if size <= 12:
        return True
    if not fits(square[size - 1, size - 1].p.bit_length()):  # long entries are slow to put over one denominator
        return False
    integers = square.numer_denom()[0]
    return fits(max(max(integers[k, k].bit_length(), integers[k, 0].bit_length()) for k in range(size)))


def is_surely_invertible(square: Matrix) -> bool:
    """Return True if a quick test proves that the matrix is invertible. False proves nothing."""
    if square.is_rational:
        # Long entries are slow to put over one denominator.
        is_long = square.height and square.data[square.height - 1, square.height - 1].height_bits() > _LONG_BITS
        reduced = reduced_matrix(square.data) if is_long else nmod_mat(square.data.numer_denom()[0], PRIME)
        return reduced is not None and reduced.rank() == square.height
    if square.is_exact or not square.height:
        return False
    if _near_inverse(square.data):
        return True
    try:
        square.data.solve(type(square.data)(square.height, 1))
    except ZeroDivisionError:
        return False
    return True


def _rational_echelon(data: fmpq_mat) -> Echelon:
    reduced, count = data.rref()
    pivots: list[int] = []
    for row in range(count):
        start = pivots[-1] + 1 if pivots else 0
        pivots.append(next(column for column in range(start, data.ncols()) if reduced[row, column]))
    return Echelon(Matrix(reduced).take(range(count)), pivots)


def _gauss_jordan(matrix: Matrix) -> tuple[Echelon, Scalar]:
    """Also gives the product of the pivots, a largest nonzero minor: the one thing that the form assumes."""
    rows, minor = matrix.rows(), ONE
    pivots: list[int] = []
    for column in range(matrix.width):
        done = len(pivots)
        candidates = _nonzero_places({row: rows[row][column] for row in range(done, matrix.height)})
        if not candidates:
            for row in rows[done:]:
                row[column] = ZERO
            continue
        best = min(candidates, key=lambda row: _awkwardness(rows[row][column]))
        rows[done], rows[best] = rows[best], rows[done]
        minor *= rows[done][column]
        if not matrix.is_exact and (magnitudes := current().magnitudes):
            magnitudes.add_depth(abs(binary_exponent(rows[done][column].ball())))
        scale = 1 / rows[done][column]
        tail = [entry * scale for entry in rows[done][column + 1 :]]
        for index, row in enumerate(rows):
            if index == done:
                row[column:] = [ONE, *tail]
            elif (factor := row[column]) != 0:
                row[column:] = [ZERO, *(a - factor * b for a, b in zip(row[column + 1 :], tail, strict=True))]
        pivots.append(column)
    kept = Matrix.filled(len(pivots), matrix.width, (entry for row in rows[: len(pivots)] for entry in row))
    return Echelon(kept, pivots), minor


def _nonzero_places(entries: dict[int, Scalar]) -> list[int]:
    """Return places that can serve as a pivot. A ball that holds zero is judged only if there is no other."""
    certain = [place for place, entry in entries.items() if not entry.is_exact and not entry.value.contains(0)]
    return certain or [place for place, entry in entries.items() if not entry.is_zero()]


def _awkwardness(pivot: Scalar) -> Any:
    """Exact pivots are best when simple, and numeric ones when large."""
    if not pivot.is_exact:
        return -abs(pivot.ball()).mid()
    return sum(map(len, pivot.value.quotient)) if pivot.is_formula else 0
