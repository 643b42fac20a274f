"""--model, with --estimate and --from, or with --of. The probability package loads SymPy, so it is imported late."""

from functools import partial
from typing import TYPE_CHECKING

from lmscli.algebra.scope import current
from lmscli.engine.options import Command
from lmscli.inputs.values import read_terms, read_vector
from lmscli.report.entries import Report
from lmscli.syntax.tree import Name, Node

if TYPE_CHECKING:
    from lmscli.commands.expect.options import Expect
    from lmscli.commands.linear_lms.options import LinearLms
    from lmscli.commands.mmse.options import Mmse
    from lmscli.commands.shared.models.reading import Estimation


def _estimation(options: Command) -> "Estimation":
    model = options.need("model", 'the variables and their laws, as in "Theta ~ Uniform(0,1); X ~ Uniform(0, Theta)"')
    targets = options.need("estimate", "the variable to estimate")
    observations = options.need("from", "the variables that are observed")
    current().begin_symbolic()
    from lmscli.commands.shared.models.reading import read_estimation

    return read_estimation(model, targets, observations)


def linear_report(options: "LinearLms") -> Report:
    estimation = _estimation(options)
    from lmscli.commands.shared.estimators.observed import observed_values, with_observation
    from lmscli.commands.shared.estimators.report import estimator_report
    from lmscli.commands.shared.estimators.solution import solve_linear
    from lmscli.commands.shared.models.linear import linear_problem
    from lmscli.commands.shared.models.observation import caution_if_impossible
    from lmscli.commands.shared.models.queries import named_query
    from lmscli.commands.shared.models.second_opinion import LinearOpinion

    problem = with_observation(linear_problem(estimation, not options.no_intercept), options.at)
    if problem.observed and options.at:
        variables = {} if problem.are_terms_names else observed_values(options.at, problem.used_variables)
        caution_if_impossible(estimation, problem.observed.entries(), variables)
    problem = problem._replace(has_intercept=not options.no_intercept, ask=partial(named_query, estimation.means.model))
    report = estimator_report(solve_linear(problem))
    report.second_opinion = LinearOpinion(report, estimation.means.model, _targets(options), problem)
    return report


def _targets(options: Command) -> list[Node]:
    return read_terms(options.values["estimate"][0])


def mmse_report(options: "Mmse") -> Report:
    estimation = _estimation(options)
    from lmscli.algebra.evaluate import evaluate
    from lmscli.commands.mmse.report import MmseReport
    from lmscli.commands.shared.estimators.observed import observed_values
    from lmscli.commands.shared.models.observation import refuse_impossible_variables
    from lmscli.commands.shared.models.second_opinion import MmseOpinion

    at, terms, observed = options.at, estimation.terms, None
    if at and "=" not in at.text and all(isinstance(term, Name) for term in terms):
        observed = read_vector(at, len(terms), f"of {', '.join(estimation.observations)}").entries()
    elif at:
        values = observed_values(at, estimation.variables, may_be_bare=False)
        if not all(isinstance(term, Name) for term in terms):
            refuse_impossible_variables(estimation, values)
        observed = [evaluate(term, values) for term in terms]
    if at and observed:
        if not all(value.is_real() for value in observed):
            raise at.error("A model's values are real.")
        if clash := {name for value in observed for name in value.symbols} & estimation.means.model.values.keys():
            raise at.error(f"{min(clash)} is a variable of the model, not a value.", "Give a number, or a new symbol.")
    report = MmseReport(estimation, observed)
    report.second_opinion = MmseOpinion(report, _targets(options))
    return report


def expect_report(options: "Expect") -> Report:
    model = options.need("model", 'the variables and their laws, as in "X ~ Uniform(0,1); Y ~ Uniform(0, X)"')
    options.need("of", 'what to find, such as "E[X*Y]" or "P(X > 1)"')
    current().begin_symbolic()
    from lmscli.commands.shared.models.expectations import expectation_report
    from lmscli.commands.shared.models.queries import named_query
    from lmscli.commands.shared.models.reading import read_means, read_queries
    from lmscli.commands.shared.models.second_opinion import ExpectOpinion

    means, queries = read_means(model), read_queries(options.of)
    report = expectation_report(means, queries)
    report.named = partial(named_query, means.model)
    report.second_opinion = ExpectOpinion(report, means.model, queries)
    return report
