"""One sum in closed form: geometric, exponential, binomial and negative binomial series, and rational terms."""

from collections import Counter
from dataclasses import dataclass, field

import sympy

from lmscli.calculus.atoms import INFINITY, ONE, ZERO, Diverges, Expr, NoClosedForm, is_defined, is_plainly_real
from lmscli.calculus.expansion import cancels, expand_in, factored, linear_parts, reduced
from lmscli.calculus.integration.antiderivatives import partial_fractions, polynomial_of
from lmscli.calculus.integration.products import Interval

MOST_LISTED = 3_000
_MOST_IRRATIONAL_TERMS = 128
_FEW = 30
_MOST_DEGREE = 40


@dataclass
class _Term:
    """factor · ratioᵏ · rational(k) · Π gamma(argument)^power, each argument being ±k plus a constant."""

    factor: Expr
    ratio: Expr = ONE
    rational: Expr = ONE
    gammas: Counter = field(default_factory=Counter)

    def at(self, index: Expr, place: Expr) -> Expr:
        gammas = sympy.Mul(*(sympy.gamma(argument) ** power for argument, power in self.gammas.items()))
        return self.factor * self.ratio**place * (self.rational * gammas).xreplace({index: place})


def summed(summand: Expr, interval: Interval) -> Expr:
    """Return the sum over the integers of the interval in closed form. The upper limit may be one less than the lower.

    Raises Diverges if it is infinite, and NoClosedForm if no rule gives it.
    """
    index, low, high, region = interval
    count = high - low + 1
    if count.is_Integer and count <= _FEW:
        return _listed(summand, interval)
    if low == -INFINITY:
        top = ZERO if high == INFINITY else high
        below = summed(summand.xreplace({index: -index}), Interval(index, -top, INFINITY, region))
        return below + (summed(summand, Interval(index, ONE, high, region)) if high == INFINITY else ZERO)
    try:
        value = _by_rules(summand, interval)
        if is_defined(value) and is_plainly_real(value):
            return value
    except NoClosedForm:
        pass
    if count.is_Integer and count <= most_listed(summand, index):
        return _listed(summand, interval)
    raise NoClosedForm


def most_listed(summand: Expr, index: Expr) -> int:
    """Return how many terms are worth writing out.

    Gaussians, roots, logarithms and harmonic sums never combine, so a long sum of them is numeric.
    """
    exponents = (part.args[0] for part in summand.atoms(sympy.exp) if index in part.free_symbols)
    roots = (part for part in summand.atoms(sympy.Pow) if part.exp.is_Rational and not part.exp.is_Integer)
    is_irrational = summand.free_symbols == {index} and any(
        p.has(index) for p in (*roots, *summand.atoms(sympy.log, sympy.polygamma))
    )
    is_geometric = all(linear_parts(exponent, index) for exponent in exponents)
    return MOST_LISTED if is_geometric and not is_irrational else _MOST_IRRATIONAL_TERMS


def _listed(summand: Expr, interval: Interval) -> Expr:
    index, low, high, _ = interval
    value = sympy.Add(*(summand.xreplace({index: low + step}) for step in range(high - low + 1)))
    if not is_defined(value):
        raise Diverges
    return value


def as_gammas(expr: Expr) -> Expr:
    """Return the expression with its factorials and binomial coefficients written as gamma functions."""
    gamma = sympy.gamma
    expr = expr.replace(sympy.binomial, lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)))
    return expr.replace(sympy.factorial, lambda n: gamma(n + 1))


def _by_rules(summand: Expr, interval: Interval) -> Expr:
    index, summand = interval.variable, as_gammas(summand)
    if interval.high == INFINITY and any(part.args[0].diff(index) == 2 for part in summand.atoms(sympy.gamma)):
        # Every other term of a series: the rest are added, and taken away again with alternating signs.
        halved = summand.xreplace({index: index / 2}) * (1 + (-1) ** index) / 2
        return _by_rules(halved, interval._replace(low=2 * interval.low))
    groups: dict[object, _Term] = {}
    for product, factor in expand_in(summand, {index}, lambda part: part.is_rational_function(index)).items():
        term = _parsed(product, factor, index)
        key = term.ratio, frozenset(term.gammas.items())
        # Alike terms are added first, for they can diverge apart and converge together.
        groups.setdefault(key, _Term(ONE, term.ratio, ZERO, term.gammas)).rational += term.factor * term.rational
    values, infinite = [], 0
    for term in groups.values():
        try:
            term = _lowest_terms(term, index)
            values.append(
                ZERO if term.factor == 0 else (_with_gammas if term.gammas else _without_gammas)(term, interval)
            )
        except Diverges:
            infinite += 1
    if infinite:
        raise Diverges if infinite == 1 else NoClosedForm
    return sympy.Add(*values)


