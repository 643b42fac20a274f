"""The eigenvalues of a Gram matrix AᴴWA, whose square roots are the singular values of the whitened A."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, cmp_to_key
from typing import TYPE_CHECKING

from flint import fmpq, fmpq_mat

from lmscli.algebra.elimination import rank as rank_of
from lmscli.algebra.functions import apply
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.radicals import Radical
from lmscli.algebra.scalar import ONE, ZERO, Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import DoesNotExist, NotDetermined, NotFound
from lmscli.solver.normal import NormalSystem, along

if TYPE_CHECKING:
    from lmscli.solver.eigensystem import Eigensystem

# Past these, the characteristic polynomial is slow to find and to factor.
_MOST_DEGREE = 100
_MOST_POLYNOMIAL_BITS = 40_000
_MOST_EXACT_PROJECTOR = 24
_MOST_SURD_BITS = 40  # what is built on a longer surd is slow to simplify, and no easier to read than its decimals
_LARGE = 61
_SPARE_BITS = 18
_USE_VALUES = "Give each symbol a value with --set, or narrow it with --assume."


class Spectrum:
    """The eigenvalues of a Hermitian positive semidefinite matrix.

    `values` are the eigenvalues, largest first, each as often as it repeats. Those past the rank are exactly zero. The
    others are exact if they are rational or quadratic surds, and otherwise balls. With symbols, NoAnswer is raised
    unless the characteristic polynomial splits into factors of degree two at most, whose roots have a known order.
    """

    def __init__(self, matrix: Matrix, rank: int | None = None) -> None:
        self.matrix, self.size = matrix, matrix.height
        self.rank = rank_of(matrix) if rank is None else rank

    @cached_property
    def _numeric(self) -> "Eigensystem":
        from lmscli.solver.eigensystem import Eigensystem

        return Eigensystem(self.matrix, self.rank)

    @cached_property
    def values(self) -> list[Scalar]:
        """The eigenvalues, largest first."""
        return [*self._positive_values(), *[ZERO] * (self.size - self.rank)]

    def _positive_values(self) -> list[Scalar]:
        known = [(value, count) for value, count in _closed_forms(self.matrix) if not value.is_zero()]
        if sum(count for _, count in known) == self.rank:
            return _descending([value for value, count in known for _ in range(count)])
        if self.matrix.symbols:
            raise NotFound("The singular values have no simple closed form in these symbols.", _USE_VALUES)
        balls = self._separated_values() or self._numeric.values[: self.rank]
        values = list(balls)
        for value, count in known:
            point = value.ball()
            places = [place for place, ball in enumerate(balls) if ball.ball().overlaps(point)]
            for place in places if len(places) == count else ():
                values[place] = value
        return values

    def _separated_values(self) -> list[Scalar] | None:
        """Return the positive eigenvalues of a large matrix in the quick way, if that gives enough digits."""
        scope = current()
        if self.size < _LARGE or scope.magnitudes:  # a later attempt is for more than floats can give
            return None
        from lmscli.solver.separated_eigenvalues import separated_eigenvalues

        scope.is_large = True
        return separated_eigenvalues(self.matrix, self.rank, math.ceil(scope.digits * math.log2(10)) + _SPARE_BITS)

    def singular_values(self, rows: int, may_nest: bool = True) -> list[Scalar]:
        """Return the singular values of a matrix that has this Gram matrix and this many rows."""
        return [root(value, may_nest) for value in self.values[:rows]]

    def condition_number(self, rows: int) -> Scalar:
        """Return the largest singular value over the smallest. Raises DoesNotExist if that is zero."""
        largest, smallest = self.values[0], self.values[:rows][-1]
        if self.rank < min(rows, self.size):
            raise DoesNotExist("It is infinite, for the smallest singular value is zero.")
        if self.matrix.symbols:
            return root(largest) / root(smallest)
        if largest.is_formula or smallest.is_formula:
            largest = largest.numeric()
        return ONE if largest is smallest else root(largest / smallest)

    def projector(self, count: int) -> Matrix:
        """Return the projector onto the eigenvectors of the `count` largest eigenvalues. None may tie with the rest."""
        identity = Matrix.identity(self.size)
        if (kept := self._eigenvectors(self.values[:count])) is not None:
            return along(kept, identity)
        if (dropped := self._eigenvectors(self.values[count:])) is not None:
            return identity - along(dropped, identity)
        return self._numeric.projector(count)

    def _eigenvectors(self, values: Sequence[Scalar]) -> Matrix | None:
        """Return an exact basis of the eigenvectors for these eigenvalues, or None if that would be slow."""
        if not all(value.is_exact for value in values) or not self.matrix.is_exact:
            return None
        if not self.matrix.symbols:
            is_simple = all(map(_is_short, values)) and self.size <= _MOST_EXACT_PROJECTOR
            if not is_simple or not exact_or_balls(self.matrix, Matrix.column(values))[0].is_exact:
                return None
        product = identity = Matrix.identity(self.size)
        for value in dict.fromkeys(values):
            product @= self.matrix - identity * value
        return NormalSystem(product).null_space


def root(value: Scalar, may_nest: bool = False) -> Scalar:
    """The square root of a value that is not negative: a surd if it is one, and otherwise a ball.

    With `may_nest`, a short root of a surd is exact too, at the price of loading SymPy.
    """
    if not isinstance(value.value, Radical):
        return value.sqrt()
    terms = value.value.terms
    if len(terms) == 2 and 1 in terms:
        # √(a ± √b) = √((a + s)/2) ± √((a − s)/2), which is simpler when s = √(a² − b) is rational.
        rational = scalar(terms[1])
        surd = value - rational
        if (spread := (rational * rational - surd * surd).sqrt()).rational is not None:
            larger, smaller = (((rational + spread * sign) / 2).sqrt() for sign in (1, -1))
            if not isinstance(larger.value, Radical) or larger.value.combines_with(smaller._radical()):
                return larger + smaller * (surd.sign() or 0)
    if may_nest and _is_short(value):
        expr = value.expr()
        import sympy

        return scalar(sympy.sqrt(expr, evaluate=False))
    return value.numeric().sqrt()


def _is_short(value: Scalar) -> bool:
    """Whether the value is rational, or a surd in one root whose numbers can be read."""
    if not isinstance(value.value, Radical):
        return value.rational is not None
    terms = value.value.terms
    return len(terms) <= 2 and all(x.height_bits() + k.bit_length() <= _MOST_SURD_BITS for k, x in terms.items())


def _descending(values: list[Scalar]) -> list[Scalar]:
    def compare(first: Scalar, second: Scalar) -> int:
        signs = (second - first).signs()
        if {-1, 1} <= signs:
            raise NotDetermined("The order of the singular values depends on the symbols.", _USE_VALUES)
        return sum(signs)

    if len(values) == 2 and {-1, 1} <= (values[0] - values[1]).signs():
        return [apply(extreme, values) for extreme in ("max", "min")]
    return sorted(values, key=cmp_to_key(compare))


def _closed_forms(matrix: Matrix) -> Iterator[tuple[Scalar, int]]:
    """The eigenvalues that solve a linear or quadratic equation, each with its multiplicity."""
    if not matrix.is_exact:
        return
    if matrix.is_diagonal():
        entries = matrix.diagonal_entries()
        yield from ((value, entries.count(value)) for value in dict.fromkeys(entries))
    elif not matrix.is_rational and any(entry.is_formula for entry in matrix.entries()):
        yield from _by_formulas(matrix)
    else:
        yield from _by_rational_polynomial(matrix)


def _roots(coefficients: Sequence[Scalar]) -> list[Scalar]:
    """Return the roots of a polynomial given in rising powers, if its degree is one or two, and otherwise none."""
    if len(coefficients) == 2:
        return [-coefficients[0] / coefficients[1]]
    if len(coefficients) != 3:
        return []
    constant, linear, square = coefficients
    middle = -linear / (2 * square)
    spread = (middle * middle - constant / square).sqrt()
    return [middle + spread, middle - spread]


def _by_rational_polynomial(matrix: Matrix) -> Iterator[tuple[Scalar, int]]:
    """Over the rationals, a matrix of surds acts as a larger one, which has its eigenvalues and their conjugates'."""
    basis = _surd_basis(matrix)
    degree = matrix.height * len(basis)
    if degree > _MOST_DEGREE:
        return
    rational = matrix.data if matrix.is_rational else _over_rationals(matrix, basis)
    if degree * max(x.bit_length() for x in rational.numer_denom()[0].entries()) > _MOST_POLYNOMIAL_BITS:
        return
    for factor, power in rational.charpoly().factor()[1]:
        for value in _roots([scalar(x) for x in factor.coeffs()]):
            if set(basis) <= {1, -1}:
                yield value, power // len(basis)
            elif count := matrix.height - rank_of(matrix - Matrix.identity(matrix.height) * value):
                yield value, count


