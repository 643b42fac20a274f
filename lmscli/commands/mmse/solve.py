"""The options of `mmse`, into its solution."""

from lmscli.commands.mmse.options import Mmse
from lmscli.commands.shared.models.stating import stated_estimation
from lmscli.inputs.values import read_vector
from lmscli.report.entries import Report
from lmscli.syntax.tree import Name


def solve(options: Mmse) -> Report:
    estimation = stated_estimation(options)
    from lmscli.algebra.evaluate import evaluate
    from lmscli.commands.mmse.opinion import MmseOpinion
    from lmscli.commands.mmse.report import MmseReport
    from lmscli.commands.shared.estimators.observed import observed_values
    from lmscli.commands.shared.models.observation import refuse_impossible_variables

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
    report.second_opinion = MmseOpinion(report, estimation.target_terms)
    return report
