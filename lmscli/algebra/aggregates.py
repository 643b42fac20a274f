"""Members of indexed families, and their sums, products and extremes, as SymPy atoms.

`Member(X, n)` is X[n]. An `Aggregate` binds its index, so its free symbols are the families, the parameters and the
ends of its range. Build one with the functions of `sums.py`, which take constants out and close what can be closed.
"""

import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any, ClassVar

import sympy
from flint import acb, arb

from lmscli.algebra.expression import Expr
from lmscli.errors import LimitError, NotFound

MOST_TERMS = 1_000_000
_MOST_SAMPLED = 200


class Counter(sympy.Symbol):
    """The index that an aggregate binds. It never equals a free symbol of the same name."""


class Member(sympy.Expr):
    """One member of a family: (family, index). What is known of the family's sign holds for each member."""

    is_commutative = True
    is_real = True
    is_number = False

    def _eval_is_extended_positive(self) -> bool | None:
        return self.args[0].is_positive or None

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self.args[0].is_nonnegative or None

    def _sympystr(self, printer: Any) -> str:
        return f"{printer._print(self.args[0])}[{printer._print(self.args[1])}]"

    def sampled(self, values: Mapping[Expr, Expr]) -> Expr:
        """Return the member's value in a test of an identity, where the family has been given one number.

        The members are fixed fractions of that number, which differ from index to index. Below −1 they differ in sign.
        """
        family, index = self.args
        typical, index = family.xreplace(values), index.xreplace(values)
        if family.is_Symbol and (own := sympy.Symbol(f"{family.name}[{index}]", real=True)) in values:
            return values[own]
        code = zlib.crc32(f"{typical} {index}".encode())
        sign = -1 if typical.is_Rational and typical < -1 and code % 2 else 1
        return sign * typical * sympy.Rational(3000 + code % 7001, 10_007)


class Aggregate(sympy.Expr):
    """One value from a range of terms: (term, index, first, last, is_short).

    If `is_short` is 1, the range is that of the term's families, and it prints as sum(X^2).
    """

    is_commutative = True
    is_real = True
    is_number = False  # or SymPy would try to evaluate it
    word: ClassVar[str]

    @property
    def term(self) -> Expr:
        """The term, as a formula in `index`."""
        return self.args[0]

    @property
    def index(self) -> Expr:
        """The bound index."""
        return self.args[1]

    @property
    def ends(self) -> tuple[Expr, Expr]:
        """The first and the last index."""
        return self.args[2], self.args[3]

    @property
    def count_of_terms(self) -> Expr:
        """The number of terms."""
        return self.args[3] - self.args[2] + 1

    @property
    def free_symbols(self) -> set[Expr]:
        """The symbols of the term and of the ends, without the index."""
        return (self.term.free_symbols - {self.index}).union(*(end.free_symbols for end in self.ends))

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the aggregate of terms that are written out."""
        raise NotImplementedError

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the aggregate of these enclosures."""
        raise NotImplementedError

    def _typical_term(self) -> Expr:
        return self.term.xreplace({self.index: self.args[2] + sympy.Dummy(integer=True, nonnegative=True)})

    def _eval_is_extended_positive(self) -> bool | None:
        return self._typical_term().is_positive or None

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return self._typical_term().is_nonnegative or None

    def _sympystr(self, printer: Any) -> str:
        if self.args[4]:
            bare = {own: own.args[0] for own in outermost(self.term, Member)}
            return f"{self.word}({printer._print(_replaced_outside(self.term, bare))})"
        shown = self.args[:4] if self.word in ("sum", "prod") else self.args[:1]
        return f"{self.word}({', '.join(map(printer._print, shown))})"

    def indices(self, values: Mapping[Expr, Expr] | None = None) -> range:
        """Return the indices at these values of the symbols. Raises NotFound unless the ends are then integers."""
        first, last = (end.xreplace(values or {}) for end in self.ends)
        if not (first.is_Integer and last.is_Integer):
            raise NotFound(f"The ends of a {self.word} must be integers.", "Give them values with --set.")
        if last - first >= MOST_TERMS:
            raise LimitError(f"This {self.word} is past the limit of {MOST_TERMS:,} terms.")
        return range(int(first), int(last) + 1)

    def ball(self, values: Mapping[Expr, Expr], ball_of: Callable[[Expr, Mapping[Expr, Expr]], acb]) -> acb:
        """Return an enclosure at rational values of the symbols, or NaN if the ends are not then integers.

        An aggregate with symbols has a value only in a test of an identity. A few of very many terms stand for all.
        """
        if not all(end.xreplace(values).is_Integer for end in self.ends):
            return acb(arb.nan())
        first, last = (int(end.xreplace(values)) for end in self.ends)
        is_cut = last - first >= _MOST_SAMPLED and bool(self.free_symbols or self.term.has(Member))
        indices = [*range(first, first + 6), *range(last - 5, last + 1)] if is_cut else self.indices(values)
        terms = [ball_of(self.term, {**values, self.index: sympy.Integer(k)}) for k in indices]
        if not terms and not isinstance(self, Total | Product):
            return acb(arb.nan())
        value = self.combined_balls(terms)
        return value * len(terms) / (last - first + 1) if isinstance(self, Mean) else value


