"""The Gram matrix of columns among which are many successive powers of one real variable.

Σ w·xⁱ·xʲ depends only on i + j, so the products with the lowest and the highest power give those of all the others. For
a polynomial of degree 200 that is a fiftieth of the work. `powers` are the places of those columns, and may be empty.
"""

from collections.abc import Sequence

from lmscli.algebra.matrix import Matrix
from lmscli.syntax.tree import Node, Number, Operation

_FEW_POWERS = 8


def successive_powers(terms: Sequence[Node]) -> range:
    """Return the places of the longest run of terms such as x, x^2, x^3, or none if it is too short to be of use."""
    longest, start, earlier = range(0), 0, None
    for place, term in enumerate(terms):
        base, exponent = _as_power(term)
        if earlier != (base, exponent - 1):
            start = place
        longest, earlier = max(longest, range(start, place + 1), key=len), (base, exponent)
    return longest if len(longest) > _FEW_POWERS else range(0)


def _as_power(term: Node) -> tuple[Node, int]:
    match term:
        case Operation("^", (base, Number(text))) if text.isdigit() and len(text) < 9:
            return base, int(text)
    return term, 1


def needed_columns(size: int, powers: range) -> list[int]:
    """Return the columns whose products with all the columns determine the Gram matrix."""
    return [place for place in range(size) if place not in powers[1:-1]]


def completed(products: Matrix, powers: range) -> Matrix:
    """Return the Gram matrix of real columns, given the products of every column with the `needed_columns`."""
    if not powers:
        return products
    size, rows, first, last = products.height, products.rows(), powers[0], powers[-1]
    own = {column: place for place, column in enumerate(needed_columns(size, powers))}

    def source(row: int, column: int) -> tuple[int, int]:
        if column in own or row in own:
            return (row, column) if column in own else (column, row)
        end = first if row + column - first <= last else last
        return row + column - end, end

    sources = (source(row, column) for row in range(size) for column in range(size))
    return Matrix.filled(size, size, (rows[row][own[column]] for row, column in sources))


def gram_matrix(table: Matrix, weighted: Matrix, powers: range) -> Matrix:
    """Return tableᴴ·weighted. If there are `powers`, the second must be the first with each row scaled by a weight."""
    if not powers or table.is_complex:
        return table.H @ weighted
    return completed(table.H @ weighted.take(columns=needed_columns(table.width, powers)), powers)
