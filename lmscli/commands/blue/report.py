"""Describing the best linear unbiased estimator."""

from functools import partial
from itertools import chain

from lmscli.algebra.scalar import Scalar
from lmscli.commands.blue.homework import appraised, identities, slips, steps
from lmscli.commands.blue.solution import BlueSolution
from lmscli.commands.blue.solve import solve
from lmscli.commands.shared.names import listed
from lmscli.commands.shared.samples.figures import weights_figure
from lmscli.commands.shared.samples.linear import add_coefficients
from lmscli.commands.shared.samples.opinion import WrittenOutOpinion
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.commands.shared.samples.queries import named_sample_query
from lmscli.report.entries import Report, Section


def report(solution: BlueSolution) -> Report:
    """Describe the estimator, its weights and its covariance."""
    fixed, estimator = solution.fixed, solution.estimator
    problem, names = fixed.problem, list(fixed.targets)
    title = (
        f"Best linear unbiased estimator of {listed(names)} from {listed(own.label for own in problem.observations)}"
    )
    described = SampleReport(title, problem)

    def covariance() -> list[list[Scalar]]:
        return described.shown_rows(estimator.covariance.map(fixed.at_truth))

    described.add_estimator(names, lambda: solution.formulas, appraise=partial(appraised, solution))
    add_coefficients(described, solution.reduction, names, estimator.coefficients, estimator.intercept)
    label = "variance" if len(names) == 1 else "covariance"
    described.add_formula("covariance", label, covariance, names=names, columns=names)
    described.sections = [
        Section("Estimate", ["estimate"]),
        Section("Weights", ["coefficients", *([] if estimator.intercept.is_zero() else ["intercept"])]),
        Section("Error", ["covariance"]),
    ]
    keys = {"estimator": "estimate", "covariance": "covariance"}
    opinion = WrittenOutOpinion(
        described, problem, lambda own: report(solve(own)), keys, (), fixed.unknowns, fixed.truth
    )
    described.second_opinion = opinion
    described.steps = partial(steps, solution, described)
    described.identities = lambda: chain(identities(solution, described), opinion.identities())
    described.slips = partial(slips, solution, described)
    described.named = partial(named_sample_query, problem)
    described.figure = partial(weights_figure, described, names)
    return described
