"""Checking that a density, a mass function or a table is nonnegative with a total of 1, and finding its constant."""

from itertools import pairwise

import sympy

from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import assumed, current
from lmscli.calculus.atoms import (
    ONE,
    ZERO,
    Diverges,
    Expr,
    Pending,
    by_name,
    is_integer_valued,
    take_as_integer,
    variable,
    variables_in,
)
from lmscli.calculus.expansion import cancels, linear_parts, reduced
from lmscli.calculus.measure import integrated
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.branches import Branch, branches_of, summed_layers
from lmscli.calculus.regions.cells import assume, implies, rule_out, shadows
from lmscli.calculus.regions.constraints import Region, is_linear, number_sign, positive, symbols_of
from lmscli.calculus.regions.switches import Choose, IsNonnegative, IsPositive, comparison, indicator
from lmscli.calculus.scalars import in_words, is_numeric
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import InputError, NotFound, Span
from lmscli.probability.model.joint import Draw, Model, Normalisation
from lmscli.probability.model.laws import Density, TableLaw
from lmscli.probability.model.translation import Demand, Translator
from lmscli.probability.model.validity import holds, meet_demands
from lmscli.syntax.tree import Call, Name, Node, Operation, names_in


def draw_density(model: Model, names: list[str], call: Call) -> None:
    """Add variables with a Density or Mass to the model, solving for a constant that only scales it.

    Raises InputError if the region is empty, the formula is negative, or the total is not 1.
    """
    kind, earlier = call.function, set(model.parameters)
    variables = tuple(variable(name, kind == "Mass") for name in names)
    local = dict(zip(names, variables, strict=True))
    first, *conditions = call.arguments
    if isinstance(first, Operation) and first.operator in ("and", "or", "<", "<=", ">", ">=", "=", ":"):
        hint = f"Write {kind}(c*{names[0]}, 0 <= {names[0]} <= 2)."
        raise InputError(f"{kind} takes its formula first, and then the region.", hint, first.span)
    translator = Translator(model, local)
    inside = sympy.Mul(*map(translator.event, conditions))
    inside *= _where_defined(translator.demands, inside)
    translator.demands.clear()
    formula = translator.value(first)
    _refuse_twins(formula * inside, names, earlier, call)

    if kind == "Mass":
        _take_ends_as_integers(inside)
        _take_populations_as_integers(formula)
    context = model.support(formula, inside)
    model.add(Draw.of(variables, Density(variables, ONE, inside)))
    model.draws[-1] = model.draws[-1]._replace(parents=Draw.of(variables, Density(variables, formula, inside)).parents)
    if not (outcomes := model.outcomes(ONE, variables)):
        hint = "Check the inequalities."
        if "=" in map(_operator, conditions):
            hint += " An equality has probability zero in a Density: use Mass."
        raise InputError(f"The region of this {kind} is empty.", hint, call.span)
    _require_room(outcomes)
    _refuse_shared_range(model, translator, conditions, names)
    meet_demands(model, translator.demands)

    constant, shape, power = _scale_of(formula, earlier | {free.name for free in inside.free_symbols}, call.span)
    sides = (1,) if constant is None else (1, -1)
    is_negative = not any(holds(model, side * shape, ">=", ONE, call.span) for side in sides)
    what = "density" if kind == "Density" else "mass"
    if is_negative and shape.free_symbols == variables_in(shape):
        raise InputError(f"This {what} is negative in part of its region.", span=first.span)
    try:
        pieces = integrated(piece.within(context) for piece in Density(variables, shape, inside).pieces(variables))
    except Diverges:
        hint = "Bound each variable, or make the formula decay."
        raise InputError(f"The total of this {kind} is infinite.", hint, call.span) from None
    factor = _scaling(model, pieces, context, constant, power, kind, call.span)
    if is_negative:
        message = f"No values of its symbols were found that keep this {what} from being negative."
        raise InputError(message, "Bound them with --assume, or give them values with --set.", first.span)
    model.draws[-1] = model.draws[-1]._replace(law=Density(variables, factor * shape, inside))
    model.values |= local


def _require_room(outcomes: list[Piece]) -> None:
    """Assume what the parameters need for the region not to be empty, such as a < b for a < X < b.

    This comes first, or an empty region could be taken as the cure for a negative formula.
    """
    shared = [part for part in outcomes[0].region if all(part in piece.region for piece in outcomes)]
    symbols = symbols_of(region := tuple(filter(is_linear, shared)))
    if (hidden := set(filter(variables_in, symbols))) != symbols:
        first, *others = list(shadows(region, hidden)) or [()]
        for part in first:
            if all(implies(other, part) for other in others):
                assume(part)