def _surd_basis(matrix: Matrix) -> list[int]:
    """The radicands of the entries and of all their products; no more once they are too many to use."""
    basis = [1]
    for entry in [] if matrix.is_rational else matrix.entries():
        for radicand in getattr(entry.value, "terms", ()):
            if radicand not in basis and len(basis) <= _MOST_DEGREE:
                basis += [product for known in basis for product in (_unit(known) * _unit(radicand)).terms]
    return basis


def _unit(radicand: int) -> Radical:
    return Radical({radicand: fmpq(1)})


def _over_rationals(matrix: Matrix, basis: list[int]) -> fmpq_mat:
    """Return the rational matrix in which each surd is the block that multiplies by it in this basis."""
    width = len(basis)
    blocks = fmpq_mat(width * matrix.height, width * matrix.width)
    for place, entry in enumerate(matrix.entries()):
        row, column = (width * index for index in divmod(place, matrix.width))
        value = entry.value if entry.rational is None else Radical({1: entry.value})
        for offset, radicand in enumerate(basis):
            for product, factor in (value * _unit(radicand)).terms.items():
                blocks[row + basis.index(product), column + offset] = factor
    return blocks


def _by_formulas(matrix: Matrix) -> Iterator[tuple[Scalar, int]]:
    import sympy

    # The recurrence of Faddeev and LeVerrier needs no pivot, so it adds no condition on the symbols.
    unknown, identity = sympy.Dummy(), Matrix.identity(matrix.height)
    polynomial, partial = unknown**matrix.height, identity
    for order in range(1, matrix.height + 1):
        partial = matrix @ partial
        coefficient = -partial.trace() / order
        partial += identity * coefficient
        polynomial += coefficient.expr() * unknown ** (matrix.height - order)
    for factor in sympy.Mul.make_args(sympy.factor(polynomial)):
        base, power = factor.as_base_exp()
        if base.has(unknown):
            for value in _roots([scalar(x) for x in sympy.Poly(base, unknown).all_coeffs()[::-1]]):
                yield value, int(power)
