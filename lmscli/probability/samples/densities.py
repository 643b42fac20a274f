"""The density of some quantities of a model as one formula, given chosen variables."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import sympy

from lmscli.calculus.atoms import ONE, ZERO, Expr, Observed, is_continuous, variable
from lmscli.calculus.expansion import expand_in, reduced
from lmscli.calculus.regions.cells import implies, is_possible, side_of
from lmscli.calculus.regions.constraints import Region, joined, substituted, zero
from lmscli.calculus.regions.switches import IsZero, indicator, negation
from lmscli.calculus.scalars import is_numeric
from lmscli.calculus.simplification.simplify import simplified
from lmscli.errors import DoesNotExist, NotFound
from lmscli.probability.inference.disintegration import Stratum, observed_pieces, strata
from lmscli.probability.inference.iterated import IteratedMeans
from lmscli.probability.model.families import Family, Normal
from lmscli.probability.model.joint import Draw, Model
from lmscli.probability.model.laws import Density, TableLaw
from lmscli.probability.samples.model import held_fixed, without_context

_POSITIVE_FUNCTIONS = (sympy.factorial, sympy.gamma, sympy.binomial)


class JointDensity(NamedTuple):
    """The density or mass function `formula` of some quantities, at the values `symbols`, which lie in `region`.

    A law with several cases is a product of their formulas, each raised to the indicator of its case. Then `inside` is
    positive just where one of the cases holds, and `remainders` are the indicators that are written as 1 less others.
    """

    symbols: list[Expr]
    formula: Expr
    region: Region
    inside: Expr = ONE
    remainders: tuple[Expr, ...] = ()


def joint_density(model: Model, values: Sequence[Expr], given: Set[Expr]) -> JointDensity:
    """Return the joint density of the values, given some variables. Raises NoAnswer if it has no closed form."""
    held, context = held_fixed(model, given), model.support(*given)
    draws = [draw for draw in model.ancestry(*values) if given.isdisjoint(draw.variables)]
    symbols = [variable(f"x′{k}", held.takes_integer_values(own), Observed) for k, own in enumerate(values)]
    if found := _by_substitution(draws, values, symbols, context):
        return found
    if is_gaussian(draws, values):
        means, kept = IteratedMeans(model), model.ancestry(*given)
        centres = [means.reduced(value, kept) for value in values]
        gaps = [value - centre for value, centre in zip(values, centres, strict=True)]
        covariance = [[means.reduced(row * column, kept) for column in gaps] for row in gaps]
        return JointDensity(symbols, normal_density(symbols, centres, covariance), ())
    found_strata = strata([without_context(observed_pieces(held, ONE, values, symbols), context)], symbols)
    return _from_strata([own for own in found_strata if is_possible(joined(context, own.region))], symbols, context)


def is_gaussian(draws: Sequence[Draw], values: Sequence[Expr]) -> bool:
    """Return whether the values are jointly normal, given every variable that is not in these draws."""
    own = {each for draw in draws for each in draw.variables}
    return all(_is_affine(value, own) for value in values) and all(
        type(law) is Normal and own.isdisjoint(law.variance.free_symbols) and _is_affine(law.mean, own)
        for _, law, _ in draws
    )


def _is_affine(expr: Expr, variables: Set[Expr]) -> bool:
    return all(term == 1 or term.is_Symbol for term in expand_in(expr, variables))


def normal_density(symbols: Sequence[Expr], means: Sequence[Expr], covariance: Sequence[Sequence[Expr]]) -> Expr:
    """Return the joint normal density, as a product of conditional ones. Raises DoesNotExist if it is singular."""
    centres, rest, density = list(means), [list(row) for row in covariance], ONE
    for step, own in enumerate(symbols):
        if (pivot := reduced(sympy.expand(rest[step][step]))) == 0:
            raise DoesNotExist("These quantities have no joint density: one is a function of the others.")
        density *= Normal(centres[step], pivot).density(own)
        for row in range(step + 1, len(symbols)):
            factor = reduced(rest[row][step] / pivot)
            centres[row] += factor * (own - centres[step])
            rest[row] = [entry - factor * above for entry, above in zip(rest[row], rest[step], strict=True)]
    return density


def _by_substitution(
    draws: Sequence[Draw], values: Sequence[Expr], symbols: list[Expr], context: Region
) -> JointDensity | None:
    """Return the density if the values are an invertible linear function of all the drawn variables."""
    variables = [own for draw in draws for own in draw.variables]
    if len(variables) != len(values) or not all(_is_affine(value, set(variables)) for value in values):
        return None
    if set(values) == set(variables):
        inverse, stretch = dict(zip(values, symbols, strict=True)), ONE
    else:
        slopes = sympy.Matrix(values).jacobian(variables)
        is_discrete = any(draw.law.is_integer_valued or isinstance(draw.law, TableLaw) for draw in draws)
        if is_discrete or (stretch := reduced(slopes.det())) == 0:
            return None
        offsets = sympy.Matrix(values).xreplace(dict.fromkeys(variables, ZERO))
        inverse = dict(zip(variables, slopes.inv() * (sympy.Matrix(symbols) - offsets), strict=True))
        stretch = side * stretch if (side := side_of(context, stretch)) else sympy.sqrt(stretch**2, evaluate=False)
    parts = [part for draw in draws if (part := _own_density(draw, context))]
    if len(parts) < len(draws):
        return None
    return JointDensity(
        symbols,
        sympy.Mul(*(part.formula for part in parts)).xreplace(inverse) / stretch,
        substituted(joined(*(part.region for part in parts)), inverse),
        sympy.Mul(*(part.inside for part in parts)).xreplace(inverse),
        tuple(own.xreplace(inverse) for part in parts for own in part.remainders),
    )


def _own_density(draw: Draw, context: Region) -> JointDensity | None:
    variables, law = list(draw.variables), draw.law
    if isinstance(law, TableLaw):
        cases = [
            (sympy.Mul(*(IsZero(own - value) for own, value in zip(variables, row, strict=True))), probability)
            for row, probability in law.rows
            if probability != 0
        ]
        return _from_cases(variables, cases, law.support(draw.variables))
    if isinstance(law, Family):
        spread = (law.collapse() or (ONE,))[0]
        if not law.is_integer_valued and not is_continuous(spread) and is_possible(joined(context, zero(spread))):
            return None
        return JointDensity(variables, law.density(variables[0]), law.support(draw.variables))
    pieces = law.pieces(draw.variables)
    is_plain = len(pieces) == 1 and pieces[0].variables == pieces[0].outputs == draw.variables
    if isinstance(law, Density) and is_plain and pieces[0].weight != law.formula:
        return None  # its region is not a plain intersection
    return JointDensity(variables, pieces[0].weight, pieces[0].region) if is_plain else None


def _from_cases(symbols: list[Expr], cases: Sequence[tuple[Expr, Expr]], region: Region) -> JointDensity:
    """The first case is counted as what the others leave, so that the counts need no equation among them."""
    events = [event for event, _ in cases]
    powers = [1 - sympy.Add(*events[1:]), *events[1:]]
    formula = sympy.Mul(*(value**power for (_, value), power in zip(cases, powers, strict=True)))
    return JointDensity(symbols, formula, region, sympy.Add(*events), (powers[0],))


def _from_strata(found: Sequence[Stratum], symbols: list[Expr], context: Region) -> JointDensity:
    if not found or any(is_numeric(own.values[0]) for own in found):
        raise NotFound("No closed form was found for the density of the observations.")
    if len(found) == 1 and not found[0].pins:
        return JointDensity(symbols, simplified(found[0].values[0], joined(context, found[0].region)), found[0].region)
    if any(value.has(Observed) for own in found for value in own.pins.values()):
        raise DoesNotExist("The observations have no joint density: one is a function of the others.")

    regions = [joined(own.region, *(zero(each - value) for each, value in own.pins.items())) for own in found]
    shared = tuple(part for part in joined(*regions) if all(implies(region, part) for region in regions))

    def event(own: Stratum) -> Expr:
        inside = indicator(tuple(part for part in own.region if part not in shared))
        return inside * sympy.Mul(*(IsZero(each - value) for each, value in own.pins.items()))

    # An atom prevails over the density around it.
    cases = [
        (event(own) * sympy.Mul(*(negation(event(o)) for o in found if o.order < own.order)), own.simplest(0))
        for own in found
    ]
    return _from_cases(symbols, cases, shared)


def logarithm(density: Expr, region: Region) -> Expr:
    """Return the logarithm of a density that is positive in the region, as a sum with a term for each factor."""
    terms, rest = [], ONE
    for base, power in (factor.as_base_exp() for factor in sympy.Mul.make_args(density)):
        if base is sympy.E:
            terms.append(power)
        elif isinstance(base, _POSITIVE_FUNCTIONS):
            terms.append(power * sympy.log(base))
        elif power.is_Integer:
            rest *= base**power
        else:
            terms.append(power * _logarithm_by_factors(base, region))
    return sympy.Add(*terms, _logarithm_by_factors(rest, region))


def _logarithm_by_factors(expr: Expr, region: Region) -> Expr:
    found = sympy.expand_mul(simplified(sympy.log(expr, evaluate=expr.is_number), region), deep=False)
    # log|u| would look like a corner, and has none.
    sizes = [own for own in found.atoms(sympy.log) if isinstance(own.args[0], sympy.Abs)]
    return found.xreplace({own: sympy.log(own.args[0] ** 2) / 2 for own in sizes})
