"""Observed values, and formulas with sums evaluated at them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy
from flint import acb, ctx

from lmscli.algebra import sums
from lmscli.algebra.aggregates import Aggregate, Mean, Member, Total, outermost
from lmscli.algebra.balls import exact_value
from lmscli.algebra.scalar import Scalar
from lmscli.algebra.scope import current
from lmscli.algebra.symbolic import ball_of, rational
from lmscli.calculus.atoms import Expr, NumericRoot, is_defined
from lmscli.calculus.integration.sinusoid_sums import with_sinusoids_summed
from lmscli.calculus.scalars import as_scalar, is_numeric
from lmscli.errors import DoesNotExist, InputError
from lmscli.syntax.indices import numbered_member

_LISTED = 200
_MOST_IRRATIONALS = 24


@dataclass(eq=False)
class Data:
    """`members` gives the values of families by name and index, and `values` those of symbols and of statistics."""

    members: Mapping[str, Mapping[int, Expr]]
    values: Mapping[Expr, Expr]
    _found: dict[tuple[Expr, bool], Expr] = field(default_factory=dict)

    def of(self, expr: Expr, is_thorough: bool = False) -> Expr:
        """Return a formula at these values. If it `is_thorough`, even a long sum with no family is written out.

        Raises InputError if it needs a member of a family that lies outside the values given.
        """
        known = {own: self._of_atom(own, is_thorough) for own in outermost(expr, (Aggregate, Member, sympy.Symbol))}
        return expr.xreplace(known)

    def _of_atom(self, atom: Expr, is_thorough: bool) -> Expr:
        if atom in self.values:
            return self.values[atom]
        if atom.is_Symbol:
            member = numbered_member(atom.name)
            return self._member(*member) if member else atom
        if isinstance(atom, Member):
            place = self.of(atom.args[1])
            return self._member(atom.args[0].name, int(place)) if place.is_Integer else atom
        if isinstance(atom, Mean):
            return self.of(Total(*atom.args) / atom.count_of_terms, is_thorough)
        if (atom, is_thorough) not in self._found:
            self._found[atom, is_thorough] = self._of_aggregate(atom, is_thorough)
        return self._found[atom, is_thorough]

    def _of_aggregate(self, atom: Aggregate, is_thorough: bool) -> Expr:
        ends = [self.of(end) for end in atom.ends]
        families = {own.args[0].name for own in atom.atoms(Member)}
        inner = outermost(atom.term, (Aggregate, sympy.Symbol)) - {own.args[0] for own in atom.atoms(Member)}
        term = atom.term.xreplace(
            {own: self.of(own, is_thorough) for own in inner if atom.index not in own.free_symbols}
        )
        whole = type(atom)(term, atom.index, *ends, atom.args[4])
        if not all(end.is_Integer for end in ends):
            return whole
        is_short = ends[1] - ends[0] < _LISTED
        if not (families & self.members.keys() if families else is_short or is_thorough):
            return whole
        if isinstance(term, Member) and term.args[1] == atom.index:
            terms = [self._member(term.args[0].name, k) for k in whole.indices()]
        else:
            terms = [self._term(term, atom.index, k, is_thorough) for k in whole.indices()]
        return _added(terms) if isinstance(atom, Total) else whole.combined(terms)

    def _term(self, term: Expr, index: Expr, place: int, is_thorough: bool) -> Expr:
        at = {index: sympy.Integer(place)}
        members = {own: self._member(own.args[0].name, own.args[1].xreplace(at)) for own in outermost(term, Member)}
        value = term.xreplace(members | at)
        return self.of(value, is_thorough) if value.has(Aggregate) else value

    def _member(self, name: str, place: Expr) -> Expr:
        if name not in self.members:
            return sums.member(name, sympy.Integer(place))
        if int(place) not in self.members[name]:
            raise InputError(f"{name}[{place}] is needed, and has no value.")
        return self.members[name][int(place)]


def _added(terms: list[Expr]) -> Expr:
    """Return a sum. Many logarithms of rationals become that of one, and very many irrationals a tight enclosure."""
    if (
        len(terms) > _LISTED
        and len(sympy.Add(*terms[:_LISTED]).args) > _MOST_IRRATIONALS
        and all(own.is_number for own in terms)
    ):
        with ctx.workprec(8 * current().digits + 400):
            whole = sum(map(ball_of, terms), acb(0))
            if whole.is_finite() and whole.imag.is_zero():
                low, high = (rational(exact_value(own)) for own in (whole.real.lower(), whole.real.upper()))
                return NumericRoot(low, high - low)
    if len(terms) > _MOST_IRRATIONALS:
        parts = [term.as_coeff_Mul() for term in terms if term != 0]
        if all(times.is_Integer and isinstance(own, sympy.log) and own.args[0].is_Rational for times, own in parts):
            return sympy.log(sympy.Mul(*(own.args[0] ** times for times, own in parts)))
    return sympy.Add(*terms)


def number_of(expr: Expr) -> Scalar:
    """Return a formula in data as a result: exactly, unless it is a number with too many irrational terms to read.

    Raises DoesNotExist if it is undefined or complex.
    """
    if not is_defined(expr) or expr.has(sympy.I):
        raise DoesNotExist("It is undefined for these values.")
    expr = expr.xreplace({own: with_sinusoids_summed(own) for own in outermost(expr) if not own.free_symbols})
    if expr.free_symbols or is_numeric(expr):
        return as_scalar(expr)
    irrationals = expr.atoms(sympy.Function, sympy.Pow)
    if len(irrationals) <= _MOST_IRRATIONALS and not expr.has(Aggregate):
        return as_scalar(expr)
    return Scalar(ball_of(expr))
