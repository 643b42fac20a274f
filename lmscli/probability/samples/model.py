"""A model with indexed families, held as an ordinary model of one member at a general index.

A quantity has two forms. Its *value* is a formula in the model's drawn variables, for finding moments. Its *formula* is
in the user's names, with X[n] and sum(X) as atoms, for printing and for evaluating at data.
"""

from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import sympy

from lmscli.algebra import sums
from lmscli.algebra.aggregates import Aggregate, Counter, Member, outermost
from lmscli.algebra.evaluate import evaluate, is_known
from lmscli.algebra.scalar import NONNEGATIVE, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import ONE, ZERO, Expr, variable
from lmscli.calculus.expansion import expand_in
from lmscli.calculus.measure import integrated, total_of
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.cells import implies
from lmscli.calculus.regions.constraints import Region, between
from lmscli.calculus.scalars import plain
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import InputError, NotFound
from lmscli.probability.inference.existence import ConditionalExistence
from lmscli.probability.inference.expectation import Expectations
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import Law
from lmscli.syntax.tree import Node


class NotByIndex(NotFound):
    """The problem cannot be reduced to one member and its sums. It may still be solved with its members written out."""


@dataclass(frozen=True)
class _AnyIndex(Law):
    """The range of an index. As a law, it lets a model's requirements be checked at every index."""

    first: Expr
    last: Expr

    def parameters(self) -> tuple[Expr, ...]:
        return ()

    def support(self, variables: tuple[Expr, ...]) -> Region:
        return between(self.first, variables[0], self.last)

    def tails_like(self, variables: tuple[Expr, ...], own: Expr) -> Expr:
        return ONE

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        return [Piece(ONE, self.support(variables), variables, variables)]


@dataclass(frozen=True)
class _Held(Law):
    """A stand-in for the law of variables that are given, and so are not integrated."""

    region: Region

    def parameters(self) -> tuple[Expr, ...]:
        return ()

    def support(self, variables: tuple[Expr, ...]) -> Region:
        return self.region

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        return [Piece(ONE, self.region, (), variables)]


@dataclass(eq=False)
class Plate:
    """The families that share one range of indices, from `first` to `last`.

    `members` maps the symbol that stands for a member in the model of one member, such as X or s, to X[n] or s[n].
    """

    letter: str
    first: Expr
    last: Expr
    members: dict[Expr, Expr] = field(default_factory=dict)

    @property
    def index(self) -> Expr:
        """The index, as a variable of the model."""
        return variable(self.letter, integer=True)

    @property
    def counter(self) -> Expr:
        """The index, as it stands in a formula."""
        return Counter(self.letter, integer=True)

    @property
    def size(self) -> Expr:
        """The number of members."""
        return self.last - self.first + 1

    def draw(self) -> Draw:
        """Return the draw that puts the index in a model."""
        return Draw.of((self.index,), _AnyIndex(self.first, self.last))

    def varies(self, expr: Expr) -> bool:
        """Return whether an expression changes with the index, through the index itself or a known sequence."""
        return not expr.free_symbols.isdisjoint({self.index, self.counter, *self.members})

    def indexed(self, expr: Expr) -> Expr:
        """Return an expression in one member's symbols as a formula in X[n], s[n] and n."""
        whole = {own: own for own in outermost(expr, (Aggregate, Member))}
        return plain(expr, {self.index: self.counter}).xreplace(self.members | whole)

    def total(self, expr: Expr) -> Expr:
        """Return the sum over the range of an expression in one member's symbols."""
        return sums.total(self.indexed(expr), self.counter, self.first, self.last)

    def at(self, expr: Expr, place: Expr) -> Expr:
        """Return an expression at one index. Its random variables are left as they are."""
        moved = {own: each.xreplace({self.counter: place}) for own, each in self.members.items()}
        named = {own: sums.member(each.args[0].name, each.args[1]) for own, each in moved.items()}
        for own in expr.free_symbols & named.keys():
            if named[own].is_Symbol and (signs := assumed().signs.get(own)):  # v > 0 holds for v[1] too
                current().assumptions = assumed().with_signs(named[own], signs)
        return expr.xreplace({**{own: own for own in outermost(expr)}, **named, self.index: place})


class Quantity(NamedTuple):
    """A target or an observation. With a `plate` it is one for each index, and is given for the general member.

    In the `value` of a quantity with no plate, each statistic such as sum(X) is still an atom.
    """

    label: str
    plate: Plate | None
    value: Expr
    formula: Expr


