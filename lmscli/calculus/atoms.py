"""The kinds of SymPy atom that only this package uses, and the ways in which its methods can fail."""

from collections.abc import Mapping
from typing import Any

import sympy

from lmscli.algebra.expression import Expr
from lmscli.algebra.realness import is_real
from lmscli.algebra.scope import assumed, current
from lmscli.errors import DoesNotExist, NotFound

ZERO, ONE, INFINITY = sympy.S.Zero, sympy.S.One, sympy.oo


class Variable(sympy.Symbol):
    """A random variable. It never equals a parameter of the same name."""


class Observed(Variable):
    """The value that an observation takes."""


class Subject(Observed):
    """The value of a target, in its posterior."""


class Atom(Observed):
    """A continuous observation, in a statement that it equals a value which has positive probability."""

    def __new__(cls, original: Expr) -> "Atom":
        return sympy.Symbol.__new__(cls, original.name, real=True)


def with_atoms(values: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """Return the values, with each observation's value also given to its `Atom` symbol."""
    return {Atom(own): value for own, value in values.items() if isinstance(own, Observed)} | dict(values)


class Index(sympy.Symbol):
    """What a `Pending` integral or sum runs over."""


class Open(sympy.Symbol):
    """A moment that the model leaves open. Its name says which."""


class Pending(sympy.Expr):
    """An integral with no closed form, or a sum if its index is whole: (integrand, index, low, high)."""

    is_commutative = True
    is_real = True

    @property
    def free_symbols(self) -> set[Expr]:
        """The symbols of the integrand and of the limits, without the index."""
        integrand, index, low, high = self.args
        return (integrand.free_symbols - {index}) | low.free_symbols | high.free_symbols

    @property
    def is_number(self) -> bool:
        """False, even with no free symbol."""
        return False  # or SymPy would try to evaluate it

    @property
    def depth(self) -> int:
        """The number of nested integrals and sums, this one included."""
        return int(self.args[1].name)


def pending(integrand: Expr, over: Expr, low: Expr, high: Expr) -> Expr:
    """Return the integral or sum, unevaluated, with its constant factor outside.

    Each index is named after its depth, so that none captures another.
    """
    depth = 1 + max((inner.depth for inner in integrand.atoms(Pending)), default=0)
    index = Index(str(depth), integer=True) if over.is_integer else Index(str(depth), real=True)
    factor, rest = integrand.as_independent(over, as_Add=False)
    return factor * Pending(rest.xreplace({over: index}), index, low, high)


class Stepped(sympy.Function):
    """A function of ours that has a different formula in different places."""

    is_real = True


class Choose(Stepped):
    """Choose(indicator, value, otherwise). Unlike a product, it ignores an undefined value that is not chosen."""

    @classmethod
    def eval(cls, indicator: Expr, value: Expr, otherwise: Expr) -> Expr:
        """Return the chosen value if the choice is known or makes no difference, and otherwise None."""
        return value if indicator == 1 or value == otherwise else otherwise if indicator == 0 else None


class NumericRoot(sympy.Function):
    """A root with no closed form: (start, width) of an interval that holds it."""

    is_real = True

    def _eval_evalf(self, prec: int) -> Expr:
        return self.args[0]._eval_evalf(prec)


class EstimatedRoot(NumericRoot):
    """A numeric root of a function whose error bounds are estimated, and not proved."""


class NoClosedForm(Exception):
    """No rule gives this integral or sum."""


class Unsolvable(NotFound):
    """An equation or inequality cannot be solved for a variable."""

    def __init__(self, message: str = "", hint: str = "", span: Any = None) -> None:
        super().__init__(message or "A boundary in this problem could not be solved for any variable.", hint, span)


class Diverges(DoesNotExist):
    """An integral or sum is infinite."""

    def __init__(self, message: str = "", hint: str = "", span: Any = None) -> None:
        super().__init__(message or "It is infinite, or does not exist.", hint, span)


class Unsettled(NotFound):
    """A numeric rule gives a different value each time that it is refined."""


def timed_out() -> set[object]:
    """Return the set of integrals that were left pending for want of time, and not of a rule."""
    return current().once("integrals that timed out", set)


def variable(name: str, integer: bool = False, kind: type = Variable) -> Expr:
    """Return a real or an integer random variable, as a symbol of the class `kind`."""
    return kind(name, integer=True) if integer else kind(name, real=True)


def variables_in(expr: Expr) -> set[Expr]:
    """Return the random variables that the expression depends on."""
    return {free for free in expr.free_symbols if isinstance(free, Variable)}


def is_continuous(expr: Expr) -> bool:
    """Return whether the expression is zero with probability zero.

    The answer is False if it has a step, a corner or an integer factor, for then it may be constant somewhere.
    """
    found = variables_in(expr)
    integers = {free for free in found if free.is_integer}
    if integers == found or any(isinstance(free, Atom) for free in found):
        return False
    if expr.has(sympy.floor, sympy.ceiling, sympy.sign, sympy.Abs, Stepped):
        return False
    return not integers or _is_never_flat(expr, integers, found - integers)


def _is_never_flat(expr: Expr, integers: set[Expr], continuous: set[Expr]) -> bool:
    """N·X is zero whenever N is, but N·X + Y and N·X + 1 are not."""
    factors: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(expr):
        factor, shape = term.as_independent(*continuous, as_Add=False)
        factors[shape] = factors.get(shape, ZERO) + factor
    alone = {shape: factor for shape, factor in factors.items() if integers.isdisjoint((shape * factor).free_symbols)}
    mixed = [shape for shape in factors if integers & shape.free_symbols]
    return any(
        shape.free_symbols.difference(*(other.free_symbols for other in mixed)) or (factor.is_number and not mixed)
        for shape, factor in alone.items()
    )


def is_integer_valued(expr: Expr) -> bool:
    """Return whether the form of the expression shows that it takes only integer values."""
    if expr.is_Symbol:
        return bool(expr.is_integer) or (not isinstance(expr, Variable) and expr.name in assumed().integers)
    if expr.is_Add or expr.is_Mul:
        return all(map(is_integer_valued, expr.args))
    if expr.is_Pow:
        return expr.exp.is_Integer and expr.exp.is_positive and is_integer_valued(expr.base)
    return expr.is_Integer or isinstance(expr, sympy.floor | sympy.ceiling)


def has_fraction(point: Mapping[Expr, Expr]) -> bool:
    """Return whether the point gives an integer variable a value that may not be an integer."""
    return any(own.is_integer and not is_integer_valued(value) for own, value in point.items())


def take_as_integer(symbol: Expr) -> None:
    """Assume that a parameter is an integer, and say so in a note."""
    current().assumptions = assumed().with_integers([symbol.name])
    current().note(f"{symbol.name} is taken to be a whole number.")


def is_defined(expr: Expr) -> bool:
    """Return whether the expression holds no NaN, and no infinity but as a limit of a pending integral."""
    if isinstance(expr, Pending):
        return is_defined(expr.args[0])
    if not expr.args:
        return expr not in (sympy.nan, sympy.zoo, INFINITY, -INFINITY)
    return not isinstance(expr, sympy.AccumBounds) and all(map(is_defined, expr.args))


def is_plainly_real(expr: Expr) -> bool:
    """Return whether the expression has no i in it, and no constant that is complex, as √(1 − √2) is."""
    constants = (part for part in expr.atoms(sympy.Pow, sympy.Function) if part.is_number and not part.has(NumericRoot))
    return not expr.has(sympy.I) and all(part.is_real or is_real(part) is not False for part in constants)


def outer_parts(expr: Expr, *kinds: type) -> set[Expr]:
    """Return the parts of these classes, but none that depends on the index of a pending integral."""
    return {part for part in expr.atoms(*kinds) if not any(isinstance(own, Index) for own in part.free_symbols)}


def by_name(symbols: Any) -> list[Expr]:
    """Return the symbols in an order that is the same in every run."""
    return sorted(symbols, key=lambda symbol: (symbol.name, type(symbol).__name__))