class Total(Aggregate):
    """A sum."""

    word = "sum"

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the sum of the terms."""
        return sympy.Add(*terms)

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the sum."""
        return sum(terms, acb(0))

    def _eval_derivative(self, symbol: Expr) -> Expr:
        slope = self.term.diff(symbol)
        return Total(slope, *self.args[1:4], sympy.S.Zero) if slope != 0 else slope


class Mean(Aggregate):
    """An arithmetic mean. Results are computed with sums, and shown with means where that is shorter."""

    word = "mean"

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the mean of the terms."""
        return sympy.Add(*terms) / len(terms)

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the mean."""
        return sum(terms, acb(0)) / len(terms)


class Product(Aggregate):
    """A product."""

    word = "prod"

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the product of the terms."""
        return sympy.Mul(*terms)

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the product."""
        return reduce(mul, terms, acb(1))


class Maximum(Aggregate):
    """The greatest term."""

    word = "max"

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the greatest of the terms."""
        return max(terms) if all(term.is_number for term in terms) else sympy.Max(*terms)

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the greatest."""
        return acb(reduce(arb.max, (term.real for term in terms)))


class Minimum(Aggregate):
    """The least term."""

    word = "min"

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the least of the terms."""
        return min(terms) if all(term.is_number for term in terms) else sympy.Min(*terms)

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the least."""
        return acb(reduce(arb.min, (term.real for term in terms)))


class Median(Aggregate):
    """The middle term, or the mean of the two middle terms."""

    word = "median"

    @staticmethod
    def combined(terms: Sequence[Expr]) -> Expr:
        """Return the median of numbers. Raises NotFound if a term has symbols."""
        if not all(term.is_number for term in terms):
            raise NotFound("A median is found only for numbers.", "Give the symbols values with --set.")
        ordered = sorted(terms)
        return (ordered[(len(terms) - 1) // 2] + ordered[len(terms) // 2]) / 2

    @staticmethod
    def combined_balls(terms: Sequence[acb]) -> acb:
        """Return an enclosure of the median, which lies between the medians of the lower and of the upper bounds."""
        ends = sorted(term.real.lower() for term in terms), sorted(term.real.upper() for term in terms)
        low, high = ((own[(len(terms) - 1) // 2] + own[len(terms) // 2]) / 2 for own in ends)
        return acb(low.union(high))


def outermost(expr: Expr, kind: type | tuple[type, ...] = Aggregate) -> set[Expr]:
    """Return the parts of this kind that lie inside no aggregate."""
    if isinstance(expr, kind):
        return {expr}
    return set() if isinstance(expr, Aggregate) else set().union(*(outermost(part, kind) for part in expr.args))


def _replaced_outside(expr: Expr, values: Mapping[Expr, Expr]) -> Expr:
    """Replace parts of the expression, but none inside an aggregate."""
    return expr.xreplace({**{own: own for own in outermost(expr)}, **values})
