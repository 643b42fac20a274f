"""The means and covariances of estimators that are formulas in the samples."""

from collections.abc import Sequence

import sympy

from lmscli.algebra.scalar import Scalar
from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import as_scalar
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.samples.model import Quantity, SampleModel
from lmscli.probability.samples.statistics import with_statistics


class EstimatorMoments:
    """The moments of some formulas. Each raises NoAnswer if it is infinite, or needs a law that is not known."""

    def __init__(self, sample: SampleModel, formulas: Sequence[Expr]) -> None:
        self.sample, self.formulas = sample, formulas

    def _of(self, *places: int) -> tuple[Expectations, list[Expr]]:
        """Each moment has a model of its own statistics, since the law of one may be known where that of two is not."""
        model, values, _ = with_statistics(self.sample, [self.formulas[place] for place in places])
        return Expectations(model), values

    def mean(self, place: int) -> Scalar:
        """Return the mean of one formula."""
        means, (value,) = self._of(place)
        return as_scalar(means.mean(value))

    def covariance(self, first: int, second: int) -> Scalar:
        """Return the covariance of two formulas."""
        means, values = self._of(first, second)
        return as_scalar(means.covariance(*values))


def squared_error(sample: SampleModel, targets: Sequence[Quantity], formulas: Sequence[Expr]) -> Scalar:
    """Return the mean squared error of estimators of random targets, summed over the targets."""
    model, errors, _ = with_statistics(sample, [own.value - each for own, each in zip(targets, formulas, strict=True)])
    return as_scalar(Expectations(model).mean(sympy.Add(*(error**2 for error in errors))))
