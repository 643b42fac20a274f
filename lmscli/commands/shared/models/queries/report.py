"""Describing the values of queries."""

from functools import partial

import sympy

from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.calculus.scalars import plain
from lmscli.commands.shared.models.functions import case_rows, compared
from lmscli.commands.shared.models.linear import constants_of
from lmscli.commands.shared.models.queries.identities import identities
from lmscli.commands.shared.models.queries.opinion import ExpectOpinion
from lmscli.commands.shared.models.queries.slips import slips
from lmscli.commands.shared.models.queries.solution import QuerySolution
from lmscli.commands.shared.models.queries.working import query_steps
from lmscli.probability.inference.distribution import Distribution
from lmscli.probability.inference.domains import Domain, domain_of
from lmscli.probability.inference.queries import JOINT, QueryAnswer
from lmscli.report.entries import Comparison, Report, Section
from lmscli.syntax.printing import to_text


def query_report(solution: QuerySolution) -> Report:
    """Describe the values under the key `values`, with their working, identities, slips and second opinion."""
    queries, nodes, values, functions = solution
    labels = [to_text(node) for node in nodes]

    def compare(answer: Scalar, truth: Scalar) -> Comparison:
        place = next((place for place, value in enumerate(values) if value is truth), 0)
        with current().aside():
            if (own := solution.of_own_value(place)) and own.distribution:
                return _compared_distribution(own.distribution, own.kind == "cdf", answer, truth)
            domain = _domain(functions[place])
            if any(own.kind == JOINT for own in functions[place]):
                domain = domain._replace(regions=[*domain.regions, ()]) if _has_case(answer, (0,)) else domain
                return compared(domain, answer, truth, sympy.S.Zero)
            return compared(domain, answer, truth)

    report = Report("Moments and probabilities")
    report.variables = queries.variables
    report.add(
        "values",
        labels[0] if len(labels) == 1 else "",
        lambda: values,
        names=labels,
        main=True,
        compare=compare if any(functions) or any(value.symbols for value in values) else None,
        cases=case_rows,
    )
    report.add("constants", "constant", lambda: constants_of(queries.model))
    report.sections = [Section("Values", ["values"]), Section("Model", ["constants"])]
    report.steps = partial(query_steps, queries)
    report.identities = partial(identities, solution, report)
    report.slips = partial(slips, solution)
    report.second_opinion = ExpectOpinion(report, solution)
    return report


def _compared_distribution(distribution: Distribution, is_cdf: bool, answer: Scalar, truth: Scalar) -> Comparison:
    """Compare an answer with a pdf, pmf or cdf: on the support, or everywhere if it gives values outside that."""
    law, given = distribution.law, distribution.given
    observed = [plain(own) for own in distribution.observed]
    regions = [region for region, _ in law.branches()]
    domain = Domain(regions) if distribution.has_numbers else domain_of(given, observed, regions)
    domain = domain._replace(names={**domain.names, distribution.name: law.symbol})
    if _has_case(answer, (0, 1) if is_cdf else (0,)):
        everywhere = [()] if distribution.has_numbers else domain_of(given, observed).regions
        domain = domain._replace(regions=[*domain.regions, *everywhere])
    return compared(domain, answer, truth, sympy.nan if is_cdf else sympy.S.Zero)


def _has_case(answer: Scalar, values: tuple[int, ...]) -> bool:
    return any(value in values for own in answer.expr().atoms(sympy.Piecewise) for value, _ in own.args)


def _domain(functions: list[QueryAnswer]) -> Domain:
    """Return the observed values at which all the conditional means in a query are defined."""
    domains = [
        domain_of(each.conditioning, [plain(own) for own in each.shown]) for each in functions if each.conditioning
    ]
    if len(domains) < 2 or all(domain == domains[0] for domain in domains):
        return domains[0] if domains else Domain()
    model = functions[0].conditioning.model  # type: ignore[union-attr]
    names = {name: model.values[name] for domain in domains for name in domain.names}
    return Domain([model.support(*names.values())], names)
