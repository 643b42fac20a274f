"""Descending the rss in floating point, from one start or from many at once."""

from typing import NamedTuple

import numpy as np

from lmscli.commands.shared.curves.arithmetic import FLOATS
from lmscli.commands.shared.curves.curve import Curve
from lmscli.commands.shared.curves.observations import Sample
from lmscli.commands.shared.curves.program import factors_of
from lmscli.syntax.tree import Name, Node, Operation, walk

MIDDLE_ROWS, LONG_ROWS = 4096, 20_000
_BLOCK_ROWS = 8192
_NEGLIGIBLE = 1e-13


def is_lower(cost: float, other: float) -> bool:
    """Return whether one cost is below another by more than rounding. They are for a response of at most 1."""
    return bool(cost < other * (1 - 1e-7) - 1e-22)


class Trials(NamedTuple):
    """A row of nonlinear parameters for each trial, and its rss: infinite where the model has no value."""

    points: np.ndarray
    costs: np.ndarray

    def best(self, count: int) -> "Trials":
        """Return up to `count` trials with the lowest finite costs, in rising order."""
        order = np.argsort(self.costs, kind="stable")[:count]
        order = order[np.isfinite(self.costs[order])]
        return Trials(self.points[order], self.costs[order])

    def joined(self, other: "Trials") -> "Trials":
        """Return these trials followed by the others."""
        return Trials(np.concatenate([self.points, other.points]), np.concatenate([self.costs, other.costs]))


class Projected(NamedTuple):
    """For each trial: its rss, residuals and linear parameters, and the Jacobian by the nonlinear ones."""

    costs: np.ndarray
    residuals: np.ndarray
    coefficients: np.ndarray
    jacobian: np.ndarray


