"""Multiplying out, in chosen symbols only."""

from collections import Counter, defaultdict
from collections.abc import Callable, Set
from math import comb

import sympy

from lmscli.algebra.formulas import Formula
from lmscli.algebra.symbolic import rational
from lmscli.calculus.atoms import ONE, ZERO, Expr
from lmscli.errors import LimitError

MOST_TERMS = 50_000
_HIGHEST_POWER = 200
Terms = dict[Expr, Expr]


def expand_in(expr: Expr, symbols: Set[Expr], keep: Callable[[Expr], bool] | None = None) -> Terms:
    """Multiply out, and return each product of factors in the symbols with its coefficient.

    A factor that is a sum stays as it is if `keep` returns True for it.
    """

    def terms(part: Expr, is_factor: bool) -> Terms:
        if symbols.isdisjoint(part.free_symbols):
            return {ONE: part}
        if part.is_Add and not (is_factor and keep and keep(part)):
            return _collected([pair for term in part.args for pair in terms(term, False).items()])
        if part.is_Mul:
            product = {ONE: ONE}
            for factor in part.args:
                product = _times(product, terms(factor, True))
            return product
        if part.is_Pow and part.base.is_Add and part.exp.is_Integer and part.exp > 0 and not (keep and keep(part.base)):
            base, product = terms(part.base, True), {ONE: ONE}
            if len(base) > 1 and part.exp > _HIGHEST_POWER:
                raise LimitError(f"A sum is multiplied out up to the power {_HIGHEST_POWER}, and this has {part.exp}.")
            # The last step is refused before the first is taken.
            _require_few_terms(comb(int(part.exp) - 1 + (rank := _dimension(base)), rank) * len(base))
            for _ in range(part.exp):
                product = _times(product, base)
            return product
        return {part: ONE}

    def _times(left: Terms, right: Terms) -> Terms:
        _require_few_terms(len(left) * len(right))
        pairs = []
        for first, a in left.items():
            for second, b in right.items():
                product = first * second
                if first is ONE or second is ONE or not _has_sum(product):
                    number, rest = product.as_coeff_Mul()
                    pairs.append((rest, number * a * b))
                else:  # two roots of one sum have made that sum
                    pairs += [(rest, factor * a * b) for rest, factor in terms(product, True).items()]
        return _collected(pairs)

    def _has_sum(product: Expr) -> bool:
        return any(factor.is_Add and not (keep and keep(factor)) for factor in sympy.Mul.make_args(product))

    return terms(expr, False)


def _require_few_terms(count: int) -> None:
    if count > MOST_TERMS:
        raise LimitError(f"Multiplying this out takes more than the limit of {MOST_TERMS:,} terms.")


def _dimension(base: Terms) -> int:
    """Return a d such that the n-th power of a sum of these products has at least C(n + d, d) terms."""
    owners = Counter(own for product in base for own in product.free_symbols)
    monomials = (product for product in base if product.is_polynomial())
    return min(len(base) - 1, sum(any(owners[own] == 1 for own in product.free_symbols) for product in monomials))


def _collected(pairs: list[tuple[Expr, Expr]]) -> Terms:
    groups = defaultdict(list)
    for product, coefficient in pairs:
        groups[product].append(coefficient)
    return {product: total for product, parts in groups.items() if (total := sympy.Add(*parts)) != 0}


def coefficients(expr: Expr, symbol: Expr) -> list[Expr] | None:
    """Return the coefficients of a polynomial in the symbol, from the constant up, or None if it is not one."""
    found = {}
    for product, coefficient in expand_in(expr, {symbol}).items():
        base, power = (symbol, ZERO) if product == 1 else product.as_base_exp()
        if base != symbol or not power.is_Integer or not 0 <= power <= MOST_TERMS:
            return None
        if not cancels(coefficient):
            found[int(power)] = coefficient
    return [found.get(power, ZERO) for power in range(max(found, default=0) + 1)]


def cancels(expr: Expr) -> bool:
    """Return whether the expression is zero by arithmetic alone, with no identity between functions."""
    return expr == 0 if not expr.has(sympy.Add) else Formula(expr).quotient[0].is_zero()


def reduced(expr: Expr) -> Expr:
    """Return the expression as one fraction in lowest terms."""
    return expr if not expr.has(sympy.Add) else Formula(quotient=Formula(expr).quotient).expr.doit(deep=False)


def factored(expr: Expr) -> tuple[Expr, list[tuple[Expr, int]]]:
    """Return the expression's rational factor, and its irreducible factors with their powers."""
    constant, parts = Formula(expr).factors()
    return rational(constant), parts


def polynomial(factors: list[Expr], symbol: Expr) -> Expr:
    """Return the polynomial in the symbol that has these coefficients, from the constant up."""
    return sympy.Add(*(factor * symbol**power for power, factor in enumerate(factors)))


def linear_parts(expr: Expr, symbol: Expr) -> tuple[Expr, Expr] | None:
    """Return the slope and the offset of an expression of degree one in the symbol, or None if it is not one."""
    if not expr.is_polynomial(symbol):
        return None
    found = coefficients(expr, symbol)
    return (found[1], found[0]) if found and len(found) == 2 else None
