"""Adding the variables of one `~` statement to a model."""

import re
from collections.abc import Callable, Mapping

import sympy

from lmscli.algebra.scope import current
from lmscli.calculus.atoms import ONE, ZERO, Expr, Open, variable, variables_in
from lmscli.calculus.expansion import cancels, expand_in, reduced
from lmscli.calculus.regions.cells import assume
from lmscli.calculus.regions.constraints import positive, span
from lmscli.errors import InputError, counted, suggestion
from lmscli.probability.model.arguments import entries_of, keyword_of, rows_of, value_of
from lmscli.probability.model.families import FAMILIES, Family, Normal
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import Elliptical, KnownByMoments, Law, TableLaw
from lmscli.probability.model.normalising import draw_density, normalised_table
from lmscli.probability.model.random_sums import RandomSum
from lmscli.probability.model.translation import Translator
from lmscli.probability.model.validity import holds, meet_requirements, relation_for
from lmscli.syntax.models import Drawing
from lmscli.syntax.tree import Call, Number, Operation


def draw(model: Model, statement: Drawing) -> None:
    """Add the statement's variables to the model. Raises InputError if its family or parameters are not valid."""
    names, call = [name.name for name in statement.names], statement.law
    if call.function in _JOINT:
        _JOINT[call.function](model, names, call)
        return
    law = _law(model, call)
    width = len(law.rows[0][0]) if isinstance(law, TableLaw) else 1
    if width not in (1, len(names)):
        message = f"Each entry has {width} values, for {counted(len(names), 'variable')}."
        raise InputError(message, "Name one variable for each value.", statement.span)
    variables = [variable(name, law.is_integer_valued) for name in names]
    for group in [tuple(variables)] if width > 1 else [(own,) for own in variables]:
        model.add(Draw.of(group, law))
    model.values |= dict(zip(names, variables, strict=True))


def _law(model: Model, call: Call) -> Law:
    law = _SPECIAL.get(call.function, _family)(model, call)
    meet_requirements(model, law, call.function, call.span)
    return law


def _family(model: Model, call: Call) -> Law:
    family = FAMILIES[call.function]
    usage = ", ".join(_spelled(spellings) for spellings in family.spellings)
    hint = f"Write {call.function}({usage})."
    if len(call.arguments) != len(family.spellings):
        wanted = counted(len(family.spellings), "parameter")
        raise InputError(f"{call.function} takes {wanted}, not {len(call.arguments)}.", hint, call.span)
    _refuse_unclear_parameters(family, call)
    found: dict[int, Expr] = {}
    for place, argument in enumerate(call.arguments):
        keyword, node = keyword_of(argument)
        if keyword:
            known = [word for spellings in family.spellings for word in spellings]
            if keyword not in known:
                message = f"{call.function} has no parameter {keyword}."
                raise InputError(message, f"{suggestion(keyword, known)} {hint}".strip(), argument.span)
            place = next(index for index, spellings in enumerate(family.spellings) if keyword in spellings)
        if place in found:
            raise InputError("This parameter is given twice.", hint, argument.span)
        value, spellings = value_of(model, node), family.spellings[place]
        kind = family.keyword_needs.get(keyword)
        if kind and not holds(model, value, relation_for(value, kind), ONE, node.span):
            words = "a positive" if kind == ">" else "a nonnegative"
            raise InputError(f"{call.function} needs {words} {keyword}.", span=argument.span)
        readings = {spellings[keyword](value)} if keyword else {convert(value) for convert in spellings.values()}
        if len(readings) > 1:
            options = " or ".join(f"{word}={node.span.text}" for word in list(spellings)[:2])
            raise InputError(
                f"Books disagree on what this parameter of {call.function} is.", f"Write {options}.", node.span
            )
        found[place] = readings.pop()
        if keyword == "var":
            _take_deviation_as_positive(value)
    return family(*(found[place] for place in sorted(found)))


def _refuse_unclear_parameters(family: type[Family], call: Call) -> None:
    """Refuse parameters with no keywords where books differ on their order, or on whether a scale is squared."""
    if any(keyword_of(argument)[0] for argument in call.arguments):
        return
    if not family.has_usual_order and len(set(call.arguments)) > 1:
        usage = ", ".join(f"{next(iter(spellings))}=…" for spellings in family.spellings)
        message = f"Books disagree on the order of the parameters of {call.function}."
        raise InputError(message, f"Write {call.function}({usage}).", call.span)
    match call:
        case Call("Rayleigh", (Operation("^", (base, Number("2"))) as square,)):
            hint = f"For the density x/σ²·exp(−x²/(2σ²)), give σ: scale={base.span.text} or scale={square.span.text}."
            raise InputError("This could be the scale of Rayleigh, or its square.", hint, square.span)


