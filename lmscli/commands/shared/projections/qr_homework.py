"""The steps, identities and usual slips of Gram-Schmidt."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

from lmscli import limits
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.subscripts import at
from lmscli.errors import NoAnswer
from lmscli.report.entries import Identity, Report, Slip, Value, as_matrix
from lmscli.report.judgement import Examiner, Judgement
from lmscli.solver.gram_schmidt import GramSchmidt
from lmscli.solver.steps import Line, Step, adjoint_mark, step

_MOST_SHOWN = 12  # rows, or columns, of a matrix whose vectors are written out
_LONG_BITS = 64  # a product of longer surds is slow to simplify


def qr_steps(
    report: Report, factors: GramSchmidt, rows: int, letter: str, target: Callable[[], Matrix] | None
) -> Iterator[Step]:
    """Yield a step for each column, then Q and R, and then the solution of Rθ = Qᴴb if there is a `target` b."""
    if not factors.pivots:
        return
    if max(rows, factors.gram.width) > _MOST_SHOWN:
        yield step(
            f"Gram-Schmidt takes from each column of {letter} its projection on the earlier ones, and scales what is "
            "left to length 1. That gives the columns of Q. R holds the coefficients and the lengths."
        )
        return
    mark = adjoint_mark(factors.columns())
    product = f"{mark}W" if factors.weighting else mark
    for column in range(factors.gram.width):
        yield _column_step(factors, column, letter, product)
    yield step(
        f"The q's are the columns of Q. R = Q{product}{letter} holds the coefficients, and the lengths ‖u‖.",
        ("Q = ", factors.q),
        ("R = ", factors.r),
    )
    if target and len(factors.pivots) == factors.gram.width:
        vector = target()
        mark = adjoint_mark(factors.columns(), vector)
        yield step(
            f"The normal equations become Rθ = Q{mark}b. Back substitution gives the same solution.",
            (f"Q{mark}b = ", (factors.orthogonal.H @ vector).rows_scaled([1 / x for x in factors.lengths])),
            ("θ̂ = ", as_matrix(report["solution"])),
        )


def _column_step(factors: GramSchmidt, column: int, letter: str, product: str) -> Step:
    count, name = factors.earlier(column), at(letter.lower(), column + 1)
    vector, own = factors.columns().take(columns=[column]), at("", count + 1)
    marks = [at("", row + 1) for row in range(count)]
    names = [at(f"r{mark}", column + 1) for mark in marks]
    lines: list[Line] = [
        (f"{names[row]} = q{mark}{product}{name} = ", factors.r[row, column]) for row, mark in enumerate(marks)
    ]
    left = name + "".join(f" − {coefficient}q{mark}" for coefficient, mark in zip(names, marks, strict=True))
    if column not in factors.pivots:
        why = "depends on the earlier columns" if count else "is zero"
        return step(f"Column {column + 1} {why}, so it gives no new q.", *lines, (f"{left} = 0",))
    remainder, length = factors.orthogonal.take(columns=[count]), factors.lengths[count]
    parts = [factors.orthogonal.take(columns=[row]) * factors.coefficients[row, column] for row in range(count)]
    working: Line = (vector, *(piece for part in parts for piece in (" − ", part)), " = ") if 0 < count < 3 else ()
    text = f"Take from column {column + 1} its projection on the q's so far, and scale the rest to length 1."
    return step(
        text if count else f"Gram-Schmidt: scale column {column + 1} of {letter} to length 1.",
        *lines,
        (f"u{own} = {left} = ", *working, remainder),
        (at(f"r{own}", column + 1) + f" = ‖u{own}‖ = ", length),
        (f"q{own} = u{own}/‖u{own}‖ = ", factors.q.take(columns=[count])),
    )


def qr_identities(report: Report, factors: GramSchmidt, rows: int, letter: str) -> Iterator[Identity]:
    """Yield the identities that define the reported Q and R. Of a table too long to list Q for, R alone is tested."""
    if not factors.pivots:
        return
    mark = adjoint_mark(factors.gram, *([factors.columns()] if rows <= limits.LISTED_ROWS else []))
    product = f"{mark}W" if factors.weighting else mark

    def reported(key: str) -> Matrix:
        (matrix,) = exact_or_balls(as_matrix(report[key]))
        is_long = matrix.is_exact and any(x.height_bits() > _LONG_BITS for x in matrix.entries())
        return matrix.numeric() if is_long and not matrix.symbols else matrix

    def is_orthonormal() -> bool:
        q = reported("Q")
        return (q.H @ factors.weighted(q)).equals(Matrix.identity(q.width))

    def is_echelon() -> bool:
        pairs = zip(report["R"], factors.pivots, strict=True)
        return all(_is_positive(row[pivot]) and all(x.is_zero() for x in row[:pivot]) for row, pivot in pairs)

    if rows <= limits.LISTED_ROWS:
        yield Identity(f"Q{product}Q = I", is_orthonormal)
        yield Identity(f"QR = {letter}", lambda: (reported("Q") @ reported("R")).equals(factors.columns()))
    else:
        yield Identity(
            f"R{mark}R = {letter}{product}{letter}", lambda: (reported("R").H @ reported("R")).equals(factors.gram)
        )
    yield Identity("R is upper triangular, and each row starts with a positive entry", is_echelon)


def _is_positive(value: Scalar) -> bool:
    """Return whether a value is positive. One with symbols may vanish where the answer's conditions fail."""
    return value.is_real() and not value.is_zero() and -1 not in value.signs()


