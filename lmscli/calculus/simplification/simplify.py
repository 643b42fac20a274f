"""An expression as a textbook would print it."""

from functools import lru_cache, reduce

import sympy

from lmscli.algebra.assumptions import Assumptions
from lmscli.algebra.formulas import Formula
from lmscli.algebra.scope import assumed
from lmscli.calculus.atoms import ONE, ZERO, Expr, Pending, is_defined, is_integer_valued
from lmscli.calculus.expansion import expand_in, factored, reduced
from lmscli.calculus.integration.sums import as_gammas
from lmscli.calculus.regions.cells import side_of, sign_in
from lmscli.calculus.regions.constraints import Region
from lmscli.errors import LimitError

_MOST_SHIFT = 60
_MOST_MULTIPLE = 64
_LONG = 400
_MOST_ROOTS = 128
_MOST_EXPONENTIALS = 12
_MOST_FUNCTIONS = 4
_FAR_TAIL = 10
_ROOT = sympy.Dummy("root", positive=True)


def simplified(expr: Expr, region: Region = ()) -> Expr:
    """Return an equal expression, within the region, that is in lowest terms and short. A long one is unchanged."""
    """Return an expression that is equal within the region, in lowest terms and short.

    A very long one is left alone.
    """
    if expr.is_Atom or expr.has(Pending) or not is_defined(expr) or is_unwieldy(expr):
        return expr
    return _remembered(expr, region, assumed())


@lru_cache(maxsize=2_000)
def _remembered(expr: Expr, region: Region, assumptions: Assumptions) -> Expr:
    try:
        return _tidied(_inside_out(as_gammas(expr), region), region)
    except (LimitError, ZeroDivisionError):
        return expr


def is_unwieldy(expr: Expr) -> bool:
    """Return whether it is a sum of very many roots, or a quotient of sums that over one denominator would swell."""
    if sum(part.is_number for part in expr.atoms(sympy.Pow, sympy.log)) > _MOST_ROOTS:
        return True
    divisors = [part.base for part in expr.atoms(sympy.Pow) if part.exp.is_negative and part.base.is_Add]
    kinds = (sympy.erf, sympy.log, sympy.Ei, sympy.expint, sympy.uppergamma, sympy.asin, sympy.atan)
    if any(len(base.atoms(sympy.exp)) > _MOST_EXPONENTIALS for base in divisors):
        return True
    has_many = len(expr.atoms(*kinds)) > _MOST_FUNCTIONS and any(base.has(*kinds) for base in divisors)
    return has_many and expr.count_ops() > _LONG


def _inside_out(expr: Expr, region: Region) -> Expr:
    """Put each argument in lowest terms, and take roots, logarithms and powers of products factor by factor."""
    if expr.is_Atom:
        return expr
    parts = [_inside_out(part, region) for part in expr.args]
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return expr.func(*parts)
    if isinstance(expr, sympy.exp | sympy.gamma):
        return expr.func(sympy.expand(parts[0], power_exp=False, log=False))
    if isinstance(expr, sympy.log):
        return sympy.Add(*(times * sympy.log(part) for part, times in _positive_factors(parts[0], region)))
    if expr.is_Pow:
        power = sympy.expand(parts[1])
        if power.is_Rational and not parts[0].free_symbols:
            return _plain(parts[0]) ** power
        factors = _positive_factors(parts[0], region, of_power=power)
        return sympy.Mul(*(part ** sympy.expand(times * power) for part, times in factors))
    if isinstance(expr, sympy.Abs) and (side := side_of(region, parts[0])):
        return side * parts[0]
    if isinstance(expr, sympy.erf | sympy.erfc):
        value = _erf(_plain(parts[0]))
        return value if isinstance(expr, sympy.erf) else 1 - value
    if isinstance(expr, sympy.polygamma) and parts[0].is_Integer:
        integer_part = parts[1].as_coeff_Add()[0]
        return sympy.expand_func(expr.func(*parts)) if integer_part <= _MOST_SHIFT else expr.func(*parts)
    return expr.func(*map(_plain, parts)) if expr.is_Function and not isinstance(expr, sympy.Piecewise) else expr


def _erf(inner: Expr) -> Expr:
    """Return erf, far out in terms of erfc, so that 1 − erf cancels exactly and not after a million digits."""
    if inner.is_number and abs(inner) > _FAR_TAIL:
        return sympy.sign(inner) * (1 - sympy.erfc(abs(inner)))
    return sympy.erf(inner)


def _plain(expr: Expr) -> Expr:
    return reduced(expr) if expr.free_symbols else sympy.radsimp(reduced(expr), symbolic=False)