def _take_deviation_as_positive(variance: Expr) -> None:
    """Make σ > 0 a condition of the answer, if σ is the one symbol that is squared in a variance such as σ²/n."""
    powers = variance.as_powers_dict().items()
    squared = [base for base, power in powers if power == 2 and base.is_Symbol and not variables_in(base)]
    if len(squared) == 1:
        assume(positive(squared[0]))


def _spelled(spellings: Mapping[str, object]) -> str:
    first, *others = spellings
    rivals = [word for word in others if spellings[word] is not spellings[first]]
    return f"{first}=… or {rivals[0]}=…" if rivals else first


def _any(model: Model, call: Call) -> Law:
    hint = "Write Any(mean=0, var=1), and m3=…, m4=… for higher raw moments."
    raw: dict[int, Expr] = {}
    variance = None
    for argument in call.arguments:
        keyword, node = keyword_of(argument)
        order = {"mean": 1, "var": 2, "sd": 2}.get(keyword) or int((re.fullmatch(r"m([1-9]\d?)", keyword) or "00")[1])
        if not order:
            message = f"Any has no parameter {keyword}." if keyword else "Each parameter of Any needs its keyword."
            raise InputError(message, hint, argument.span)
        if order in raw or (order == 2 and variance is not None):
            raise InputError("This moment is given twice.", hint, argument.span)
        value = value_of(model, node)
        if keyword == "var":
            _take_deviation_as_positive(value)
        if keyword == "sd" and not holds(model, value, relation_for(value, "spread"), ONE, node.span):
            raise InputError("Any needs a nonnegative sd.", span=argument.span)
        if keyword in ("var", "sd"):
            variance = value**2 if keyword == "sd" else value
        else:
            raw[order] = value
    return KnownByMoments(raw, variance)


def _choice(model: Model, call: Call) -> Law:
    if any(isinstance(argument, Operation) and argument.operator == ":" for argument in call.arguments):
        raise InputError("The values of Choice are equally likely.", "For given probabilities use Table.", call.span)
    values = [tuple(value_of(model, entry) for entry in entries_of(argument)) for argument in call.arguments]
    if len(values) == 1 and len(values[0]) > 1:
        raise InputError("Choice takes its values one by one.", "Write Choice(1, 2, 3).", call.span)
    _same_width(values, call)
    return TableLaw(tuple((row, ONE * values.count(row) / len(values)) for row in dict.fromkeys(values)))


def _table(model: Model, call: Call) -> Law:
    earlier = set(model.parameters)
    rows: dict[tuple[Expr, ...], Expr] = {}
    for argument in call.arguments:
        if not (isinstance(argument, Operation) and argument.operator == ":"):
            raise InputError(
                "Each entry of a Table is value: probability.", "Write Table(0: 1/4, 1: 3/4).", argument.span
            )
        values = tuple(value_of(model, entry) for entry in entries_of(argument.operands[0]))
        if values in rows:
            raise InputError("This value is listed twice.", "Give it one probability.", argument.operands[0].span)
        rows[values] = value_of(model, argument.operands[1])
    _same_width(list(rows), call)
    return normalised_table(model, TableLaw(tuple(rows.items())), earlier, call.span)


def _same_width(values: list[tuple[Expr, ...]], call: Call) -> None:
    for row, argument in zip(values, call.arguments, strict=True):
        if len(row) != len(values[0]):
            message = f"This entry has {counted(len(row), 'value')}, and the first has {len(values[0])}."
            raise InputError(message, span=argument.span)


def _sum(model: Model, call: Call) -> Law:
    hint = "Write Sum(N, Exponential(rate=2)): a count, then the family of each term."
    summand = call.arguments[-1]
    if len(call.arguments) != 2 or not isinstance(summand, Call) or summand.function not in NAMES - _JOINT.keys():
        raise InputError("Sum takes a count and a family of one variable.", hint, call.span)
    count, law = value_of(model, call.arguments[0]), _law(model, summand)
    if isinstance(law, TableLaw) and len(law.rows[0][0]) > 1:
        raise InputError("Each term of a Sum is one number.", hint, summand.span)
    bound = variable("count′", integer=True)
    most = span((*model.support(count), positive(count + ONE / 2 - bound)), bound)[1]
    return RandomSum(count, law, most)


