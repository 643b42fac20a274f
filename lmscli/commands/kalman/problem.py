"""The statement of a Kalman filter's run."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lmscli.algebra.scope import current
from lmscli.solver.kalman.filtering import KalmanFilter
from lmscli.solver.kalman.model import KalmanStep, Reading, StateEstimate, StateSpace

Readings = Callable[[], Iterator[Reading]]


class KalmanProblem(NamedTuple):
    """A model, the names of its `states` and `measurements`, the prior, and `readings`, which reads the data afresh.

    If the model changes from step to step, `model` is that of the first. Unless the problem `has_data`, its readings
    are zeros, and only the gains and covariances mean anything. One that `is_long` could not stay exact to its end.
    A forecast is wanted `ahead` steps after the last, unless that is 0.
    """

    model: StateSpace
    states: Sequence[str]
    measurements: Sequence[str]
    prior: StateEstimate
    readings: Readings
    starts_with_update: bool = False
    has_data: bool = True
    is_long: bool = False
    ahead: int = 0

    def start(self) -> KalmanFilter:
        """Return the filter before its first step."""
        return KalmanFilter(self.model, self.prior, self.starts_with_update, self.is_long)

    def steps(self) -> Iterator[KalmanStep]:
        """Run the filter, and yield each step."""
        return map(self.start().step, self.readings())

    def note_convention(self) -> None:
        """Note which state the prior is for, and how to choose the other."""
        if self.starts_with_update:
            unused = ", and the first input is not used" if self.model.B.width and self.has_data else ""
            text = f"The prior is for the state at the first measurement, so step 1 has no prediction{unused}."
        else:
            text = (
                "The prior is for the state one step before the first measurement, so step 1 starts with a prediction. "
                "If it is for the state at that measurement, add --first update."
            )
        current().note(text)
