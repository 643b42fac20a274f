"""Total least squares, in which A is as uncertain as b."""

from lmscli.algebra.elimination import rank, row_reduce
from lmscli.algebra.matrix import Matrix, exact_or_balls
from lmscli.algebra.scalar import ZERO, Scalar
from lmscli.errors import DoesNotExist
from lmscli.solver.least_squares import Sums
from lmscli.solver.normal import NormalSystem, best_solution
from lmscli.solver.spectrum import Spectrum


class Vertical(DoesNotExist):
    """Every closest hyperplane is parallel to the b axis. One is normal·a = level, over the columns with errors."""

    def __init__(self, normal: list[Scalar], level: Scalar, is_unique: bool) -> None:
        super().__init__("There is no total least-squares solution.")
        self.normal, self.level, self.is_unique = normal, level, is_unique


class TotalFit:
    """Minimises ‖[ΔA Δb]‖² subject to (A + ΔA)·θ = b + Δb, where the column at `intercept` is free of error.

    `scatter` is the Gram matrix of the other columns and b, about their means if there is an intercept. `rss`, the
    least squared correction, is its smallest eigenvalue. If that repeats there are many solutions, and `solution` has
    the slopes of least norm. Raises Vertical if no θ attains it.
    """

    def __init__(self, sums: Sums, intercept: int | None = None) -> None:
        self.sums, self.intercept = sums, intercept
        self.noisy = [place for place in range(sums.size) if place != intercept]
        size, used = len(self.noisy), [*self.noisy, sums.size + 1]
        self.means, self.scatter = Matrix.zeros(1, size + 1), sums.gram.take(used, used)
        if intercept is not None:
            self.means = sums.gram.take([sums.size], used) * (1 / sums.total_weight)
            self.scatter -= self.means.H @ self.means * sums.total_weight
        self.spectrum = Spectrum(self.scatter)
        self.rss = self.spectrum.values[-1]
        self.slopes = self._slopes(size)
        self.solution = self.through_means(self.slopes)

    def through_means(self, slopes: Matrix) -> Matrix:
        """Return θ for these slopes, with the intercept that takes the fit through the means if there is one."""
        entries, means = slopes.entries(), self.means.take(columns=range(slopes.height))
        if self.intercept is not None:
            entries.insert(self.intercept, self.means[0, slopes.height] - (means @ slopes)[0, 0])
        return Matrix.column(entries)

    def equations(self, rss: Scalar) -> tuple[Matrix, Matrix]:
        """Return both sides of (AᴴA − rss·I)·θ = Aᴴb, which says that [θ; −1] is an eigenvector of the scatter."""
        places = range(size := len(self.noisy))
        return self.scatter.take(places, places) - Matrix.identity(size) * rss, self.scatter.take(places, [size])

    def solution_for(self, rss: Scalar) -> Matrix:
        """Return the θ that follows from any value of the smallest eigenvalue, right or wrong."""
        return self.through_means(best_solution(*self.equations(rss)))

    def _slopes(self, size: int) -> Matrix:
        (shifted,) = exact_or_balls(self.scatter - Matrix.identity(size + 1) * self.rss)
        system, right = NormalSystem(shifted.take(range(size), range(size))), shifted.take(range(size), [size])
        self._system, self.is_unique = system, system.is_regular
        if system.is_regular or rank(shifted) == system.rank:
            return system.solve(right)
        normal = row_reduce(system.null_space.T).rows.take([0])
        level = (normal @ self.means.take(columns=range(size)).T)[0, 0]
        raise Vertical(normal.entries(), level, system.null_space.width == 1)

    def directions(self) -> Matrix:
        """Return the columns along which the other solutions lie."""
        free = self._system.null_space
        if self.intercept is None or not free.width:
            return free
        rows = free.rows()
        rows.insert(self.intercept, (-self.means.take(columns=range(free.height)) @ free).entries())
        return Matrix.of(rows)

    def distance_ratio(self, candidate: Matrix) -> Scalar:
        """Return 1 + ‖slopes‖², the ratio of a squared vertical distance to a perpendicular one."""
        return 1 + candidate.take(self.noisy).squared_norm()

    def objective(self, candidate: Matrix) -> Scalar:
        """Return the least squared correction that makes this θ exact, the sum of squared perpendicular distances."""
        return self.sums.rss_at(candidate) / self.distance_ratio(candidate)

    def correction(self, candidate: Matrix, residual: Matrix) -> Matrix:
        """Return the least [ΔA Δb] that makes this θ exact, given its residual b − Aθ."""
        row = [ZERO if place == self.intercept else x.conjugate() for place, x in enumerate(candidate.entries())]
        return residual @ (Matrix.of([[*row, -1]]) * (1 / self.distance_ratio(candidate)))