@dataclass
class SampleModel:
    """A model in which each family is one variable, and each index is a variable too.

    `plates` gives each family's plate by name. `statistics` are the definitions such as S = sum(X), as trees.
    """

    model: Model
    plates: dict[str, Plate]
    statistics: dict[str, Node]
    member_variables: set[Expr]

    @cached_property
    def means(self) -> Expectations:
        """The calculator of means, for expressions that do not depend on an index."""
        return Expectations(self.model)

    @property
    def indices(self) -> set[Expr]:
        """The variables that are indices."""
        return {plate.index for plate in self.plates.values()}

    @property
    def common_variables(self) -> set[Expr]:
        """The random variables that belong to no family."""
        return self.model.places.keys() - self.member_variables - self.indices

    def ancestors(self, *exprs: Expr) -> set[Expr]:
        """Return the drawn variables and indices on which the expressions depend."""
        return {own for draw in self.model.ancestry(*exprs) for own in draw.variables}

    def given_common(self, expr: Expr) -> Expr:
        """Return the mean of a function of one member, given its index and the variables outside the families.

        Raises NoAnswer unless the mean is shown to exist.
        """
        given = self.ancestors(expr) - self.member_variables
        if not given:
            return self.means.mean(expr)
        held, context = held_fixed(self.model, given), self.model.support(*given)

        def pieces_of(size: Expr) -> list[Piece]:
            return without_context(integrated(held.pieces(size)), context)

        ConditionalExistence(self.model, list(given), ONE, pieces_of).require(expr)
        inner = self.means.reduced(expr, self.model.ancestry(*given))
        if inner.free_symbols.isdisjoint(self.member_variables):
            return inner
        return simplified(total_of(pieces_of(inner)), context)

    def over_common(self, expr: Expr, plate: Plate) -> Expr:
        """Return the mean of an expression over the variables outside the families, at a general index."""
        parts = split_by(expr, self.common_variables, plate).items()
        return sympy.Add(*(self.means.mean(feature) * factor for feature, factor in parts))

    def summed(self, expr: Expr, plate: Plate) -> Expr:
        """Return the sum over the index of an expression in the variables outside the families."""
        if not plate.varies(expr):
            return plate.size * expr
        parts = split_by(expr, self.common_variables, plate).items()
        return sympy.Add(*(feature * plate.total(factor) for feature, factor in parts))


def held_fixed(model: Model, given: Set[Expr]) -> Model:
    """Return the model with these variables held fixed, so that its pieces are a conditional law."""
    draws = [
        draw._replace(law=_Held(draw.law.support(draw.variables))) if given & set(draw.variables) else draw
        for draw in model.draws
    ]
    return replace(model, draws=draws)


def without_context(pieces: Iterable[Piece], context: Region) -> list[Piece]:
    """Return the pieces, less the constraints that hold wherever the given variables can lie."""
    return [replace(own, region=tuple(part for part in own.region if not implies(context, part))) for own in pieces]


def with_angles_split(expr: Expr, symbols: Set[Expr]) -> Expr:
    """Rewrite cos(a + θ), sin(a + θ) and exp(a + θ) as products, where θ is the part in the symbols."""

    def split(call: Expr) -> Expr:
        rest, own = sympy.expand_mul(call.args[0]).as_independent(*symbols, as_Add=True)
        if isinstance(call, sympy.exp):
            return sympy.exp(rest) * sympy.exp(own)
        if isinstance(call, sympy.cos):
            return sympy.cos(rest) * sympy.cos(own) - sympy.sin(rest) * sympy.sin(own)
        return sympy.sin(rest) * sympy.cos(own) + sympy.cos(rest) * sympy.sin(own)

    calls = expr.atoms(sympy.sin, sympy.cos, sympy.exp)
    return expr.xreplace({call: split(call) for call in calls if call.free_symbols & symbols})


def split_by(expr: Expr, symbols: Set[Expr], plate: Plate) -> dict[Expr, Expr]:
    """Return each function of the symbols in an expression with its coefficient, which may vary with the index.

    Raises NotByIndex if a function mixes the two, as exp(θ·n) does.
    """
    powers = [own for own in expr.atoms(sympy.Pow) if own.base.is_Add and own.exp.is_negative]
    expr = expr.xreplace({own: sympy.factor_terms(own.base) ** own.exp for own in powers})  # 1/(nθ + θ) has two factors
    parts = expand_in(with_angles_split(expr, symbols), symbols) or {ONE: ZERO}
    for feature in filter(plate.varies, parts):
        text = expression_text(plate.indexed(feature))
        raise NotByIndex(f"The term {text} is not a function of the index times one of the other variables.")
    return parts


def plate_for(first: Node, last: Node, letter: str, taken: Collection[str]) -> Plate:
    """Return the plate of a range, whose index is `letter` unless that is taken. Raises InputError if it is empty."""
    low, high = (sums.integer_end(evaluate(end), end) for end in (first, last))
    if not scalar(high - low).assume(NONNEGATIVE):
        raise InputError("This range is empty: it ends before it starts.", span=first.span.through(last.span))
    names = (letter, *"nkml", *(f"n{number}" for number in range(len(taken) + 1)))
    return Plate(next(name for name in names if name and name not in taken and not is_known(name)), low, high)


def unused_names(stem: str, model: Model, wanted: int) -> list[str]:
    """Return names that the problem does not have: the stem alone if one is wanted, and otherwise T1, T2, …"""
    scope = current()
    taken = {*model.values, *(own.name for own in model.places), *scope.symbols, *scope.settings}
    names = (f"{stem}{number or ''}" for number in count(0 if wanted == 1 else 1))
    return [next(name for name in names if name not in taken) for _ in range(wanted)]


def general_index(plate: Plate) -> Expr:
    """Return the symbol that a result about one member uses for its index, which is taken to be an integer."""
    current().assumptions = assumed().with_integers([plate.letter])
    return symbol(plate.letter)
