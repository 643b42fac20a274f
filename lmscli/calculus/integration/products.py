"""An integrand's terms in one normal form, and their limits at the ends of an interval."""

from dataclasses import dataclass, field
from typing import NamedTuple

import sympy

from lmscli.algebra.deadline import within
from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.calculus.atoms import (
    INFINITY,
    ONE,
    ZERO,
    Diverges,
    Expr,
    NoClosedForm,
    Pending,
    Unsolvable,
    is_continuous,
    is_defined,
    is_plainly_real,
    variables_in,
)
from lmscli.calculus.expansion import cancels, coefficients, expand_in, factored, linear_parts, reduced
from lmscli.calculus.regions.cells import can_vanish, linked, rule_out, side_of, sign_in
from lmscli.calculus.regions.constraints import Region, between, joined, nonnegative, signed_symbols, zero
from lmscli.errors import OutOfTime


class Interval(NamedTuple):
    """A variable between its limits, and the region that the other symbols are in."""

    variable: Expr
    low: Expr
    high: Expr
    region: Region

    def sign(self, expr: Expr) -> int | None:
        """Return the sign that the expression has throughout the interval and the region, or None if unknown."""
        inside = between(self.low, self.variable, self.high, not self.variable.is_integer)
        return sign_in(joined(self.region, inside) if self.variable in expr.free_symbols else self.region, expr)

    def known_sign(self, expr: Expr) -> int:
        """Return the sign of the expression, or raise NoClosedForm if it is not known.

        That an expression in the parameters is not zero, as a² in a² + x², may become a condition of the answer.
        """
        if sign := self.sign(expr):
            return sign
        if not variables_in(expr) and (side := side_of(self.region, expr)) and scalar(expr).assume(NONZERO):
            return side
        raise NoClosedForm

    def can_be_positive(self, expr: Expr) -> bool:
        """Return whether the expression is positive throughout, assuming any condition on parameters that it takes."""
        try:
            return rule_out(joined(linked(self.region, expr.free_symbols), [nonnegative(-expr)]))
        except Unsolvable:
            raise NoClosedForm from None

    def needs_positive(self, expr: Expr) -> None:
        """Assume that the expression is positive, as convergence requires. Raises Diverges if it cannot be."""
        if not self.can_be_positive(expr):
            raise Diverges

    def is_zero(self, expr: Expr) -> bool:
        """Return whether the expression is always zero.

        If not, it is assumed never to be, which for parameters becomes a condition. Raises NoClosedForm if it vanishes
        for some values of a variable.
        """
        if cancels(expr):
            return True
        if expr.free_symbols and not is_continuous(expr) and can_vanish(self.region, expr):
            if variables_in(expr):
                if not rule_out(joined(linked(self.region, expr.free_symbols), zero(expr))):
                    raise NoClosedForm
            elif self.sign(expr) is None:
                scalar(expr).assume(NONZERO)
        return False


@dataclass
class Product:
    """factor · exp(exponent) · plain · Π baseᵖ · Π others, where `plain` is a polynomial and no p is a small count.

    A linear base is ±(variable − root), with the sign that makes it positive.
    """

    factor: Expr = ONE
    exponent: Expr = ZERO
    plain: Expr = ONE
    powers: dict[Expr, Expr] = field(default_factory=dict)
    others: dict[Expr, Expr] = field(default_factory=dict)

    def without_others(self) -> Expr:
        """Return the product of every factor but the `others`."""
        return self.factor * sympy.exp(self.exponent) * self.plain * sympy.Mul(*(b**p for b, p in self.powers.items()))

    def as_expr(self) -> Expr:
        """Return the product as one expression."""
        return self.without_others() * sympy.Mul(*(other**power for other, power in self.others.items()))


LARGE_POWER = 12


def products(expr: Expr, interval: Interval) -> list[Product]:
    """Return the terms of the expression, multiplied out in the interval's variable, each as a `Product`."""
    variable = interval.variable
    terms = expand_in(expr, {variable}, keep=lambda part: linear_parts(part, variable) is not None)
    return [_product(term, factor, interval) for term, factor in terms.items()]


