"""Where a result is a function, and its values at the points there that tell it from another."""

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
    """`names` gives each name that a user writes, and `observed` each observation, in the symbols of the regions.

    It `is_too_wide` if the support was not found, and so the regions hold more than that.
    """

    regions: Sequence[Region] = ((),)
    names: Mapping[str, Expr] = {}
    observed: Mapping[Expr, Expr] = {}
    is_too_wide: bool = False

    def function(self, value: Scalar, otherwise: Expr = sympy.nan) -> Expr:
        return as_random(value, self.names, otherwise)

    def points(self, functions: Sequence[Expr]) -> list[Point]:
        return list(telling_points(self.regions, functions, random.Random(0)))


def domain_of(given: Conditioning, shown: Sequence[Expr], regions: Sequence[Region] | None = None) -> Domain:
    """`shown` are the observations as a result writes them: names, formulas in names, or their values.

    The `regions` are in the conditioning's symbols, and by default its support.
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
    value = function.xreplace(point)
    return scalar(plain(value)) if is_defined(value) else None
