"""The inverse of a positive definite Hankel matrix, such as the Gram matrix of 1, x, x², …, in O(n²) steps.

Chebyshev's algorithm gives the orthogonal polynomials of the moments, and the Christoffel-Darboux formula the inverse.
These matrices are so ill-conditioned that elimination at the precision they need would take minutes.
"""

from flint import arb, arb_mat, ctx, nmod_mat

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scope import current


def is_hankel(matrix: Matrix) -> bool:
    """Return whether the matrix is rational, and each entry depends only on the sum of its row and column."""
    places = ((row, column) for row in range(1, matrix.height) for column in range(matrix.width - 1))
    return matrix.is_rational and all(matrix.data[r, c] == matrix.data[r - 1, c + 1] for r, c in places)


def hankel_inverse(matrix: Matrix) -> Matrix:
    """Return the inverse of a rational, positive definite Hankel matrix, as balls.

    The precision rises until at most half of it is lost. The rest of the attempt keeps that precision, since sums of
    products with the inverse cancel too.
    """
    size, scope, bits = matrix.height, current(), ctx.prec
    moments = [matrix.data[place // 2, place - place // 2] for place in range(2 * size - 1)]
    matrix.record_magnitudes()
    scope.is_large = True
    while True:
        with ctx.workprec(bits):
            # The last moment changes the last polynomial by a multiple of the one before, which the formula cancels.
            last, before, square = _orthogonal_polynomials([*map(arb, moments), arb(0)])
            if square.rel_accuracy_bits() > bits // 2:
                inverse = _kernel(last, [each / square for each in before])
                break
        bits *= 2
    scope.need_precision(bits)
    return Matrix.computed(inverse, matrix, rule=nmod_mat.inv)


def _orthogonal_polynomials(moments: list[arb]) -> tuple[list[arb], list[arb], arb]:
    """Return the coefficients of the monic pₙ and pₙ₋₁, and ‖pₙ₋₁‖², for 2n moments. That is NaN if precision fails."""
    zero = arb(0)
    # The products of pₖ with xᵏ, xᵏ⁺¹ and so on, and likewise for pₖ₋₁.
    products, earlier = moments, [arb(1), *[zero] * (len(moments) + 1)]
    polynomial, before = [arb(1)], [zero]
    while products:
        if not products[0] > 0:
            return [], [], arb.nan()
        shift, ratio = products[1] / products[0] - earlier[1] / earlier[0], products[0] / earlier[0]
        parts = zip([zero, *polynomial], [*polynomial, zero], [*before, zero], strict=True)
        polynomial, before = [up - shift * own - ratio * old for up, own, old in parts], [*polynomial, zero]
        terms = zip(products[2:], products[1:], earlier[2:], strict=False)
        products, earlier = [up - shift * own - ratio * old for up, own, old in terms], products
    return polynomial, before, earlier[0]


def _kernel(first: list[arb], second: list[arb]) -> arb_mat:
    """Return the coefficients of (f(x)·g(y) − g(x)·f(y))/(x − y), given those of f and g in lists of one length."""
    size = len(first) - 1
    kernel, below = arb_mat(size, size), [arb(0)] * size
    for row in reversed(range(size)):
        up, other = first[row + 1], second[row + 1]
        below = [up * second[k] - other * first[k] + (below[k - 1] if k else 0) for k in range(row + 1)]
        for column, value in enumerate(below):
            kernel[row, column] = kernel[column, row] = value
    return kernel
