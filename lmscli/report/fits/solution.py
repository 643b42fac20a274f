"""The solution of a linear fit and, for points or a table, its equation in the user's own names."""

from collections.abc import Callable

from lmscli.algebra.matrix import Matrix
from lmscli.algebra.scalar import ONE
from lmscli.errors import NoAnswer
from lmscli.inputs.terms import Columns, Model, label_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Lookup, Report, Statement, Value, absent, as_matrix

_HEADLINE_TERMS = 12


def add_solution(
    report: Report,
    model: Model,
    columns: Columns | None,
    solution: Matrix,
    *,
    is_best: Callable[[Matrix], bool],
    directions: Callable[[], Matrix],
    appraise: Callable[[Value], str],
    derive: Callable[[Lookup], Value] | None = None,
) -> None:
    """Adds `parameters`, `solution` and `equation`. Any other θ that `is_best` lies along `directions`."""

    def accepts(answer: Value) -> str | None:
        mine = as_matrix(answer)
        if mine.shape == solution.shape and is_best(mine):
            return "It is one of the many solutions, though not the minimum-norm one."
        return None

    report.add("parameters", "parameters", lambda: model.parameters)
    details = {"accepts": accepts, "directions": directions, "appraise": appraise, "derive": derive}
    report.add("solution", "estimate", solution.entries, names=model.parameters, main=True, **details)
    _add_equation(report, model, columns)


def _add_equation(report: Report, model: Model, columns: Columns | None) -> None:
    """An answer for the equation is judged by the solution that it stands for."""
    if not (model.response and columns):
        report.add("equation", "", absent("It is given for points and tables."), wanted=False)
        return
    solution, variables, response = report.entries["solution"], columns.names, label_of(model.response)
    report.variables = model.predictors(columns)

    def equation(values: Value) -> Combination:
        offset = [model.offset] if model.offset else []
        return Combination([*values, *[ONE] * len(offset)], [*model.terms, *offset], variables)

    def parameters_of(answer: Combination) -> Value:
        """Only if the answer has the model's form: no other constant, and the same offset."""
        values = [answer.coefficient(term) for term in model.terms]
        if any(not a.equals(b) for a, b in zip(equation(values).coefficients, answer.coefficients, strict=True)):
            raise NoAnswer("The equation does not give the parameters.")
        return values

    def nearest(answer: Combination) -> Value:
        from lmscli.report.alternatives import nearest_to

        values = nearest_to(solution, parameters_of(answer), report["solution"])
        return values and equation(values)

    accepts, appraise = solution.accepts, solution.appraise
    assert accepts and appraise
    report.add(
        "equation",
        "fitted equation",
        lambda: equation(report["solution"]),
        accepts=lambda answer: accepts(parameters_of(answer)),
        nearest=nearest,
        appraise=lambda answer: appraise(parameters_of(answer)),
        derive=lambda get: equation(get("solution")),
        subject=model.response,
    )
    report.headline = lambda: [Statement(response, report["equation"])] * (len(model.terms) <= _HEADLINE_TERMS)
