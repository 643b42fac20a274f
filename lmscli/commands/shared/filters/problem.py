"""A filter problem with all that its report needs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.solver.filters import Correlations
from lmscli.solver.signals import WINDOWS, Signals
from lmscli.solver.steps import Step

# A hint, and the correlations that the mistake which it names would give.
Variant = tuple[str, Callable[[], Correlations]]


class FilterProblem(NamedTuple):
    """The correlations that determine an FIR filter, and where they came from.

    With a `window` it is a least-squares filter, and the `correlations` are sums over the `signals`. `estimate` names
    the output. `working` gives the steps that lead up to the correlations, and `slips` the mistakes in them.
    `has_orders` asks for every shorter filter too, and `has_surface` for the eigenvalues and the error surface.
    `write_output` writes the file of --residuals, given the taps.
    """

    correlations: Correlations
    signals: Signals | None = None
    window: str = ""
    estimate: str = "d\u0302[n]"
    working: Callable[[], Iterable[Step]] = list
    slips: Callable[[], Iterable[Variant]] = list
    write_output: Callable[[Matrix], None] | None = None
    has_orders: bool = False
    has_surface: bool = False

    @property
    def error_key(self) -> str:
        """The key of the filter's error in the report."""
        return "rss" if self.window else "mse"

    @property
    def is_complex(self) -> bool:
        """Whether any correlation is complex."""
        return self.correlations.matrix.is_complex or self.correlations.cross.is_complex

    @property
    def times(self) -> range:
        """The times n whose errors count. It is empty if there are no samples."""
        return self.signals.times(WINDOWS[self.window or "autocorrelation"]) if self.signals else range(0)


def shifted(name: str, shift: int) -> str:
    """Write a sample of the signal `name`, such as x[n-1]."""
    return f"{name}[n{shift:+}]" if shift else f"{name}[n]"