def _where_defined(demands: list[Demand], inside: Expr) -> Expr:
    """Return the indicator of where the region's boundaries have values: Y < √(1 − X²) bounds X too."""
    found, certain = ONE, {ONE, *sympy.Mul.make_args(inside)}
    for expr, relation, guard, _, _ in demands:
        if relation != "!=" and variables_in(expr):
            is_always = certain.issuperset(sympy.Mul.make_args(guard))
            found *= Choose(ONE if is_always else guard, comparison(relation, expr, ZERO), ONE)
    return found


def _refuse_shared_range(model: Model, translator: Translator, conditions: list[Node], names: list[str]) -> None:
    """Refuse 0 < X, Y < 1 where it could be either a square or two separate bounds."""
    for pair in pairwise(conditions):
        match pair:
            case (
                Operation("<" | "<=" as above, (low, Name(first))),
                Operation("<" | "<=" as below, (Name(second), high)),
            ) if first != second and {first, second} <= set(names):
                start, end = translator.value(low), translator.value(high)
                if variables_in(start) or variables_in(end) or (end - start).is_nonpositive:
                    continue
                outside = IsPositive(translator.names[first] - end), IsPositive(start - translator.names[second])
                if all(map(model.outcomes, outside)):
                    a, b = low.span.text, high.span.text
                    both = ", ".join(f"{a} {above} {name} {below} {b}" for name in (first, second))
                    apart = f"{first} {above.replace('<', '>')} {a}, {second} {below} {b}"
                    hint = f"Write {both} to bound both, or {apart} for one bound each."
                    raise InputError("This range can be read in two ways.", hint, low.span.through(high.span))


def _take_ends_as_integers(inside: Expr) -> None:
    """Assume that each symbol which bounds an integer variable, as n does in 1 ≤ K ≤ n, is an integer."""
    for event in inside.atoms(IsNonnegative, IsPositive):
        (gap,) = event.args
        for own in by_name(gap.free_symbols - variables_in(gap)):
            if gap.diff(own).is_Integer and not is_integer_valued(own):
                take_as_integer(own)


def _take_populations_as_integers(formula: Expr) -> None:
    """Assume that M is an integer in binomial(M − 10, K), where it counts what is chosen from."""
    for top in (own.args[0] for own in formula.atoms(sympy.binomial) if not variables_in(own.args[0])):
        if (own := top.as_coeff_Add()[1]).is_Symbol and not is_integer_valued(own):
            take_as_integer(own)


def _operator(node: object) -> str:
    return getattr(node, "operator", "")


def _refuse_twins(expr: Expr, names: list[str], earlier: set[str], call: Call) -> None:
    """Refuse a symbol that differs from a variable only by its capitals, for it would be solved for as a constant."""
    symbols = {free.name for free in expr.free_symbols - variables_in(expr)} - earlier
    bounding = {word for argument in call.arguments[1:] for word in names_in(argument)}
    for name in names:
        for word in sorted(symbols):
            if word.casefold() == name.casefold() and not {word, name} <= bounding:
                raise InputError(f"{word} is not the variable {name}: capitals matter.", f"Write {name}.", call.span)


def normalised_table(model: Model, table: TableLaw, earlier: set[str], where: Span) -> TableLaw:
    """Return the table with its constant solved for. Raises InputError if its total cannot be 1."""
    weights = sympy.Add(*(probability * sympy.Dummy() for _, probability in table.rows))
    taken = {free.name for values, _ in table.rows for value in values for free in value.free_symbols}
    constant, _, power = _scale_of(weights, earlier | taken, where, weights.atoms(sympy.Dummy))
    rows = [(values, p if constant is None else p.xreplace({constant: ONE})) for values, p in table.rows]
    total = sympy.Add(*(probability for _, probability in rows))
    factor = _scaling(model, [Piece(total)], model.support(total), constant, power, "Table", where)
    return TableLaw(tuple((values, factor * probability) for values, probability in rows))


