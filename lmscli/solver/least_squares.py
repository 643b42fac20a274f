"""Weighted least squares from sums of products, so that three rows and ten million are one problem."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from flint import arb_mat, fmpq_mat

from lmscli.algebra.elimination import rank as rank_of
from lmscli.algebra.matrix import Matrix, exact_or_balls, ones, with_short_sums
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.errors import DoesNotExist
from lmscli.solver.gram import gram_matrix
from lmscli.solver.noise import Weighting
from lmscli.solver.normal import NormalSystem, along, best_solution


class Equations(NamedTuple):
    """Rows of left·θ against right: equal to it, or at least it, as the field that holds them says."""

    left: Matrix
    right: Matrix

    def joined(self, other: "Equations | None") -> "Equations":
        """Return these rows followed by those of `other`, if there are any."""
        return Equations(self.left.above(other.left), self.right.above(other.right)) if other else self

    def take(self, rows: Sequence[int]) -> "Equations":
        """Return the rows at these places."""
        return Equations(self.left.take(rows), self.right.take(rows))

    def slack(self, solution: Matrix) -> Matrix:
        """Return left·θ − right for this θ."""
        return self.left @ solution - self.right


class Sums:
    """All that least squares needs of the data: the Gram matrix of [A 1 b] under W.

    `observations` is the rank of W. `noise_free` holds the rows of [A 1 b] that must be met exactly. `constants`
    are columns of A that are known to be the same in every row, which rounded sums could not prove.
    """

    def __init__(
        self, gram: Matrix, rows: int, observations: int, noise_free: Matrix, constants: Collection[int] = ()
    ) -> None:
        self.gram, self.rows, self.observations, self.constants = gram, rows, observations, constants
        self.size = size = gram.height - 2
        terms = range(size)
        self.normal_matrix = gram.take(terms, terms)
        self.normal_rhs = gram.take(terms, [size + 1])
        self.against_ones = gram.take(terms, [size])
        self.total_weight, self.total, self.total_square = (
            gram[size, size],
            gram[size, size + 1],
            gram[size + 1, size + 1],
        )
        self.noise_free_rows = noise_free
        self.noise_free = Equations(noise_free.take(columns=terms), noise_free.take(columns=[size + 1]))

    @staticmethod
    def of(design: Matrix, response: Matrix, weighting: Weighting | None = None, powers: range = range(0)) -> "Sums":
        """Sum the products of the columns of [A 1 b], under the weights if there are any.

        It saves time to know of `powers`, the places of columns that are successive powers of one variable.
        """
        (table,) = exact_or_balls(design.beside(ones(design.height), response))
        table, constants = with_short_sums(table), _constant_columns(design)
        if weighting is None:
            return Sums(gram_matrix(table, table, powers), table.height, table.height, table.take([]), constants)
        table, weighted = exact_or_balls(table, weighting.times(table))
        gram = gram_matrix(table, with_short_sums(weighted), range(0) if weighting.full else powers)
        return Sums(gram, table.height, weighting.rank, weighting.noise_free(table), constants)

    def first(self, count: int) -> "Sums":
        """Return the sums for the first `count` columns of A."""
        kept = [*range(count), self.size, self.size + 1]
        noise_free, constants = self.noise_free_rows.take(columns=kept), [k for k in self.constants if k < count]
        return Sums(self.gram.take(kept, kept), self.rows, self.observations, noise_free, constants)

    def rss_at(self, solution: Matrix) -> Scalar:
        """Return (b − A·θ)ᴴ·W·(b − A·θ) for any θ."""
        cross = (solution.H @ self.normal_rhs)[0, 0]
        return (self.total_square - 2 * cross + (solution.H @ (self.normal_matrix @ solution))[0, 0]).real


def _constant_columns(matrix: Matrix) -> list[int]:
    """Return the columns that hold one real number in every row, exactly."""
    if type(matrix.data) not in (fmpq_mat, arb_mat) or matrix.estimated:
        return []
    rows = range(matrix.height)
    # Two balls are equal only if each is a single point.
    return [k for k in range(matrix.width) if all(matrix.data[row, k] == matrix.data[0, k] for row in rows)]


class Fit:
    """Minimises (b − Aθ)ᴴW(b − Aθ) + θᴴ·penalty·θ subject to the noise-free rows and `equalities`.

    Of many minimisers, `solution` is the one of least norm, and `null_space` holds the directions to the others.
    Raises DoesNotExist when the constraints contradict each other.
    """

    def __init__(self, sums: Sums, equalities: Equations | None = None, penalty: Matrix | None = None) -> None:
        self.sums, self.equalities, self.penalty = sums, equalities, penalty
        self.matrix = sums.normal_matrix + penalty if penalty else sums.normal_matrix
        self.exact_rows = sums.noise_free.joined(equalities)
        self._free: Matrix | None = None
        self._solve()

    def _solve(self) -> None:
        if self.exact_rows.left.height:
            self._solve_constrained()
        else:
            self.system = NormalSystem(self.matrix)
            self.solution = self.system.solve(self.sums.normal_rhs)
            self.null_space = self.system.null_space

    def _solve_constrained(self) -> None:
        """Solve for θ = θ₀ + Z·u, where θ₀ meets the constraints and Z spans what they leave free."""
        left, right = self.exact_rows
        constraints = NormalSystem(left.H @ left)
        start = constraints.solve(left.H @ right)
        if not (left @ start).equals(right):
            what = "constraints" if self.equalities else "rows with no noise"
            raise DoesNotExist(f"There is no solution: the {what} are infeasible, for no θ meets them all.")
        free = self._free = constraints.null_space
        self.system = NormalSystem(free.H @ self.matrix @ free)
        solution = start + free @ self.system.solve(free.H @ (self.sums.normal_rhs - self.matrix @ start))
        is_unique = self.system.is_regular
        self.null_space = (
            free.take(columns=[]) if is_unique else NormalSystem(self.matrix + constraints.matrix).null_space
        )
        self.solution = solution - along(self.null_space, solution)

    @property
    def is_unique(self) -> bool:
        """Whether there is only one minimiser."""
        return not self.null_space.width

    @property
    def is_plain(self) -> bool:
        """Whether the solution is one of matrix·θ = AᴴWb, with nothing held or dropped."""
        return self._free is None

    @cached_property
    def rank(self) -> int:
        """The rank of A without its rows of weight zero."""
        if self._free is None and not self.penalty:
            return self.system.rank
        rows = self.sums.noise_free.left
        return rank_of(self.sums.normal_matrix + rows.H @ rows)

    @cached_property
    def dof(self) -> int:
        """The degrees of freedom of the residual: the observations, less the directions that were free to fit them."""
        return self.sums.observations - (self.rank if self.penalty else self.system.rank)

    @property
    def case(self) -> str:
        """The kind of system: exactly determined, overdetermined, underdetermined or rank-deficient."""
        rows, columns = self.sums.observations + self.sums.noise_free.left.height, self.sums.size
        if self.rank < min(rows, columns):
            return "rank-deficient"
        return "exactly determined" if rows == columns else "overdetermined" if rows > columns else "underdetermined"

    @cached_property
    def rss(self) -> Scalar:
        """The weighted sum of the squared residuals, without the penalty."""
        return ZERO if self.meets_every_row else self.sums.rss_at(self.solution)

    @property
    def meets_every_row(self) -> bool:
        """Whether the rows are independent and all count, which proves zero residuals where balls could not."""
        return not self.solution.is_exact and self.is_plain and not self.penalty and self.rank == self.sums.rows

    def objective(self, candidate: Matrix) -> Scalar:
        """Return the rss plus the penalty, for any θ."""
        rss = self.sums.rss_at(candidate)
        return rss + (candidate.H @ self.penalty @ candidate)[0, 0].real if self.penalty else rss

    def is_feasible(self, candidate: Matrix) -> bool:
        """Return whether this θ meets the constraints and the noise-free rows."""
        return (self.exact_rows.left @ candidate).equals(self.exact_rows.right)

    def is_minimiser(self, candidate: Matrix) -> bool:
        """Return whether this θ is feasible, and as good as the solution."""
        return self.is_feasible(candidate) and (self.matrix @ (candidate - self.solution)).is_zero()

    @cached_property
    def spread(self) -> Matrix:
        """The covariance of the solution when that of the noise is W⁻¹. Only its estimable part has a meaning."""
        inverse = self.system.pseudo_inverse
        return inverse if self._free is None else self._free @ inverse @ self._free.H

    def determines(self, rows: Matrix) -> list[bool]:
        """Return, for each row x, whether x·θ is the same for every minimiser."""
        return [all(entry.is_zero() for entry in row) for row in (rows @ self.null_space).rows()]

    @property
    def why_no_error_bars(self) -> str:
        """The reason why the usual error bars are not valid, or an empty string if they are."""
        return "Ridge biases the estimate, so the usual error bars and tests are not valid." if self.penalty else ""

    def multipliers(self) -> Matrix:
        """Return the shortest λ with Cᴴ·λ = AᴴW(Aθ − b), where C holds the noise-free rows and then the equalities."""
        return lagrange_multipliers(self.exact_rows.left, self.gradient(self.solution))

    def gradient(self, point: Matrix) -> Matrix:
        """Return the gradient of half the objective at this θ."""
        return self.matrix @ point - self.sums.normal_rhs


def lagrange_multipliers(rows: Matrix, force: Matrix) -> Matrix:
    """Return the shortest λ that brings rowsᴴ·λ nearest to `force`."""
    return best_solution(rows.H, force)
