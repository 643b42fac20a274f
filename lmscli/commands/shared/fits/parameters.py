"""The solution of a linear fit and, for points or a table, its equation in the user's own names."""

from collections.abc import Callable
from typing import Any

from lmscli.algebra.matrix import Matrix, ones
from lmscli.algebra.scalar import ONE, ZERO
from lmscli.inputs.terms import Columns, LinearModel, label_of
from lmscli.report.combination import Combination
from lmscli.report.entries import Lookup, Report, Statement, Value, absent, as_matrix
from lmscli.solver.least_squares import Fit
from lmscli.solver.normal import best_solution

_HEADLINE_TERMS = 12
_ANOTHER = "It is one of the many solutions, though not the minimum-norm one."


def add_solution(
    report: Report,
    model: LinearModel,
    columns: Columns | None,
    solution: Matrix,
    *,
    is_best: Callable[[Matrix], bool],
    directions: Callable[[], Matrix],
    appraise: Callable[[Value], str],
    derive: Callable[[Lookup], Value] | None = None,
) -> None:
    """Add the keys `parameters`, `solution` and `equation` to a report.

    Another θ is a right answer if `is_best` says so, and all such lie along `directions`. `appraise` says what a wrong
    one costs.
    """

    def accepts(answer: Value) -> str | None:
        mine = as_matrix(answer)
        if mine.shape == solution.shape and is_best(mine):
            return _ANOTHER
        return None

    report.add("parameters", "parameters", lambda: model.parameters)
    details = {"accepts": accepts, "directions": directions, "appraise": appraise, "derive": derive}
    report.add("solution", "estimate", solution.entries, names=model.parameters, main=True, **details)
    _add_equation(report, model, columns)


def other_minimisers(fit: Callable[[], Fit]) -> dict[str, Any]:
    """Return the details of an entry that is a fit's solution, by which its other solutions are right too."""

    def accepts(answer: Value) -> str | None:
        mine = as_matrix(answer)
        return _ANOTHER if mine.shape == fit().solution.shape and fit().is_minimiser(mine) else None

    return {"accepts": accepts, "directions": lambda: fit().null_space}


def _add_equation(report: Report, model: LinearModel, columns: Columns | None) -> None:
    """Add the fitted equation. An answer for it is judged by the parameters that it stands for."""
    if not (model.response and columns):
        report.add("equation", "", absent("It is given for points and tables."), wanted=False)
        return
    solution, variables, response = report.entries["solution"], columns.names, label_of(model.response)
    report.variables = model.predictors(columns)

    def equation(values: Value) -> Combination:
        offset = [model.offset] if model.offset else []
        return Combination([*values, *[ONE] * len(offset)], [*model.terms, *offset], variables)

    def parameters_of(answer: Combination) -> Value:
        """Return the parameters that give this equation, or None if it does not have the model's form."""
        places = range(len(model.terms))
        base = Matrix.column(equation([ZERO for _ in places]).coefficients)
        units = [equation([ONE if other == place else ZERO for other in places]).coefficients for place in places]
        effects = Matrix.of(units).T - base @ ones(1, len(units))
        values = best_solution(effects, Matrix.column(answer.coefficients) - base)
        return values.entries() if (base + effects @ values).equals(Matrix.column(answer.coefficients)) else None

    def of_parameters(use: Callable[[Value], Value]) -> Callable[[Combination], Value]:
        return lambda answer: (values := parameters_of(answer)) and use(values)

    def nearest(parameters: Value) -> Value:
        from lmscli.grading.alternatives import nearest_to

        values = nearest_to(solution, parameters, report["solution"])
        return values and equation(values)

    accepts, appraise = solution.accepts, solution.appraise
    assert accepts and appraise
    report.add(
        "equation",
        "fitted equation",
        lambda: equation(report["solution"]),
        accepts=of_parameters(accepts),
        nearest=of_parameters(nearest),
        appraise=of_parameters(appraise),
        derive=lambda get: equation(get("solution")),
        subject=model.response,
    )
    report.headline = lambda: [Statement(response, report["equation"])] if len(model.terms) <= _HEADLINE_TERMS else []
