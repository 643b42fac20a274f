"""Where there are many right answers, the one that a rounded answer is nearest to."""

from collections.abc import Iterator

from flint import fmpq, fmpz

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.report.combination import Combination
from lmscli.report.entries import Entry, Value, leaves
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.noise import Weighting

_MOST_PLACES = 20


def nearest_to(entry: Entry, answer: Value, truth: Value) -> Value:
    """None if the entry has no other right value to offer."""
    if entry.nearest:
        return entry.nearest(answer)
    if entry.directions and (directions := entry.directions()).width:
        return nearest_valid(answer, truth, directions)
    return None


def nearest_valid(answer: Value, truth: Value, directions: Matrix) -> Value:
    """Each row of the truth may move along the columns of `directions`. Entries that are not decimals stay as typed."""
    rows = answer if isinstance(answer[0], list | Combination) else [answer]
    true_rows = truth if rows is answer else [truth]
    moved = []
    for row, true_row in zip(rows, true_rows, strict=True):
        mine, start = (Matrix.column(list(_numbers(each))) for each in (row, true_row))
        looseness = Weighting([_last_place(value) ** 2 for value in mine.entries()], is_covariance=True)
        values = (start + directions @ Fit(Sums.of(directions, mine - start, looseness)).solution).entries()
        moved.append(row.with_coefficients(values) if isinstance(row, Combination) else values)
    return moved if rows is answer else moved[0]


def _numbers(value: Value) -> Iterator[Scalar]:
    for leaf in leaves(value):
        yield from leaf.coefficients if isinstance(leaf, Combination) else [leaf]


def _last_place(value: Scalar) -> Scalar:
    parts = [part.rational for part in (value.real, value.imag)]
    for places in range(_MOST_PLACES):
        if all(part is not None and fmpz(10) ** places % part.q == 0 for part in parts):
            return scalar(fmpq(1, 10**places)) if places else ZERO
    return ZERO
