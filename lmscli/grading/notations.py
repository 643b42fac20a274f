"""Keys whose value can be written in many ways: a basis, a whitener, singular values and intervals."""

import re
from collections.abc import Callable
from functools import cmp_to_key, partial

from lmscli.algebra.elimination import rank
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.errors import InputError, counted
from lmscli.grading.book_notation import items_of, split_outside
from lmscli.grading.feasibility import rounds_a_solution
from lmscli.report.entries import Value, as_matrix, leaves, with_blank_rows
from lmscli.report.judgement import Examiner, Judgement, Undecided
from lmscli.report.rounding import Verdict
from lmscli.solver.projection import Projector

_SET = re.compile(r"(?:span\s*[{(]|\{(?=\s*[(\[]))(.*)[})]", re.IGNORECASE | re.DOTALL)
_PLUS_MINUS = r"±|\+/-|\+-"


def judge_basis(judge: Examiner, truth: Value) -> Judgement:
    """Accept any independent vectors, as rows or as columns, that span the same space as the truth's rows."""
    text = judge.answer.text
    if listed := _SET.fullmatch(text):
        text = "; ".join(items_of(listed[1])) if re.match(r"\s*[(\[]", listed[1]) else listed[1]
    plain = judge.plainly(text, truth)
    if plain.verdict != "wrong" or not leaves(truth):
        return plain
    _refuse_entry(judge)
    space, typed = Projector(as_matrix(truth).T), _matrix_in(plain)
    if not space.system.rank:
        return judge.plainly(text, [])
    if typed is None:
        return plain

    def outside(vectors: Matrix) -> Matrix:
        return _outside(space, vectors)

    def verdict_on(turned: Callable[[Matrix], Matrix]) -> Verdict:
        """`turned` gives the vectors as columns."""

        def could_depend(count: int) -> bool:
            def miss(matrix: Matrix) -> Matrix:
                vectors = turned(matrix)
                return _outside(Projector(vectors.take(columns=range(count))), vectors.take(columns=[count]))

            return _verdict(judge, plain, typed, miss) != "wrong"

        if turned(typed).shape != (size, dimension) or rank(typed) < dimension:
            return "wrong"
        verdict = _verdict(judge, plain, typed, lambda matrix: outside(turned(matrix)))
        if verdict == "rounded" and any(map(could_depend, range(1, dimension))):
            raise Undecided("To the digits given, these vectors may be dependent.", "Give more digits.")
        return verdict

    size, dimension = space.basis.height, space.system.rank
    for turned in (lambda matrix: matrix.T, lambda matrix: matrix):
        if (verdict := verdict_on(turned)) != "wrong":
            inside = (turned(typed) - outside(turned(typed))).T.rows()
            return Judgement(verdict, remark="It is another basis of the same space.", alternative=inside)
    if any(side.height == size and outside(side).is_zero() for side in (typed.T, typed)):
        return plain._replace(remark=f"A basis has {counted(dimension, 'independent vector')}.")
    return plain


def _outside(space: Projector, vectors: Matrix) -> Matrix:
    return vectors - space.basis @ space.coefficients(vectors)


def judge_whitener(judge: Examiner, truth: Value) -> Judgement:
    """Accept any L with L·Lᴴ = V, and any D with D·V·Dᴴ = I, which is what many books call the whitener."""
    plain = judge.plainly(judge.answer.text, truth)
    if plain.verdict != "wrong":
        return plain
    _refuse_entry(judge)
    factor, typed = as_matrix(truth), _matrix_in(plain)
    if typed is None or typed.shape != factor.shape:
        return plain
    covariance, identity = factor @ factor.H, Matrix.identity(factor.height)
    ways: dict[str, Callable[[Matrix], Matrix]] = {
        "It is another L with L·Lᴴ = V.": lambda mine: mine @ mine.H - covariance,
        "It is a D with D·V·Dᴴ = I: the inverse of an L.": lambda mine: mine @ covariance @ mine.H - identity,
    }
    for remark, miss in ways.items():
        if (verdict := _verdict(judge, plain, typed, miss)) != "wrong":
            return Judgement(verdict, remark=remark)
    return plain


def _refuse_entry(judge: Examiner) -> None:
    if judge.path:
        raise Undecided("It is not the entry shown, but many matrices are right.", "Check the whole key.")


