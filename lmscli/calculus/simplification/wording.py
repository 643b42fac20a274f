"""The last touches before printing: which way round a factor is written, and what a condition is about."""

import random
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

import sympy

from lmscli.calculus.atoms import (
    ONE,
    ZERO,
    Atom,
    Expr,
    NumericRoot,
    Pending,
    Stepped,
    Subject,
    Unsolvable,
    by_name,
    is_continuous,
    variables_in,
)
from lmscli.calculus.expansion import expand_in, factored, linear_parts, reduced
from lmscli.calculus.regions.branches import Branch, merged, minimal
from lmscli.calculus.regions.cells import as_region, cases, easiest_first, is_possible, linked, sign_in
from lmscli.calculus.regions.constraints import (
    Constraint,
    Region,
    is_linear,
    joined,
    known_facts,
    number_sign,
    positive,
    symbols_of,
)
from lmscli.calculus.regions.points import points_in
from lmscli.calculus.regions.switches import in_sympy_terms
from lmscli.calculus.simplification.simplify import simplified

_LONG, _LONG_CONDITION, _HIGHEST_POWER, _MOST_SYMBOLS = 150, 40, 9, 3


def oriented(expr: Expr, region: Region) -> Expr:
    """Return the expression with each factor written so that it is positive: p/(2 − p), not −p/(p − 2)."""
    if expr.count_ops() > _LONG:
        return expr
    if expr.is_Add:
        return sympy.Add(*(oriented(term, region) for term in expr.args))
    factors: list[Expr] = []
    sign, either_way = ONE, []
    for factor in sympy.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_Integer:
            base = _with_one_logarithm(base)
            side = _usual_side(base, region)
            if side == -1:
                sign, base = sign * (-1) ** abs(power), -base
            if (
                power % 2
                and (side is None or base.free_symbols)
                and any(t.could_extract_minus_sign() for t in base.args)
            ):
                either_way.append((side is not None, len(factors)))
            factor = base**power
        factors.append(factor)
    if either_way and (sign * expr.as_coeff_Mul()[0]).is_negative:
        base, power = factors[place := min(either_way)[1]].as_base_exp()
        sign, factors[place] = -sign, (-base) ** power
    product = sympy.Mul(sign, *factors)
    return sympy.powsimp(product, combine="exp") if variables_in(expr) else product


def under_one_root(expr: Expr) -> Expr:
    """Return the expression with √(1 − x²) for √(1 − x)·√(1 + x), and likewise for other such pairs."""

    def joined(product: Expr) -> Expr:
        for power in (ONE / 2, -ONE / 2):
            roots = [part for part in product.args if part.is_Pow and part.base.is_Add and part.exp == power]
            if len(roots) == 2 and len(sympy.Add.make_args(both := sympy.expand(roots[0].base * roots[1].base))) == 2:
                return sympy.Mul(*(part for part in product.args if part not in roots), both**power)
        return product

    return expr.replace(lambda part: part.is_Mul, joined)


def with_root_of_pi(expr: Expr) -> Expr:
    """Write a normal density's √2/(2√π) as 1/√(2π). SymPy undoes this when it rebuilds the product, so it is last."""
    factors = list(sympy.Mul.make_args(expr))
    roots = [part for part in factors if part.is_Pow and part.base.is_Integer and part.exp == ONE / 2]
    if len(roots) != 1 or 1 / sympy.sqrt(sympy.pi) not in factors or (expr.as_coeff_Mul()[0].q % roots[0].base):
        return expr
    rest = expr * roots[0] * sympy.sqrt(sympy.pi)
    root = sympy.Pow(roots[0].base * sympy.pi, -ONE / 2, evaluate=False)
    return sympy.Mul(*(part for part in sympy.Mul.make_args(rest) if part != 1), root, evaluate=False)


