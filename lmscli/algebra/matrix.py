"""Immutable matrices of scalars. Rational and numeric ones live in FLINT; the rest are lists."""

import operator
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from flint import acb, acb_mat, arb_mat, fmpq, fmpq_mat, fmpz, nmod_mat

from lmscli.algebra import residues as modular
from lmscli.algebra.radicals import Radical, field_degree
from lmscli.algebra.scalar import ZERO, Operand, Scalar, scalar
from lmscli.algebra.scope import current

# Past these an exact answer would be too long to read and slow to find.
_MOST_SURD_TERMS = 16
_MOST_CONSTANTS = 3
_ALWAYS_EXACT_ROWS = 1000
_MOST_SUMMED_BITS = 5 * 10**7
_MOST_IRRATIONAL_COLUMNS = 12


class Matrix:
    """`data` is an `fmpq_mat`, an `arb_mat`, an `acb_mat`, or the entries as a flat list of scalars.

    `estimated` holds the places, counted row by row, of the balls whose radius is only an estimate. Balls that were
    computed from rationals alone may carry the `residues` of their true values; see residues.py.
    """

    __slots__ = ("data", "estimated", "height", "residues", "width")
    height: int
    width: int

    def __init__(
        self,
        data: Any,
        shape: tuple[int, int] | None = None,
        estimated: Container[int] = (),
        residues: nmod_mat | None = None,
    ) -> None:
        self.data, self.estimated, self.residues = data, estimated, residues
        self.height, self.width = shape or (data.nrows(), data.ncols())

    @staticmethod
    def filled(height: int, width: int, entries: Iterable[Operand]) -> "Matrix":
        """Return the matrix with these entries, row by row, in the simplest storage that holds them all."""
        scalars = [scalar(entry) for entry in entries]
        kinds = {type(entry.value) for entry in scalars}
        if kinds <= {fmpq}:
            return Matrix(fmpq_mat(height, width, [entry.value for entry in scalars]))
        if acb not in kinds:
            return Matrix(scalars, (height, width))
        scalars = [entry.numeric() for entry in scalars]
        balls = [entry.value for entry in scalars]
        estimated = {place for place, entry in enumerate(scalars) if entry.is_estimated}
        if not all(ball.imag.is_zero() for ball in balls):
            return Matrix(acb_mat(height, width, balls), estimated=estimated)
        is_reduced = all(entry.residue is not None for entry in scalars)
        residues = nmod_mat(height, width, [entry.residue for entry in scalars], modular.PRIME) if is_reduced else None
        return Matrix(arb_mat(height, width, [ball.real for ball in balls]), None, estimated, residues)

    @staticmethod
    def computed(data: Any, *sources: "Matrix", rule: Callable[..., nmod_mat] | None = None) -> "Matrix":
        """Return a FLINT matrix that was computed from `sources`. It is estimated throughout if any part of them is.

        `rule` makes the same computation on their residues.
        """
        if type(data) is fmpq_mat:
            return Matrix(data)
        for source in sources:
            if source.estimated:
                return Matrix(data, estimated=range(data.nrows() * data.ncols()))
            if source.residues is None and type(source.data) is not fmpq_mat:
                rule = None
        if rule is None or not current().magnitudes:
            return Matrix(data)
        known = [modular.reduced_matrix(each.data) if each.residues is None else each.residues for each in sources]
        return Matrix(data, None, (), modular.combined(rule, *known))

    @staticmethod
    def of(rows: Sequence[Sequence[Operand]]) -> "Matrix":
        """Return the matrix with these rows."""
        return Matrix.filled(len(rows), len(rows[0]) if rows else 0, (entry for row in rows for entry in row))

    @staticmethod
    def column(entries: Sequence[Operand]) -> "Matrix":
        """Return the column vector with these entries."""
        return Matrix.filled(len(entries), 1, entries)

    @staticmethod
    def zeros(height: int, width: int) -> "Matrix":
        """Return the zero matrix of this shape."""
        return Matrix(fmpq_mat(height, width))

    @staticmethod
    def diagonal(entries: Sequence[Operand]) -> "Matrix":
        """Return the square matrix with these entries on its diagonal, and zeros elsewhere."""
        size = len(entries)
        flat: list[Operand] = [ZERO] * size**2
        flat[:: size + 1] = entries
        return Matrix.filled(size, size, flat)

    @staticmethod
    def identity(size: int) -> "Matrix":
        """Return the identity matrix of this size."""
        data = fmpq_mat(size, size)
        for index in range(size):
            data[index, index] = 1
        return Matrix(data)

    @staticmethod
    def toeplitz(first_column: Sequence[Scalar]) -> "Matrix":
        """Return the Toeplitz matrix with this first column, and its conjugate as the rest of the first row."""
        places = range(len(first_column))
        return Matrix.of(
            [[first_column[r - c] if r >= c else first_column[c - r].conjugate() for c in places] for r in places]
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width."""
        return self.height, self.width

    @property
    def is_rational(self) -> bool:
        """Whether every entry is a real rational number."""
        return type(self.data) is fmpq_mat

    @property
    def is_exact(self) -> bool:
        """Whether no entry is a ball."""
        return type(self.data) in (fmpq_mat, list)

    @property
    def is_complex(self) -> bool:
        """Whether some entry has an imaginary part."""
        return type(self.data) in (list, acb_mat) and not all(entry.is_real() for entry in self.entries())

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the free symbols in the entries."""
        return frozenset().union(*(entry.symbols for entry in self.data)) if type(self.data) is list else frozenset()

    def __getitem__(self, place: tuple[int, int]) -> Scalar:
        if self.residues is not None:
            return Scalar(acb(self.data[place]), residue=self.residues[place])
        if self.estimated:
            return Scalar(acb(self.data[place]), place[0] * self.width + place[1] in self.estimated)
        return self.data[place[0] * self.width + place[1]] if type(self.data) is list else scalar(self.data[place])

    def entries(self) -> list[Scalar]:
        """Return the entries, row by row."""
        if self.residues is not None:
            pairs = zip(self.data.entries(), self.residues.entries(), strict=True)
            return [Scalar(acb(entry), residue=residue) for entry, residue in pairs]
        if self.estimated:
            return [Scalar(acb(entry), place in self.estimated) for place, entry in enumerate(self.data.entries())]
        if type(self.data) is arb_mat:
            return [Scalar(acb(entry)) for entry in self.data.entries()]
        return list(self.data) if type(self.data) is list else list(map(Scalar, self.data.entries()))

    def rows(self) -> list[list[Scalar]]:
        """Return the rows, each as a list."""
        flat = self.entries()
        return [flat[row * self.width : (row + 1) * self.width] for row in range(self.height)]

    def diagonal_entries(self) -> list[Scalar]:
        """Return the entries of the main diagonal."""
        return [self[index, index] for index in range(min(self.shape))]

    def trace(self) -> Scalar:
        """Return the sum of the main diagonal."""
        return sum(self.diagonal_entries(), ZERO)

    def __repr__(self) -> str:
        return f"Matrix({self.rows()})"

    def map(self, function: Callable[[Scalar], Scalar]) -> "Matrix":
        """Return the matrix of the function's value at each entry."""
        return Matrix.filled(*self.shape, map(function, self.entries()))

    def take(self, rows: Iterable[int] | None = None, columns: Iterable[int] | None = None) -> "Matrix":
        """Return the submatrix of the chosen rows and columns. None chooses all of them."""
        down = range(self.height) if rows is None else list(rows)
        across = range(self.width) if columns is None else list(columns)
        if list(down) == list(range(self.height)) and list(across) == list(range(self.width)):
            return self
        if type(self.data) is list or self.estimated:
            return Matrix.filled(len(down), len(across), (self[row, column] for row in down for column in across))

        def chosen(data: Any) -> Any:
            if 4 * len(down) * len(across) < self.height * self.width:
                entries = [data[row, column] for row in down for column in across]
            else:  # FLINT gives all its entries far faster than it gives each
                every = data.entries()
                entries = [every[start + column] for start in (row * self.width for row in down) for column in across]
            return _like(data, len(down), len(across), entries)

        return Matrix.computed(chosen(self.data), self, rule=chosen)

    def above(self, *others: "Matrix") -> "Matrix":
        """Return this matrix with the others, of the same width, stacked below it."""
        parts = self, *others
        height = sum(part.height for part in parts)
        if type(self.data) is not list and all(type(p.data) is type(self.data) and not p.estimated for p in parts):

            def stacked(*blocks: Any) -> Any:
                return _like(blocks[0], height, self.width, [x for block in blocks for x in block.entries()])

            return Matrix.computed(stacked(*(part.data for part in parts)), *parts, rule=stacked)
        return Matrix.filled(height, self.width, (entry for part in parts for entry in part.entries()))

    def beside(self, *others: "Matrix") -> "Matrix":
        """Return this matrix with the others, of the same height, set to its right."""
        return self.T.above(*(other.T for other in others)).T

    @property
    def T(self) -> "Matrix":
        """The transpose."""
        if self.estimated:
            return Matrix.of(list(zip(*self.rows(), strict=True)))
        if type(self.data) is not list:
            return Matrix.computed(self.data.transpose(), self, rule=nmod_mat.transpose)
        return Matrix([x for column in range(self.width) for x in self.data[column :: self.width]], self.shape[::-1])

    def conjugate(self) -> "Matrix":
        """Return the matrix of the complex conjugates of the entries."""
        return self.map(Scalar.conjugate) if type(self.data) in (list, acb_mat) else self

    @property
    def H(self) -> "Matrix":
        """The conjugate transpose."""
        return self.T.conjugate()

    def numeric(self) -> "Matrix":
        """Return the matrix with its entries as balls. Raises NotFound if one has a symbol."""
        if type(self.data) is list:
            return self.map(Scalar.numeric)
        if not self.is_rational:
            return self
        self.record_magnitudes()
        return Matrix.computed(arb_mat(self.data), self, rule=lambda residues: residues)

    def record_magnitudes(self) -> None:
        """Record the lengths of the exact entries, if the scope keeps magnitudes."""
        if self.is_exact and (magnitudes := current().magnitudes):
            entries = self.data.entries() if self.is_rational else self.data
            magnitudes.add_bits(max([entry.height_bits() for entry in entries], default=0))

    def in_flint_with(self, other: "Matrix") -> tuple[Any, Any] | None:
        """Both as FLINT matrices of one type, unless exact entries need the lists."""
        if type(self.data) is type(other.data):
            return None if type(self.data) is list else (self.data, other.data)
        if self.is_exact and other.is_exact:
            return None
        left, right = self._balls(), other._balls()
        return (left, right) if type(left) is type(right) else (acb_mat(left), acb_mat(right))

    def _balls(self) -> Any:
        if type(self.data) is not fmpq_mat:
            return self.numeric().data
        self.record_magnitudes()
        return arb_mat(self.data)

    def _are_bare_balls(self, other: "Matrix") -> bool:
        """Return whether both are real balls with no marks to carry over, as at each step of a long recursion."""
        is_unmarked = self.residues is None is other.residues and not (self.estimated or other.estimated)
        return is_unmarked and type(self.data) is arb_mat is type(other.data)

    def __add__(self, other: "Matrix") -> "Matrix":
        if self._are_bare_balls(other):
            return Matrix(self.data + other.data, (self.height, self.width))
        if pair := self.in_flint_with(other):
            return Matrix.computed(pair[0] + pair[1], self, other, rule=operator.add)
        return Matrix.filled(*self.shape, (a + b for a, b in zip(self.entries(), other.entries(), strict=True)))

    def __neg__(self) -> "Matrix":
        if type(self.data) is list:
            return self.map(Scalar.__neg__)
        return Matrix(-self.data, None, self.estimated, None if self.residues is None else -self.residues)

    def __sub__(self, other: "Matrix") -> "Matrix":
        if self._are_bare_balls(other):
            return Matrix(self.data - other.data, (self.height, self.width))
        return self + -other

    def __mul__(self, factor: Operand) -> "Matrix":
        factor = scalar(factor)
        if factor.rational is not None and self.is_rational:
            return Matrix(self.data * factor.rational)
        if type(self.data) is arb_mat and not self.estimated and (ball := factor.numeric()).residue is not None:
            residues = None if self.residues is None else self.residues * ball.residue
            return Matrix(self.data * ball.value.real, None, (), residues)
        if pair := self.in_flint_with(other := Matrix.column([factor])):
            return Matrix.computed(pair[0] * pair[1][0, 0], self, other, rule=lambda own, by: own * by[0, 0])
        return self.map(lambda entry: entry * factor)

    def __matmul__(self, other: "Matrix") -> "Matrix":
        if self.width != other.height:
            raise ValueError(f"shapes {self.shape} and {other.shape}")
        if self._are_bare_balls(other):
            return Matrix(self.data * other.data, (self.height, other.width))
        if pair := self.in_flint_with(other):
            return Matrix.computed(pair[0] * pair[1], self, other, rule=operator.mul)
        if (left := self.as_real_blocks()) is not None and (right := other.as_real_blocks()) is not None:
            return Matrix.from_real_blocks(left * right)
        columns = other.T.rows()
        return Matrix.filled(self.height, other.width, (_dot(row, column) for row in self.rows() for column in columns))

    def rows_scaled(self, factors: Sequence[Scalar]) -> "Matrix":
        """Return the matrix with each row multiplied by its own factor."""
        rows = zip(self.rows(), factors, strict=True)
        return Matrix.filled(*self.shape, (entry * factor for row, factor in rows for entry in row))

    def squared_norm(self) -> Scalar:
        """Return the sum of the squared moduli of the entries."""
        return sum((entry.squared_size() for entry in self.entries()), ZERO)

    def is_zero(self) -> bool:
        """Return whether every entry is zero. Raises InDoubt if that cannot be decided."""
        return all(entry.is_zero() for entry in self.entries())

    def equals(self, other: "Matrix") -> bool:
        """Return whether the matrices have the same shape and equal entries.

        Raises InDoubt if that cannot be decided.
        """
        if self.is_rational and other.is_rational:
            return bool(self.data == other.data)
        return self.shape == other.shape and (self - other).is_zero()

    def is_diagonal(self) -> bool:
        """Return whether every entry off the main diagonal is zero."""
        places = ((row, column) for row in range(self.height) for column in range(self.width) if row != column)
        if self.is_rational:
            return not any(self.data[place] for place in places)
        return all(self[place].is_zero() for place in places)

    def as_real_blocks(self) -> fmpq_mat | None:
        """Return the real matrix with the block [a −b; b a] for each entry a + bi, or None unless a and b are rational.

        Products, inverses and echelon forms carry over to it.
        """
        blocks = fmpq_mat(2 * self.height, 2 * self.width)
        for place, entry in enumerate(self.entries()):
            if entry.is_formula or not entry.is_exact:
                return None
            terms = {1: entry.value} if entry.rational is not None else entry.value.terms
            if terms.keys() - {1, -1}:
                return None
            row, column = (2 * index for index in divmod(place, self.width))
            blocks[row, column] = blocks[row + 1, column + 1] = terms.get(1, 0)
            blocks[row + 1, column], blocks[row, column + 1] = terms.get(-1, 0), -terms.get(-1, 0)
        return blocks

    @staticmethod
    def from_real_blocks(blocks: fmpq_mat) -> "Matrix":
        """Return the complex matrix whose `as_real_blocks` this is."""
        rows, columns = range(0, blocks.nrows(), 2), range(0, blocks.ncols(), 2)
        entries = (scalar(Radical({1: blocks[r, c], -1: blocks[r + 1, c]})) for r in rows for c in columns)
        return Matrix.filled(len(rows), len(columns), entries)


def _like(data: Any, height: int, width: int, entries: list[Any]) -> Any:
    """Return a FLINT matrix of the same type as `data`."""
    if type(data) is nmod_mat:
        return nmod_mat(height, width, entries, modular.PRIME)
    return type(data)(height, width, entries)


def _dot(left: Sequence[Scalar], right: Sequence[Scalar]) -> Scalar:
    return sum((a * b for a, b in zip(left, right, strict=True) if a != 0 and b != 0), ZERO)


def ones(height: int, width: int = 1) -> Matrix:
    """Return the matrix of this shape whose every entry is 1."""
    return Matrix(fmpq_mat(height, width, [1] * (height * width)))


def with_short_sums(matrix: Matrix) -> Matrix:
    """Return the matrix, as balls if its many different denominators would make every sum down a column very long."""
    if not matrix.is_rational or matrix.height <= _ALWAYS_EXACT_ROWS:
        return matrix
    common = fmpz(1)
    for denominator in {entry.q for entry in matrix.data.entries()}:
        common = common.lcm(denominator)
        if common.bit_length() * matrix.height > _MOST_SUMMED_BITS:
            return matrix.numeric()
    return matrix


def exact_or_balls(*matrices: Matrix) -> list[Matrix]:
    """Return the matrices as they are, or as balls if they hold no symbol and too many different irrational numbers."""
    entries = [entry for matrix in matrices if type(matrix.data) is list for entry in matrix.data]
    if not entries or any(entry.symbols for entry in entries):
        return list(matrices)
    radicands = {k for entry in entries if isinstance(entry.value, Radical) for k in entry.value.terms}
    constants = {atom for entry in entries if entry.is_formula for atom in entry.value.atoms}
    is_wide = max(min(matrix.shape) for matrix in matrices) > _MOST_IRRATIONAL_COLUMNS
    if (
        len(constants) > _MOST_CONSTANTS
        or field_degree(map(abs, radicands), _MOST_SURD_TERMS) > _MOST_SURD_TERMS
        or (is_wide and (constants or radicands - {1, -1}))
    ):
        return [matrix.numeric() for matrix in matrices]
    return list(matrices)
