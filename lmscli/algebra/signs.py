"""Signs and zeros of symbolic values, under the facts assumed so far."""

import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import sympy
from flint import ctx, fmpq

from lmscli.algebra.assumptions import ANY_SIGN, Assumptions, Signs
from lmscli.algebra.formulas import Formula, constant, expanded, from_radical, is_surd
from lmscli.algebra.radicals import square_root
from lmscli.algebra.scope import InDoubt, assumed
from lmscli.algebra.symbolic import Expr, ball_of, conjugate, decided_ball, expression_text, holds_at, is_finite

_RELATION_TEXT = {(1,): ">", (0, 1): ">=", (-1,): "<", (-1, 0): "<=", (-1, 1): "!=", (0,): "="}
_MOST_DIVISORS = 6  # each symbol with two bounds brings one, and multiplies the terms of a common numerator
_SAMPLES = 24
_FAR_BITS = 4096
# An analytic function that vanishes on an interval vanishes everywhere. With these, it may differ far away.
_NOT_ANALYTIC = (
    *(sympy.Piecewise, sympy.Abs, sympy.sign, sympy.Min, sympy.Max, sympy.floor, sympy.ceiling, sympy.Mod),
    *(sympy.asin, sympy.acos, sympy.atan, sympy.atan2, sympy.acosh),
)


def is_zero(formula: Formula) -> bool:
    """Return whether the value is zero for all allowed values of its symbols.

    The quotient decides this when its atoms are independent. Otherwise (sin²x + cos²x − 1) the value is sampled, in
    every piece of its definition. Raises InDoubt if no sample is nonzero and the samples cannot be confirmed as zero.
    """
    top = formula.quotient[0]
    if top.is_zero():
        return True
    if all(atom.is_Symbol or atom is sympy.pi or _is_prime_root(atom) for atom in formula.atoms):
        return False
    expr, found, is_in_doubt = expanded(top), False, False
    for point in sample_points(expr):
        for case in [(expr, point), *(() if found else _thin_cases(expr, point))]:
            try:
                value = decided_ball(*case)
            except InDoubt:
                is_in_doubt = True
                continue
            if value.is_finite() and not value.is_zero():
                return False
            found |= value.is_zero()
    if is_in_doubt and (not found or _has_pieces(expr)):
        raise InDoubt
    return found and not (_has_pieces(expr) and any(_is_plainly_nonzero(expr, point) for point in _far_points(expr)))


def _has_pieces(expr: Expr) -> bool:
    roots = (power for power in expr.atoms(sympy.Pow) if not power.exp.is_Integer and power.base.free_symbols)
    return bool(expr.free_symbols) and (expr.has(*_NOT_ANALYTIC) or any(roots))


def _far_points(expr: Expr) -> Iterator[dict[Expr, Expr]]:
    """Yield points at every scale of the expression's numbers, and beyond: floor(a²/1000) is zero only for small a."""
    reach = 8 + 2 * max((max(x.p.bit_length(), x.q.bit_length()) for x in expr.atoms(sympy.Rational)), default=0)
    generator = random.Random(2)
    for near in sample_points(expr):
        for _ in range(4):
            point = {}
            for symbol, value in near.items():
                low, high = _bounds(symbol)
                centre = next((end for end in (low, high) if end.is_Rational), 0)
                moved = centre + (value - centre) * sympy.Integer(2) ** generator.randint(-reach, reach)
                moved = moved if low < moved < high else value
                point[symbol] = sympy.ceiling(moved) if symbol.name in assumed().integers else moved
            if _meets_facts(point):
                yield point


def _is_plainly_nonzero(expr: Expr, point: dict[Expr, Expr]) -> bool:
    with ctx.workprec(_FAR_BITS):
        value = ball_of(expr, point)
    return value.is_finite() and value.imag.contains(0) and not value.real.contains(0)


def _meets_facts(point: dict[Expr, Expr]) -> bool:
    try:
        return all(_constant_signs(fact, point) <= allowed for fact, allowed in assumed().facts)
    except InDoubt:
        return False


def _thin_cases(expr: Expr, point: dict[Expr, Expr]) -> Iterator[tuple[Expr, dict[Expr, Expr]]]:
    """What no sample would land on: whole numbers under floor and ceil, and each case that is an equality."""
    if expr.has(sympy.floor, sympy.ceiling):
        integers = {symbol: sympy.ceiling(value) for symbol, value in point.items()}
        if _meets_facts(integers):
            yield expr, integers
    for cases in expr.atoms(sympy.Piecewise):
        for value, when in cases.args:
            if equalities := when.atoms(sympy.Eq):
                moved = point | {each.lhs: each.rhs.xreplace(point) for each in equalities if each.lhs.is_Symbol}
                yield expr if holds_at(when, moved) else expr.xreplace({cases: value}), moved


def _is_prime_root(atom: Expr) -> bool:
    return atom is sympy.I or (is_surd(atom) and atom.base < 2**64)


