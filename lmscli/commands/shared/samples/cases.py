"""Small seeded cases of a problem: a number for N, for each symbol and for each sample, at which results are tested."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import sympy

from lmscli.algebra.aggregates import Member
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import assumed, current
from lmscli.algebra.symbolic import decided_ball, symbol
from lmscli.calculus.atoms import Expr, by_name, is_defined, is_integer_valued
from lmscli.calculus.regions.constraints import NEVER, Region, is_linear, known_facts, span, substituted
from lmscli.calculus.scalars import plain
from lmscli.errors import DoesNotExist, NoAnswer
from lmscli.probability.model.joint import Draw
from lmscli.probability.model.laws import Density, TableLaw
from lmscli.probability.samples.data import Data
from lmscli.probability.samples.model import Plate, SampleModel
from lmscli.report.judgement import Comparison
from lmscli.syntax.indices import family_of

SIZES = (3, 2, 5)
_MORE_SIZES = (4, 3, 6, 7, 9, 12, 21, 33, 101)
_MOST_MEMBERS = 200
_TRIALS, _COMPARED = 40, 6
_REACH = 8  # how far past its range a known sequence has values, for s[n - 1] and the like


class Case(NamedTuple):
    """`counts` are the symbols in the ranges and `settings` all the symbols, with their values. `data` are samples."""

    counts: dict[Expr, Expr]
    settings: dict[Expr, Expr]
    data: Data

    @property
    def label(self) -> str:
        """The values of the counts, as in N = 3."""
        return ", ".join(f"{own.name} = {value}" for own, value in self.counts.items())

    def of(self, expr: Expr) -> Expr:
        """Return a formula in this case. Raises DoesNotExist if it is undefined there."""
        named = {own: symbol(own.name) for own in expr.free_symbols}
        try:
            found = self.data.of(expr.xreplace({own: self.settings.get(plain, own) for own, plain in named.items()}))
        except TypeError:  # a comparison of something undefined
            found = sympy.nan
        if not is_defined(found) or found.has(sympy.I):
            raise DoesNotExist("It is undefined for the values that were tried.")
        return found

    def value(self, result: Scalar) -> Scalar:
        """Return a result in this case. It fails as `of` does."""
        return scalar(self.of(result.expr())) if result.symbols else result


class _Rejected(Exception):
    """The values drawn break a condition."""


def small_case(sample: SampleModel, size: int, known: Data | None = None, seed: int = 0) -> Case | None:
    """Return a case in which each count is about `size`, or None if none is found that meets the conditions.

    A sequence that has `known` values keeps them. A family with very many members is given none.
    """
    plates = list(dict.fromkeys(sample.plates.values()))
    names = by_name(set().union(*((plate.first + plate.last * sympy.pi).free_symbols for plate in plates)))
    counts = {own: sympy.Integer(size + place) for place, own in enumerate(names)}
    if NEVER in (facts := substituted(tuple(filter(is_linear, known_facts())), counts)):
        return None
    sequences = {name: own for name, own in known.members.items() if name not in sample.plates} if known else {}
    generator = random.Random(size + 100 * seed)
    for _ in range(_TRIALS):
        with suppress(_Rejected, NoAnswer):
            return _drawn_case(sample, plates, counts, facts, sequences, generator)
    return None


def _drawn_case(
    sample: SampleModel,
    plates: Sequence[Plate],
    counts: dict[Expr, Expr],
    facts: Region,
    sequences: Mapping[str, Mapping[int, Expr]],
    generator: random.Random,
) -> Case:
    model = sample.model
    symbols = set(map(symbol, current().symbols)).union(*(fact.free_symbols for fact, _ in assumed().facts))
    symbols = {own for own in symbols if family_of(own.name) not in model.values and own.name not in model.values}
    settings = counts | _point(facts, by_name(symbols - counts.keys()), generator)
    ranges = {plate: range(*(int(end.xreplace(counts)) for end in (plate.first, plate.last + 1))) for plate in plates}
    members: dict[str, dict[int, Expr]] = {name: dict(own) for name, own in sequences.items()}
    typical = dict(settings)
    for plate, places in ranges.items():
        settings.setdefault(symbol(plate.letter), sympy.Integer(places[len(places) // 2]))
        for name in sorted({own.args[0].name for own in plate.members.values()} - sample.plates.keys()):
            settings.pop(symbol(name), None)
            if len(places) <= _MOST_MEMBERS:
                wider, own = range(places.start - _REACH, 2 * places.stop + _REACH), symbol(name)
                members.setdefault(name, {k: _point(facts, [own], generator)[own] for k in wider})
    settings = {own: value for own, value in settings.items() if family_of(own.name) not in members}
    values: dict[Expr, Expr] = {}
    case = Case(counts, settings, Data(members, values))
    _require_facts(case, typical)
    common: dict[Expr, Expr] = {}
    for draw in model.draws:
        if draw.variables[0] in sample.common_variables:
            common |= _drawn(draw, settings | common, generator)
    for name, value in model.values.items():
        if name not in sample.plates:
            values[symbol(name)] = case.of(plain(value.xreplace(settings | common)))
    for plate, places in ranges.items():
        for place in places if len(places) <= _MOST_MEMBERS else ():
            at = sympy.Integer(place)
            own = {each: case.of(plate.at(each, at)) for each in plate.members if each.name not in sample.plates}
            point = settings | common | own | {plate.index: at}
            for draw in model.draws:
                if draw.variables[0] in sample.member_variables and sample.plates[draw.variables[0].name] is plate:
                    point |= _drawn(draw, point, generator)
            for name in (name for name, each in sample.plates.items() if each is plate):
                members.setdefault(name, {})[place] = case.of(plain(model.values[name].xreplace(point)))
    return case


def _require_facts(case: Case, typical: dict[Expr, Expr]) -> None:
    for fact, allowed in assumed().facts:
        value = case.of(fact)
        if value.has(Member) or (value := value.xreplace(typical)).free_symbols:
            continue  # it is about a family that has too many members to be given values
        ball = decided_ball(value).real
        if not ball.is_finite() or (ball > 0) - (ball < 0) not in allowed or ball.is_zero():
            raise _Rejected


def _point(region: Region, symbols: Sequence[Expr], generator: random.Random) -> dict[Expr, Expr]:
    """Return short rational values for the symbols, strictly inside the region unless they are integers."""
    point = {}
    for own in symbols:
        low, high = span(region, own)
        if low.is_infinite:
            low = -2 if high.is_infinite else high - 4
        high = min(high, low + 4) if high.is_infinite or is_integer_valued(own) else high
        if is_integer_valued(own):
            least = int(sympy.ceiling(low))
            point[own] = sympy.Integer(generator.randint(least, max(least, int(sympy.floor(high)))))
        else:
            point[own] = low + (high - low) * sympy.Rational(generator.randrange(1, 12), 12)
        if NEVER in (region := substituted(region, {own: point[own]})):
            raise _Rejected
    return point


def _drawn(draw: Draw, point: dict[Expr, Expr], generator: random.Random) -> dict[Expr, Expr]:
    """Return possible values for a draw's variables, given the values of all that it depends on."""
    law = draw.law
    if isinstance(law, TableLaw):
        row = generator.choice([values for values, chance in law.rows if chance.xreplace(point) != 0])
        return {own: value.xreplace(point) for own, value in zip(draw.variables, row, strict=True)}
    region = substituted(law.support(draw.variables), point)
    for _ in range(_TRIALS):
        with suppress(_Rejected):
            found = _point(region, draw.variables, generator)
            if not isinstance(law, Density) or law.inside.xreplace(point | found) == 1:
                return found
    raise _Rejected


def small_cases(sample: SampleModel, known: Data | None) -> Iterator[Case]:
    """Yield cases of several sizes, the smallest that the conditions allow first."""
    found = (small_case(sample, size, known, seed) for seed, size in enumerate((*SIZES, *_MORE_SIZES)))
    return (case for case in found if case)


def compared_in_cases(sample: SampleModel, known: Data | None, answer: Scalar, truth: Scalar) -> Comparison:
    """Compare two formulas at possible samples, for there X² is X if X is 0 or 1, and a sum may be in any form."""
    pairs: list[tuple[Case, Scalar]] = []
    for case in islice(small_cases(sample, known), 2 * _COMPARED) if truth.symbols | answer.symbols else ():
        with suppress(NoAnswer):
            pairs.append((case, case.value(truth)))
        if len(pairs) == _COMPARED:
            break
    if not pairs:
        return Comparison(lambda own: [own], [truth])

    def read(own: Scalar) -> list[Scalar]:
        found = []
        for case, right in pairs:
            try:
                found.append(case.value(own))
            except DoesNotExist:
                found.append(2 * abs(right) + 1)
        return found

    return Comparison(read, [right for _, right in pairs])