def _product(term: Expr, factor: Expr, interval: Interval) -> Product:
    variable, found = interval.variable, Product(factor)
    powers: dict[Expr, Expr] = {}
    for part in sympy.Mul.make_args(term):
        base, power = part.as_base_exp()
        if variable not in part.free_symbols:
            found.factor *= part
        elif variable in power.free_symbols:
            if variable in base.free_symbols or interval.sign(base) != 1:
                raise NoClosedForm
            found.exponent += power * sympy.log(base)
        elif isinstance(base, sympy.exp):
            found.exponent += power * base.args[0]
        elif base.is_Function or isinstance(base, Pending):
            found.others[base] = found.others.get(base, ZERO) + power
        else:
            for piece, times in _pieces(base, power, interval):
                if variable not in piece.free_symbols:
                    found.factor *= piece ** (times * power)
                elif isinstance(piece, sympy.exp):
                    found.exponent += piece.args[0] * times * power
                else:
                    powers[piece] = powers.get(piece, ZERO) + times * power
    for base, power in zip(powers, map(reduced, powers.values()), strict=True):
        is_small = power.is_Integer and 0 <= power <= LARGE_POWER
        if (
            power.is_Integer
            and power >= 0
            and base.is_polynomial(variable)
            and (is_small or not ends_at(base, interval))
        ):
            found.plain *= base**power
        elif power != 0:
            found.powers[base] = power
    constant, found.exponent = sympy.expand(found.exponent, deep=False).as_independent(variable, as_Add=True)
    if (exponent := coefficients(found.exponent, variable)) is not None:
        constant += exponent[0]
        found.exponent = sympy.Add(*(reduced(c) * variable**k for k, c in enumerate(exponent) if k))
    found.factor *= sympy.exp(constant)
    return found


def _pieces(base: Expr, power: Expr, interval: Interval) -> list[tuple[Expr, Expr]]:
    """The base as a product. Under a fractional power each piece is positive."""
    variable = interval.variable
    if line := linear_parts(base, variable):
        root = reduced(-line[1] / line[0])
        side = interval.sign(variable - root) if not (power.is_Integer and 0 <= power <= LARGE_POWER) else 1
        if side is None and not (power.is_Integer and power > 0):
            raise NoClosedForm
        return [((side or 1) * line[0], ONE), ((side or 1) * (variable - root), ONE)]
    constant, parts = factored(base)
    if len(parts) == 1 and parts[0][1] == 1 and not parts[0][0].is_Pow:
        return [(base, ONE)]
    pieces = [(constant if power.is_Integer else abs(constant), ONE)]
    for part, times in parts:
        side = 1 if power.is_Integer else interval.sign(part)
        if side is None and variable not in part.free_symbols:
            side = side_of(interval.region, part)  # a constant factor may be zero
        if side is None:
            if variable in part.free_symbols or times % 2:
                return [(base, ONE)]
            part, side = abs(part), 1
        inner, own = (
            (part.base, part.exp) if part.is_Pow and variable not in part.exp.free_symbols else (side * part, ONE)
        )
        inner_pieces = (
            _pieces(inner, own * times * power, interval) if linear_parts(inner, variable) else [(inner, ONE)]
        )
        pieces += [(piece, own * times) for piece, _ in inner_pieces]
    return pieces


def vanishes_at(base: Expr, variable: Expr, point: Expr) -> bool:
    """Return whether the expression is zero when the variable is at this finite point."""
    return not point.is_infinite and cancels(base.xreplace({variable: point}))


def ends_at(base: Expr, interval: Interval) -> bool:
    """Return whether the expression is zero at an end of the interval."""
    return any(vanishes_at(base, interval.variable, end) for end in (interval.low, interval.high))