def _scale_of(formula: Expr, taken: set[str], where: Span, ignored: set[Expr] | None = None) -> tuple[Expr, Expr, Expr]:
    """Return (c, f, p) with formula = cᵖ·f for a new symbol c, which is None if no symbol only scales the formula."""
    found = []
    for candidate in by_name(formula.free_symbols - variables_in(formula) - (ignored or set())):
        if candidate.name not in taken:
            values = [value for _, value in branches_of(formula) if value != 0]
            powers = {reduced(candidate * value.diff(candidate) / value) for value in values}
            is_in_condition = any(candidate in symbols_of(region) for region, _ in branches_of(formula))
            if len(powers) == 1 and (power := powers.pop()).is_Rational and power != 0 and not is_in_condition:
                found.append((candidate, formula.xreplace({candidate: ONE}), power))
    if len(found) > 1:
        names = " and ".join(candidate.name for candidate, _, _ in found)
        raise InputError(f"Both {names} only scale this, so neither can be found.", "Keep one, or use --set.", where)
    return found[0] if found else (None, formula, ONE)


def _scaling(
    model: Model, pieces: list[Piece], context: Region, constant: Expr, power: Expr, kind: str, where: Span
) -> Expr:
    """Return the factor that makes the total 1, and record the constant's value. With no constant the factor is 1."""
    layers = [Branch(tuple(part for part in piece.region if part not in context), piece.weight) for piece in pieces]
    totals = []
    for region, value in branches_of(summed_layers(layers), context):
        region, value = tuple(part for part in region if not implies(context, part)), simplified(value, region)
        is_wrong = value == 0 if constant is not None else not _is_one(value)
        if not is_wrong:
            totals.append(Branch(region, value))
        elif not region or not all(rule_out(piece.region) for piece in model.outcomes(indicator(region))):
            raise _wrong_total(value, kind, where)
    if not totals:
        raise _wrong_total(ZERO, kind, where)
    if constant is None:
        return ONE
    total = totals[-1].value
    for region, value in reversed(totals[:-1]):
        total = Choose(indicator(region), value, total)
    if is_numeric(total) and not total.free_symbols and not number_sign(total):
        raise _wrong_total(ZERO, kind, where)
    if power.p % 2 == 0 or power.q > 1:
        current().note(f"{constant.name} is taken as positive.")
    value = simplified(total ** (-1 / power), context)
    for fact, signs in assumed().facts:
        if constant in fact.free_symbols:
            current().assumptions = assumed().without([fact])
            allowed = {frozenset({1}): ">", frozenset({0, 1}): ">=", frozenset({-1, 1}): "!="}
            side = 1 if signs in allowed else -1
            relation = allowed.get(frozenset(side * sign for sign in signs), ">=")
            if not holds(model, side * fact.xreplace({constant: value}), relation, ONE, where):
                raise InputError(f"{constant.name} is {in_words(value)}, which breaks a condition on it.", span=where)
    model.constants[constant.name] = value
    model.parameters.discard(constant.name)
    model.normalisations.append(Normalisation(constant.name, pieces, constant**power * total))
    current().symbols.discard(constant.name)
    current().assumable.add(constant.name)
    return simplified(1 / total, context)


def _is_one(total: Expr) -> bool:
    if total.has(Pending) and total.free_symbols:
        raise NotFound("The total of a density has no closed form, so it cannot be shown to be 1.", "Use --set.")
    if not total.free_symbols:
        return number_sign(total - 1) == 0
    return cancels(total - 1) or scalar(total - 1).is_zero() or _is_one_if_positive(total)


def _is_one_if_positive(total: Expr) -> bool:
    """Return whether the total is 1 once the symbols under an absolute value are positive, and if so assume that."""
    sizes = {own: own.args[0] for own in total.atoms(sympy.Abs) if own.args[0].is_Symbol and not variables_in(own)}
    return bool(sizes) and cancels(total.xreplace(sizes) - 1) and all(assume(positive(own)) for own in sizes.values())


def _wrong_total(total: Expr, kind: str, where: Span) -> InputError:
    what = "The probabilities add up to" if kind != "Density" else "This density integrates to"
    hint = "Multiply it by a new symbol, such as c, to have the constant found." if total != 0 else ""
    parameters = by_name(total.free_symbols - variables_in(total))
    if parameters and not variables_in(total) and (line := linear_parts(total, parameters[0])):
        root = reduced((1 - line[1]) / line[0])
        text = in_words(root).partition(" ≈")[0].replace(" ", "")
        setting = f"{parameters[0].name}={text}"
        hint = f"It is 1 with --set {setting}." if root.is_number else f'It is 1 with --set "{setting}".'
    elif kind == "Table" and not parameters:
        hint = "Check the entries, or multiply each by a new symbol, such as c, to have them scaled."
    return InputError(f"{what} {in_words(total)}, not 1.", hint, where)
