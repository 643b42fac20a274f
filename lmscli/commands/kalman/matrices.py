"""Reading the matrices of a state-space model, which may depend on columns of a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from lmscli import limits
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE, Scalar
from lmscli.algebra.scope import current
from lmscli.commands.kalman.options import Kalman
from lmscli.errors import InputError, LimitError, counted
from lmscli.inputs.given import Given
from lmscli.inputs.values import nonnegative, read_matrix, read_noise_matrix, shape_text, size_shown_by
from lmscli.solver.kalman.model import StateSpace
from lmscli.syntax.tokens import bare_names

if TYPE_CHECKING:
    from lmscli.inputs.tables import FollowedTable, Table

_PURPOSES = {
    "F": "the transition matrix, in xₖ = F xₖ₋₁ + wₖ",
    "H": "the measurement matrix, in yₖ = H xₖ + vₖ",
    "Q": "the covariance of the process noise w, which may be 0",
    "R": "the covariance of the measurement noise v, which may be 0",
    "G": "the matrix through which the process noise enters",
    "B": "the matrix through which the input --u enters",
}
_KEPT_MATRICES = 256
STEP = "row"  # the number of the step, as in the formulas of any table


class ModelReader:
    """The model that the options state. `columns` are those of the table that its entries name, or else `row`."""

    def __init__(self, options: Kalman, table: "Table | FollowedTable | None" = None) -> None:
        self._options = options
        self._named = {key: _columns_in(given, table) for key in _PURPOSES for given in options.given(key)}
        self.columns = list(dict.fromkeys(name for names in self._named.values() for name in names))
        self._read = lru_cache(_KEPT_MATRICES)(self._read_at)

    def measurement_count(self) -> int | None:
        """Return the number of rows of H, or None if that takes a row of the table to tell."""
        if set(self._named.get("H", ())) - {STEP}:
            return None
        sensors = self._matrix("H", {STEP: ONE}, read_matrix, False, self._state_count)
        if sensors.width > 1:
            return sensors.height
        if set(self._named.get("F", ())) - {STEP}:
            return None
        return self._matrix("H", {STEP: ONE}, _sensors, self._transition({STEP: ONE}).height).height

    def _transition(self, cells: Mapping[str, Scalar]) -> Matrix:
        return self._matrix("F", cells, _square, self._state_count)

    def _state_count(self) -> int:
        """Return the number of states that some option shows, as the size of an I in F or H, or 0 if none does."""
        options = self._options
        # Q may be that of the noise before G, and a column H may be several measurements of one state.
        square = options.given("F", "prior_mean", "prior_cov", *(() if options.G else ("Q",)))
        return max(size_shown_by(options.H, lambda sensors: sensors.width), *map(size_shown_by, square), 0)

    def variances_by_step(self, steps: int) -> list[Scalar] | None:
        """Return R at each step, if there is one measurement and R lists several variances."""
        given = self._options.need("R", _PURPOSES["R"])
        if (
            self._named["R"]
            or "I" in bare_names(given.peek())  # which lists nothing
            or self.measurement_count() != 1
            or min((listed := read_matrix(given)).shape) > 1
            or listed.shape == (1, 1)
        ):
            return None
        if max(listed.shape) != steps:
            found = f"{given.origin} has {max(listed.shape):,} entries, but there is one measurement at each step."
            raise given.error(found, f"Give one variance, or one for each of the {counted(steps, 'step')}.")
        return nonnegative(listed.entries(), given)

    def model(self, cells: Mapping[str, Scalar], variance: Scalar | None = None) -> StateSpace:
        """Return the model where the columns have these values, with the `variance` for R if one is given.

        Raises InputError if a matrix is missing, has the wrong shape, or is no covariance.
        """
        transition = self._transition(cells)
        size, has = transition.height, self._options.given
        sensors = self._matrix("H", cells, _sensors, size)
        entry = self._matrix("G", cells, _entering, size) if has("G") else None
        noise = self._matrix(
            "Q", cells, read_noise_matrix, *((entry.width, "column of G") if entry else (size, "state"))
        )
        return StateSpace(
            transition,
            sensors,
            entry @ noise @ entry.H if entry else noise,
            Matrix.column([variance])
            if variance
            else self._matrix("R", cells, read_noise_matrix, sensors.height, "row of H"),
            self._matrix("B", cells, _entering, size) if has("B", "u") else Matrix.zeros(size, 0),
        )

    def _matrix(self, key: str, cells: Mapping[str, Scalar], read: Callable[..., Matrix], *details: object) -> Matrix:
        return self._read(key, tuple(cells[name] for name in self._named.get(key, ())), read, details)

    def _read_at(
        self, key: str, values: Sequence[Scalar], read: Callable[..., Matrix], details: Sequence[object]
    ) -> Matrix:
        given = self._options.need(key, _PURPOSES[key])
        with _set_to(dict(zip(self._named[key], values, strict=True))):
            return read(given, *details)


def _columns_in(given: Given, table: "Table | FollowedTable | None") -> list[str]:
    if given.reference:
        return []
    if table is None:
        return [STEP] if STEP in bare_names(given.peek()) and STEP not in current().settings else []
    names = sorted(name for name in bare_names(given.peek()) if name in table.names or name == STEP)
    if clash := [name for name in names if name in current().settings]:
        raise InputError(f"{clash[0]} is both a column of {table.label} and given by --set.", "Rename the symbol.")
    return [name for name in names if table.find(name)]


@contextmanager
def _set_to(values: Mapping[str, Scalar]) -> Iterator[None]:
    """Give names these values, as --set would."""
    scope = current()
    scope.settings |= values
    try:
        yield
    finally:
        for name in values:
            del scope.settings[name]
            scope.used_settings.discard(name)


def _square(given: Given, identity_size: Callable[[], int]) -> Matrix:
    matrix = read_matrix(given, identity_size=identity_size)
    if matrix.height != matrix.width:
        hint = 'Part its rows with semicolons, as in "1 1; 0 1", or write diag(0.9, 0.5).'
        raise given.error(f"{given.origin} is {shape_text(matrix)}, but must be square.", hint)
    if matrix.height > limits.STATES:
        raise LimitError(f"{matrix.height:,} states are past the limit of {limits.STATES:,}.")
    return matrix


def _sensors(given: Given, size: int) -> Matrix:
    """Read H, with a column for each state. A single row may be typed as a column, as for y = hᵀx."""
    matrix = read_matrix(given, identity_size=lambda: size)
    if matrix.shape == (size, 1):
        return matrix.T
    if matrix.width != size:
        found = f"{given.origin} has {counted(matrix.width, 'column')}, but F has {counted(size, 'state')}."
        raise given.error(
            found, "Give a row for each measurement, with an entry for each state. Rows end at a semicolon."
        )
    if matrix.height > limits.STATES:
        raise LimitError(f"{matrix.height:,} measurements at a step are past the limit of {limits.STATES:,}.")
    return matrix


def _entering(given: Given, size: int) -> Matrix:
    """Read B or G, with a row for each state. A single column may be typed as a row."""
    matrix = read_matrix(given, identity_size=lambda: size)
    if matrix.shape == (1, size):
        return matrix.T
    if matrix.height != size:
        found = f"{given.origin} is {shape_text(matrix)}, but F has {counted(size, 'state')}."
        raise given.error(found, "Give a row for each state. Rows end at a semicolon.")
    return matrix
