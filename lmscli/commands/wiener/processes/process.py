"""What every way of stating a stationary process provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.filters.rational import Variable, Z
from lmscli.solver.steps import Step
from lmscli.solver.transfer import Ratio
from lmscli.syntax.tree import Node


class Process(ABC):
    """A stationary process. Calling it with a lag k ≥ 0 gives its autocorrelation r[k].

    `origin` names the option that states it. `length` is the number of lags that are known, or None if all are.
    It `is_valid` if its lags are already known to be an autocorrelation. `variable` is the letter in which its
    spectrum was typed, and `in_frequency` that spectrum in f, if it is not rational.
    """

    origin: str
    length: int | None = None
    is_valid = False
    variable: Variable = Z
    in_frequency: Node | None = None

    @abstractmethod
    def __call__(self, lag: int) -> Scalar: ...

    @abstractmethod
    def spectrum(self) -> Ratio:
        """Return P(z) = Σ r[k]·z⁻ᵏ. Raises NotFound if that is not rational, and InputError if it goes negative."""

    def require(self, count: int, purpose: str) -> None:  # noqa: B027
        """Raise InputError unless the lags 0 to count − 1, which `purpose` needs, are known."""

    def working(self, name: str, count: int) -> Iterator[Step]:
        """Yield the steps that find the first `count` lags of the process called `name`, if they were not typed."""
        yield from ()
