"""Reading --at in a problem with families: their values, which also give N, or the values of statistics."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import sympy

from lmscli.algebra.aggregates import Aggregate, outermost
from lmscli.algebra.evaluate import evaluate
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import rational, symbol
from lmscli.calculus.atoms import Expr
from lmscli.errors import InputError, Source, counted, suggestion
from lmscli.inputs.given import Given
from lmscli.inputs.values import read_vector
from lmscli.probability.samples.data import Data
from lmscli.probability.samples.model import SampleModel
from lmscli.probability.samples.reading import body_of, formula_of
from lmscli.syntax.indices import (
    IndexRange,
    family_of,
    integer_node,
    integer_of,
    is_indexed,
    is_reduction,
    numbered_member,
    substituted,
)
from lmscli.syntax.models import Statement
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.tree import Name, Node, children, names_in, walk


class Observed(NamedTuple):
    """What --at gives: the `members` of each family by index, and the values of `others`, variables or statistics."""

    given: Given
    members: dict[str, dict[int, Scalar]]
    others: list[tuple[Node, Scalar]]

    def data(self, sample: SampleModel) -> Data:
        """Return the values as data. Raises InputError for a statistic that does not fix one sum or extreme."""
        members = {name: {k: _expr(value) for k, value in own.items()} for name, own in self.members.items()}
        self._require_conditions({name: own for name, own in members.items() if name not in sample.plates})
        values: dict[Expr, Expr] = {}
        for node, value in self.others:
            gap = Data(members, values).of(formula_of(sample, substituted(node, sample.statistics))) - _expr(value)
            atoms = outermost(gap, Aggregate) or {symbol(name) for name in names_in(node)} & gap.free_symbols
            mark = sympy.Dummy()
            line = gap.xreplace(dict.fromkeys(atoms, mark))
            if len(atoms) != 1 or line.diff(mark).has(mark):
                hint = 'Give each sum a value of its own, as in "mean(X) = 3, sum(X^2) = 40".'
                raise InputError("This does not give the value of one more statistic.", hint, node.span)
            values[atoms.pop()] = -line.xreplace({mark: 0}) / line.diff(mark)
        return Data(members, values)

    def _require_conditions(self, sequences: Mapping[str, Mapping[int, Expr]]) -> None:
        """Raise InputError if the members of known sequences break a condition of the model, such as v > 0."""
        for fact, signs in assumed().facts:
            used = [own for own in fact.free_symbols if own.name in sequences]
            rows = {
                tuple(sequences[own.name].get(k, own) for own in used): k
                for k in (sequences[used[0].name] if used else ())
            }
            for row, place in rows.items():
                if not scalar(fact.xreplace(dict(zip(used, row, strict=True)))).assume(signs):
                    raise self.given.error(f"The model is not valid for {used[0].name}[{place}] = {row[0]}.")


def _expr(value: Scalar) -> Expr:
    return value.expr() if value.rational is None else rational(value.rational)


def ranges_of(statements: Sequence[Statement]) -> dict[str, IndexRange]:
    """Return the range of each family, and of each known sequence such as s in s[n]."""
    found = {name.name: own.over for own in statements if own.over for name in own.names}
    for own in statements:
        for part in walk(body_of(own)):
            if own.over and is_indexed(part) and isinstance(family := children(part)[0], Name):
                found.setdefault(family.name, own.over)
    return found


def read_observed(at: Given, statements: Sequence[Statement], terms: Sequence[Node]) -> Observed:
    """Read the observed values, and set the symbol in each family's range from their number.

    Raises InputError if a value is complex, a name is not observed, or the number of values does not fit a range.
    """
    ranges, defined = ranges_of(statements), {name.name for own in statements for name in own.names}
    ranges |= _ranges_with_first_members(statements, ranges)
    observed = list(
        dict.fromkeys(
            name for term in terms for name in names_in(term) if family_of(name) in defined or name in defined
        )
    )
    found = Observed(at, {}, [])
    for node, values in _assignments(at, observed, ranges, terms):
        if not all(value.is_real() for value in values):
            raise at.error("A model's values are real.")
        if clash := {name for value in values for name in value.symbols} & defined:
            raise at.error(f"{min(clash)} is a variable of the model, not a value.", "Give a number, or a new symbol.")
        names = [name for name in names_in(node) if family_of(name) in {*defined, *ranges} or name in defined]
        if isinstance(node, Name) and node.name not in observed and node.name not in ranges.keys() - defined:
            hint = suggestion(node.name, observed) or f"Give {', '.join(observed)}, and a symbol's value with --set."
            raise at.error(f"{node.name} is not observed.", hint)
        if (isinstance(node, Name) and node.name in found.members) or node in dict(found.others):
            raise at.error(f"{at.origin} gives {names[0]} twice.")
        if isinstance(node, Name) and node.name in ranges:
            first = _fit_range(ranges[node.name], len(values), node.name, at)
            found.members[node.name] = dict(enumerate(values, first))
        elif len(values) != 1:
            raise at.error(f"{node.span.text} has {counted(len(values), 'value')}, but needs 1.")
        else:
            found.others.append((node, values[0]))
    return found


def _ranges_with_first_members(
    statements: Sequence[Statement], ranges: Mapping[str, IndexRange]
) -> dict[str, IndexRange]:
    """Return the wider range of each family whose first members have statements of their own, as X[0] may."""
    found: dict[str, IndexRange] = {}
    members = [member for own in statements for name in own.names if (member := numbered_member(name.name))]
    for family, place in sorted(members, reverse=True):
        if (over := found.get(family) or ranges.get(family)) and integer_of(over.first) == place + 1:
            found[family] = over._replace(first=integer_node(place, over.first))
    return found


def _assignments(
    at: Given, observed: list[str], ranges: Mapping[str, IndexRange], terms: Sequence[Node]
) -> list[tuple[Node, list[Scalar]]]:
    """Return each left side with its values. Values with no names are those of the one family, or of the terms."""
    if at.reference or "=" not in at.text:
        families = [name for name in observed if name in ranges]
        is_whole = all(isinstance(term, Name) or is_indexed(term) for term in terms)
        if not families or any(_has_statistic(term) for term in terms):
            if not families and not is_whole:
                hint = f"Name the variable: --at {observed[0]}=3." if observed else ""
                raise at.error(f"{at.origin} is ambiguous: it could give the variables or expressions of them.", hint)
            values = read_vector(at, len(terms), "term of --from").entries()
            return [(term, [value]) for term, value in zip(terms, values, strict=True)]
        if len(observed) > 1:
            example = "; ".join(f"{name} = {'2 5 1' if name in ranges else 3}" for name in observed)
            raise at.error(f"{at.origin} does not say whose values these are.", f'Name them: "{example}".')
        if not is_whole:
            current().caution(f"{at.origin} is taken as the values of {families[0]} itself.")
        return [(Name(families[0]), read_vector(at).entries())]
    pieces = _split_at_equals(at.text)
    found = []
    for place, piece in enumerate(pieces[:-1]):
        left = piece if place == 0 else _last_item(piece)[1]
        right = pieces[-1] if place == len(pieces) - 2 else _last_item(pieces[place + 1])[0]
        part = Given(right.strip(" ,;\n"), at.origin, at.base)
        part.copies, part.beside = at.copies, at.beside
        found.append((parse_formula(Source(left.strip(), at.origin)), read_vector(part).entries()))
    return found


def _has_statistic(term: Node) -> bool:
    return any(map(is_reduction, walk(term)))


def _outside_brackets(text: str, marks: str) -> list[int]:
    depth, found = 0, []
    for match in re.finditer(rf"[()\[\]{marks}]", text):
        depth += (match[0] in "([") - (match[0] in ")]")
        if not depth and match[0] not in ")]":
            found.append(match.start())
    return found


def _split_at_equals(text: str) -> list[str]:
    cuts = [-1, *_outside_brackets(text, "="), len(text)]
    return [text[start + 1 : end] for start, end in pairwise(cuts)]


def _last_item(text: str) -> tuple[str, str]:
    """Split the text between two equals signs into the values of one name, and the next name."""
    text = text.rstrip()
    cuts = _outside_brackets(text, ",;\n") or _outside_brackets(text, " ") or [0]
    return text[: cuts[-1]], text[cuts[-1] + 1 :]


def _fit_range(over: IndexRange, count: int, name: str, at: Given) -> int:
    """Give a range's symbol the value at which it has `count` members, and return its first index."""
    scope = current()
    with scope.aside():
        gap = evaluate(over.last) - evaluate(over.first) + 1 - count
    if len(gap.symbols) == 1:
        own = symbol(min(gap.symbols))
        slope = gap.expr().diff(own)
        if slope.is_Rational and (value := -gap.expr().xreplace({own: 0}) / slope).is_Integer:
            _set_count(own, value, at)
    size = evaluate(over.last) - evaluate(over.first) + 1
    if size != count or (first := evaluate(over.first).integer) is None:
        hint = "Give each symbol in its range a value with --set." if size.symbols else ""
        raise at.error(f"{at.origin} has {counted(count, 'value')} for {name}, which has {size.text()} members.", hint)
    return first


def _set_count(own: Expr, value: Expr, at: Given) -> None:
    scope = current()
    scope.settings[own.name] = scalar(value)
    scope.assumable.add(own.name)
    facts = {fact: signs for fact, signs in assumed().facts if fact.has(own)}
    scope.assumptions = assumed().without(facts)
    if not all(scalar(fact.xreplace({own: value})).assume(signs) for fact, signs in facts.items()):
        raise at.error(f"{at.origin} makes {own.name} = {value}, against what --assume says.")
    scope.note(f"{own.name} = {value}, from the number of values in {at.origin}.")
