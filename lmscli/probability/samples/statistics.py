"""Sums, extremes and single members of families, as the variables of an ordinary model.

Given the variables outside the families the members are independent, so the joint cumulants of several sums are the
sums of their terms' joint cumulants. That gives every moment. `statistic_laws` gives a whole law where one is known.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import permutations, product
from math import comb, prod
from typing import NamedTuple

import sympy

from lmscli.algebra import sums
from lmscli.algebra.aggregates import Aggregate, Mean, Member, Product, Total, outermost
from lmscli.algebra.formulas import Formula
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import expression_text, symbol
from lmscli.calculus.atoms import ONE, ZERO, Expr, variable
from lmscli.calculus.expansion import expand_in, reduced
from lmscli.calculus.pieces import Piece
from lmscli.calculus.regions.cells import side_of
from lmscli.calculus.regions.constraints import Region, joined, nonnegative
from lmscli.errors import InputError, LimitError
from lmscli.probability.inference.reading_back import as_random
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import Law
from lmscli.probability.samples.model import NotByIndex, Plate, SampleModel, held_fixed, unused_names
from lmscli.probability.samples.statistic_laws import Statistic, spread_law, statistic_pieces
from lmscli.syntax.indices import family_of, numbered_member

Powers = tuple[int, ...]
_HIGHEST_ORDER = 12


class StatisticModel(NamedTuple):
    """An ordinary model in which some expressions have the `values`. `atoms` gives each new variable's meaning."""

    model: Model
    values: list[Expr]
    atoms: dict[Expr, Expr]


def with_statistics(sample: SampleModel, exprs: Sequence[Expr], start: Model | None = None) -> StatisticModel:
    """Return the model with a variable for each statistic in the expressions, which are formulas or values.

    They are added to a copy of `start`, if that is given, as if independent of the statistics that it has.
    Raises NotByIndex for a statistic that is not over its family's whole range, or that has another inside it.
    """
    exprs = [expr.replace(Mean, lambda *parts: Total(*parts) / (parts[3] - parts[2] + 1)) for expr in exprs]
    found = list(dict.fromkeys(own for expr in exprs for own in sympy.ordered(_random_atoms(sample, expr))))
    model = start or sample.model
    model = replace(model, draws=list(model.draws), places=dict(model.places), values=dict(model.values))
    statistics = [statistic_of(sample, atom) for atom in found]

    def keeps_name(atom: Expr) -> bool:
        return atom.is_Symbol and all(own.name != atom.name for own in model.places)

    names = iter(unused_names("T", model, sum(not keeps_name(own) for own in found)))
    variables = {}
    for atom, own in zip(found, statistics, strict=True):
        is_integer = held_fixed(model, sample.indices).takes_integer_values(own.term)
        variables[atom] = variable(atom.name if keeps_name(atom) else next(names), is_integer)
    atoms = {own: atom for atom, own in variables.items()}
    exprs = [expr.xreplace(variables) for expr in exprs]
    for group in _dependent_groups(sample, statistics):
        drawn = {variables[found[place]]: statistics[place] for place in group}
        for total, squares in permutations(drawn) if len(drawn) == 2 else ():
            size = drawn[total].plate.size
            centred = _in_spread(exprs, total, squares, size)
            if centred and (law := spread_law(sample, drawn[total], drawn[squares])):
                exprs, atoms[squares] = centred, atoms[squares] - atoms[total] ** 2 / size
                model.add(Draw.of((squares,), law))
                del drawn[squares]
                break
        model.add(Draw.of(tuple(drawn), StatisticsLaw(sample, list(drawn.values()))))
    common = {name: value for name, value in sample.model.values.items() if name not in sample.plates}
    return StatisticModel(model, [in_variables(expr, common) for expr in exprs], atoms)


def _in_spread(exprs: Sequence[Expr], total: Expr, squares: Expr, size: Expr) -> list[Expr] | None:
    """Return the expressions with `squares` standing for Σx² − (Σx)²/N, or None if no sum in them is one of that."""
    cancelled = []

    def without_total(part: Expr) -> Expr:
        if (short := reduced(sympy.expand(part))).has(total):
            return part
        cancelled.append(part)
        return short

    moved = (expr.xreplace({squares: squares + total**2 / size}) for expr in exprs)
    found = [own.replace(lambda part: part.is_Add and part.has(squares), without_total) for own in moved]
    return found if cancelled or any(own.has(squares) and not own.has(total) for own in found) else None


def in_variables(expr: Expr, names: dict[str, Expr]) -> Expr:
    """Return a formula with each name of the model replaced by its value. A drawn variable stays as it is."""
    marked = {own: sympy.Symbol(f"\n{own.name}") for own in expr.free_symbols if own == symbol(own.name)}
    meanings = {mark.name: names.get(own.name, own) for own, mark in marked.items()}
    return as_random(Scalar(Formula(expr.xreplace(marked))), meanings)


