"""The fitted equation of points or a table, in the user's own names."""

from lmscli.algebra.scalar import ONE
from lmscli.errors import NoAnswer
from lmscli.inputs.designs import Design
from lmscli.inputs.terms import label_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Report, Statement, Value, absent

_HEADLINE_TERMS = 12


def add_equation(report: Report, design: Design) -> None:
    """The report must have its `solution`, by which an answer for the equation is judged."""
    model, solution = design.model, report.entries["solution"]
    if not (model.response and design.columns):
        report.add("equation", "", absent("It is given for points and tables."), wanted=False)
        return
    variables, response = design.columns.names, label_of(model.response)
    report.variables = model.predictors(design.columns)

    def equation(values: Value) -> Combination:
        offset = [model.offset] if model.offset else []
        return Combination([*values, *[ONE] * len(offset)], [*model.terms, *offset], variables)

    def parameters_of(answer: Combination) -> Value:
        values = [answer.coefficient(term) for term in model.terms]
        if any(not a.equals(b) for a, b in zip(equation(values).coefficients, answer.coefficients, strict=True)):
            raise NoAnswer("The equation does not give the parameters.")
        return values

    accepts, appraise = solution.accepts, solution.appraise
    assert accepts and appraise
    report.add(
        "equation",
        "fitted equation",
        lambda: equation(report["solution"]),
        accepts=lambda answer: accepts(parameters_of(answer)),
        appraise=lambda answer: appraise(parameters_of(answer)),
        derive=lambda get: equation(get("solution")),
        subject=model.response,
    )
    report.headline = lambda: [Statement(response, report["equation"])] * (len(model.terms) <= _HEADLINE_TERMS)