def sample_points(expr: Expr) -> Iterator[dict[Expr, Expr]]:
    """Yield seeded rational values of the symbols that meet the assumptions, from each interval between breakpoints."""
    if not expr.free_symbols:
        yield {}
        return
    facts = assumed().signs
    symbols = sorted(expr.free_symbols.union(*(fact.free_symbols for fact in facts)), key=str)
    intervals = {symbol: _intervals(symbol, expr) for symbol in symbols}
    generator, wanted = random.Random(1), max(_SAMPLES, *map(len, intervals.values()))
    for trial in range(40 * wanted):
        point = {}
        for position, symbol in enumerate(symbols):
            options = intervals[symbol]
            low, high = generator.choice(options) if position or trial >= len(options) else options[trial]
            value = low + (high - low) * sympy.Rational(generator.randrange(1, 1_000_003), 1_000_003)
            point[symbol] = sympy.ceiling(value) if symbol.name in assumed().integers else value
        if _meets_facts(point):
            yield point
            wanted -= 1
            if not wanted:
                return


def _intervals(symbol: Expr, expr: Expr) -> list[tuple[Expr, Expr]]:
    switches = [part.lhs - part.rhs for part in expr.atoms(sympy.Rel)]
    switches += [part.args[0] for part in expr.atoms(sympy.Abs, sympy.sign)]
    switches += [part.args[0] - other for part in expr.atoms(sympy.Min, sympy.Max) for other in part.args[1:]]
    low, high = _bounds(symbol)
    cuts = {sympy.Integer(cut) for cut in (-1, 0, 1)} | {low, high} - {-sympy.oo, sympy.oo}
    for switch in switches:
        if switch.free_symbols == {symbol} and switch.is_polynomial(symbol):
            cuts |= {root for root in sympy.Poly(switch, symbol).sqf_part().nroots(30) if root.is_real}
    ordered = sorted({sympy.Rational(cut.evalf(30)) if not cut.is_Rational else cut for cut in cuts})
    ordered = [ordered[0] - 8, *ordered, ordered[-1] + 8]
    return [(a, b) for a, b in pairwise(ordered) if low < (a + b) / 2 < high] or [(low, high)]


def _constant_signs(expr: Expr, point: dict[Expr, Expr]) -> Signs:
    value = decided_ball(expr, point)
    if not value.is_finite() or not value.imag.contains(0):
        return ANY_SIGN
    return frozenset({1 if value.real > 0 else -1 if value.real < 0 else 0})


def possible_signs(formula: Formula) -> Signs:
    """Return the signs that a real value could have. They may be more than really occur, and are never fewer."""
    if not formula.symbols:
        return _constant_signs(formula.expr, {})
    factor, parts = formula.factors()
    signs = frozenset({(factor > 0) - (factor < 0)})
    odd = []
    for part, power in parts:
        own = _factor_signs(part) - ({0} if power < 0 else set())
        if power % 2 and {-1, 1} <= own:
            odd.append(part)
        else:
            signs = _product(signs, frozenset(sign ** abs(power) for sign in own))
    if odd:
        signs = _product(signs, assumed().signs.get(sympy.Mul(*odd), ANY_SIGN))
        if all(0 not in _factor_signs(part) for part, power in parts if power > 0):
            signs -= {0}
    return signs


def _product(left: Signs, right: Signs) -> Signs:
    return frozenset(a * b for a in left for b in right)


def _factor_signs(part: Expr) -> Signs:
    return _signs_under(part, assumed())


@lru_cache(maxsize=4096)
def _signs_under(part: Expr, assumptions: Assumptions) -> Signs:
    """The assumptions are the present ones. They are an argument so that the answer is remembered for those alone."""
    if not part.free_symbols:
        return _constant_signs(part, {})
    known = assumed().signs.get(part, ANY_SIGN)
    if conjugate(part) != part:
        return known
    if part.is_Pow and not part.exp.is_Integer and not part.base.is_negative and part.exp.is_Rational:
        return known & frozenset(map(abs, possible_signs(Formula(part.base))))
    constant, power = part.as_coeff_Add()
    if abs(constant) == 1 and power.is_Pow and not power.exp.is_number:
        # A power bᴺ with N > 0 can be ±1 only if b is.
        gaps = (possible_signs(Formula(gap)) for gap in (power.base - 1, power.base + 1, power.exp))
        known = known if any(0 in signs for signs in gaps) else known - {0}
    # Each bounded symbol is rewritten with a positive one, for SymPy is good at sums of positive terms.
    shifts = {symbol: _shifted(symbol) for symbol in part.free_symbols}
    value = part.xreplace(shifts)
    if part.is_polynomial() and sum(not own.is_polynomial() for own in shifts.values()) <= _MOST_DIVISORS:
        value = sympy.factor_terms(sympy.together(value).as_numer_denom()[0].expand())
    if value.is_positive or value.is_negative:
        inside = frozenset({1 if value.is_positive else -1})
    elif value.is_nonnegative or value.is_nonpositive:
        inside = frozenset({0, 1 if value.is_nonnegative else -1})
    else:
        inside = _signs_without_roots(part)
    return known & (inside | _signs_on_bounds(part, inside))