class VariableProjection:
    """The rss as a function of the nonlinear parameters alone, the linear ones being solved for (variable projection).

    Many trials move at once, as rows of one array, which SciPy's solvers cannot do.
    """

    def __init__(self, curve: Curve, sample: Sample) -> None:
        self.curve, self.sample = curve, sample
        self.work = 0.0  # roughly the floats computed so far
        program, offset = curve.program, curve.with_limits(curve.offset)
        self._basis, self._offset = [program.slot(term) for term in curve.basis], program.slot(offset)
        scaled = [Operation("*", (Name(name), term)) for name, term in zip(curve.linear, curve.basis, strict=True)]
        whole = program.slot(Operation("+", (offset, *scaled)))
        self._derivatives = [program.derivative(whole, name) for name in curve.nonlinear]
        # A factor of an exponential must move by ratios to keep up with the exponent.
        products = [factors_of(part)[1] for part in walk(curve.formula)]
        factors = {factor for product in products if any(map(curve.exponent_of, product)) for factor in product}
        self._by_ratio = np.array(
            [Name(name) in factors and name not in curve.constrained for name in curve.nonlinear], bool
        )

    @property
    def _scaling(self) -> Sample:
        """The rows over which the exponentials of the basis are scaled to at most 1."""
        return self.sample

    def given(self, points: np.ndarray) -> dict[Node, np.ndarray]:
        """Return the inputs and the nonlinear parameters, shaped so that results have a row for each point."""
        return self.sample.given | {Name(name): points[:, [k]] for k, name in enumerate(self.curve.nonlinear)}

    def trials(self, points: np.ndarray) -> Trials:
        """Return the points with their costs."""
        return Trials(points, self.project(points).costs)

    def project(self, points: np.ndarray, with_jacobian: bool = False) -> Projected:
        """Solve for the linear parameters by Gram-Schmidt. The Jacobian is Kaufman's, which gives the true gradient."""
        program, sample, given = self.curve.program, self.sample, self.given(points)
        shape = len(points), len(sample.response)
        done: dict[int, np.ndarray] = {}
        offset, *basis = program.run([self._offset, *self._basis], FLOATS, given, done)
        self.work += shape[0] * shape[1] * len(done) * (2 + len(self._derivatives) / 8 if with_jacobian else 1)
        axes, triangle = np.empty((shape[0], len(basis), shape[1])), np.zeros((shape[0], len(basis), len(basis)))
        for place, term in enumerate(map(sample.whitened, basis)):
            size = np.abs(term).max(axis=-1, keepdims=True)
            size[size == 0] = 1
            column, shares = _remainder(np.broadcast_to(term / size, shape)[:, None], axes[:, :place])
            length = np.sqrt(np.vecdot(column, column))
            length[length < _NEGLIGIBLE] = np.inf
            axes[:, place] = column[:, 0] / length
            triangle[:, : place + 1, place] = np.hstack([shares[:, 0], length]) * size
        target = np.broadcast_to(sample.whitened(sample.response - offset), shape)
        residuals, coefficients = (part[:, 0] for part in _remainder(target[:, None], axes))
        for row in reversed(range(len(basis))):
            later = np.vecdot(triangle[:, row, row + 1 :], coefficients[:, row + 1 :])
            coefficients[:, row] = (coefficients[:, row] - later) / triangle[:, row, row]
        costs = np.vecdot(residuals, residuals)
        jacobian = np.empty((shape[0], len(self._derivatives) if with_jacobian else 0, shape[1]))
        if with_jacobian:
            given |= {Name(name): coefficients[:, [k]] for k, name in enumerate(self.curve.linear)}
            for place, slope in enumerate(program.run(self._derivatives, FLOATS, given, done)):
                jacobian[:, place] = sample.whitened(slope)
            before = np.abs(jacobian).max(axis=-1)
            jacobian = _remainder(jacobian, axes)[0]
            after = np.abs(jacobian).max(axis=-1)
            jacobian[~(after > _NEGLIGIBLE * before) | np.isinf(after)] = 0
        is_allowed = (
            ~np.isnan(costs) & self.curve.polyhedron.contains(points) if self.curve.constraints else ~np.isnan(costs)
        )
        return Projected(np.where(is_allowed, costs, np.inf), residuals, coefficients, jacobian)

    def descend(
        self, points: np.ndarray, rounds: int, tolerance: float = 1e-10, damping: float = 1e-2, reach: float = np.inf
    ) -> Trials:
        """Descend by Levenberg-Marquardt, within the constraints, until a step would gain under `tolerance` of the rss.

        No step changes a parameter by more than `reach` times its size.
        """
        points, polyhedron = points.copy(), self.curve.polyhedron
        costs, residuals, _, jacobian = self.project(points, True)
        dampings, scales = np.full(len(points), damping), np.zeros(points.shape)
        moving = np.flatnonzero(np.isfinite(costs))
        for _ in range(rounds if points.size else 0):
            scales[moving] = np.maximum(scales[moving] / 2, np.abs(jacobian[moving]).max(axis=-1))
            scale = np.where(scales[moving] > 0, scales[moving], 1)
            system = np.concatenate([jacobian[moving] / scale[..., None], residuals[moving, None]], axis=1)
            triangle = np.asarray(np.linalg.qr(system.mT, "r"))
            across, sizes, down = np.linalg.svd(triangle[..., :-1], full_matrices=False)
            gradients = np.vecdot(across.mT, triangle[:, None, :, -1])
            gradients[~(sizes > _NEGLIGIBLE * sizes[:, :1])] = 0
            gains = np.vecdot(gradients, gradients)
            lengths = np.nan_to_num(gradients * sizes / (sizes**2 + dampings[moving, None] * sizes[:, :1] ** 2))
            steps = np.vecdot(down.mT, lengths[:, None]) / scale
            if self.curve.constraints:
                damped = sizes**2 + dampings[moving, None] * np.maximum(sizes[:, :1] ** 2, _NEGLIGIBLE)
                axes = down / scale[:, None]
                steps = (
                    polyhedron.nearest(points[moving] + steps, axes.mT @ (axes / damped[..., None])) - points[moving]
                )
                gains = np.vecdot(gradients * sizes, np.vecdot(down, (steps * scale)[:, None]))
            is_moving = (gains > tolerance * costs[moving] + 1e-30) & (dampings[moving] < 1e6)
            moving, steps = moving[is_moving], steps[is_moving]
            if not len(moving):
                break
            here = points[moving]
            steps /= np.fmax(1, np.abs(steps / np.where(here == 0, np.inf, here)).max(axis=1, keepdims=True) / reach)
            is_ratio = self._by_ratio & (steps / here > -1e3) & (steps / here < 1e3)
            tried = np.where(is_ratio, here * np.exp(steps / here), here + steps)
            tried = np.clip(tried, polyhedron.lower, polyhedron.upper)
            there = self.project(tried, True)
            # Near the bottom the rss is flat to rounding, while the gradient still shows the way.
            is_better = there.costs < costs[moving] * (1 + 1e-14)
            is_stalled = is_better & (there.costs > costs[moving] * (1 - 1e-14))
            dampings[moving] = np.where(is_better & ~is_stalled, dampings[moving] / 6, dampings[moving] * 8 + 1e-30)
            dampings[moving[is_stalled]] *= 10
            taken = moving[is_better]
            points[taken], costs[taken] = tried[is_better], there.costs[is_better]
            residuals[taken], jacobian[taken] = there.residuals[is_better], there.jacobian[is_better]
        return Trials(points, costs)

    def completed(self, points: np.ndarray) -> np.ndarray:
        """Return every parameter, in order, for each point. A linear one is NaN where floats cannot hold it."""
        curve = self.curve
        values = dict(zip(curve.nonlinear, points.T, strict=True))
        for name, slot, coefficient in zip(curve.linear, self._basis, self.project(points).coefficients.T, strict=True):
            own = slot if curve.singular else curve.program.slot(curve.with_limits(curve.terms[name]))
            scaled, plain = curve.program.run([slot, own], FLOATS, self.given(points) | self._scaling.given)
            ratio = np.abs(np.atleast_1d(scaled)).max(axis=-1) / np.abs(np.atleast_1d(plain)).max(axis=-1)
            values[name] = np.where((ratio > 1e-250) & (ratio < 1e250), coefficient * ratio, np.nan)
        return np.column_stack([values[name] for name in curve.parameters])

    def reduced(self, points: np.ndarray) -> np.ndarray:
        """Return the nonlinear parameters, given every parameter for each point."""
        return points[:, [self.curve.parameters.index(name) for name in self.curve.nonlinear]]