def _multinormal(model: Model, names: list[str], call: Call) -> None:
    """Draw jointly normal variables one at a time, each given those before it, by the factorisation Σ = L·D·Lᵀ."""
    hint = "Write MultiNormal([0, 0], [[2, 1], [1, 2]]): the means, then the covariance matrix."
    given = [keyword_of(argument) for argument in call.arguments]
    nodes = {keyword or default: node for (keyword, node), default in zip(given, ("mean", "cov"), strict=False)}
    if len(given) != 2 or nodes.keys() != {"mean", "cov"}:
        raise InputError("MultiNormal takes a vector of means and a covariance matrix.", hint, call.span)
    size = len(names)
    means, rest = [entry for row in rows_of(model, nodes["mean"]) for entry in row], rows_of(model, nodes["cov"])
    if len(means) != size:
        raise InputError(
            f"There are {counted(len(means), 'mean')} for {counted(size, 'variable')}.", hint, nodes["mean"].span
        )
    where = nodes["cov"].span
    if len(rest) != size or any(len(row) != size for row in rest):
        raise InputError(f"The covariance matrix of {counted(size, 'variable')} is {size}×{size}.", hint, where)
    if not all(cancels(rest[row][column] - rest[column][row]) for row in range(size) for column in range(row)):
        raise InputError("This covariance matrix is not symmetric.", span=where)
    for step in range(size):
        _take_deviation_as_positive(rest[step][step])
    for step, name in enumerate(names):
        pivot, below = reduced(rest[step][step]), [row for row in range(step + 1, size) if not cancels(rest[row][step])]
        if not holds(model, pivot, ">" if below else relation_for(pivot, "spread"), ONE, where):
            raise InputError("This covariance matrix is not positive semidefinite.", "No variables have it.", where)
        own = model.values[name] = variable(name) if pivot != 0 else means[step]
        if pivot != 0:
            model.add(Draw.of((own,), Normal(means[step], pivot)))
        for row in below:
            factor = reduced(rest[row][step] / pivot)
            means[row] = sympy.expand(means[row] + factor * (own - means[step]), deep=False)
            for column in below:
                rest[row][column] -= factor * rest[step][column]


def _elliptical(model: Model, names: list[str], call: Call) -> None:
    variables = tuple(map(variable, names))
    hint = "Write it as in Elliptical(2X^2 + Y^2 - 2X*Y)."
    form = Translator(model, dict(zip(names, variables, strict=True))).value(call.arguments[0])
    terms = expand_in(form, variables_in(form))
    is_quadratic = form.is_polynomial(*variables) and all(sympy.total_degree(term, *variables) <= 2 for term in terms)
    if len(call.arguments) > 1 or not is_quadratic or variables_in(form) != set(variables):
        raise InputError(f"Elliptical takes one quadratic form in {', '.join(names)} alone.", hint, call.span)
    matrix = sympy.hessian(form, variables) / 2
    if matrix[0, 0].is_negative:
        form, matrix = -form, -matrix
    for size in range(1, len(names) + 1):
        if not assume(positive(reduced(matrix[:size, :size].det()))):
            message = "The level sets of this form are not ellipses, so no function of it is a density."
            raise InputError(message, "The form must be positive definite.", call.span)
    shape = matrix.inv().applyfunc(reduced)
    slopes = sympy.Matrix([form.diff(own).xreplace(dict.fromkeys(variables, ZERO)) for own in variables])
    scale = Open(f"the spread of {', '.join(names)}, which depends on the function h", positive=True)
    law = Elliptical(tuple((-shape * slopes / 2).applyfunc(reduced)), tuple(map(tuple, shape.tolist())), scale)
    model.add(Draw.of(variables, law))
    model.values |= dict(zip(names, variables, strict=True))
    current().note("Elliptical: the moments that are used are taken to be finite.")


_SPECIAL: dict[str, Callable[[Model, Call], Law]] = {"Any": _any, "Choice": _choice, "Table": _table, "Sum": _sum}
_JOINT: dict[str, Callable[[Model, list[str], Call], None]] = {
    "Density": draw_density,
    "Mass": draw_density,
    "MultiNormal": _multinormal,
    "Elliptical": _elliptical,
}
NAMES = frozenset({*FAMILIES, *_SPECIAL, *_JOINT})
