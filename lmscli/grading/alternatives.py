"""Where there are many right answers, whether an answer is one of them, or the rounding of one."""

from collections.abc import Collection, Iterator, Sequence

from flint import fmpq, fmpz

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar, scalar
from lmscli.grading.feasibility import rounds_a_solution
from lmscli.grading.judging import Judge
from lmscli.report.combination import Combination
from lmscli.report.entries import Entry, Value, leaves, value_at, with_entry
from lmscli.report.judgement import Judgement, Undecided
from lmscli.solver.least_squares import Fit, Sums
from lmscli.solver.noise import Weighting
from lmscli.solver.projection import Projector

_MOST_PLACES = 20


def as_alternative(judge: Judge, judgement: Judgement, truth: Value) -> Judgement | None:
    """Return the judgement on an answer that is not the truth, if it is another right value or rounds one."""
    entry, mine = judge.entry, judgement.value
    offered = mine or judgement.misshapen
    if not entry.accepts or not offered:
        return None
    if reason := entry.accepts(offered):
        return judgement._replace(verdict="correct", remark=reason, alternative=mine)
    nearest = nearest_to(entry, mine, truth) if mine else None
    reason = entry.accepts(nearest) if nearest else None
    if reason and (judge.against(nearest).verdict != "wrong" or _rounds_along_directions(judge, judgement, nearest)):
        return judgement._replace(verdict="rounded", remark=reason, alternative=nearest)
    return None


def as_entries_of_alternative(judge: Judge, siblings: Sequence[Judge], truth: Value) -> Judgement | None:
    """Return the judgement on one entry of a key, if all its entries that are checked belong to one right value.

    Raises Undecided if only the entries that were not given stand in the way.
    """
    entry, whole = judge.entry, truth
    if not entry.accepts:
        return None
    for each in siblings:
        if (value := each.against(value_at(truth, each.path)).value) is None:
            return None
        whole = with_entry(whole, each.path, value)
    unchanged = [mine is right for mine, right in zip(_numbers(whole), _numbers(truth), strict=True)]
    free = [place for place, is_unchanged in enumerate(unchanged) if is_unchanged]
    candidate = whole if entry.accepts(whole) else nearest_to(entry, whole, truth, free)
    if not candidate or any(each.against(value_at(candidate, each.path)).verdict == "wrong" for each in siblings):
        return None
    if reason := entry.accepts(candidate):
        return judge.against(value_at(candidate, judge.path))._replace(remark=reason, alternative=candidate)
    if free and entry.directions:
        raise Undecided("That depends on its other entries.", "Check the whole key.")
    return None


def nearest_to(entry: Entry, answer: Value, truth: Value, free: Collection[int] = ()) -> Value:
    """Return the right value that is nearest to the answer, or None if the entry has only one right value.

    The numbers at the places `free` may take any value.
    """
    if entry.nearest:
        return entry.nearest(answer)
    if entry.directions and (directions := entry.directions()).width:
        return _nearest_valid(answer, truth, directions, free)
    return None


def _nearest_valid(answer: Value, truth: Value, directions: Matrix, free: Collection[int]) -> Value:
    """Return the truth with each row moved along `directions` towards the answer. Exact entries stay as typed."""
    rows = answer if isinstance(answer[0], list | Combination) else [answer]
    true_rows = truth if rows is answer else [truth]
    moved = []
    for number, (row, true_row) in enumerate(zip(rows, true_rows, strict=True)):
        mine, start = (Matrix.column(list(_numbers(each))) for each in (row, true_row))
        given = [place for place in range(mine.height) if number * mine.height + place not in free]
        if given:
            start += directions @ _step(directions.take(given), mine.take(given), start.take(given))
        moved.append(row.with_coefficients(start.entries()) if isinstance(row, Combination) else start.entries())
    return moved if rows is answer else moved[0]


def _step(directions: Matrix, mine: Matrix, start: Matrix) -> Matrix:
    """Return the weighted least-squares step from `start` to `mine`, in which exact entries stay as they are."""
    looseness = Weighting([_last_place(value) ** 2 for value in mine.entries()], is_covariance=True)
    exact = [place for place, value in enumerate(mine.entries()) if _last_place(value).is_zero()]
    if exact and not _off(directions.take(exact), (mine - start).take(exact)).is_zero():
        # A decimal such as 2.00 has no last place in its value, but is no more exact than the others.
        return Fit(Sums.of(directions, mine - start)).solution
    return Fit(Sums.of(directions, mine - start, looseness)).solution


def _off(directions: Matrix, columns: Matrix) -> Matrix:
    """Return the part of each column that is orthogonal to the directions."""
    return columns - directions @ Projector(directions).coefficients(columns)


def _rounds_along_directions(judge: Judge, judgement: Judgement, right: Value) -> bool:
    """Return whether some right value lies within the ranges of all the decimals, though the nearest does not."""
    if not judge.entry.directions or not judgement.reading:
        return False
    directions, start = judge.entry.directions(), list(_numbers(right))

    def miss(values: list[Scalar]) -> list[Scalar]:
        gaps = [mine - own for mine, own in zip(values, start, strict=True)]
        return _off(directions, Matrix.filled(len(gaps) // directions.height, directions.height, gaps).T).entries()

    return rounds_a_solution(judgement.reading, miss, judge.leeway)


def _numbers(value: Value) -> Iterator[Scalar]:
    for leaf in leaves(value):
        yield from leaf.coefficients if isinstance(leaf, Combination) else [leaf]


def _last_place(value: Scalar) -> Scalar:
    """Return the unit of the last decimal place of a terminating decimal, and zero for any other value."""
    parts = [part.rational for part in (value.real, value.imag)]
    for places in range(_MOST_PLACES):
        if all(part is not None and fmpz(10) ** places % part.q == 0 for part in parts):
            return scalar(fmpq(1, 10**places)) if places else ZERO
    return ZERO