def _signs_on_bounds(part: Expr, inside: Signs) -> Signs:
    """{0} if the value could vanish where a symbol reaches a bound that it is allowed to reach."""
    for symbol in part.free_symbols if len(inside) == 1 else ():
        for fact, allowed in assumed().facts:
            if 0 in allowed and (root := _linear_root(fact, symbol)) is not None:
                edge = part.xreplace({symbol: root})
                if not is_finite(edge) or 0 in possible_signs(Formula(edge)):
                    return frozenset({0})
    return frozenset()


def _signs_without_roots(part: Expr) -> Signs:
    if len(part.free_symbols) != 1 or not part.is_polynomial():
        return ANY_SIGN
    (symbol,) = part.free_symbols
    polynomial, (low, high) = sympy.Poly(part, symbol), _bounds(symbol)
    if not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        return ANY_SIGN
    if any(low < root < high for root in polynomial.real_roots()):
        return ANY_SIGN
    return _constant_signs(part, {symbol: sum(_intervals(symbol, symbol)[0]) / 2})


@lru_cache(maxsize=4096)
def _linear_root(fact: Expr, symbol: Expr) -> Expr | None:
    if fact.free_symbols != {symbol} or not fact.is_polynomial(symbol) or sympy.degree(fact, symbol) != 1:
        return None
    slope, offset = sympy.Poly(fact, symbol).all_coeffs()
    return -offset / slope if slope.is_positive and offset.is_real else None


def _bounds(symbol: Expr) -> tuple[Expr, Expr]:
    low, high = -sympy.oo, sympy.oo
    for fact, allowed in assumed().facts:
        if (root := _linear_root(fact, symbol)) is not None:
            low = low if -1 in allowed else max(low, root)
            high = high if 1 in allowed else min(high, root)
    return low, high


def _shifted(symbol: Expr) -> Expr:
    low, high = _bounds(symbol)
    step = sympy.Dummy(positive=True)
    if low.is_finite:
        return (low + high * step) / (1 + step) if high.is_finite else low + step
    return high - step if high.is_finite else symbol


def narrowed(formula: Formula, allowed: Signs) -> Assumptions | None:
    """Return the present assumptions with what it takes for the sign of the value to be one of `allowed`.

    None if it cannot be, or can be only where the value is 0.
    """
    possible, found = possible_signs(formula), assumed()
    if possible <= allowed or possible & allowed <= {0}:
        return found if possible <= allowed else None
    factor, parts = formula.factors()
    flip, odd = 1 if factor > 0 else -1, []
    for part, power in parts:
        own = _factor_signs(part)
        if 0 in own and (power < 0 or 0 not in allowed):
            found = found.with_signs(part, frozenset({-1, 1}))
        if power % 2 and {-1, 1} <= own:
            odd.append(part)
        elif power % 2 and -1 in own:
            flip = -flip
    if odd and not {-1, 1} <= allowed:
        found = found.with_signs(sympy.Mul(*odd), frozenset(flip * sign for sign in allowed))
    return found


def fact_text(expr: Expr, signs: Signs) -> str:
    """Return a fact as text: `a < 1` for a bound on one symbol, and otherwise `1 - a^2 > 0` or `a - 1 != 0`."""
    bound, is_inequality = sympy.S.Zero, not {-1, 1} <= signs
    symbol = next(iter(expr.free_symbols), None)
    if is_inequality and (root := _linear_root(expr, symbol)) is not None:
        expr, bound = symbol, root
    elif is_inequality and -1 in signs:
        expr, signs = -expr if expr.is_Add else sympy.expand(-expr), frozenset(-sign for sign in signs)
    return f"{expression_text(expr)} {_RELATION_TEXT[tuple(sorted(signs))]} {expression_text(bound)}"


def absolute(formula: Formula) -> Formula:
    """Return the absolute value of a real formula, without `abs` if its sign is known."""
    signs = possible_signs(formula)
    return formula if -1 not in signs else -formula if 1 not in signs else Formula(sympy.Abs(formula.expr))


def root_of(formula: Formula) -> Formula:
    """Return the square root of a value that is not negative, with its square factors taken outside."""
    if not formula.symbols:
        root = sympy.sqrt(formula.expr)
        return Formula(sympy.sqrtdenest(root) if len(formula.atoms) < 3 and all(map(is_surd, formula.atoms)) else root)
    factor, parts = formula.factors()
    outside, inside = from_radical(square_root(abs(factor))), constant(fmpq(1 if factor > 0 else -1))
    for part, power in parts:
        half = int(power / 2)
        outside *= absolute(Formula(part)) ** half
        inside *= Formula(part) ** (power - 2 * half)
    return outside * Formula(sympy.sqrt(inside.expr))
