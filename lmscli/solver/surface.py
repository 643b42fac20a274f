"""The mean squared error as a function of the weights, and the eigenvalues that give it its shape."""

from functools import cached_property

from lmscli.algebra.scalar import NONZERO, Scalar
from lmscli.errors import DoesNotExist, NotDetermined, NotFound
from lmscli.solver.filters import Correlations
from lmscli.solver.spectrum import Spectrum


class ErrorSurface:
    """J(w) = power − gᴴw − wᴴg + wᴴRw, for the `correlations` R, g and power. R has this `rank`."""

    def __init__(self, correlations: Correlations, rank: int) -> None:
        self.correlations, self.rank = correlations, rank

    @cached_property
    def eigenvalues(self) -> list[Scalar]:
        """The eigenvalues of R, largest first. Raises NoAnswer if symbols hide them or their order."""
        try:
            return Spectrum(self.correlations.matrix, self.rank).values
        except (NotFound, NotDetermined) as error:
            raise type(error)(error.message.replace("singular values", "eigenvalues"), error.hint) from None

    @property
    def spread(self) -> Scalar:
        """The largest eigenvalue over the smallest. Raises DoesNotExist if R is singular."""
        largest, smallest = self.eigenvalues[0], self.eigenvalues[-1]
        if self.rank < len(self.eigenvalues):
            raise DoesNotExist("It is infinite, for the smallest eigenvalue is zero.")
        return largest / smallest

    @property
    def step_limit(self) -> Scalar:
        """2/λmax: the descent w ← w + μ(g − Rw) converges for 0 < μ below it. Raises DoesNotExist if R is zero."""
        if not self.rank or not self.eigenvalues[0].assume(NONZERO):
            raise DoesNotExist("R is zero, so the error does not depend on the weights.")
        return 2 / self.eigenvalues[0]