def value_at(expr: Expr, interval: Interval, is_high: bool) -> Expr:
    """Return the limit of the expression at one end of the interval, from within.

    Raises Diverges if it is infinite, and NoClosedForm if it cannot be found.
    """
    variable, point = interval.variable, interval.high if is_high else interval.low
    if not point.is_infinite and (value := _by_substitution(expr, variable, point)) is not None:
        return value
    if point.is_infinite and expr.has(sympy.erf):
        expr = _without_erf(expr, interval, point)
    total, unclear = ZERO, []
    for term in products(expr, interval):
        value = _limit_of(term, interval, point)
        if value is None or value is INFINITY:
            unclear.append((term.as_expr(), value))
        else:
            total += value
    if len(unclear) == 1 and unclear[0][1] is INFINITY:
        raise Diverges
    return total + _by_sympy(sympy.Add(*(term for term, _ in unclear)), interval, point, is_high) if unclear else total


def limit_of_quotient(expr: Expr, interval: Interval, is_high: bool) -> Expr:
    """Return the limit at one end of the interval, even of a 0/0 whose terms have no limits of their own.

    It fails as `value_at` does.
    """
    try:
        return value_at(expr, interval, is_high)
    except (NoClosedForm, Diverges):
        return _by_sympy(expr, interval, interval.high if is_high else interval.low, is_high)


def _without_erf(expr: Expr, interval: Interval, point: Expr) -> Expr:
    """erf reaches ±1 faster than any power or exp(c·x) grows, so it is replaced first and what cancels is dropped."""
    variable, terms = interval.variable, []
    for term in products(expr, interval):
        is_slow = len(coefficients(term.exponent, variable) or [ZERO] * 3) < 3
        lines = {other: linear_parts(other.args[0], variable) for other in term.others if isinstance(other, sympy.erf)}
        ends = {
            erf: sympy.sign(point) * interval.known_sign(line[0]) for erf, line in lines.items() if line and is_slow
        }
        terms.append(term.as_expr().xreplace(ends))
    found = expand_in(sympy.Add(*terms), {variable})
    return sympy.Add(*(factor * term for term, factor in found.items() if not cancels(factor)))


def _by_substitution(expr: Expr, variable: Expr, point: Expr) -> Expr | None:
    """None where something in the expression is singular."""
    zeros = {}
    for part in expr.atoms(sympy.Pow, sympy.Function):
        inner = part.base if part.is_Pow else part.args[-1]
        if variable in inner.free_symbols and not (part.is_Pow and part.exp.is_Integer and part.exp > 0):
            value = inner.xreplace({variable: point})
            if not is_defined(value):
                return None
            if cancels(value):
                # SymPy leaves Γ(0, 0) and its kin as they are, though they are infinite, and two would cancel.
                order = part.exp if part.is_Pow else part.args[0] if isinstance(part, sympy.uppergamma) else ONE
                if not order.is_positive or isinstance(part, sympy.expint):
                    return None
                zeros[part] = ZERO if part.is_Pow else part.func(*part.args[:-1], ZERO)
            elif value.is_Add and value.has(sympy.Function) and not value.has(Pending) and scalar(value).is_zero():
                raise NoClosedForm  # a pole in disguise, as at log(10) − log(2) − log(5), misleads every rule
            elif isinstance(part, sympy.asin | sympy.acos) and cancels(value**2 - 1):
                zeros[part] = part.func(reduced(value))
    value = expr.xreplace(zeros).xreplace({variable: point})
    return value if is_defined(value) and all(map(is_defined, zeros.values())) else None


