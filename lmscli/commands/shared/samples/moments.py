"""The means and covariances of estimators that are formulas in the samples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import sympy

from lmscli.algebra.scalar import Scalar
from lmscli.calculus.atoms import Expr
from lmscli.calculus.scalars import as_scalar
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.inference.existence import NotShownToExist
from lmscli.probability.inference.expectation import Expectations, Infinite
from lmscli.probability.samples.model import Quantity, SampleModel
from lmscli.probability.samples.statistics import with_statistics


@contextmanager
def _in_words() -> Iterator[None]:
    """Reword a failure that would speak of the variables which stand for statistics."""
    try:
        yield
    except Infinite:
        raise DoesNotExist("It is infinite, or does not exist.") from None
    except NotShownToExist:
        raise NotFound("No closed form was found.") from None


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
        try:
            return as_scalar(self._mean_of(self.formulas[place]))
        except NotFound:  # the law of each term may be known where their joint law is not
            if not (terms := sympy.expand_mul(self.formulas[place], deep=False)).is_Add:
                raise
            with suppress(DoesNotExist):
                return as_scalar(sympy.Add(*map(self._mean_of, terms.args)))
            raise

    def _mean_of(self, formula: Expr) -> Expr:
        model, (value,), _ = with_statistics(self.sample, [formula])
        with _in_words():
            return Expectations(model).mean(value)

    def covariance(self, first: int, second: int) -> Scalar:
        """Return the covariance of two formulas."""
        means, values = self._of(first, second)
        with _in_words():
            return as_scalar(means.covariance(*values))


def squared_error(sample: SampleModel, targets: Sequence[Quantity], formulas: Sequence[Expr]) -> Scalar:
    """Return the mean squared error of estimators of random targets, summed over the targets."""
    model, errors, _ = with_statistics(sample, [own.value - each for own, each in zip(targets, formulas, strict=True)])
    with _in_words():
        return as_scalar(Expectations(model).mean(sympy.Add(*(error**2 for error in errors))))
