"""Describing the maximum likelihood estimator."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import expression_text
from lmscli.commands.mle.figure import likelihood_figure
from lmscli.commands.mle.homework import identities, slips, steps
from lmscli.commands.mle.solution import Maximum, MleSolution
from lmscli.commands.mle.solve import solve
from lmscli.commands.shared.names import listed
from lmscli.commands.shared.samples.opinion import WrittenOutOpinion
from lmscli.commands.shared.samples.presenting import SampleReport
from lmscli.commands.shared.samples.queries import named_sample_query
from lmscli.report.entries import Lookup, Report, Section, Value, as_matrix

_SHARE = 0.3  # of a side result's time
_NOTES = {
    "flat": "The likelihood is flat at its top, so the estimate of {} is not unique. This is the middle of that range.",
    "local": "This is a proved local maximum, and the highest that a search found. A higher one was not ruled out.",
    "median": "For an even number of samples every value between the middle two is as likely, and this is halfway.",
    "phase": "The phase {} is given within one turn.",
    "clipped": "The estimate of {} stops at the edge of its range.",
}


def report(solution: MleSolution) -> Report:
    """Describe the estimator and the estimate, with the bias, the covariance and its limit for many samples."""
    fixed = solution.fixed
    problem, names = fixed.problem, list(fixed.targets)
    title = f"Maximum likelihood estimator of {listed(names)} from {listed(own.label for own in problem.observations)}"
    described, is_single = SampleReport(title, problem), len(names) == 1

    def results(values: list[Scalar]) -> list[Scalar]:
        return [described.shown(fixed.at_truth(own)) for own in values]

    def add(key: str, label: str, compute: Callable[[], Value], **details: object) -> None:
        described.add_formula(
            key,
            label,
            lambda: within(_SHARE, partial(described.beside, key, compute)),
            names=names,
            **details,
        )

    def mse(get: Lookup) -> Scalar:
        bias = as_matrix(get("bias"))
        return described.shown(as_matrix(get("covariance")).trace() + (bias.T @ bias)[0, 0])

    described.add_estimator(
        names, lambda: solution.formulas, main=not problem.has_values, estimates=lambda: solution.estimates
    )
    add("bias", "bias" if is_single else "bias of", lambda: results(solution.bias()))
    label = "variance" if is_single else "covariance"
    add("covariance", label, lambda: list(map(results, solution.covariance().rows())), columns=names)
    described.add_formula(
        "mse", "mean squared error", partial(described.beside, "mse", lambda: mse(described.__getitem__)), derive=mse
    )
    add(
        "asymptotic_covariance",
        f"asymptotic {label}",
        lambda: list(map(results, solution.asymptotic_covariance.rows())),
        wanted=solution.formula is not None,
        columns=names,
    )

    def standard_errors() -> Value:
        if solution.formula:  # the conditions on the true values are for that formula, and not for a number
            described["asymptotic_covariance"]
        return within(_SHARE, partial(described.beside, "std_errors", solution.standard_errors))

    described.add_formula(
        "std_errors", "asymptotic standard error", standard_errors, names=names, wanted=problem.has_values
    )
    described.chain = ["bias", "covariance", "mse"]
    described.sections = [
        Section("Estimate", ["estimate", "std_errors"]),
        Section("Error of the estimator", ["bias", "covariance", "mse", "asymptotic_covariance"]),
    ]
    maximum = solution.at_data or solution.formula
    assert maximum
    _add_notes(maximum)
    keys = {"estimator": "estimate", "bias": "bias", "covariance": "covariance"}
    opinion = WrittenOutOpinion(
        described, problem, lambda own: report(solve(own)), keys, ("bias", "covariance"), fixed.unknowns, fixed.truth
    )
    described.second_opinion = opinion
    described.steps = partial(steps, solution, described)
    described.identities = lambda: chain(identities(solution, described), opinion.identities())
    described.slips = partial(slips, solution, described)
    described.named = partial(named_sample_query, problem)
    described.figure = partial(likelihood_figure, solution, described)
    return described


def _add_notes(maximum: Maximum) -> None:
    scope = current()
    for move in maximum.moves:
        if text := _NOTES.get(move.rule, "").format(", ".join(own.name for own in move.values)):
            (scope.caution if move.rule in ("flat", "local") else scope.note)(text)
    gaps = [(maximum.named(expr), ">" if strict else ">=") for expr, strict in maximum.needs]
    if needs := [f"{expression_text(gap)} {relation} 0" for gap, relation in gaps if gap.free_symbols]:
        scope.note(f"The likelihood has a highest point only if {' and '.join(needs)}.")