def families_in(sample: SampleModel, expr: Expr) -> list[str]:
    """Return the names of the model's families that occur in a formula."""
    names = (own.name for own in expr.free_symbols if own == symbol(own.name))
    return sorted({family for name in names if (family := family_of(name)) in sample.plates})


def _random_atoms(sample: SampleModel, expr: Expr) -> set[Expr]:
    return {own for own in outermost(expr, (Aggregate, Member, sympy.Symbol)) if families_in(sample, own)}


def linear_statistics(sample: SampleModel, value: Expr) -> list[Statistic] | None:
    """Return the sums and members in a value, or None unless it is linear in them with constant coefficients."""
    marks = {atom: sympy.Dummy() for atom in sympy.ordered(_random_atoms(sample, value))}
    for product_of_marks, factor in expand_in(value.xreplace(marks), set(marks.values())).items():
        is_constant = all(own.name not in sample.model.values for own in factor.free_symbols)
        if product_of_marks != 1 and not (product_of_marks.is_Symbol and is_constant):
            return None
    found = [statistic_of(sample, atom) for atom in marks]
    return found if all(own.kind in (Total, Member) for own in found) else None


def statistic_of(sample: SampleModel, atom: Expr) -> Statistic:
    """Return an aggregate or a member with its term as a value of the model. It fails as `with_statistics` does."""
    families, text = families_in(sample, atom), expression_text(atom)
    plate = sample.plates[families[0]]
    if not isinstance(atom, Aggregate):
        member = numbered_member(atom.name) if atom.is_Symbol else None
        place = sympy.Integer(member[1]) if member else atom.args[1]
        _require_in_range(place, plate, text)
        return Statistic(Member, sample.model.values[families[0]], plate, place)
    if atom.ends != (plate.first, plate.last) or any(sample.plates[name] is not plate for name in families):
        raise NotByIndex(f"{text} does not run over the whole range of its family.")
    term = atom.term.xreplace({atom.index: plate.counter})
    marks = {each: sympy.Symbol(f"\n{own.name}", real=True) for own, each in plate.members.items()}
    term = term.xreplace({**{own: own for own in outermost(term)}, **marks})
    if families_in(sample, term) or any(plate.counter in own.free_symbols for own in term.atoms(Member)):
        raise NotByIndex(f"The terms of {text} are not independent: each involves other members.")
    back = {marks[each]: own for own, each in plate.members.items()} | {plate.counter: plate.index}
    return Statistic(type(atom), in_variables(term.xreplace(back), sample.model.values), plate)


def _require_in_range(place: Expr, plate: Plate, text: str) -> None:
    general = place.free_symbols - (plate.first + plate.last).free_symbols
    current().assumptions = assumed().with_integers(own.name for own in general)
    if not all(scalar(gap).assume(NONNEGATIVE) for gap in (place - plate.first, plate.last - place)):
        ends = " to ".join(map(expression_text, (plate.first, plate.last)))
        raise InputError(f"The model has no {text}.", f"Its index runs from {ends}.")


def _are_apart(first: Statistic, second: Statistic) -> bool:
    """Return whether two statistics are single members at different indices, which becomes a condition if need be."""
    return first.place is not None and second.place is not None and scalar(first.place - second.place).assume(NONZERO)


def _dependent_groups(sample: SampleModel, statistics: Sequence[Statistic]) -> list[list[int]]:
    """Part the statistics into groups that are independent, given the variables outside the families."""
    sources = [sample.ancestors(own.term) & sample.member_variables for own in statistics]
    groups: list[list[int]] = []
    for place, own in enumerate(statistics):
        linked = [
            group
            for group in groups
            if any(sources[other] & sources[place] and not _are_apart(statistics[other], own) for other in group)
        ]
        groups = [group for group in groups if group not in linked] + [sorted(sum(linked, [place]))]
    return groups


