"""Conditions as arithmetic. An event is its indicator, so `and` is a product; a switch picks one of several values."""

from collections.abc import Iterator

import sympy

from lmscli.calculus.atoms import ONE, ZERO, Choose, Expr, Stepped
from lmscli.calculus.regions.constraints import Constraint, Region, domain_of, nonnegative, number_sign, positive, zero


class Switch(Stepped):
    """A function that has a different formula in each of several regions."""

    def cases(self) -> Iterator[tuple[Region, Expr]]:
        """Yield each formula, with the region in which it holds. The regions do not overlap."""
        raise NotImplementedError


class _Indicator(Switch):
    signs: tuple[int, ...] = ()

    @classmethod
    def eval(cls, value: Expr) -> Expr:
        return None if value.free_symbols else sympy.Integer(number_sign(value) in cls.signs)

    def _eval_power(self, exponent: Expr) -> Expr:
        return self if exponent.is_positive else None


class IsPositive(_Indicator):
    """The indicator that its argument is positive."""

    signs = (1,)

    def cases(self) -> Iterator[tuple[Region, Expr]]:
        """Yield the regions in which this is 1 and 0."""
        yield (positive(self.args[0]),), ONE
        yield (nonnegative(-self.args[0]),), ZERO


class IsNonnegative(_Indicator):
    """The indicator that its argument is not negative."""

    signs = (0, 1)

    def cases(self) -> Iterator[tuple[Region, Expr]]:
        """Yield the regions in which this is 1 and 0."""
        yield (nonnegative(self.args[0]),), ONE
        yield (positive(-self.args[0]),), ZERO


class IsZero(_Indicator):
    """The indicator that its argument is zero."""

    signs = (0,)

    def cases(self) -> Iterator[tuple[Region, Expr]]:
        """Yield the region in which this is 1, and the two in which it is 0."""
        yield zero(self.args[0]), ONE
        yield (positive(self.args[0]),), ZERO
        yield (positive(-self.args[0]),), ZERO


STEPS = (IsPositive, IsNonnegative, IsZero, sympy.sign)


class Largest(Switch):
    """The greatest of its arguments."""

    @property
    def at_least(self) -> tuple[Expr, ...]:
        """The values that this is never less than."""
        return self.args

    @classmethod
    def eval(cls, *values: Expr) -> Expr:
        """Return the maximum without repeats and with one number at most, or None if it is already so."""
        distinct = list(dict.fromkeys(values))
        numbers = [value for value in distinct if not value.free_symbols]
        for number in numbers[1:]:
            numbers[0] = number if number_sign(number - numbers[0]) == 1 else numbers[0]
        kept = [value for value in distinct if value.free_symbols] + numbers[:1]
        return kept[0] if len(kept) == 1 else None if len(kept) == len(values) else cls(*kept)

    def cases(self) -> Iterator[tuple[Region, Expr]]:
        """Yield each argument, with the region in which it is the first of the greatest."""
        for place, value in enumerate(self.args):
            others = [(other, index < place) for index, other in enumerate(self.args) if index != place]
            yield tuple(Constraint.of(value - other, strict) for other, strict in others), value


def negation(event: Expr) -> Expr:
    """Return the indicator that the event does not occur.

    It is not 1 − event, whose two terms could be integrated apart, each to infinity.
    """
    is_negation = isinstance(event, Choose) and event.args[1:] == (0, 1)
    return event.args[0] if is_negation else Choose(event, ZERO, ONE)


def smallest(*values: Expr) -> Expr:
    """Return the least of the values, as a switch."""
    return -Largest(*(-value for value in values))


def comparison(relation: str, left: Expr, right: Expr) -> Expr:
    """Return the indicator that the relation, such as "<=" or "!=", holds between the two sides."""
    if relation in ("=", "!="):
        return IsZero(left - right) if relation == "=" else negation(IsZero(left - right))
    difference = left - right if relation[0] == ">" else right - left
    return IsNonnegative(difference) if relation[-1] == "=" else IsPositive(difference)


def indicator(region: Region) -> Expr:
    """Return the expression that is 1 in the region and 0 outside it."""
    return sympy.Mul(*((IsPositive if strict else IsNonnegative)(expr) for expr, strict in region))


def cases_of(part: Expr) -> list[tuple[Region, Expr]] | None:
    """Return the cases of one of our switches or of SymPy's, or None for anything else.

    Where its arguments have no value it is not chosen, as in if(X > 0, |log X|, 5). That is a case too, with value 0.
    """
    if (found := _defined_cases(part)) is None:
        return None
    defined, gaps = domain_of(*part.args)
    return [*(((*defined, *region), value) for region, value in found), *((gap, ZERO) for gap in gaps)]


def _defined_cases(part: Expr) -> list[tuple[Region, Expr]] | None:
    if isinstance(part, Switch):
        return list(part.cases())
    if isinstance(part, sympy.Abs):
        (value,) = part.args
        return [((nonnegative(value),), value), ((positive(-value),), -value)]
    if isinstance(part, sympy.sign):
        (value,) = part.args
        return [((positive(value),), ONE), ((positive(-value),), -ONE), (zero(value), ZERO)]
    if part.is_Pow and part.base == 0:
        return [(zero(part.exp), ONE), ((positive(part.exp),), ZERO)]
    return None


def is_switch(part: Expr) -> bool:
    """Return whether the outermost function has different formulas in different regions."""
    return isinstance(part, Switch | sympy.Abs | sympy.sign) or (part.is_Pow and part.base == 0)


def in_sympy_terms(expr: Expr) -> Expr:
    """Return the expression with SymPy's own functions for our switches, so that it can be printed."""
    if not expr.has(Switch, Choose):
        return expr
    if isinstance(expr, Choose):
        chosen, value, otherwise = expr.args
        return sympy.Piecewise((in_sympy_terms(value), _condition(chosen)), (in_sympy_terms(otherwise), True))
    if isinstance(expr, _Indicator):
        return sympy.Piecewise((1, _condition(expr)), (0, True))
    parts = [in_sympy_terms(part) for part in expr.args]
    if not isinstance(expr, Largest):
        return expr.func(*parts)
    if any(part.could_extract_minus_sign() for part in parts if part.free_symbols):
        return -sympy.Min(*(-part for part in parts))
    return sympy.Max(*parts)


def _condition(event: Expr) -> Expr:
    if isinstance(event, _Indicator):
        relation = {IsPositive: sympy.Gt, IsNonnegative: sympy.Ge, IsZero: sympy.Eq}[type(event)]
        terms = sympy.Add.make_args(in_sympy_terms(event.args[0]))
        left = sympy.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        right = left - sympy.Add(*terms)
        return relation(left, right) if left.free_symbols else relation(left, right).reversed
    if event.is_Mul and not event.args[0].is_Number:
        return sympy.And(*map(_condition, event.args))
    if isinstance(event, Choose) and event.args[1:] == (0, 1):
        return sympy.Not(_condition(event.args[0]))
    return sympy.Eq(in_sympy_terms(event), 1)
