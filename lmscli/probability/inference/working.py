"""The working behind a model's constants and moments, from the records of their computation."""

from collections.abc import Iterable, Iterator, Sequence

import sympy

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.symbolic import expression_text
from lmscli.calculus.atoms import INFINITY, Expr, Open, Stepped, variables_in
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.branches import Branch
from lmscli.calculus.regions.constraints import Region, between, joined
from lmscli.calculus.scalars import Shown, as_scalar, is_numeric, piecewise, plain
from lmscli.calculus.simplification.simplify import simplified
from lmscli.calculus.simplification.wording import condition
from lmscli.errors import NoAnswer
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.inference.iterated import Derivation
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import TableLaw
from lmscli.solver.steps import Factor, Limits, Line, Part, Step, step

MOST_LINES = 24
MOST_TERMS = 12  # of a sum that is written out
_MOST_INTEGRALS = 6


def text_of(expr: Expr, shown: Shown | None = None) -> str:
    """Return an expression as text, with ∞ for an infinite limit."""
    return {INFINITY: "∞", -INFINITY: "−∞"}.get(expr) or expression_text(plain(expr, shown))


def range_text(region: Region, shown: Shown | None = None) -> str:
    """Return a region as a condition in text, which is empty if the region is everything."""
    return expression_text(plain(condition(region), shown)) if region else ""


def value_part(expr: Expr, shown: Shown | None = None, region: Region = ()) -> Scalar | str:
    """Return a value for a line of working, written as suits its region, or a few words on why it has none."""
    if expr.has(Open) and not simplified(expr).has(Open):
        expr = simplified(expr)
    try:
        if (ranges := tuple(part for part in region if variables_in(part.expr))) and not expr.has(Stepped):
            return piecewise([Branch(ranges, expr)], shown)
        return as_scalar(expr, shown)
    except NoAnswer:
        return "(no closed form)" if is_numeric(expr) else "(left open)"


def factor_part(expr: Expr, shown: Shown | None = None, region: Region = ()) -> Part:
    """Return a value for a line of working, to be bracketed where it is a factor."""
    value = value_part(expr, shown, region)
    return value if isinstance(value, str) else Factor(value)


def joined_parts(groups: Iterable[Sequence[Part]], joint: str) -> Line:
    """Join groups of parts into one line, with a sign between the groups."""
    return tuple(part for group in groups for part in (joint, *group))[1:]


def limits_of(own: Expr, low: Expr, high: Expr, shown: Shown | None = None) -> Limits:
    """Return the sign of a sum over an integer variable, or of an integral over any other, with its limits."""
    if own.is_integer:
        return Limits("Σ", f"{text_of(own, shown)} = {text_of(low, shown)}", text_of(high, shown))
    return Limits("∫", text_of(low, shown), text_of(high, shown))


def integrals_of(pieces: Sequence[Piece], shown: Shown | None = None, factor: Expr = sympy.S.One) -> Line:
    """Write out `∫∫ … + ∫∫ … = a + b = `, or as much of that as is short enough to read."""
    pieces = sorted(pieces, key=_leftmost)
    written = [each for piece in pieces for each in piece.written]
    if not written or len(written) > _MOST_INTEGRALS or not all(piece.written for piece in pieces):
        return ()
    groups = []
    for integrand, limits in written:
        signs = [limits_of(own, low, high, shown) for own, low, high in reversed(limits)]
        steps = "".join(f" d{text_of(own, shown)}" for own, _, _ in limits if not own.is_integer)
        body = scalar(plain(factor * integrand, shown)) if not is_numeric(integrand) else "(…)"
        if integrand.has(sympy.polygamma) and not is_numeric(integrand):
            body = value_part(
                factor * integrand, shown, joined(*(between(low, own, high) for own, low, high in limits))
            )
        is_sum = (factor * integrand).is_Add and isinstance(body, Scalar)
        groups.append(
            (*signs, Factor(body) if is_sum and isinstance(body, Scalar) else body, *([steps] if steps else []))
        )
    line = (*joined_parts(groups, " + "), " = ")
    if len(pieces) > 1 and not any(piece.region for piece in pieces):
        line += (*joined_parts([[_term(factor * piece.weight, shown)] for piece in pieces], " + "), " = ")
    return line


def _leftmost(piece: Piece) -> float:
    low = piece.written[0].limits[-1][1] if piece.written else INFINITY
    return float(low) if low.is_number else 0.0


def _term(expr: Expr, shown: Shown | None) -> Part:
    simplest = simplified(expr)
    return (
        factor_part(expr, shown) if simplest.is_Add or simplest.could_extract_minus_sign() else value_part(expr, shown)
    )


def limited(text: str, lines: Iterable[Line]) -> Iterator[Step]:
    """Yield a step with its first lines, or nothing if it has no lines."""
    found: list[Line] = []
    for line in lines:
        if len(found) == MOST_LINES:
            text += f" The first {MOST_LINES} are shown."
            break
        found.append(line)
    if found:
        yield step(text, *found)


def constant_steps(model: Model) -> Iterator[Step]:
    """Yield the working for each normalising constant."""
    for name, pieces, total in model.normalisations:
        constant = next(free for free in total.free_symbols if free.name == name)
        scale = total.as_independent(constant, as_Add=False)[1]
        yield step(
            f"The total probability is 1, which fixes {name}.",
            ("1 = ", *integrals_of(pieces, factor=scale), value_part(total)),
            (f"{name} = ", value_part(model.constants[name])),
        )