def plainer(region: Region) -> Region:
    """Return the region with its curved constraints solved, or rid of the factors whose sign is fixed.

    For 0 < z < 1, the constraint (2z − 1)/(z − 1) ≥ 0 becomes z ≤ 1/2.
    """
    region = joined(map(_with_integer_bound, region))
    curved = tuple(part for part in region if not is_linear(part) and _is_plain(part.expr))
    linear = tuple(filter(is_linear, region))
    if len(curved) > 1 and (bounds := _as_bounds(curved, linear)) is not None:
        return joined((part for part in region if part not in curved), bounds)
    for constraint in curved:
        plain: Region = (_cleared(constraint, linear),)
        if not is_linear(plain[0]) and (bounds := _as_bounds(plain, linear)) is not None:
            plain = bounds
        region = joined(*(plain if own == constraint else [own] for own in region))
    return region


def _with_integer_bound(constraint: Constraint) -> Constraint:
    """Return a bound on an integer variable, such as K > 3/log(5/2), with an integer for its end: K ≥ 4."""
    expr, strict = constraint
    own, *others = expr.free_symbols or [ZERO]
    if others or not (own.is_Symbol and own.is_integer and _is_plain(expr) and (line := linear_parts(expr, own))):
        return constraint
    if line[0].is_Rational or not (side := number_sign(line[0])):
        return constraint
    rounded = Constraint.of(side * (own + line[1] / line[0]), strict)
    return rounded if (rounded.expr - side * own).is_Integer else constraint


def _is_plain(expr: Expr) -> bool:
    is_smooth = not expr.has(Pending, NumericRoot, Stepped, sympy.floor, sympy.ceiling, sympy.sin, sympy.cos)
    return is_smooth and expr.count_ops() <= _LONG_CONDITION


def _cleared(constraint: Constraint, linear: Region) -> Constraint:
    """Return a rational constraint as a polynomial one, if the linear constraints fix the signs of its divisors."""
    if not constraint.expr.is_rational_function():
        return constraint
    constant, parts = factored(constraint.expr)
    signed = [(part, power, sign_in(linear, part)) for part, power in parts]
    rest = constant * sympy.Mul(*((side or part) ** sympy.S(power) for part, power, side in signed))
    is_better = any(side for _, _, side in signed) and rest.is_polynomial()
    return Constraint.of(rest, constraint.strict) if is_better else constraint


def _as_bounds(curved: Region, linear: Region) -> Region | None:
    """Return linear constraints that mean the same as the curved ones wherever `linear` holds, or None."""
    if len(symbols := symbols_of(curved)) > _MOST_SYMBOLS:
        return None
    known, parts = joined(linear, filter(is_linear, known_facts())), joined(*map(_without_logarithms, curved))
    for own in easiest_first(curved, symbols):
        with suppress(Unsolvable):
            options = (as_region(case, own) for case in cases(joined(linked(known, {own}), parts), own))
            possible = [region for region in options if is_possible(joined(known, region))]
            if all(is_linear(part) and _is_plain(part.expr) for region in possible for part in region):
                union = merged([Branch(minimal(region), ONE) for region in possible])
                if len(union) == 1:
                    return union[0].region
    return None


def _without_logarithms(constraint: Constraint) -> Region:
    """Return log(a) − log(b) > 0 as a > 0, b > 0 and a/b > 1, and any other kind of constraint as it is."""
    found = _as_one_logarithm(constraint.expr)
    if not (found and found[0] == 0 and found[1].is_Rational):
        return (constraint,)
    domain = (positive(own.args[0]) for own in sympy.ordered(constraint.expr.atoms(sympy.log)))
    return *domain, Constraint.of(found[1] * (found[2] - 1), constraint.strict)


def _with_one_logarithm(expr: Expr) -> Expr:
    """Write a sum such as 3·log(2) + 3·log(5) as log(1000)."""
    parts = {term: term.as_coeff_Mul() for term in expr.args}
    found = {
        t: own.args[0] ** k
        for t, (k, own) in parts.items()
        if isinstance(own, sympy.log) and own.args[0].is_Integer and k.is_Integer and abs(k) < 9
    }
    return expr - sympy.Add(*found) + sympy.log(sympy.Mul(*found.values())) if len(found) > 1 else expr