def _limit_of(term: Product, interval: Interval, point: Expr) -> Expr | None:
    """INFINITY if the term is unbounded, and None if that is not clear."""
    variable = interval.variable
    if not point.is_infinite and (value := _by_substitution(term.as_expr(), variable, point)) is not None:
        return value
    if not all(power.is_positive for power in term.others.values()):
        return None
    side = 1 if point == INFINITY else -1
    if term.exponent != 0 and (point.is_infinite or _by_substitution(term.exponent, variable, point) is None):
        exponent = coefficients(term.exponent, variable)
        if exponent is None or not point.is_infinite or not all(isinstance(o, _SLOW) for o in term.others):
            return None
        if interval.can_be_positive(-exponent[-1] * side ** (len(exponent) - 1)):
            return ZERO
        return None if term.others else INFINITY
    growth = _growth(term, interval, point)
    if growth is None:
        return None
    if any(isinstance(other, sympy.uppergamma | sympy.expint) for other in term.others):
        return _limit_with_gamma(term, interval, point)
    if not all(isinstance(other, _SLOW) and other.args[0].is_rational_function(variable) for other in term.others):
        return None
    if not cancels(growth):
        return ZERO if interval.can_be_positive(-growth) else None if term.others else INFINITY
    if point.is_infinite and not term.others and any(power.free_symbols for power in term.powers.values()):
        return _leading_coefficient(term, variable, side)  # SymPy's `limit` cannot be trusted with symbolic powers
    if not point.is_infinite or term.powers or len(term.others) != 1:
        return None if term.others or term.powers else term.as_expr()
    ((other, power),) = term.others.items()
    if isinstance(other, sympy.log) or not (line := linear_parts(other.args[0], variable)):
        return None
    return term.without_others() * other.func(side * interval.known_sign(line[0]) * INFINITY) ** power


def _leading_coefficient(term: Product, variable: Expr, side: int) -> Expr:
    """Return c such that a product of powers of polynomials is about c·|x|ᵍ towards the infinity of the given sign."""
    leading = term.factor
    for base, power in [*term.powers.items(), (term.plain, ONE)]:
        found = coefficients(base, variable) or [ZERO]
        leading *= (found[-1] * side ** (len(found) - 1)) ** power
    return leading


def _limit_with_gamma(term: Product, interval: Interval, point: Expr) -> Expr | None:
    """Γ(a, z) falls to 0 faster than any power grows, and is Γ(a) at z = 0 if a is positive."""
    variable, ((other, power), *rest) = interval.variable, term.others.items()
    if rest or not linear_parts(other.args[1], variable):
        return None
    if point.is_infinite:
        return ZERO
    order, inner = other.args
    if isinstance(other, sympy.uppergamma) and vanishes_at(inner, variable, point) and interval.can_be_positive(order):
        return _by_substitution(term.without_others() * sympy.gamma(order) ** power, variable, point)
    return None


_SLOW = (sympy.log, sympy.erf, sympy.atan, sympy.sin, sympy.cos)


def _growth(term: Product, interval: Interval, point: Expr) -> Expr | None:
    """g such that the term's powers are of the order of tᵍ as t, the variable or 1/distance, grows."""
    variable, growth = interval.variable, ZERO
    for base, power in [*term.powers.items(), (term.plain, ONE)]:
        found = coefficients(base if point.is_infinite else base.xreplace({variable: variable + point}), variable)
        if found is None:
            return None
        growth += power * (
            len(found) - 1 if point.is_infinite else -next((k for k, c in enumerate(found) if c != 0), 0)
        )
    return growth


def _by_sympy(expr: Expr, interval: Interval, point: Expr, is_high: bool) -> Expr:
    if expr.has(sympy.uppergamma):  # SymPy takes the limit of Γ(−1/3, z) − 3/∛z at 0 for infinite
        raise NoClosedForm
    signed = signed_symbols(interval.region)
    step = sympy.Dummy(positive=True)
    place = sympy.sign(point) * step if point.is_infinite else point + (-1 if is_high else 1) / step
    moved = expr.xreplace({interval.variable: place}).xreplace(signed)
    try:
        value = within(0.1, lambda: sympy.limit(moved, step, INFINITY))
    except (OutOfTime, NotImplementedError, ValueError, TypeError, RecursionError, sympy.PoleError):
        raise NoClosedForm from None
    if value in (INFINITY, -INFINITY) or (value.is_Mul and value.args[0].is_infinite):
        raise Diverges
    if value.has(sympy.Limit) or not is_defined(value) or not is_plainly_real(value):
        raise NoClosedForm
    return value.xreplace({stand_in: symbol for symbol, stand_in in signed.items()})
