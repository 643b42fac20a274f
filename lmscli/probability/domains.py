"""Where a result is a function, and its values at the points there that tell it from another."""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import sympy

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.errors import NoAnswer
from lmscli.probability.atoms import Expr, is_defined
from lmscli.probability.comparing import Point, telling_points
from lmscli.probability.conditioning import Conditioning
from lmscli.probability.constraints import NEVER, Region, joined, substituted
from lmscli.probability.reading_back import as_random
from lmscli.probability.results import plain


class Domain(NamedTuple):
    """`names` gives each name that a user writes, and `observed` each observation, in the symbols of the regions."""

    regions: Sequence[Region] = ((),)
    names: Mapping[str, Expr] = {}
    observed: Mapping[Expr, Expr] = {}

    def function(self, value: Scalar, otherwise: Expr = sympy.nan) -> Expr:
        return as_random(value, self.names, otherwise)

    def points(self, functions: Sequence[Expr]) -> list[Point]:
        return list(telling_points(self.regions, functions, random.Random(0)))


def domain_of(given: Conditioning, shown: Sequence[Expr], regions: Sequence[Region] | None = None) -> Domain:
    """`shown` are the observations as a result writes them: names, formulas in names, or their values.

    The `regions` are in the conditioning's symbols, and by default its support.
    """
    if regions is None:
        regions = [()]
        with suppress(NoAnswer):
            regions = [stratum.whole_region() for stratum in given.support]
    model = given.model
    if all(each.is_Symbol and each.name in model.values for each in shown):
        triples = zip(shown, given.symbols, given.units, strict=True)
        return Domain(regions, {each.name: scale * own + shift for each, own, (scale, shift) in triples})
    used = sorted({free.name for each in shown for free in each.free_symbols} & model.values.keys())
    names = {name: model.values[name] for name in used}
    observed = given.shown([as_random(scalar(each), names) for each in shown])
    hull = model.hull(*names.values()) if names else ()
    moved = (joined(hull, substituted(region, observed)) for region in regions)
    return Domain([region for region in moved if NEVER not in region], names, observed)


def value_at(function: Expr, point: Point) -> Scalar | None:
    value = function.xreplace(point)
    return scalar(plain(value)) if is_defined(value) else None