def _positive_factors(expr: Expr, region: Region, of_power: Expr = ZERO) -> list[tuple[Expr, Expr]]:
    constant, parts = factored(expr)
    if constant == 0:
        return [(ZERO, ONE)]
    found, rest = [], sympy.sign(constant)
    for part, times in parts:
        if side := side_of(region, part):
            base, own = (side * part).as_base_exp()
            found.append((base, own * times))
            rest *= side ** abs(times)
        elif times % 2 == 0 and of_power.is_Rational:
            found.append((abs(part), sympy.Integer(times)))
        else:
            rest *= part**times
    is_small = max(abs(constant.p), constant.q) < 10**12
    primes = sympy.factorrat(abs(constant)) if is_small else {abs(constant): 1}
    return [*found, *((sympy.S(prime), sympy.S(times)) for prime, times in primes.items()), (rest, ONE)]


def _tidied(expr: Expr, region: Region) -> Expr:
    masked, meanings = _masked(_one_gamma_each(expr))
    lowest = Formula(quotient=Formula(masked).quotient).expr
    constant, parts = factored(lowest)
    rest = sympy.Mul(*(part**power for part, power in parts))
    forms = [lowest, sympy.Mul(constant, rest, evaluate=not rest.is_Add or abs(constant) == 1)]
    if lowest.count_ops() < _LONG:
        top, bottom = lowest.as_numer_denom()
        if not bottom.has(sympy.Add):
            forms.append(sympy.expand(lowest, deep=False) if not top.is_Pow else lowest)
            special = {atom for atom in Formula(lowest).atoms if atom in meanings or not atom.is_Symbol}
            forms.append(sympy.Add(*(reduced(c) * term for term, c in _by_atoms(lowest, special).items())))
        forms += _as_tanh(lowest, meanings)
    forms += _through_roots(lowest)
    shortest = min((_restored(form, meanings) for form in forms), key=_length)
    return _as_factorials(shortest, region)


def _through_roots(expr: Expr) -> list[Expr]:
    """Return the expression in lowest terms as a function of √x, in which (x − 1)/(√x − 1) is √x + 1."""
    roots = [part for part in expr.atoms(sympy.Pow) if part.base.is_Symbol and part.exp.is_Rational and part.exp.q > 1]
    if len({root.base for root in roots}) != 1 or not expr.as_numer_denom()[1].has(sympy.Add):
        return []
    base, order = roots[0].base, sympy.ilcm(1, *(root.exp.q for root in roots))
    return [reduced(expr.xreplace({base: _ROOT**order})).xreplace({_ROOT: base ** (ONE / order)})]


def _length(expr: Expr) -> float:
    """Return how long an expression reads. A sum of fractions or of powers counts for more than its operations."""
    return (
        expr.count_ops()
        + (len(expr.args) - 2 if expr.is_Add else 0)
        + sum(part.exp.is_Integer for part in expr.atoms(sympy.Pow) if part.base.is_Symbol) / 2
    )


def _by_atoms(expr: Expr, special: set[Expr]) -> dict[Expr, Expr]:
    masks = {atom: sympy.Dummy() for atom in sympy.ordered(special) if atom.is_Symbol or atom.is_Function}
    back = {mask: atom for atom, mask in masks.items()}
    return {term.xreplace(back): c for term, c in expand_in(expr.xreplace(masks), set(back)).items()}


def _one_gamma_each(expr: Expr) -> Expr:
    """Write gammas whose arguments differ by an integer in terms of the lowest of them."""
    classes: dict[tuple[Expr, Expr], list[Expr]] = {}
    for part in expr.atoms(sympy.gamma):
        constant, rest = part.args[0].as_coeff_Add()
        classes.setdefault((rest, constant % 1), []).append(part.args[0])
    replacements = {}
    for arguments in classes.values():
        lowest = min(arguments, key=lambda argument: argument.as_coeff_Add()[0])
        for argument in sorted(arguments, key=lambda argument: argument - lowest):
            lowest = argument if argument - lowest > _MOST_SHIFT else lowest
            replacements[sympy.gamma(argument)] = sympy.gamma(lowest) * sympy.rf(lowest, argument - lowest)
    return expr.xreplace(replacements)


