"""Linear constraints in floating point, for many trial points at once."""

from collections.abc import Sequence

import numpy as np

from lmscli.inputs.constraints import LinearConstraint

_RIDGE = 1e-13  # lets dependent constraints be active together


class Polyhedron:
    """The points θ that meet the constraints, over the parameters at `places`. No constraint may hold another one.

    `lower` and `upper` are the bounds that the constraints on single parameters give.
    """

    def __init__(self, constraints: Sequence[LinearConstraint], places: Sequence[int]) -> None:
        rows = [[float(each.row[place]) for place in places] for each in constraints]
        self.rows = np.reshape(rows, (len(constraints), len(places)))
        self.bounds = np.array([float(each.bound) for each in constraints])
        self.is_equality = np.array([each.is_equality for each in constraints], bool)
        self.lower, self.upper = np.full(len(places), -np.inf), np.full(len(places), np.inf)
        for row, bound, is_equality in zip(self.rows, self.bounds, self.is_equality, strict=True):
            for place in np.flatnonzero(row) if np.count_nonzero(row) == 1 else ():
                if is_equality or row[place] > 0:
                    self.lower[place] = max(self.lower[place], bound / row[place])
                if is_equality or row[place] < 0:
                    self.upper[place] = min(self.upper[place], bound / row[place])

    def contains(self, points: np.ndarray, rounding: float = 1e-9) -> np.ndarray:
        """Return whether each row of `points` meets the constraints, to within a relative `rounding`."""
        slack = points @ self.rows.T - self.bounds
        allowed = rounding * (np.abs(points) @ np.abs(self.rows.T) + np.abs(self.bounds))
        return (np.where(self.is_equality, np.abs(slack), -slack) <= allowed).all(axis=-1)

    def nearest(self, points: np.ndarray, inverse_metric: np.ndarray | None = None) -> np.ndarray:
        """Return the feasible point nearest to each, by a metric of its own; by default, by relative change.

        Each is a quadratic programme, whose dual is solved by principal pivoting.
        """
        if not len(self.bounds):
            return points
        if inverse_metric is None:
            sizes = np.where(np.isfinite(points**2) & (points**2 > 0), points**2, 1)
            inverse_metric = sizes[..., None] * np.eye(points.shape[1])
        moves = self.rows @ inverse_metric
        lengths = np.sqrt(np.vecdot(moves, self.rows))
        lengths[~(lengths > 0) | np.isinf(lengths)] = 1
        moves, identity = moves / lengths[..., None], np.eye(len(self.bounds))
        gram = np.nan_to_num(moves @ self.rows.T / lengths[:, None], posinf=0, neginf=0) + _RIDGE * identity
        slack = np.nan_to_num((points @ self.rows.T - self.bounds) / lengths)
        is_active = np.broadcast_to(self.is_equality, slack.shape).copy()
        for _ in range(3 * len(self.bounds) + 3):
            system = np.where(is_active[:, None] & is_active[..., None], gram, identity)
            multipliers = np.linalg.solve(system, np.where(is_active, -slack, 0)[..., None])[..., 0]
            left = slack + np.vecdot(gram, multipliers[:, None])
            faults = np.where(self.is_equality, 0, np.where(is_active, multipliers, left))
            wrong = np.flatnonzero(faults.min(axis=1) < -_RIDGE * np.abs(multipliers).max(axis=1))
            if not len(wrong):
                break
            is_active[wrong, faults[wrong].argmin(axis=1)] ^= True
        return np.clip(points + np.vecdot(moves.mT, multipliers[:, None]), self.lower, self.upper)

    def redrawn(self, values: np.ndarray, place: int, random: np.random.Generator) -> np.ndarray:
        """Return random values of one parameter, with each that breaks its bounds drawn again within them."""
        low, high, shares = self.lower[place], self.upper[place], random.random(len(values))
        if np.isfinite(high - low):
            inside = low + (high - low) * shares
            if low * high > 0:
                inside = np.where(random.random(len(values)) < 0.5, inside, low * (high / low) ** shares)
        else:
            edge = np.clip(values, low, high)
            inside = edge + (edge - values) * 100 ** -(shares**2)
        return np.where((values < low) | (values > high), inside, values)