class StatisticsLaw(Law):
    """The joint law of statistics of one plate, given the variables outside the families."""

    def __init__(self, sample: SampleModel, statistics: Sequence[Statistic]) -> None:
        self.sample, self.statistics, self.plate = sample, statistics, statistics[0].plate
        self._of_member, self._of_sums = cache(self._member_moment), cache(self._moment)
        self._member_cumulants, self.cumulant = cache(self._member_cumulant), cache(self._cumulant)
        self._pieces: dict[tuple[Expr, ...], list[Piece]] = {}
        self._found: dict[Powers, tuple[Expr, Expr]] = {}

    def parameters(self) -> tuple[Expr, ...]:
        """Return the variables outside the families on which the members depend."""
        return tuple(self.sample.ancestors(*(own.term for own in self.statistics)) & self.sample.common_variables)

    @cached_property
    def is_integer_valued(self) -> bool:
        """Whether every statistic is an integer."""
        held = held_fixed(self.sample.model, self.sample.indices)
        return all(held.takes_integer_values(own.term) for own in self.statistics)

    def tails_like(self, variables: tuple[Expr, ...], own: Expr) -> Expr | None:
        """Return the term of a sum or an extreme, for those have a moment if the term has it."""
        statistic = self.statistics[variables.index(own)]
        return None if statistic.kind is Product else statistic.term

    def support(self, variables: tuple[Expr, ...]) -> Region:
        """Return the signs that the statistics inherit from their terms."""
        model, found = self.sample.model, []
        for own, statistic in zip(variables, self.statistics, strict=True):
            side = side_of(model.support(statistic.term), statistic.term)
            if side == 1 or (side and statistic.kind is not Product):
                found.append(nonnegative(side * own))
        return joined(found)

    def pieces(self, variables: tuple[Expr, ...]) -> list[Piece]:
        """Return the joint density. Raises UnknownLaw if it is not one of those that are known."""
        if variables not in self._pieces:
            self._pieces[variables] = statistic_pieces(self.sample, self.statistics, variables, self.cumulant)
        return self._pieces[variables]

    def pieces_found(self) -> list[Piece]:
        """Return the density if a result has needed it, and otherwise nothing."""
        return next(iter(self._pieces.values()), [])

    def cumulants_found(self) -> dict[Powers, tuple[Expr, Expr]]:
        """Return each cumulant that a result has needed, for one term and for the statistics, by its powers."""
        return self._found

    def moment(self, variables: tuple[Expr, ...], powers: tuple[Expr, ...]) -> Expr | None:
        """Return a moment of sums and members from their cumulants, or of products from those of their factors."""
        kinds = {own.kind for own, power in zip(self.statistics, powers, strict=True) if power}
        if kinds == {Product}:
            return self._moment_of_products(powers)
        if not kinds <= {Total, Member} or not all(power.is_Integer and power >= 0 for power in powers):
            return None
        if sum(powers) > _HIGHEST_ORDER:
            raise LimitError(f"The moments of sums are found up to the order {_HIGHEST_ORDER}.")
        return self._of_sums(tuple(map(int, powers)))

    def _moment_of_products(self, powers: Sequence[Expr]) -> Expr:
        each, plate = self._of_member(tuple(powers)), self.plate
        if not plate.varies(each):
            return each**plate.size
        if self.sample.model.drawn_in(each) - {plate.index}:
            raise NotByIndex("The mean of this product depends on the index and on a random variable together.")
        return sums.product(plate.indexed(each), plate.counter, plate.first, plate.last)

    def _member_moment(self, powers: Sequence[Expr]) -> Expr:
        terms = (own.term**power for own, power in zip(self.statistics, powers, strict=True))
        return self.sample.given_common(sympy.Mul(*terms))

    def _member_cumulant(self, powers: Powers) -> Expr:
        lower = _recurrence(powers, self._member_cumulants, self._of_member, is_whole=False)
        return sympy.expand_mul(self._of_member(powers) - lower, deep=False)

    def _cumulant(self, powers: Powers) -> Expr:
        """Return a joint cumulant of the statistics, to which only the terms that share an index add."""
        places = {own.place for own, power in zip(self.statistics, powers, strict=True) if power} - {None}
        if len(places) > 1:
            return ZERO
        each = self._member_cumulants(powers)
        total = self.plate.at(each, *places) if places else self.sample.summed(each, self.plate)
        self._found[powers] = each, total
        return total

    def _moment(self, powers: Powers) -> Expr:
        return _recurrence(powers, self.cumulant, self._of_sums, is_whole=True) if any(powers) else ONE


def _recurrence(
    powers: Powers, cumulant: Callable[[Powers], Expr], moment: Callable[[Powers], Expr], is_whole: bool
) -> Expr:
    """Return m(a) = Σ C(a − e, b)·κ(b + e)·m(a − e − b), or unless it `is_whole` that sum without its term κ(a)."""
    first = next(place for place, power in enumerate(powers) if power)
    rest = tuple(power - int(place == first) for place, power in enumerate(powers))

    def terms() -> Iterator[Expr]:
        for part in product(*(range(power + 1) for power in rest)):
            if part != rest or is_whole:
                own = tuple(power + int(place == first) for place, power in enumerate(part))
                other = tuple(a - b for a, b in zip(rest, part, strict=True))
                yield prod(map(comb, rest, part)) * cumulant(own) * (moment(other) if any(other) else ONE)

    return sympy.Add(*terms())