def _masked(expr: Expr) -> tuple[Expr, dict[Expr, tuple[Expr, Expr]]]:
    """Write each exponential as a product of powers of symbols, so that exp(x/2)² and exp(x) can cancel."""
    found = [
        part for part in expr.atoms(sympy.exp, sympy.Pow) if isinstance(part, sympy.exp) or not part.exp.is_Rational
    ]
    split = {}
    for part in found:
        base, power = part.as_base_exp()
        primes = sympy.factorint(base) if base.is_Integer and 1 < base < 10**12 else {base: 1}
        terms = sympy.Add.make_args(power)
        split[part] = [
            (sympy.S(own), *(times * term).as_coeff_Mul(rational=True))
            for own, times in primes.items()
            for term in terms
        ]
    multiples: dict[tuple[Expr, Expr], set[Expr]] = {}
    for base, multiple, rest in (term for terms in split.values() for term in terms):
        if rest != 1 or base is sympy.E:
            multiples.setdefault((base, rest), set()).add(abs(multiple))
    meanings: dict[Expr, tuple[Expr, Expr]] = {}
    masks = {}
    for (base, rest), sizes in sorted(multiples.items(), key=lambda item: sympy.default_sort_key(item[0])):
        unit = reduce(sympy.gcd, sizes)
        for size in sorted(sizes):
            own = unit if max(sizes) / unit <= _MOST_MULTIPLE else size
            mask = next((mask for mask, meaning in meanings.items() if meaning == (base, own * rest)), None)
            mask = mask or sympy.Symbol(f"′{len(meanings)}", positive=True)
            meanings[mask], masks[base, rest, size] = (base, own * rest), (mask, own)
    replacements = {}
    for part, terms in split.items():
        replacements[part] = ONE
        for base, multiple, rest in terms:
            mask, unit = masks.get((base, rest, abs(multiple)), (base, ONE))
            replacements[part] *= mask ** (multiple / unit)
    return expr.xreplace(replacements), meanings


def _as_tanh(expr: Expr, meanings: dict[Expr, tuple[Expr, Expr]]) -> list[Expr]:
    """Return the expression in terms of tanh, by (u − 1)/(u + 1) = tanh(log(u)/2), if it has such a form."""
    masks = [mask for mask in meanings if mask in expr.free_symbols and meanings[mask][0] is sympy.E]
    top, bottom = (sympy.expand(part) for part in expr.as_numer_denom())
    terms = expand_in(bottom, set(masks))
    if (
        len(terms) != 2
        or len(set(terms.values())) != 1
        or not (tops := expand_in(top, set(masks))).keys() <= terms.keys()
    ):
        return []
    first, second = terms
    ratio = sympy.Add(*(power * meanings[mask][1] for mask, power in (first / second).as_powers_dict().items()))
    high, low = (reduced(tops.get(term, ZERO) / terms[term]) for term in (first, second))
    if not ratio.free_symbols or high * low == 0:
        return []
    return [reduced((high + low) / 2) + reduced((high - low) / 2) * sympy.tanh(reduced(ratio / 2))]


def _restored(expr: Expr, meanings: dict[Expr, tuple[Expr, Expr]]) -> Expr:
    def joined(part: Expr) -> Expr:
        """One power for each base, and one for all the numbers under one exponent."""
        powers: dict[Expr, Expr] = {}
        for factor in sympy.Mul.make_args(part):
            base, power = factor.as_base_exp() if not factor.is_Rational else (factor, ONE)
            base, unit = meanings.get(base, (base, ONE))
            if not (factor.is_Rational or base.is_Atom):
                base = _restored(base, meanings)
            powers[base] = powers.get(base, ZERO) + unit * power
        numbers: dict[Expr, Expr] = {}
        result = ONE
        for base, power in powers.items():
            if base is sympy.E:
                result *= sympy.exp(min(power, reduced(power), key=_length))
            elif base.is_Rational and len((constant_and_rest := power.as_coeff_Add())[1].free_symbols):
                result *= base ** constant_and_rest[0]
                multiple, rest = constant_and_rest[1].as_coeff_Mul()
                multiple, rest = (multiple, rest) if multiple.is_Integer else (ONE, multiple * rest)
                numbers[rest] = numbers.get(rest, ONE) * base**multiple
            else:
                result *= base**power
        return result * sympy.Mul(*(base**power for power, base in numbers.items()))

    if not expr.has(*meanings) if meanings else True:
        return expr
    if expr.is_Mul or expr.is_Symbol or (expr.is_Pow and not expr.exp.has(*meanings)):
        return joined(expr)
    return expr.func(*(_restored(part, meanings) for part in expr.args))


def _as_factorials(expr: Expr, region: Region) -> Expr:
    """Write gammas of integers as factorials, with the factors beside them taken back in."""
    if not expr.has(sympy.gamma):
        return expr
    factors = dict(expr.as_powers_dict()) if expr.is_Mul else {expr: ONE}
    while True:
        moves = (
            (part, power)
            for part, power in factors.items()
            if isinstance(part, sympy.gamma) and abs(power) == 1 and (power * factors.get(part.args[0], 0)).is_positive
            if sign_in(region, part.args[0]) == 1
        )
        if (move := next(moves, None)) is None:
            break
        part, power = move
        del factors[part]
        factors[part.args[0]] -= power
        factors[sympy.gamma(part.args[0] + 1)] = factors.get(sympy.gamma(part.args[0] + 1), ZERO) + power
    expr = sympy.Mul(*(part**power for part, power in factors.items()))
    return expr.replace(sympy.gamma, lambda x: sympy.factorial(x - 1) if is_integer_valued(x) else sympy.gamma(x))
