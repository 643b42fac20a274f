"""The claims that the results of `linear-lms --model` make, for a simulation of the model to judge."""

from collections.abc import Sequence
from itertools import product

from lmscli.algebra.scalar import Scalar
from lmscli.commands.shared.estimators.problem import LinearProblem
from lmscli.commands.shared.models.second_opinion import Claims, EstimatorOpinion
from lmscli.probability import simulation
from lmscli.probability.model.joint import Model
from lmscli.probability.simulation import Abstain, Claim, Equals, formula, total
from lmscli.report.entries import Report, Value
from lmscli.syntax.tree import Node


class LinearOpinion(EstimatorOpinion):
    """The second opinion on a report of `linear-lms --model`."""

    def __init__(self, report: Report, model: Model, targets: Sequence[Node], problem: LinearProblem) -> None:
        super().__init__(report, model, targets, problem.terms)
        self.problem = problem

    def by_key(self, value: Value) -> dict[str, Claims]:
        """Return, for each key of a linear estimator, a function that gives its claims if it has this value."""
        targets, terms = self.targets, self.terms

        def lines() -> list[Node]:
            return list(map(self.printed, self.report["estimator"]))

        def means(quantities: Sequence[Node]) -> list[Claim]:
            return [Equals(formula("E[x]", x=x), self.printed(own)) for x, own in zip(quantities, value, strict=True)]

        def matrix(template: str, rows: Sequence[Node], columns: Sequence[Node]) -> list[Claim]:
            places = product(range(len(rows)), range(len(columns)))
            return [Equals(formula(template, x=rows[j], y=columns[k]), self.printed(value[j][k])) for j, k in places]

        def best() -> list[Claim]:
            return self.orthogonal(lines(), self.problem.has_intercept)

        return {
            "estimator": best,
            "coefficients": lambda: self.orthogonal(self._lines(terms), self.problem.has_intercept),
            "intercept": lambda: self.orthogonal(self._lines(terms), self.problem.has_intercept),
            "estimate": lambda: self._estimates(value),
            "mse": lambda: [Equals(formula("E[x]", x=self.squared_error(lines())), self.printed(value))],
            "error_cov": lambda: matrix("E[x*y]", self.errors(lines()), self.errors(lines())),
            "var_estimator": lambda: matrix("cov(x, y)", lines(), lines()),
            "rho": lambda: [Equals(formula("rho(x, y)", x=targets[0], y=terms[0]), self.printed(value))],
            "mean_theta": lambda: means(targets),
            "mean_x": lambda: means(terms),
            "var_theta": lambda: matrix("cov(x, y)", targets, targets),
            "var_x": lambda: matrix("cov(x, y)", terms, terms),
            "cov": lambda: matrix("cov(x, y)", targets, terms),
            "moment_theta_theta": lambda: matrix("E[x*y]", targets, targets),
            "moment_xx": lambda: matrix("E[x*y]", terms, terms),
            "moment_theta_x": lambda: matrix("E[x*y]", targets, terms),
        }

    def _lines(self, observations: Sequence[Node]) -> list[Node]:
        """Build the estimators from the printed coefficients and intercepts."""
        return [
            total(
                [
                    *(formula("a*x", a=self.printed(a), x=x) for a, x in zip(row, observations, strict=True)),
                    self.printed(b),
                ]
            )
            for row, b in zip(self.helper("coefficients"), self.helper("intercept"), strict=True)
        ]

    def _estimates(self, estimates: Sequence[Scalar]) -> list[Claim]:
        """An estimate is the value of a line that is itself judged, and is no better confirmed than that line."""
        assert self.problem.observed
        line = self.opinion(self.by_key(None)["coefficients"])
        if line.verdict == "abstains":
            raise Abstain(line.detail)
        values = self._lines(list(map(self.printed, self.problem.observed.entries())))
        return [simulation.Same(value, self.printed(own)) for value, own in zip(values, estimates, strict=True)]
