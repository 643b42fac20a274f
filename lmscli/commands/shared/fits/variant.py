"""What an option such as --svd or --constraint adds to the report of a fit."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lmscli.algebra.matrix import Matrix
from lmscli.report.entries import Identity, Report, Section, Slip
from lmscli.report.figures import Panel
from lmscli.solver.steps import Step

if TYPE_CHECKING:
    from lmscli.commands.shared.fits.solution import FitSolution

# Describes a solution. A slip solves a changed problem, and hands that to one of these.
Reporter = Callable[["FitSolution"], Report]


class Variant(NamedTuple):
    """A variant that changes what is solved gives its own `solving` steps, and the identities of its `optimality`.

    The latter are handed AᴴW(b − Aθ), as worked out from the reported solution.
    """

    sections: Sequence[Section] = ()
    steps: Callable[[], Iterable[Step]] = list
    identities: Callable[[], Iterable[Identity]] = list
    slips: Callable[[], Iterable[Slip]] = list
    panels: Callable[[], Iterable[Panel]] = list
    solving: Callable[[], Iterable[Step]] | None = None
    optimality: Callable[[Matrix], Iterable[Identity]] | None = None
    last_sections: Sequence[Section] = ()  # those with a line for each row of the data
