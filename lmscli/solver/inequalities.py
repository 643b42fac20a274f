"""Least squares under linear inequalities, by an active-set search that needs no tolerance."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from lmscli.algebra.elimination import rank, row_reduce
from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import ONE, ZERO, Scalar
from lmscli.errors import DoesNotExist, InputError, NoAnswer, NotFound
from lmscli.solver.active_guess import in_floating_point, sample_values
from lmscli.solver.least_squares import Equations, Fit, Sums, lagrange_multipliers
from lmscli.solver.nonnegative import Visits, feasibility, least, nonnegative_solution, sign_of, signs_of

_FEW = 24  # so many unknowns are solved sooner than SciPy is loaded


class Infeasible(DoesNotExist):
    """No θ meets the inequalities at the places `conflict`, together with the equalities."""

    def __init__(self, conflict: Sequence[int]) -> None:
        super().__init__("There is no solution: the constraints are infeasible, for no θ meets them all.")
        self.conflict = conflict


class BoundedFit(Fit):
    """A fit that also meets `inequalities`, left·θ ≥ right, for real data of any rank.

    `solution` is the minimiser of least norm, and the others lie along `null_space`, as far as the inequalities allow.
    `active` lists those met with equality; `equalities` and `dof` count them in. The Karush-Kuhn-Tucker conditions are
    tested on the result. Raises Infeasible, or DependsOnSymbol when the active set depends on a symbol.
    """

    def __init__(
        self, sums: Sums, inequalities: Equations, equalities: Equations | None = None, penalty: Matrix | None = None
    ) -> None:
        self.inequalities, self.required = inequalities, sums.noise_free.joined(equalities)
        if any(matrix.is_complex for matrix in (sums.gram, *inequalities, *self.required)):
            raise InputError(
                "Inequalities need real data, for complex numbers have no order.",
                "Use equalities, or write the real and imaginary parts as separate unknowns.",
            )
        search = _Search(sums, inequalities, equalities, penalty)
        self.active, self._multipliers = search.finish()
        super().__init__(sums, search.held(self.active), penalty)
        self.null_space = search.ties(self.active, self._multipliers)
        self._confirm()

    def _confirm(self) -> None:
        pairs = zip(signs_of(self._multipliers), signs_of(self.inequalities.slack(self.solution)), strict=True)
        rows = self.required.left.above(self.inequalities.left)
        if not (
            self.required.slack(self.solution).is_zero()
            and all(min(pair) == 0 for pair in pairs)
            and (rows.T @ self.multipliers()).equals(self.gradient(self.solution))
        ):
            raise NotFound("No solution was found: the best point reached fails the KKT conditions.")

    def multipliers(self) -> Matrix:
        """Return the Lagrange multipliers of the noise-free rows, the equalities and then every inequality."""
        rest = self.gradient(self.solution) - self.inequalities.left.T @ self._multipliers
        return lagrange_multipliers(self.required.left, rest).above(self._multipliers)

    def is_feasible(self, candidate: Matrix) -> bool:
        """Return whether a vector is real, and meets every equality and inequality."""
        if candidate.is_complex or not self.required.slack(candidate).is_zero():
            return False
        return all(-1 not in slack.signs() for slack in self.inequalities.slack(candidate).entries())

    @property
    def why_no_error_bars(self) -> str:
        """The reason why the fit has no error bars, or an empty text if it has them."""
        reason = "An inequality is active, so the usual error bars and tests are not valid."
        return super().why_no_error_bars or (reason if self.active else "")


class _Search:
    """Moves between the minimisers of faces of the feasible set, lowering the objective, or else the norm, each time.

    A face is left along the steepest direction that all its constraints allow, found for all of them at once. So no
    step has length zero, no face recurs, and redundant or degenerate constraints need no rule of their own.
    """

    def __init__(self, sums: Sums, inequalities: Equations, equalities: Equations | None, penalty: Matrix | None):
        self.inequalities, self.equalities = inequalities, equalities
        self._face = cache(lambda held: Fit(sums, self.held(held), penalty))
        self.relaxed = self._face(())
        self.free = _kernel(self.relaxed.exact_rows.left)

    def held(self, places: Sequence[int]) -> Equations | None:
        """Return the equalities, together with the inequalities at these places held as equalities."""
        return self.inequalities.take(places).joined(self.equalities) if places else self.equalities

    def finish(self) -> tuple[list[int], Matrix]:
        """Run the search, and return the active inequalities and the multiplier of each inequality."""
        point, visits = self._start(), Visits()
        while True:
            point = self._settled(point)
            active = self._where(point, 0)
            visits.add(tuple(active))
            gradient = self.relaxed.gradient(point)
            multipliers, direction = self._steepest(self.free, gradient, active)
            bend = self.relaxed.matrix @ direction
            if direction.is_zero():
                gradient = point
                bend = direction = self._steepest(self._level(multipliers), gradient, active)[1]
                if direction.is_zero():
                    return active, multipliers
            length = -(gradient.T @ direction)[0, 0] / (direction.T @ bend)[0, 0]
            point += direction * least([length, *self._room(point, direction)])

    def _where(self, point: Matrix, sign: int) -> list[int]:
        return [place for place, own in enumerate(signs_of(self.inequalities.slack(point))) if own == sign]

    def _start(self) -> Matrix:
        """A feasible point: a good one if holding the likely inequalities, and then the broken ones, gives one."""
        required = self.relaxed.exact_rows
        origin = lagrange_multipliers(required.left.T, required.right)
        reduced = Equations(self.inequalities.left @ self.free, -self.inequalities.slack(origin))
        with suppress(NoAnswer):
            held = self._likely(origin, reduced)
            while broken := self._where(point := self._face(tuple(held)).solution, -1):
                held = sorted({*held, *broken})
            return point
        found = feasibility(*reduced)
        if found.point is None:
            raise Infeasible(found.conflict)
        return origin + self.free @ found.point

    def _likely(self, origin: Matrix, reduced: Equations) -> list[int]:
        """The inequalities that are active in floating point, or at sample values of the symbols.

        Exact steps are dear with many unknowns, and a symbolic one may turn on a sign that the answer does not.
        """
        relaxed, free = self.relaxed, self.free
        parts = [relaxed.system.matrix, -free.T @ relaxed.gradient(origin), *reduced]
        if any(part.symbols for part in parts):
            parts = sample_values(*parts)
        elif free.width <= _FEW or not self._where(relaxed.solution, -1):
            return []
        gram, right, *rows = parts
        norm = None if relaxed.is_unique or free.symbols else free.T @ free
        return in_floating_point(gram, right, norm, Equations(*rows)) if free.width else []

    def _settled(self, point: Matrix) -> Matrix:
        """Head for the minimiser of the point's face, and go on along each inequality that is met on the way."""
        visits = Visits()
        while True:
            visits.add(face := tuple(self._where(point, 0)))
            target = self._face(face).solution
            if not self._where(target, -1):
                return target
            point += (target - point) * least([ONE, *self._room(point, target - point)])

    def _room(self, point: Matrix, direction: Matrix) -> list[Scalar]:
        """Return how far the point may move before it meets each inequality that it approaches."""
        rates, slacks = (self.inequalities.left @ direction).entries(), self.inequalities.slack(point).entries()
        return [-slack / rate for slack, rate in zip(slacks, rates, strict=True) if sign_of(rate) < 0]

    def _steepest(self, basis: Matrix, gradient: Matrix, active: list[int]) -> tuple[Matrix, Matrix]:
        """The multipliers that best balance the gradient within the span of `basis`, and the descent that is left."""
        rows, force = self.inequalities.left.take(active) @ basis, basis.T @ gradient
        found = nonnegative_solution(rows @ rows.T, rows @ force)
        by_place = dict(zip(active, found.entries(), strict=True))
        multipliers = Matrix.column([by_place.get(place, ZERO) for place in range(self.inequalities.left.height)])
        return multipliers, basis @ (rows.T @ found - force)

    def _level(self, multipliers: Matrix) -> Matrix:
        """Return the directions that keep the objective, along which each inequality with a multiplier holds."""
        return self._face(tuple(place for place, sign in enumerate(signs_of(multipliers)) if sign)).null_space

    def ties(self, active: list[int], multipliers: Matrix) -> Matrix:
        """Return a basis for the differences between minimisers: the level directions that no inequality bars."""
        held = [place for place, sign in enumerate(signs_of(multipliers)) if sign]
        while (level := self._face(tuple(held)).null_space).width:
            rows = self.inequalities.left @ level
            loose = [place for place in active if not rows.take([place]).is_zero()]
            rows = rows.take(loose)
            if not loose or rank(rows @ rows.T) == len(loose):
                break
            if not (pinched := feasibility(rows, ones(len(loose))).conflict):
                break
            held = sorted([*held, *(loose[place] for place in pinched)])
        return level


def _kernel(rows: Matrix) -> Matrix:
    return row_reduce(rows).null_space() if rows.height else Matrix.identity(rows.width)
