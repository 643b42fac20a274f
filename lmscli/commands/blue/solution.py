"""The solution of `blue`."""

from lmscli.calculus.expansion import reduced
from lmscli.commands.shared.samples.linear import combined
from lmscli.commands.shared.samples.problem import FixedProblem
from lmscli.probability.samples.linear import LinearReduction, UnbiasedEstimator, require_free_of


class BlueSolution:
    """The best linear unbiased `estimator` from the statistics of the `reduction`, with a formula for each target.

    Raises DoesNotExist if no linear estimator is unbiased, and NotDetermined if the best needs the unknowns.
    """

    def __init__(self, fixed: FixedProblem) -> None:
        problem, unknowns = fixed.problem, set(fixed.unknowns)
        self.fixed = fixed
        self.reduction = LinearReduction(problem.sample, problem.observations, unknowns=unknowns)
        require_free_of([own.formula for own in self.reduction.statistics], unknowns)
        self.estimator = UnbiasedEstimator(self.reduction, fixed.targets)
        formulas = combined(self.reduction, self.estimator.coefficients, self.estimator.intercept)
        self.formulas = list(map(reduced, formulas))
        require_free_of(self.formulas, unknowns)
