"""Sums and products over an index, in a canonical form, and closed where a textbook would close them.

A sum is split into its terms, and whatever is free of the index is taken outside. Sums of polynomials, of geometric
terms and of sinusoids over whole periods are closed. Each sum that is left is an atom; see `aggregates.py`.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import sympy
from sympy.simplify.fu import TR8

from lmscli.algebra.aggregates import (
    Aggregate,
    Counter,
    Expr,
    Maximum,
    Median,
    Member,
    Minimum,
    Product,
    Total,
    outermost,
)
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, POSITIVE, Scalar, scalar, symbol
from lmscli.algebra.scope import assumed, current
from lmscli.errors import InputError
from lmscli.syntax.indices import IndexRange, explicit
from lmscli.syntax.tree import Call, Name, Node, children

_FEW_TERMS = 12  # a sum of no more terms is written out, unless it is over a family
_RATIONAL_TERMS = 200  # or of no more than these, if each is rational
_HIGHEST_POWER = 40
_ONE = sympy.S.One


class Family(NamedTuple):
    """An indexed family of the problem: its range as typed and as values, and whether its members are random."""

    over: IndexRange
    ends: tuple[Expr, Expr]
    is_random: bool


def families() -> dict[str, Family]:
    """Return the indexed families of the problem in hand, by name. The reader of the model fills this in."""
    return current().once("indexed families", dict)


def member(name: str, index: Expr) -> Expr:
    """Return the member of a family at an index. At an integer it is a symbol, named as `X[1]` is typed."""
    return symbol(f"{name}[{index}]").expr() if index.is_Integer else Member(symbol(name).expr(), index)


def total(term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return the sum of a term for an index from `first` to `last`. A closed form may add a condition, as r ≠ 1."""
    parts = separated(term, index).items()
    return sympy.Add(*(factor * _total_of_product(product, index, first, last) for product, factor in parts))


def separated(term: Expr, index: Expr) -> dict[Expr, Expr]:
    """Multiply a term out, and return each product of factors in the index with its coefficient."""
    if index not in term.free_symbols:
        return {_ONE: term}
    if term.is_Add:
        return _gathered([pair for part in term.args for pair in separated(part, index).items()])
    base, exponent = term.as_base_exp()
    if term.is_Mul or (base.is_Add and exponent.is_Integer and 1 < exponent <= _HIGHEST_POWER):
        found = {_ONE: _ONE}
        for factor in term.args if term.is_Mul else [base] * int(exponent):
            own = separated(factor, index).items()
            found = _gathered([(a * b, c * d) for a, c in found.items() for b, d in own])
        return found
    if index in exponent.free_symbols and index not in base.free_symbols:
        constant, varying = sympy.expand_mul(exponent).as_independent(index, as_Add=True)
        if not base.is_number and constant.could_extract_minus_sign():
            scalar(base).assume(NONZERO)
        return {base**varying: base**constant}
    if base.is_Add and exponent.is_Integer and (common := sympy.factor_terms(base)).is_Mul:
        constant, varying = common.as_independent(index, as_Add=False)
        return {varying**exponent: constant**exponent}
    return {term: _ONE}


def _gathered(pairs: list[tuple[Expr, Expr]]) -> dict[Expr, Expr]:
    groups = defaultdict(list)
    for product, factor in pairs:
        number, rest = product.as_coeff_Mul()
        groups[rest].append(number * factor)
    return {product: summed for product, factors in groups.items() if (summed := sympy.Add(*factors)) != 0}


