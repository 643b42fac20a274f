"""Fisher information, which adds over independent samples, and the Cramér-Rao bound that follows from it."""

from collections.abc import Sequence
from functools import cached_property

import sympy

from lmscli.algebra.aggregates import outermost
from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.signs import sample_points
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import Expr, is_defined
from lmscli.calculus.expansion import reduced
from lmscli.calculus.scalars import as_scalar
from lmscli.calculus.simplification.simplify import simplified
from lmscli.calculus.simplification.wording import condition
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.samples.likelihood import Likelihood, LikelihoodFactor
from lmscli.probability.samples.statistics import families_in
from lmscli.solver.normal import NormalSystem


class Information:
    """The Fisher information of a likelihood about its `unknowns`. Raises DoesNotExist unless it is regular."""

    def __init__(self, likelihood: Likelihood, unknowns: Sequence[Expr]) -> None:
        self.likelihood, self.unknowns = likelihood, unknowns
        _require_regular(likelihood, unknowns)
        self.logs = [factor.log for factor in likelihood.factors]
        self.scores = [[log.diff(own) for own in unknowns] for log in self.logs]
        self.has_corners = any(part.has(*unknowns) for log in self.logs for part in log.atoms(sympy.Abs))

    def mean(self, factor: LikelihoodFactor, expr: Expr) -> Expr:
        """Return the mean of a function of one sample, at a general index."""
        value = simplified(factor.as_value(expr), factor.model.support(*factor.values))
        found = self.likelihood.sample.given_common(value) if factor.plate else Expectations(factor.model).mean(value)
        return simplified(found, factor.context)

    def of_one_sample(self, is_by_scores: bool) -> list[list[list[Expr]]]:
        """Return each factor's information: the mean product of the scores, or else minus their mean derivative."""
        found = []
        for factor, scores in zip(self.likelihood.factors, self.scores, strict=True):
            entries = {
                (row, column): self.mean(factor, first * scores[column] if is_by_scores else -first.diff(own))
                for row, first in enumerate(scores)
                for column, own in enumerate(self.unknowns[: row + 1])
            }
            places = range(len(scores))
            found.append([[entries[max(row, column), min(row, column)] for column in places] for row in places])
        return found

    @cached_property
    def per_sample(self) -> list[list[list[Expr]]]:
        """The information in one sample of each factor. A corner in the log-density has no second derivative."""
        return self.of_one_sample(self.has_corners)

    def added_up(self, per_sample: list[list[list[Expr]]]) -> Matrix:
        """Return the sum of the samples' information."""
        places = range(len(self.unknowns))

        def entry(row: int, column: int) -> Scalar:
            pairs = zip(self.likelihood.factors, per_sample, strict=True)
            parts = [(factor, own[row][column]) for factor, own in pairs]
            return as_scalar(sympy.Add(*(_total(factor, part) for factor, part in parts)))

        return Matrix.of([[entry(row, column) for column in places] for row in places])

    @cached_property
    def fisher(self) -> Matrix:
        """The information matrix of all the observations."""
        return self.added_up(self.per_sample)

    @cached_property
    def score(self) -> list[Expr]:
        """The derivative of the log-likelihood by each unknown, as a formula in the samples."""
        pairs = list(zip(self.likelihood.factors, self.scores, strict=True))
        return [sympy.Add(*(factor.summed(own[k]) for factor, own in pairs)) for k in range(len(self.unknowns))]

    def slopes(self, targets: Sequence[Expr]) -> Matrix:
        """Return the derivatives of the targets, with a row for each."""
        return Matrix.of([[as_scalar(target.diff(own)) for own in self.unknowns] for target in targets])

    def gains(self, targets: dict[str, Expr]) -> Matrix:
        """Return G·I⁻¹ for the targets' derivatives G. Raises DoesNotExist if the data do not determine a target."""
        system, slopes = NormalSystem(self.fisher), self.slopes(list(targets.values()))
        for place, label in enumerate(targets):
            if not system.spans(slopes.take([place]).T):
                raise DoesNotExist(
                    f"The information matrix is singular, so no unbiased estimator of {label} has a finite variance.",
                    "The observations cannot tell some values of the unknowns apart.",
                )
        return system.solve(slopes.T).T

    def candidate(self, target: Expr, gains: Sequence[Scalar]) -> Expr:
        """Return target + gains·score, whose variance is the bound."""
        return reduced(target + sympy.Add(*(gain.expr() * own for gain, own in zip(gains, self.score, strict=True))))

    def attaining(self, target: Expr, gains: Sequence[Scalar]) -> Expr | None:
        """Return the estimator that attains the bound for a target, or None if none does.

        The only candidate is target + gains·score, and it is an estimator just if it does not depend on the unknowns.
        """
        if not all(gain.is_exact for gain in gains):
            raise NotFound("Whether the bound is attained was not decided, for the information has no closed form.")
        candidate = self.candidate(target, gains)
        if not candidate.has(*self.unknowns):
            return candidate
        if self.has_corners and any(part.has(*self.unknowns) for part in candidate.atoms(sympy.sign, sympy.Abs)):
            return None  # it jumps or bends where the unknown passes a sample
        # The statistics are independent quantities, whatever values they would have in a test of an identity.
        atoms = [own for own in outermost(candidate) if families_in(self.likelihood.sample, own)]
        general = candidate.xreplace(
            {own: symbol(f"T′{k}") for k, own in enumerate(atoms) if not own.has(*self.unknowns)}
        )
        with current().aside():
            if not all(scalar(general.diff(own)).is_zero() for own in self.unknowns):
                return None
        for point in sample_points(sympy.Add(*self.unknowns)):
            fixed = candidate.xreplace({own: point[own] for own in self.unknowns})
            if is_defined(fixed):
                return fixed
        return None


def _total(factor: LikelihoodFactor, expr: Expr) -> Expr:
    if factor.plate is None or not factor.plate.varies(expr):
        return expr * (factor.plate.size if factor.plate else 1)
    return factor.plate.total(expr)


def _require_regular(likelihood: Likelihood, unknowns: Sequence[Expr]) -> None:
    hint = "Its proof differentiates under the integral, and an estimator may do better than its formula."
    if integers := [own.name for own in unknowns if own.name in assumed().integers]:
        raise DoesNotExist(f"{integers[0]} is an integer, so the likelihood is not regular, and has no bound.", hint)
    for factor, part in likelihood.moving_bounds():
        bound = expression_text(factor.named(condition((part,))))
        message = f"The support depends on the unknown ({bound}), so the model is not regular, and the bound fails."
        raise DoesNotExist(message, hint)
    likelihood.require_smooth_cases()
