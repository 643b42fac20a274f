"""The means and covariances of a model. None is given unless it is shown to exist."""

from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import ZERO, Diverges, Expr
from lmscli.calculus.regions.switches import Choose
from lmscli.calculus.scalars import plain
from lmscli.probability.inference.existence import Existence
from lmscli.probability.inference.growth import is_defined_everywhere
from lmscli.probability.inference.iterated import IteratedMeans
from lmscli.probability.model.joint import Model


class Infinite(Diverges):
    """A mean is infinite or does not exist, and the message says which."""


class Expectations(IteratedMeans):
    """Finds means and covariances in one model, and keeps the working for each."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._existence = Existence(self)

    def mean(self, expr: Expr) -> Expr:
        """Return E[expr]. Raises Infinite if E|expr| is infinite, and NoAnswer if it is not shown to be finite."""
        try:
            value = self.iterated(expr)
            self._existence.require(expr)
        except Diverges:
            raise Infinite(f"The moment E[{expression_text(plain(expr))}] is infinite, or does not exist.") from None
        return value

    def covariance(self, first: Expr, second: Expr) -> Expr:
        """Return cov(first, second). It fails as `mean` does."""
        means = self.mean(first) * self.mean(second)
        return self.mean(first * second) - means


def restricted(quantity: Expr, event: Expr) -> Expr:
    """Return the quantity where the event holds, and 0 elsewhere, even if it has no value there."""
    return event * quantity if is_defined_everywhere(quantity) else Choose(event, quantity, ZERO)
