"""How an answer to --check is compared with the results of `mmse` that are functions, or have several right values."""

from typing import Any

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.commands.mmse.comparisons import (
    compared_posterior,
    is_mode,
    nearest_mode,
    observation_domain,
)
from lmscli.commands.mmse.solution import MmseSolution
from lmscli.commands.shared.estimators.equivalence import free_estimators, parts_of, why_equivalent
from lmscli.commands.shared.models.functions import compared
from lmscli.report.combination import Combination
from lmscli.report.entries import Comparison, Report, Value, leaves
from lmscli.report.style import Style


class AnswerComparer:
    """Compares answers with the results of a solution. `results` holds those that are printed."""

    def __init__(self, solution: MmseSolution, results: Report) -> None:
        self.solution, self.solver, self.results = solution, solution.solver, results

    def other_lines(self) -> dict[str, Any]:
        """Return the details of a linear estimator's entry, by which others with the same estimates are right too."""

        def accepts(answer: Value) -> str | None:
            is_line = len(answer) == len(self.solution.targets) and all(
                isinstance(each, Combination) for each in answer
            )
            return (
                why_equivalent(self.solver.linear, *parts_of(answer, self.solution.estimation.terms))
                if is_line
                else None
            )

        return {"accepts": accepts, "directions": lambda: free_estimators(self.solver.linear)}

    def compare_estimator(self, answer: Scalar, truth: Scalar) -> Comparison:
        """Compare two functions wherever the observations can fall."""
        with current().aside():
            return compared(observation_domain(self.solver, False), answer, truth)

    def compare_given(self, answer: Scalar, truth: Scalar) -> Comparison:
        """Compare two results that depend on the observations, at the observed values if there are any."""
        with self.solver.beside(), current().aside():
            return compared(observation_domain(self.solver, True), answer, truth)

    def compare_posterior(self, answer: Scalar, truth: Scalar) -> Comparison:
        """Compare a formula with the posterior of the target that `truth` belongs to."""
        place = next((place for place, own in enumerate(self.results["posterior"]) if own is truth), 0)
        with self.solver.beside(), current().aside():
            return compared_posterior(self.solver, place, answer, truth)

    def accepts_map(self, answer: Value) -> str | None:
        """Say why other values are MAP estimates too, or return None. One target may be given several."""
        offered = leaves(answer)
        places = [0] * len(offered) if len(self.solution.targets) == 1 else list(self.solution.places)
        if len(offered) != len(places):
            return None
        with self.solver.beside(), current().aside():
            is_right = all(
                isinstance(each, Scalar) and is_mode(self.solver, place, each, self.results["map"][place])
                for place, each in zip(places, offered, strict=True)
            )
        return "The posterior is as high there, so it is a MAP estimate too." if is_right else None

    def nearest_map(self, answer: Value) -> Value:
        """Return the MAP estimates that decimal answers may have been rounded from."""
        with self.solver.beside(), current().aside():
            return [nearest_mode(self.solver, place, each) for place, each in enumerate(answer)]

    def appraise(self, answer: Value) -> str:
        """Say what a wrong estimator costs: its mean squared error, beside the least."""
        words, own = Style().words, self.solution.error_of(answer)
        return f"Its own mean squared error is {words(own)}, against the best, {words(self.results['mse'])}."
