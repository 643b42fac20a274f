"""Inequalities, and a quick test of whether some can hold together."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import gcd, lcm
from typing import NamedTuple

import sympy
from flint import ctx, fmpq

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.balls import exact_value
from lmscli.algebra.formulas import Formula
from lmscli.algebra.scope import assumed
from lmscli.algebra.signs import possible_signs
from lmscli.algebra.symbolic import decided_ball, rational
from lmscli.calculus.atoms import (
    INFINITY,
    ONE,
    Atom,
    Expr,
    NumericRoot,
    Pending,
    is_continuous,
    is_defined,
    is_integer_valued,
    variables_in,
)
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.quadrature.evaluation import ball

_MOST_ROWS = 400
_BITS = 400
_NEAR_TIE = fmpq(1, 2**200)


class Constraint(NamedTuple):
    """expr > 0 if strict, else expr ≥ 0. Make one with `of`, which gives equal constraints one form."""

    expr: Expr
    strict: bool

    @staticmethod
    def of(expr: Expr, strict: bool) -> "Constraint":
        """Return expr > 0 if `strict`, and otherwise expr ≥ 0, in a normal form that equal constraints share."""
        return _normal(sympy.S(expr), strict, assumed().integers)

    def negated(self) -> "Constraint":
        """Return the opposite constraint."""
        return Constraint.of(-self.expr, not self.strict)


Region = tuple[Constraint, ...]
ALWAYS, NEVER = Constraint(ONE, True), Constraint(-ONE, True)


def positive(expr: Expr) -> Constraint:
    """Return the constraint expr > 0."""
    return Constraint.of(expr, True)


def nonnegative(expr: Expr) -> Constraint:
    """Return the constraint expr ≥ 0."""
    return Constraint.of(expr, False)


def zero(expr: Expr) -> Region:
    """Return the region expr = 0."""
    return nonnegative(expr), nonnegative(-expr)


def fixed(observed: Expr, value: Expr) -> Region:
    """Return the region where an observation takes one value.

    Unlike `zero`, it is never dropped as of probability zero.
    """
    return zero((observed if observed.is_integer else Atom(observed)) - value)


def between(low: Expr, value: Expr, high: Expr, strict: bool = False) -> Region:
    """Return the region in which the value lies between two limits, either of which may be infinite."""
    gaps = [gap for gap, is_open in ((value - low, low == -INFINITY), (high - value, high == INFINITY)) if not is_open]
    return tuple(Constraint.of(gap, strict) for gap in gaps)


def joined(*regions: Iterable[Constraint]) -> Region:
    """Return the intersection of the regions. One that is plainly empty is (NEVER,)."""
    found = dict.fromkeys(constraint for region in regions for constraint in region if constraint != ALWAYS)
    return (NEVER,) if NEVER in found else tuple(found)


def domain_of(*exprs: Expr) -> tuple[Region, list[Region]]:
    """Return the region where every root and logarithm has a value, and disjoint regions where some has none."""
    defined: Region = ()
    gaps: list[Region] = []
    off_poles: list[Region] = [()]
    parts = (part for expr in exprs if not expr.has(Pending) for part in sympy.postorder_traversal(expr))
    for part in dict.fromkeys(parts):
        if not (part.is_Pow or isinstance(part, sympy.log)) or not (inner := part.args[0]).free_symbols:
            continue
        if not part.is_Pow or (part.exp.is_Rational and not part.exp.is_Integer):
            needed = Constraint.of(inner, not (part.is_Pow and part.exp > 0))
            gaps += [(*defined, *rest, needed.negated()) for rest in off_poles]
            defined = joined(defined, [needed])
        elif part.exp.is_negative and not is_continuous(inner):
            gaps += [(*defined, *rest, *zero(inner)) for rest in off_poles]
            sides = ((*rest, positive(side * inner)) for rest in off_poles for side in (1, -1))
            off_poles = list(filter(could_hold, sides))
    return defined, list(filter(could_hold, gaps))


def ways_to_fail(constraint: Constraint) -> list[Region]:
    """Return the regions in which the constraint does not hold: where its opposite does, and where it has no value.

    For example, √t < 1 fails for t ≥ 1, and also for t < 0.
    """
    defined, gaps = ((), []) if is_linear(constraint) else domain_of(constraint.expr)
    return [*gaps, (*defined, constraint.negated())]


def substituted(region: Region, values: Mapping[Expr, Expr]) -> Region:
    """Return the region with these values in place of its symbols."""
    return joined(
        part if part.expr.free_symbols.isdisjoint(values) else Constraint.of(part.expr.xreplace(values), part.strict)
        for part in region
    )


def closure(region: Region) -> Region:
    """Return the region with each boundary of probability zero included."""
    return tuple(part._replace(strict=part.strict and not is_continuous(part.expr)) for part in region)


def symbols_of(region: Region) -> set[Expr]:
    """Return the symbols that the region's constraints hold."""
    return set().union(*(part.expr.free_symbols for part in region))