def _parsed(product: Expr, factor: Expr, index: Expr) -> _Term:
    term = _Term(factor)
    for part in sympy.Mul.make_args(product):
        base, power = part.as_base_exp()
        if part.is_rational_function(index):
            term.rational *= part
        elif index not in base.free_symbols and (line := linear_parts(power, index)):
            term.ratio *= base ** line[0]
            term.factor *= base ** line[1]
        elif isinstance(base, sympy.gamma) and power.is_Integer and base.args[0].diff(index) in (1, -1):
            argument = sympy.expand(base.args[0])
            twin = next((other for other in term.gammas if (argument - other).is_Integer), argument)
            if abs(argument - twin) > _MOST_DEGREE:
                twin = argument
            term.gammas[twin] += int(power)
            term.rational *= sympy.rf(twin, argument - twin) ** power
        else:
            raise NoClosedForm
    term.ratio = reduced(term.ratio)
    term.gammas = Counter({argument: power for argument, power in term.gammas.items() if power})
    return term


def _lowest_terms(term: _Term, index: Expr) -> _Term:
    """With each linear divisor that can be taken into a gamma taken in: 1/((k + 1)·k!) is 1/(k + 1)!."""
    constant, parts = factored(term.rational)
    factor = constant * sympy.Mul(*(part**power for part, power in parts if index not in part.free_symbols))
    own, gammas = Counter({part: power for part, power in parts if index in part.free_symbols}), Counter(term.gammas)
    while True:
        moves = (
            (part, argument, step, side)
            for part in own
            for argument, power in gammas.items()
            for step in ([1] if power == -1 else [-1] if power == 1 else [])
            for side in (1, -1)
            if own[part] < 0 and side * part == argument + min(step, 0)
        )
        if (move := next(moves, None)) is None:
            return _Term(factor, term.ratio, sympy.Mul(*(part**power for part, power in own.items())), gammas)
        part, argument, step, side = move
        own[part] += 1
        gammas[argument + step] += gammas.pop(argument)
        factor *= side


_RATIO = sympy.Dummy("ratio", positive=True)


def _weighted(series: Expr, plain: Expr, index: Expr, ratio: Expr) -> Expr:
    """Σ plain(k)·aₖ·ratioᵏ from series = Σ aₖ·zᵏ: each factor k is z·d/dz."""
    found, total = polynomial_of(plain, index), ZERO
    if len(found) > _MOST_DEGREE:
        raise NoClosedForm
    for factor in found:
        total, series = (
            total + factor * series,
            sympy.Add(
                *(sympy.powsimp(_RATIO * term, combine="exp") for term in sympy.Add.make_args(series.diff(_RATIO)))
            ),
        )
    return total.xreplace({_RATIO: ratio})


def _converges(ratio: Expr, interval: Interval) -> None:
    interval.needs_positive(1 - ratio)
    interval.needs_positive(1 + ratio)


def _degree(rational: Expr, index: Expr) -> int:
    top, bottom = (len(polynomial_of(part, index)) for part in rational.as_numer_denom())
    return top - bottom


def _without_gammas(term: _Term, interval: Interval) -> Expr:
    index, low, high, _ = interval
    is_plain = term.rational.is_polynomial(index)
    if not cancels(term.ratio - 1):
        if high == INFINITY and term.ratio != -1:
            _converges(term.ratio, interval)
        elif high == INFINITY and (is_plain or _degree(term.rational, index) > -2):
            raise Diverges  # with alternating signs it may settle, but a mean needs absolute convergence
        interval.is_zero(term.ratio - 1)
        if is_plain:
            series = (_RATIO**low - (0 if high == INFINITY else _RATIO ** (high + 1))) / (1 - _RATIO)
            return term.factor * _weighted(series, term.rational, index, term.ratio)
    elif is_plain:
        if high == INFINITY:
            raise Diverges
        found = polynomial_of(term.rational, index)
        rises = [(sympy.bernoulli(k + 1, high + 1) - sympy.bernoulli(k + 1, low)) / (k + 1) for k in range(len(found))]
        return term.factor * sympy.Add(*(factor * rise for factor, rise in zip(found, rises, strict=True)))
    return term.factor * _fractions(term, interval)


def _fractions(term: _Term, interval: Interval) -> Expr:
    index, low, high, _ = interval
    if (high - low).is_Integer:
        raise NoClosedForm
    total = residue = ZERO
    for top, bottom, power in partial_fractions(term.rational, index):
        if index not in bottom.free_symbols:
            total += _without_gammas(_Term(1 / bottom**power, term.ratio, top), interval)
            continue
        if not (line := linear_parts(bottom, index)) or index in top.free_symbols:
            raise NoClosedForm
        factor, shift = top / line[0] ** power, reduced(line[1] / line[0])
        if interval.sign(low + shift) != 1 or ((low + shift).is_number and low + shift > MOST_LISTED):
            raise NoClosedForm
        if term.ratio != 1:
            if high != INFINITY or not (low + shift).is_Integer or low + shift > _FEW:
                raise NoClosedForm
            infinite_sum = -sympy.log(1 - term.ratio) if power == 1 else sympy.polylog(power, term.ratio)
            head = sympy.Add(*(term.ratio**k / sympy.Integer(k) ** power for k in range(1, low + shift)))
            total += factor * (infinite_sum - head) / term.ratio**shift
            continue
        residue += factor if power == 1 else 0
        tails = [sympy.polygamma(power - 1, end + shift) for end in (low, high + 1) if end != INFINITY]
        total += factor * (-1) ** power * (tails[0] - sum(tails[1:])) / sympy.factorial(power - 1)
    if high == INFINITY and not cancels(residue):
        raise Diverges
    return total