def _usual_side(expr: Expr, region: Region) -> int | None:
    """Return the sign at a few points, or None if it varies. A wrong guess changes only the form."""
    points = islice(points_in(linked(region, expr.free_symbols), random.Random(0), 30, expr.free_symbols), 8)
    signs = {number_sign(expr.xreplace(point)) for point in points} - {0} if expr.free_symbols else {number_sign(expr)}
    return signs.pop() if len(signs) == 1 else None


def gathered(expr: Expr) -> Expr:
    """Return a sum over its common denominator: (X + 1)/12 for X/12 + 1/12.

    SymPy undoes this whenever it rebuilds the product, so it is done last.
    """
    if expr.is_Add and sum(not term.as_coeff_Mul()[0].is_Integer for term in expr.args) > 1:
        content, rest = expr.primitive()
        return sympy.Mul(content, rest, evaluate=False)
    return expr


def condition(region: Region, left_out: Collection[Constraint] = ()) -> Expr:
    """Return the region as a SymPy condition. A boundary of probability zero is included, unless it is `left_out`."""
    parts = []
    for place, (expr, strict) in enumerate(region):
        left, right, is_flipped = _sides(expr)
        if found := _as_one_logarithm(right):
            right = found[0] + found[1] * sympy.log(found[2])
        if strict or (opposite := Constraint.of(-expr, False)) not in region:
            is_closed = (not strict or is_continuous(expr)) and region[place] not in left_out
            relation = ("<" if is_flipped else ">") + ("=" if is_closed else "")
            parts.append(sympy.Rel(left, right, relation, evaluate=False))
        elif region.index(opposite) > place:
            parts.append(sympy.Eq(left, right, evaluate=False))
    return sympy.And(*parts)


def _as_one_logarithm(expr: Expr) -> tuple[Expr, Expr, Expr] | None:
    """Return (a, b, u) with expr = a + b·log(u) and no minus sign on b, or None if its logarithms do not combine."""
    masks = {own: sympy.Dummy() for own in sympy.ordered(expr.atoms(sympy.log))}
    terms = expand_in(expr.xreplace(masks), set(masks.values())) if masks else {}
    rest = terms.pop(ONE, ZERO)
    if not terms or terms.keys() != set(masks.values()):
        return None
    first = terms[next(iter(masks.values()))]
    first = -first if first.could_extract_minus_sign() else first
    powers = {own.args[0]: reduced(terms[mask] / first) for own, mask in masks.items()}
    if not all(power.is_Integer and abs(power) < _HIGHEST_POWER for power in powers.values()):
        return None
    inner = sympy.Mul(*(base**power for base, power in powers.items()))
    return (rest, -first, 1 / inner) if inner.is_Rational and inner < 1 else (rest, first, inner)


def _sides(expr: Expr) -> tuple[Expr, Expr, bool]:
    """Return the sides of expr > 0, with one symbol alone on the left if it can be, and whether > has become <."""
    expr = in_sympy_terms(expr)

    def claim(symbol: Expr) -> tuple[bool, ...]:
        return isinstance(symbol, Atom), isinstance(symbol, Subject), bool(variables_in(symbol))

    for symbol in reversed(sorted(by_name(expr.free_symbols), key=claim)):  # noqa: C413
        if (line := linear_parts(expr, symbol)) and line[0].is_number and line[0].is_nonzero:
            return symbol, sympy.expand(-line[1] / line[0], deep=False), bool(line[0].is_negative)
        if line and variables_in(symbol) and variables_in(expr) == {symbol} and (side := sign_in((), line[0])):
            return symbol, simplified(-line[1] / line[0]), side == -1
    constant = expand_in(expr, expr.free_symbols).get(ONE, ZERO)
    rest = expr - constant
    return (-rest, constant, True) if rest.could_extract_minus_sign() else (rest, -constant, False)