def number_sign(number: Expr) -> int | None:
    """Return the sign of a constant, or None if it is not a real number. Raises InDoubt if it cannot be decided.

    A numeric integral or root that lies within its error bound of zero counts as zero.
    """
    if number.is_Rational:
        return (number.p > 0) - (number.p < 0)
    if not is_defined(number):
        return {INFINITY: 1, -INFINITY: -1}.get(number)
    with ctx.workprec(_BITS):
        value = ball(number) if number.has(Pending, NumericRoot) else decided_ball(number)
    if not value.is_finite() or not value.imag.contains(0):
        return None
    return (value.real > 0) - (value.real < 0)


@lru_cache(maxsize=50_000)
def _normal(expr: Expr, strict: bool, integers: frozenset[str]) -> Constraint:
    if not expr.free_symbols:
        return ALWAYS if number_sign(expr) in ((1,) if strict else (0, 1)) else NEVER
    if not is_defined(expr) and (expr.is_Add or expr.is_Mul):
        return NEVER
    terms = expand_in(expr, expr.free_symbols)
    constant = terms.pop(ONE, sympy.S.Zero)
    if not terms:
        return _normal(constant, strict, integers)
    if not all(factor.is_Rational for factor in terms.values()):
        return Constraint(sympy.Add(constant, *(factor * term for term, factor in terms.items())), strict)
    scale = sympy.Rational(lcm(*(factor.q for factor in terms.values())), gcd(*(f.p for f in terms.values())))
    rest, constant = sympy.Add(*(scale * factor * term for term, factor in terms.items())), scale * constant
    if is_integer_valued(rest) and not constant.has(Pending):
        return Constraint(rest + (sympy.ceiling(constant) - 1 if strict else sympy.floor(constant)), False)
    return Constraint(rest + constant, strict)


class _Row(NamedTuple):
    """Σ factor·term + constant > 0, or ≥ 0. The constant holds very near values of its `irrational` terms."""

    factors: frozenset[tuple[Expr, fmpq]]
    constant: fmpq
    strict: bool
    irrational: tuple[tuple[Expr, fmpq], ...] = ()

    def is_false(self) -> bool:
        """Return whether a row with no terms is a contradiction. A near tie is decided on the true constant."""
        sign: int | None = (self.constant > 0) - (self.constant < 0)
        if self.irrational and abs(self.constant) < _NEAR_TIE * sum(abs(c * _rational(x)) for x, c in self.irrational):
            errors = (rational(factor) * (number - rational(_rational(number))) for number, factor in self.irrational)
            sign = number_sign(sympy.Add(rational(self.constant), *errors))
        return sign == -1 or (self.strict and sign == 0)


@lru_cache(maxsize=50_000)
def _row(constraint: Constraint) -> _Row:
    exact = expand_in(constraint.expr, constraint.expr.free_symbols)
    terms = {term: _rational(factor) for term, factor in exact.items()}
    constant = terms.pop(ONE, fmpq(0))
    parts = (part.as_coeff_Mul() for part in sympy.Add.make_args(exact.get(ONE, ONE)) if not part.is_Rational)
    irrational = tuple((number, _rational(factor)) for factor, number in parts)
    # A boundary in a continuous variable has probability zero, so only the inside counts.
    strict = constraint.strict or is_continuous(constraint.expr)
    return _Row(frozenset(pair for pair in terms.items() if pair[1]), constant, strict, irrational)


@lru_cache(maxsize=10_000)
def _rational(number: Expr) -> fmpq:
    """The number, or a very near one, chosen so that equal multiples of an irrational stay equal."""
    if number.is_Rational:
        return fmpq(number.p, number.q)
    if number.is_Add:
        return sum(map(_rational, number.args), fmpq(0))
    factor, rest = number.as_coeff_Mul()
    with ctx.workprec(_BITS):
        value = ball(rest).real
        return _rational(factor) * exact_value(value.mid()) if value.is_finite() else fmpq(0)


def is_linear(constraint: Constraint) -> bool:
    """Return whether the constraint is linear in its symbols."""
    return all(term.is_Symbol for term, _ in _row(constraint).factors)


def known_facts() -> Region:
    """Return what has been assumed of the parameters, as a region."""
    return joined(*(with_signs(expr, signs) for expr, signs in assumed().facts))


def with_signs(expr: Expr, signs: frozenset[int]) -> Region:
    """Return the region in which the expression has one of the signs. "Not zero" is no region, and is ignored."""
    return tuple(Constraint.of(side * expr, 0 not in signs) for side in (1, -1) if -side not in signs)


