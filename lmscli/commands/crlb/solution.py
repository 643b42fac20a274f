"""The solution of `crlb`."""

from functools import cached_property

from lmscli.calculus.atoms import Expr
from lmscli.commands.shared.samples.problem import FixedProblem
from lmscli.probability.samples.information import Information
from lmscli.probability.samples.likelihood import Likelihood


class CrlbSolution:
    """The Fisher `information` about the unknowns, and the `bound` G·I⁻¹·Gᵀ for targets with the `slopes` G.

    Raises DoesNotExist if the model is not regular, or the information about a target is singular.
    """

    def __init__(self, fixed: FixedProblem) -> None:
        problem, self.fixed = fixed.problem, fixed
        likelihood = Likelihood(problem.sample, problem.observations, set(fixed.unknowns))
        self.information = Information(likelihood, fixed.unknowns)
        self.slopes = self.information.slopes(list(fixed.targets.values()))
        self.gains = self.information.gains(fixed.targets)
        self.bound = self.gains @ self.slopes.T

    @cached_property
    def attaining(self) -> list[Expr | None]:
        """For each target, the estimator that attains its bound, or None if none does."""
        pairs = zip(self.fixed.targets.values(), self.gains.rows(), strict=True)
        return [self.information.attaining(target, gains) for target, gains in pairs]