def _total_of_product(term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    count = last - first + 1
    base, power = term.as_base_exp()
    if term == 1:
        return count
    if base == index and power.is_Integer and 0 < power <= _HIGHEST_POWER:
        return sympy.factor((sympy.bernoulli(power + 1, last + 1) - sympy.bernoulli(power + 1, first)) / (power + 1))
    if term.has(Member):
        return aggregate(Total, term, index, first, last)
    if (closed := _over_whole_periods(term, index, count)) is not None:
        return closed
    if count.is_Integer and count <= _RATIONAL_TERMS:
        is_rational = all(term.xreplace({index: first + k}).is_Rational for k in range(min(count, 3)))
        if is_rational or count <= _FEW_TERMS:
            return sympy.Add(*(term.xreplace({index: first + k}) for k in range(count)))
    ratio = _ratio(term, index)
    # With a number of terms, the closed form is a polynomial or a fraction that is as long as the sum.
    if ratio is not None and (not count.is_Integer or ratio in (1, -1)):
        if not scalar(ratio - 1).assume(NONZERO):
            return count
        return (term.xreplace({index: first}) - term.xreplace({index: last + 1})) / (1 - ratio)
    return aggregate(Total, term, index, first, last)


def _ratio(term: Expr, index: Expr) -> Expr | None:
    """Return the ratio of each term to the one before, if the terms are geometric."""
    ratio = _ONE
    for base, exponent in (factor.as_base_exp() for factor in sympy.Mul.make_args(term)):
        if index in base.free_symbols or index in (slope := exponent.diff(index)).free_symbols:
            return None
        ratio *= base**slope
    return ratio


def _over_whole_periods(term: Expr, index: Expr, count: Expr) -> Expr | None:
    """Return the sum of a product of sines and cosines whose periods all divide the number of terms, or None."""
    waves = term.atoms(sympy.sin, sympy.cos)
    if not waves or index in term.xreplace({wave: sympy.Dummy() for wave in waves}).free_symbols:
        return None
    if not term.is_polynomial(*waves) or not all(_cycles(wave, index, count).is_Integer for wave in waves):
        return None
    while (linear := sympy.expand(TR8(term), power_exp=False)) != term:
        term = linear
    constant, rest = term.as_independent(index, as_Add=True)
    cycles = [abs(_cycles(wave, index, count)) for wave in rest.atoms(sympy.sin, sympy.cos)]
    return count * constant if scalar(count - max(cycles, default=0)).assume(POSITIVE) else None


def _cycles(wave: Expr, index: Expr, count: Expr) -> Expr:
    return sympy.cancel(wave.args[0].diff(index) * count / (2 * sympy.pi))


def product(term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return the product of a term for an index from `first` to `last`, with its exponents summed."""
    found = _ONE
    for base, exponent in (factor.as_base_exp() for factor in sympy.Mul.make_args(term)):
        if index not in base.free_symbols:
            found *= base ** total(exponent, index, first, last)
        elif base == index and first == 1 and index not in exponent.free_symbols:
            found *= sympy.factorial(last) ** exponent
        elif index not in exponent.free_symbols:
            found *= aggregate(Product, base, index, first, last) ** exponent
        else:
            found *= aggregate(Product, base**exponent, index, first, last)
    return found


def order_statistic(kind: type[Aggregate], term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return the Maximum, Minimum or Median of a term, with a constant term and a numeric factor taken outside."""
    shift, rest = term.as_independent(index, as_Add=True)
    if rest == 0:
        return shift
    factor, rest = rest.as_coeff_Mul()
    opposite: dict[type, type[Aggregate]] = {Maximum: Minimum, Minimum: Maximum, Median: Median}
    return shift + factor * aggregate(opposite[kind] if factor < 0 else kind, rest, index, first, last)


def aggregate(kind: type[Aggregate], term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return the atom for an aggregate, under an index whose name no other symbol in it has."""
    known, members = families(), outermost(term, Member)
    others = (term.free_symbols - {index}) | first.free_symbols | last.free_symbols
    taken = {own.name for own in others} | {own.index.name for own in term.atoms(Aggregate) if not own.args[4]}
    usual = [own.over.letter.name for own in known.values() if own.over.letter and own.ends == (first, last)]
    counter = Counter(next(name for name in (*usual, *"nkml", f"n{len(taken)}") if name not in taken), integer=True)
    is_short = bool(members) and index not in term.xreplace(dict.fromkeys(members, sympy.Dummy())).free_symbols
    for own in members:
        family = known.get(str(own.args[0]))
        is_short &= own.args[1] == index and family is not None and family.is_random and family.ends == (first, last)
    return kind(term.xreplace({index: counter}), counter, first, last, sympy.Integer(int(is_short)))


def reduced_over(word: str, term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return the aggregate that a tree calls `word`: sum, prod, mean, maximum, minimum or median."""
    if word in ("sum", "mean"):
        return total(term, index, first, last) / (last - first + 1 if word == "mean" else 1)
    if word == "prod":
        return product(term, index, first, last)
    return order_statistic({"maximum": Maximum, "minimum": Minimum, "median": Median}[word], term, index, first, last)


Evaluate = Callable[[Node, Mapping[str, Scalar]], Scalar]


def indexed_value(node: Node, variables: Mapping[str, Scalar], evaluate: Evaluate) -> Scalar:
    """Return the value of a tree such as X[n] or sum(X^2). Raises InputError if its range is unclear or empty."""
    if not isinstance(node, Call):
        family, place = children(node)
        assert isinstance(family, Name)
        own = member(family.name, evaluate(place, variables).expr())
        return evaluate(Name(own.name, span=node.span), variables) if own.is_Symbol else scalar(own)
    term, letter, *ends = explicit(node, {name: own.over for name, own in families().items()}).arguments
    first, last = (integer_end(evaluate(end, variables), end) for end in ends)
    if not scalar(last - first + (1 if node.function in ("sum", "prod") else 0)).assume(NONNEGATIVE):
        raise InputError("This range is empty: it ends before it starts.", span=node.span)
    assert isinstance(letter, Name)
    index = symbol(f"{letter.name}′{len(variables)}")
    with current().aside():
        current().assumptions = assumed().with_integers(index.symbols)
        value = evaluate(term, {**variables, letter.name: index})
    current().symbols |= value.symbols - index.symbols - variables.keys()
    return scalar(reduced_over(node.function, value.expr(), index.expr(), first, last))


def integer_end(value: Scalar, node: Node) -> Expr:
    """Return an end of a range, and take its symbols to be integers. Raises InputError if it is no integer then."""
    end = value.expr()
    if not end.xreplace({own: sympy.Dummy(integer=True) for own in end.free_symbols}).is_integer:
        raise InputError("The end of a range must be an integer.", "For half of the samples write N = 2*M.", node.span)
    current().assumptions = assumed().with_integers(value.symbols)
    return end