def could_hold(region: Region) -> bool:
    """Return False only if the region is empty under the assumptions.

    The test is exact for linear constraints. Any other term is taken as a new unknown.
    """
    return NEVER not in region and _could_hold(frozenset(region), assumed())


@lru_cache(maxsize=50_000)
def _could_hold(region: frozenset[Constraint], assumptions: Assumptions) -> bool:
    for expr, strict in region if assumptions.facts else ():
        if not variables_in(expr) and not expr.has(Pending):
            signs = possible_signs(Formula(expr))
            if 1 not in signs and (strict or 0 not in signs):
                return False
    if any(0 not in signs and region.issuperset(zero(expr)) for expr, signs in assumed().facts):
        return False
    rows = {_row(constraint) for constraint in (*region, *known_facts())}
    products = {term for row in rows for term, _ in row.factors if not term.is_Symbol}
    if products:
        rows |= {_row(nonnegative(term - each)) for term in products for each in getattr(term, "at_least", ())}
        signed = signed_symbols(tuple(region))
        for term in products:
            value = term.xreplace(signed)
            if value.is_nonnegative or value.is_nonpositive:
                side = fmpq(1 if value.is_nonnegative else -1)
                rows.add(_Row(frozenset({(term, side)}), fmpq(0), value.is_zero is False))
    return _projected(rows, None) is not None


def signed_symbols(region: Region) -> dict[Expr, Expr]:
    """Return, for each symbol whose sign one constraint fixes, a stand-in that SymPy knows to have that sign."""
    found: dict[Expr, Expr] = {}
    for factors, constant, strict, _ in map(_row, (*region, *known_facts())):
        if len(factors) == 1 and constant <= 0:
            ((term, factor),) = factors
            sign = ("" if strict or constant else "non") + (
                "positive" if (factor > 0) == bool(strict or constant) else "negative"
            )
            if term.is_Symbol and (term not in found or not sign.startswith("non")):
                found[term] = _stand_in(term, sign)
    return found


@lru_cache(maxsize=10_000)
def _stand_in(symbol: Expr, sign: str) -> Expr:
    return sympy.Dummy(symbol.name, **{sign: True})


def span(region: Region, symbol: Expr) -> tuple[Expr, Expr]:
    """Return rational bounds on a symbol, perhaps infinite, from the region's linear constraints alone."""
    low, high = -INFINITY, INFINITY
    for factors, constant, _, _ in _projected({_row(part) for part in region if is_linear(part)}, symbol) or ():
        if len(factors) == 1 and (pair := next(iter(factors)))[0] == symbol:
            bound = rational(-constant / pair[1])
            low, high = (max(low, bound), high) if pair[1] > 0 else (low, min(high, bound))
    return (sympy.ceiling(low), sympy.floor(high)) if symbol.is_integer else (low, high)


def _projected(rows: Iterable[_Row], kept: Expr) -> list[_Row] | None:
    """Fourier-Motzkin elimination of every term but `kept`. None if the rows contradict each other."""
    while True:
        tightest: dict[frozenset, _Row] = {}
        for row in rows:
            if not row.factors:
                if row.is_false():
                    return None
            elif (old := tightest.get(row.factors)) is None or (row.constant, old.strict) < (old.constant, row.strict):
                tightest[row.factors] = row
        sides: dict[Expr, tuple[list, list]] = {}
        for row in tightest.values():
            for term, factor in row.factors:
                if term != kept:
                    sides.setdefault(term, ([], []))[factor > 0].append((row, abs(factor)))
        if not sides or len(tightest) > _MOST_ROWS:
            return list(tightest.values())
        upper, lower = min(sides.values(), key=lambda pair: len(pair[0]) * len(pair[1]))
        used = {row for row, _ in upper + lower}
        rows = [row for row in tightest.values() if row not in used]
        rows += [_added(*first, *second) for first in upper for second in lower]


def _added(first: _Row, first_scale: fmpq, second: _Row, second_scale: fmpq) -> _Row:
    factors = {term: factor / first_scale for term, factor in first.factors}
    for term, factor in second.factors:
        factors[term] = factors.get(term, 0) + factor / second_scale
    size = max(map(abs, factors.values())) or 1
    constant = first.constant / first_scale + second.constant / second_scale
    kept = frozenset((term, factor / size) for term, factor in factors.items() if factor)
    irrational: dict[Expr, fmpq] = {}
    for row, scale in ((first, first_scale), (second, second_scale)):
        for number, factor in row.irrational:
            irrational[number] = irrational.get(number, 0) + factor / scale / size
    left = tuple(pair for pair in irrational.items() if pair[1])
    return _Row(kept, constant / size, first.strict or second.strict, left)