class BlockwiseProjection(VariableProjection):
    """The same rss for a long sample, in flat memory: the rows are reduced to a triangle by QR, some at a time.

    The residuals and the Jacobian come back rotated into a few rows, which changes no step of a descent.
    """

    def project(self, points: np.ndarray, with_jacobian: bool = False) -> Projected:
        """Solve for the linear parameters at each point in turn."""
        shapes = [
            (),
            (len(self._derivatives) + 1,),
            (len(self._basis),),
            (len(self._derivatives), len(self._derivatives) + 1),
        ]
        found = Projected(*(np.zeros((len(points), *shape)) for shape in shapes))
        for number, point in enumerate(points):
            for whole, part in zip(found, self._at(point, with_jacobian), strict=True):
                whole[number] = part
        return found

    def _at(self, point: np.ndarray, with_jacobian: bool) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        curve, size, count = self.curve, len(self._basis), len(self._derivatives)
        cost, residuals, coefficients, jacobian = (
            np.inf,
            np.zeros(count + 1),
            np.zeros(size),
            np.zeros((count, count + 1)),
        )
        given: dict[Node, np.ndarray] = dict(zip(map(Name, curve.nonlinear), point, strict=True))
        if curve.polyhedron.contains(point) and np.isfinite(triangle := self._triangle(self._basis, given)).all():
            lengths = np.abs(triangle[:, :size]).max(axis=0, initial=0)
            lengths[lengths == 0] = 1
            coefficients = np.linalg.lstsq(triangle[:, :size] / lengths, triangle[:, size], _NEGLIGIBLE)[0] / lengths
            cost = float(np.sum((triangle[:, size] - triangle[:, :size] @ coefficients) ** 2))
            if with_jacobian:
                given |= dict(zip(map(Name, curve.linear), coefficients, strict=True))
                triangle = np.nan_to_num(self._triangle([*self._basis, *self._derivatives], given), posinf=0, neginf=0)
                residuals, jacobian = triangle[size:, -1], triangle[size:, size:-1].T
                jacobian[~(np.abs(jacobian).max(axis=1) > _NEGLIGIBLE * np.abs(triangle[:, size:-1]).max(axis=0))] = 0
        return cost, residuals, coefficients, jacobian

    def _triangle(self, slots: list[int], parameters: dict[Node, np.ndarray]) -> np.ndarray:
        """Return R for the whitened columns of these slots, followed by the response less the offset."""
        program, needed = self.curve.program, (self._offset, *slots)
        relative = [slot for slot in program.plan(needed) if program.steps[slot][0] == "relative_exp"]
        exponents = [program.steps[slot][1][0] for slot in relative]
        # Every block must divide an exponential by the same number.
        largest = [np.max(x) for x in program.run(exponents, FLOATS, self._scaling.given | parameters)]
        triangles = [np.zeros((len(needed), len(needed)))]
        for rows in self.sample.parts(_BLOCK_ROWS):
            given, done = rows.given | parameters, dict[int, np.ndarray]()
            for slot, exponent, top in zip(relative, exponents, largest, strict=True):
                done[slot] = np.exp(program.run([exponent], FLOATS, given, done)[0] - top)
            offset, *columns = program.run(needed, FLOATS, given, done)
            table = np.array([rows.whitened(column) for column in (*columns, rows.response - offset)])
            triangles.append(np.asarray(np.linalg.qr(table.T, "r")))
            self.work += len(rows.response) * len(done)
        return np.asarray(np.linalg.qr(np.concatenate(triangles), "r"))

    @property
    def _scaling(self) -> Sample:
        return self.sample.thinned(MIDDLE_ROWS)


def projection_of(curve: Curve, sample: Sample) -> VariableProjection:
    """Return the rss of a curve on a sample of any length, as a function of the nonlinear parameters."""
    is_long = len(sample.response) > LONG_ROWS and sample.whitener.ndim == 1
    return BlockwiseProjection(curve, sample) if is_long else VariableProjection(curve, sample)


def _remainder(rows: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each trial, what is left of the rows beside the orthonormal axes, and their shares along them."""
    shares = rows @ axes.mT
    rows = rows - shares @ axes
    if axes.shape[1] < 2:
        return rows, shares
    more = rows @ axes.mT  # a second sweep removes what rounding left among nearly parallel terms
    return rows - more @ axes, shares + more
