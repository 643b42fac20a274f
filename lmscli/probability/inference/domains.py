"""The domain of a result that is a function, and the points in it that tell one function from another."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.calculus.atoms import Expr, is_defined
from lmscli.calculus.regions.constraints import NEVER, Region, joined, substituted
from lmscli.calculus.scalars import plain
from lmscli.errors import NoAnswer, OutOfTime
from lmscli.probability.inference.comparing import Point, telling_points
from lmscli.probability.inference.conditioning import Conditioning
from lmscli.probability.inference.reading_back import as_random


class Domain(NamedTuple):
    """The regions in which a result is defined.

    `names` gives each name that a user writes, and `observed` each observation, in the symbols of the regions. It
    `is_too_wide` if the support was not found, so that the regions hold more than the support.
    """

    regions: Sequence[Region] = ((),)
    names: Mapping[str, Expr] = {}
    observed: Mapping[Expr, Expr] = {}
    is_too_wide: bool = False

    def function(self, value: Scalar, otherwise: Expr = sympy.nan) -> Expr:
        """Return a result or an answer as an expression in the symbols of the regions."""
        return as_random(value, self.names, otherwise)

    def points(self, functions: Sequence[Expr]) -> list[Point]:
        """Return seeded points of the domain at which the functions would differ if they were not the same."""
        return list(telling_points(self.regions, functions, random.Random(0)))


def domain_of(given: Conditioning, shown: Sequence[Expr], regions: Sequence[Region] | None = None) -> Domain:
    """Return the domain of a conditional result, in which the observations are written as `shown`.

    Those are names, formulas in names, or values. The `regions` are in the conditioning's symbols, and by default they
    are its support.
    """
    is_unknown = False
    if regions is None:
        try:
            regions = [stratum.whole_region() for stratum in given.support]
        except OutOfTime:
            raise
        except NoAnswer:
            regions, is_unknown = [()], True
    model = given.model
    if all(each.is_Symbol and each.name in model.values for each in shown):
        if is_unknown and given.event == 1:
            return through_model(given, shown)
        triples = zip(shown, given.symbols, given.units, strict=True)
        names = {each.name: scale * own + shift for each, own, (scale, shift) in triples}
        return Domain(regions, names, is_too_wide=is_unknown)
    used = sorted({free.name for each in shown for free in each.free_symbols} & model.values.keys())
    names = {name: model.values[name] for name in used}
    observed = given.shown([as_random(scalar(each), names) for each in shown])
    support = model.support(*names.values()) if names else ()
    moved = (joined(support, substituted(region, observed)) for region in regions)
    return Domain([region for region in moved if NEVER not in region], names, observed, is_unknown and not names)


def through_model(given: Conditioning, shown: Sequence[Expr]) -> Domain:
    """Return observations that are plain names as functions of the model's own draws, in the range of those."""
    names = {each.name: given.model.values[each.name] for each in shown}
    return Domain([given.model.support(*names.values())], names, given.shown(list(names.values())))


def value_at(function: Expr, point: Point) -> Scalar | None:
    """Return the function's value at the point, or None if it is undefined there."""
    value = function.xreplace(point)
    return scalar(plain(value)) if is_defined(value) else None