def _matrix_in(judgement: Judgement) -> Matrix | None:
    rows = judgement.value or judgement.misshapen
    return as_matrix(rows) if rows else None


def _verdict(judge: Examiner, plain: Judgement, typed: Matrix, miss: Callable[[Matrix], Matrix]) -> Verdict:
    """Return whether `miss` of the typed matrix is zero, or can be for numbers that its decimals stand for."""
    if miss(typed).is_zero():
        return "correct"

    def of_values(values: list[Scalar]) -> list[Scalar]:
        return miss(Matrix.filled(*typed.shape, values)).entries()

    return "rounded" if plain.reading and rounds_a_solution(plain.reading, of_values, judge.leeway) else "wrong"


def judge_singular_values(judge: Examiner, truth: Value) -> Judgement | None:
    """Accept them in any order, and with those that are zero left out."""
    if judge.path:
        return None
    plain = judge.plainly(judge.answer.text, truth)
    mine = leaves(plain.value or plain.misshapen or [])
    if plain.verdict != "wrong" or not mine or len(mine) > len(truth):
        return plain
    if not all(value.is_zero() for value in truth[len(mine) :]):
        return plain

    def order(first: int, second: int) -> int:
        return (mine[second] - mine[first]).real.sign() or 0

    arranged = [ZERO] * len(mine)
    for place, value in zip(sorted(range(len(mine)), key=cmp_to_key(order)), truth, strict=False):
        arranged[place] = value
    other = judge.plainly(judge.answer.text, arranged)
    remark = "They are listed largest first" + (", with any zeros." if len(mine) < len(truth) else ".")
    return plain if other.verdict == "wrong" else Judgement(other.verdict, remark=remark)


def judge_eigenvalues(judge: Examiner, truth: Value) -> Judgement | None:
    """Accept them in any order, even where symbols leave open which is the largest."""
    if judge.path:
        return None
    plain = judge.plainly(judge.answer.text, truth)
    mine = leaves(plain.value or [])
    if plain.verdict != "wrong" or len(mine) != len(truth):
        return plain
    if not any(value.symbols for value in truth):
        return judge_singular_values(judge, truth)
    # The first n sums of powers fix n numbers but for their order.
    powers = range(1, len(truth) + 1)
    is_same = all(sum((a**k - b**k for a, b in zip(mine, truth, strict=True)), ZERO).is_zero() for k in powers)
    return Judgement("correct", remark="They are listed largest first.") if is_same else plain


def judge_intervals(judge: Examiner, truth: Value) -> Judgement | None:
    """Read each interval as `centre ± half-width`, or as `low < name < high`."""
    items = [item.rpartition(" = ")[2] for item in judge.answer.items or items_of(judge.answer.text)]
    rows = truth if isinstance(truth, list) and any(isinstance(row, list) for row in truth) else [truth]
    if not all(isinstance(row, list) and len(row) == 2 for row in rows):
        return None
    cut = partial(_parts, items)
    if parts := cut(_PLUS_MINUS, 2):
        centred = [[(low + high) / 2, (high - low) / 2] for low, high in rows]
        judgement = judge.plainly("; ".join(", ".join(part) for part in parts), centred)
        return judgement._replace(value=None, wrong=())
    if parts := cut("<=|<|≤", 3):
        return judge.plainly("; ".join(f"{low}, {high}" for low, _, high in parts), truth)
    return judge_rows_or_columns(judge, truth)


def judge_rows_or_columns(judge: Examiner, truth: Value) -> Judgement:
    """Accept a list of vectors, such as an estimate for each step, with each vector as a row or as a column."""
    plain, rows = judge.plainly(judge.answer.text, truth), with_blank_rows(truth)
    if plain.verdict != "wrong" or not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        return plain
    try:
        turned = judge.plainly(judge.answer.text, [list(column) for column in zip(*rows, strict=True)])
    except InputError:  # a null that stands for a row does not fit a column
        return plain
    return plain if turned.verdict == "wrong" else Judgement(turned.verdict, remark="Its columns are the rows shown.")


def _parts(items: list[str], pattern: str, count: int) -> list[list[str]]:
    parts = [[part.strip() for part in split_outside(item, pattern)] for item in items]
    return parts if all(len(part) == count for part in parts) else []