def mean_steps(means: Expectations) -> Iterator[Step]:
    """Yield the working for each raw moment that has been found."""
    found = list(means.derivations.items())
    tables = [own.last for _, own in found if own.last and isinstance(own.last.law, TableLaw)]
    yield from limited(
        "Add up the rows and the columns of the table, for each variable's own probabilities.",
        (line for draw in dict.fromkeys(tables) if len(draw.variables) > 1 for line in _marginal_lines(draw)),
    )
    ways = {
        "as sums of value times probability": bool(tables),
        "by integrating or summing over the joint law": any(own.pieces for _, own in found),
        "from the families' own moments": any(
            own.last and not own.last.parents and own.last not in tables for _, own in found
        ),
        "by iterated expectation": any(own.last and own.last.parents for _, own in found),
        "by independence": any(own.factors for _, own in found),
    }
    text = f"Find the raw moments, {', '.join(way for way, is_used in ways.items() if is_used)}."
    yield from limited(text, (_derivation_line(*each) for each in found))


def _marginal(draw: Draw, variables: Sequence[Expr]) -> dict[tuple[Expr, ...], list[Expr]]:
    """Return the probabilities in a table's rows, gathered by the values of some of its variables."""
    assert isinstance(draw.law, TableLaw)
    found: dict[tuple[Expr, ...], list[Expr]] = {}
    for values, probability in draw.law.rows:
        found.setdefault(tuple(values[draw.variables.index(own)] for own in variables), []).append(probability)
    return found


def _marginal_lines(draw: Draw) -> Iterator[Line]:
    for own in draw.variables:
        for (value,), terms in _marginal(draw, [own]).items():
            written = joined_parts(([_term(term, None)] for term in terms), " + ")
            middle = (*written, " = ") if 1 < len(terms) <= MOST_TERMS else ()
            yield (f"P({own.name} = {text_of(value)}) = ", *middle, value_part(sympy.Add(*terms)))


def _table_sum(product: Expr, draw: Draw) -> Line:
    """Write out the mean of a product of powers of a table's variables. Of a joint table, zero terms are left out."""
    powers = product.as_powers_dict()
    variables, terms = [own for own in draw.variables if own in powers], list[Line]()
    for values, chances in _marginal(draw, variables).items():
        chance = sympy.Add(*chances)
        if len(variables) == 1 or 0 not in (*values, chance):
            marks = ({1: "", 2: "²", 3: "³"}.get(powers[own], f"^{powers[own]}") for own in variables)
            factors = ((factor_part(value), mark) for value, mark in zip(values, marks, strict=True))
            terms.append(joined_parts([*factors, (factor_part(chance),)], "·"))
    if len(terms) > MOST_TERMS:
        terms = [*terms[:3], ("…",), terms[-1]]
    return (*joined_parts(terms, " + "), " = ") if terms else ()


def _mean_text(product: Expr) -> str:
    """Write the mean of a product, as a probability if the product is an indicator."""
    parts = [plain(part) for part in sympy.Mul.make_args(product)]
    if all(part.is_Piecewise and [value for value, _ in part.args] == [1, 0] for part in parts):
        return f"P({', '.join(expression_text(part.args[0].cond) for part in parts)})"
    return f"E[{text_of(product)}]"


def _derivation_line(product: Expr, derivation: Derivation) -> Line:
    value, last, inner, factors, pieces = derivation
    middle: Line = integrals_of(pieces)
    if last and isinstance(last.law, TableLaw) and not last.parents and product.free_symbols <= set(last.variables):
        middle = _table_sum(product, last)
    elif factors:
        middle = ("·".join(map(_mean_text, factors)), " = ")
    elif inner is not None and inner != simplified(value) and not inner.has(Open) and (last is None or last.parents):
        rest, own = product.as_independent(*last.variables, as_Add=False) if last else (1, product)
        if last:
            given = ", ".join(sorted(parent.name for parent in last.parents))
            middle = (f"E[{'' if rest == 1 else text_of(rest) + '·'}E[{text_of(own)} | {given}]] = ",)
        middle += (f"E[{text_of(inner)}] = ",)
    return (f"{_mean_text(product)} = ", *middle, value_part(value))


def central_steps(means: Expectations, targets: dict[str, Expr], observed: dict[str, Expr]) -> Iterator[Step]:
    """Yield the working for the means of the named quantities, and for each covariance from its raw moment."""
    everything = targets | observed

    def bracketed(name: str) -> str:
        return name if name.isalnum() else f"({name})"

    def mean_lines() -> Iterator[Line]:
        for name, expr in everything.items():
            if not expr.is_Symbol:
                own = f"E[{text_of(expr)}] = " if text_of(expr) != name else ""
                yield (f"E[{name}] = {own}", value_part(means.mean(expr)))

    def covariance_lines() -> Iterator[Line]:
        names = [*observed, *(name for name in targets if name not in observed)]
        for place, first in enumerate(names):
            for second in names[: place + 1]:
                a, b = everything[first], everything[second]
                try:
                    raw, left, right = means.mean(a * b), means.mean(a), means.mean(b)
                except NoAnswer:
                    continue
                if first == second:
                    formula = f"var({first}) = E[{bracketed(first)}²] − E[{first}]² = "
                    taken: Line = (factor_part(left), "²")
                else:
                    both = f"{bracketed(first)}·{bracketed(second)}"
                    formula = f"cov({first}, {second}) = E[{both}] − E[{first}]·E[{second}] = "
                    taken = (factor_part(left), "·", factor_part(right))
                yield (formula, value_part(raw), " − ", *taken, " = ", value_part(raw - left * right))

    yield from limited("The mean is linear.", mean_lines())
    yield from limited("Take the means out of the raw moments.", covariance_lines())