def qr_slips(factors: GramSchmidt) -> Iterator[Slip]:
    """Yield the usual mistakes in Gram-Schmidt, each with the Q and R that it gives."""

    def inner(left: Matrix, right: Matrix) -> Scalar:
        return (left.H @ factors.weighted(right))[0, 0]

    def by_hand(hint: str, part: Callable[[Matrix, Matrix, Matrix], Matrix]) -> Slip:
        """`part` is what is taken from a column, given an earlier column and the vector u made of that."""

        def solve() -> dict[str, Value]:
            matrix = factors.columns()
            columns = [matrix.take(columns=[place]) for place in factors.pivots]
            found: list[Matrix] = []
            for column in columns:
                rest = column
                for earlier, orthogonal in zip(columns, found, strict=False):
                    rest -= part(column, earlier, orthogonal)
                found.append(rest)
            first, *others = (vector * (1 / inner(vector, vector).real.sqrt()) for vector in found)
            q = first.beside(*others)
            return {"Q": q, "R": q.H @ factors.weighted(matrix)}

        return Slip(hint, solve)

    def both(other: GramSchmidt) -> dict[str, Value]:
        return {"Q": other.q, "R": other.r}

    def of_rows() -> dict[str, Value]:
        turned = factors.columns().T
        return both(GramSchmidt(turned.H @ turned, lambda: turned))

    def with_own_lengths() -> dict[str, Value]:
        rows = factors.r.rows()
        for row, pivot in zip(rows, factors.pivots, strict=True):
            row[pivot] = factors.gram[pivot, pivot].real.sqrt()
        return {"R": rows}

    yield Slip(
        "The vectors are orthogonal, but were not scaled to length 1.",
        lambda: {"Q": factors.orthogonal, "R": factors.coefficients},
    )
    yield Slip(
        "The squared length ‖u‖² was used in place of the length ‖u‖.",
        lambda: {
            "Q": factors.orthogonal.T.rows_scaled([1 / square for square in factors.squared_lengths]).T,
            "R": factors.coefficients.rows_scaled(factors.squared_lengths),
        },
    )
    yield Slip("The diagonal of R holds the lengths of the u's, not those of the columns.", with_own_lengths)
    yield by_hand("The columns were scaled to length 1, but not made orthogonal.", lambda a, earlier, u: u * 0)
    yield by_hand(
        "The projection on u is (uᴴa/uᴴu)·u: the division by uᴴu was left out.", lambda a, earlier, u: u * inner(u, a)
    )
    yield by_hand(
        "The projection on u is (uᴴa/uᴴu)·u: it was divided by ‖u‖, not by ‖u‖².",
        lambda a, earlier, u: u * (inner(u, a) / inner(u, u).real.sqrt()),
    )
    yield by_hand(
        "Each column was projected on the earlier columns themselves, not on the orthogonal vectors made of them.",
        lambda a, earlier, u: earlier * (inner(earlier, a) / inner(earlier, earlier)),
    )
    yield by_hand("The projections were added, not subtracted.", lambda a, earlier, u: u * (-inner(u, a) / inner(u, u)))
    yield by_hand(
        "The wrong vector was conjugated: the coefficient is qᴴa, not aᴴq.",
        lambda a, earlier, u: u * (inner(a, u) / inner(u, u)),
    )
    yield by_hand(
        "The inner products were taken without conjugating.",
        lambda a, earlier, u: u * (inner(u.conjugate(), a) / inner(u, u)),
    )
    if factors.weighting:
        matrix = factors.columns()
        yield Slip("The weights W were ignored.", lambda: both(GramSchmidt(matrix.H @ matrix, factors.columns)))
    else:
        yield Slip("Gram-Schmidt was applied to the rows, not to the columns.", of_rows)


def judge_signs(judge: Examiner, truth: Value, line: Literal["row", "column"]) -> Judgement | None:
    """Judge a whole Q or R, and say so if it is right but for the signs of some of its columns, or of its rows."""
    if judge.path:
        return None
    plain = judge.plainly(judge.answer.text, truth)
    if plain.verdict != "wrong" or not plain.value:
        return plain

    def by_lines(matrix: Matrix) -> Matrix:
        return matrix if line == "row" else matrix.T

    right, typed = by_lines(as_matrix(truth)).rows(), by_lines(as_matrix(plain.value)).rows()
    with suppress(NoAnswer):
        turned = [place for place, pair in enumerate(zip(right, typed, strict=True)) if _are_opposed(*pair)]
        other = by_lines(Matrix.of([[-x for x in own] if k in turned else own for k, own in enumerate(right)]))
        if turned and judge.plainly(judge.answer.text, other.rows()).verdict != "wrong":
            listed = ", ".join(str(place + 1) for place in turned)
            return plain._replace(
                remark=f"It is right but for the sign of {line}{'s' if len(turned) > 1 else ''} {listed}. MATLAB and "
                "NumPy may choose such signs, but Gram-Schmidt makes the diagonal of R positive."
            )
    return plain


def _are_opposed(right: list[Scalar], typed: list[Scalar]) -> bool:
    return (Matrix.column(right).H @ Matrix.column(typed))[0, 0].real.signs() <= {-1, 0}