def _with_gammas(term: _Term, interval: Interval) -> Expr:
    """The series is summed over its natural range, and the terms outside the limits are taken off."""
    index, low, high, _ = interval
    above = [argument for argument, power in term.gammas.items() for _ in range(power)]
    below = [argument for argument, power in term.gammas.items() for _ in range(-power)]
    rising, falling = ([argument for argument in below if argument.diff(index) == side] for side in (1, -1))
    if len(rising) != 1 or len(falling) + len(above) > 1 or (above and above[0].diff(index) != 1):
        return _with_four_gammas(term, interval)
    first, last = index + 1 - rising[0], falling[0] + index - 1 if falling else INFINITY
    if falling:
        series = (1 + _RATIO) ** (last - first) / sympy.gamma(last - first + 1)
    elif above:
        order = above[0].xreplace({index: first})
        if high != INFINITY or interval.sign(order) != 1:
            raise NoClosedForm
        _converges(term.ratio, interval)
        series = sympy.gamma(order) * (1 - _RATIO) ** -order
    elif not (low - first).is_Integer or not (high == INFINITY or (high - low).is_Integer):
        return _part_of_exponential(term, interval, first)
    else:
        series = sympy.exp(_RATIO)
    if falling and cancels(term.ratio + 1):
        raise NoClosedForm
    total = term.factor * _weighted(_RATIO**first * series, term.rational, index, term.ratio)
    return total - _outside(term, interval, first, last)


def _part_of_exponential(term: _Term, interval: Interval, first: Expr) -> Expr:
    """The first n terms of the series of exp(z) add up to exp(z)·Γ(n, z)/Γ(n)."""
    index, low, high, _ = interval

    def head(count: Expr) -> Expr:
        if count != 0 and interval.sign(count) != 1:
            raise NoClosedForm
        return ZERO if count == 0 else sympy.uppergamma(count, _RATIO) / sympy.gamma(count)

    if interval.sign(term.ratio) != 1:
        raise NoClosedForm
    share = (ONE if high == INFINITY else head(sympy.expand(high - first + 1))) - head(sympy.expand(low - first))
    return term.factor * _weighted(_RATIO**first * sympy.exp(_RATIO) * share, term.rational, index, term.ratio)


def _outside(term: _Term, interval: Interval, first: Expr, last: Expr) -> Expr:
    index, low, high, _ = interval
    before, after = sympy.expand(low - first), ZERO if last == high else sympy.expand(last - high)
    if not all(gap.is_Integer and 0 <= gap <= 10 * _FEW for gap in (before, after)):
        raise NoClosedForm
    places = [first + step for step in range(before)] + [last - step for step in range(after)]
    return sympy.Add(*(term.at(index, place) for place in places))


def _with_four_gammas(term: _Term, interval: Interval) -> Expr:
    """Vandermonde's sums: Σ Γ(a+m)Γ(b+n−m)/(m!(n−m)!), and Σ 1/(m!(n−m)!Γ(a+m)Γ(b+n−m))."""
    index, low, high, _ = interval
    found = [(argument, int(sympy.sign(power))) for argument, power in term.gammas.items() for _ in range(abs(power))]
    rising, falling = ([pair for pair in found if pair[0].diff(index) == side] for side in (1, -1))
    start, end = (sympy.expand(index - low + 1), -1), (sympy.expand(high - index + 1), -1)
    if term.ratio != 1 or len(rising) != 2 or len(falling) != 2 or start not in rising or end not in falling:
        raise NoClosedForm
    rising.remove(start)
    falling.remove(end)
    ((up, power),), ((down, other),) = rising, falling
    if power != other:
        raise NoClosedForm
    a, b, n, total = up.xreplace({index: low}), down.xreplace({index: high}), high - low, ZERO
    rest, gamma = polynomial_of(term.rational.xreplace({index: index + low}), index), sympy.gamma
    for order in range(len(rest)):
        # The coefficient of the falling factorial m(m − 1)…, which shifts the sum by `order` places.
        factor = sum(c * sympy.functions.combinatorial.numbers.stirling(k, order) for k, c in enumerate(rest))
        factor *= sympy.ff(n, order) / gamma(n + 1)
        if power == 1:
            total += factor * gamma(a + order) * gamma(b) * gamma(a + b + n) / gamma(a + b + order)
        else:
            total += (
                factor * gamma(a + b + 2 * n - order - 1) / (gamma(a + n) * gamma(b + n - order) * gamma(a + b + n - 1))
            )
    return term.factor * total
