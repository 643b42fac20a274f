"""One definite integral in closed form.

The rules are chosen from the integrand's shape, so the same problem always gives the same kind of answer. SymPy's
`integrate` is not used: it searches for seconds, and cannot use what the region says about signs.
"""

from collections.abc import Iterator

import sympy

from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.calculus.atoms import (
    INFINITY,
    ONE,
    ZERO,
    Diverges,
    Expr,
    NoClosedForm,
    Pending,
    is_defined,
    is_plainly_real,
    variable,
    variables_in,
)
from lmscli.calculus.expansion import coefficients, expand_in, linear_parts, reduced
from lmscli.calculus.integration.antiderivatives import (
    antiderivative,
    gaussian_parts,
    of_sinusoids,
    of_trigonometric_quotient,
    polynomial_of,
)
from lmscli.calculus.integration.products import LARGE_POWER, Interval, Product, products, value_at
from lmscli.calculus.integration.standard_integrals import (
    gamma_or_beta,
    gaussian_with_erf,
    gaussian_with_sinusoids,
    inverse_gaussian,
    with_logarithm,
)

_MOST_DEPTH = 8
_MOST_SUBSTITUTIONS = 2
_BY_PARTS = (sympy.log, sympy.erf, sympy.atan, sympy.asin, sympy.acos, sympy.uppergamma, sympy.expint, sympy.Ei)


def integral(integrand: Expr, interval: Interval, substitutions: int = 0) -> Expr:
    """Return the definite integral in closed form, for an integrand with no switch or pole inside the interval.

    Raises Diverges if it is infinite, and NoClosedForm if no rule gives it.
    """
    over, low, high, _ = interval
    if integrand.is_polynomial(over) and not _has_large_power(integrand):
        found = polynomial_of(integrand, over)
        if not any(found):
            return ZERO
        if low.is_infinite or high.is_infinite:
            raise Diverges
        return sympy.Add(*(c * (high ** (k + 1) - low ** (k + 1)) / (k + 1) for k, c in enumerate(found) if c))
    if any(over in part.free_symbols for part in integrand.atoms(Pending)):
        raise NoClosedForm
    if any(_is_hopeless(part.base, over) for part in integrand.atoms(sympy.Pow) if part.exp.is_negative):
        raise NoClosedForm
    work = _Integral(interval, substitutions)
    work.add(
        integrand.replace(lambda part: type(part) in _PLAINER and part.has(over), lambda p: _PLAINER[type(p)](*p.args))
    )
    value = work.value()
    if not is_defined(value) or not is_plainly_real(value):
        raise NoClosedForm
    for part in value.atoms(sympy.Pow):  # θ·∫ 1/x² from θ is 1, and the divisor that rules out θ = 0 would cancel
        if part.exp.is_negative and part.base in (low, high) and part.base.is_Symbol and not variables_in(part.base):
            scalar(part.base).assume(NONZERO)
    return value


_PLAINER = {
    sympy.erfc: lambda x: 1 - sympy.erf(x),
    sympy.sinh: lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
    sympy.cosh: lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
}


def _is_hopeless(divisor: Expr, over: Expr) -> bool:
    """Dividing by a logarithm or its kin, or by a sum of many exponentials, gives no short closed form."""
    functions = [part for part in divisor.atoms(sympy.Function) if over in part.free_symbols]
    return any(isinstance(part, _BY_PARTS) for part in functions) or (divisor.is_Add and len(functions) > 2)


def _has_large_power(expr: Expr) -> bool:
    return any(part.exp.is_Integer and part.exp > LARGE_POWER and part.base.is_Add for part in expr.atoms(sympy.Pow))


class _Integral:
    """The sum so far: `settled` values, and a `primitive` whose limits are taken last, since its poles may cancel."""

    def __init__(self, interval: Interval, substitutions: int) -> None:
        self.interval, self.substitutions = interval, substitutions
        self.settled = self.primitive = ZERO
        self.infinite = 0

    def value(self) -> Expr:
        try:
            ends = value_at(self.primitive, self.interval, True) - value_at(self.primitive, self.interval, False)
        except Diverges:
            self.infinite += 1
        if self.infinite:
            raise Diverges if self.infinite == 1 else NoClosedForm
        return self.settled + ends

    def add(self, integrand: Expr, depth: int = 0) -> None:
        if depth > _MOST_DEPTH:
            raise NoClosedForm
        for term in products(integrand, self.interval):
            saved = self.settled, self.primitive, self.infinite
            try:
                try:
                    self._add_product(term, depth)
                except NoClosedForm:
                    self.settled, self.primitive, self.infinite = saved
                    self.settled += self._by_substitution(term)
            except Diverges:
                self.infinite += 1

    def _add_product(self, term: Product, depth: int) -> None:
        if not term.others:
            value = gamma_or_beta(term, self.interval)
            if (value := inverse_gaussian(term, self.interval) if value is None else value) is not None:
                self.settled += value
            else:
                self.primitive += antiderivative(term, self.interval)
        elif all(isinstance(other, sympy.sin | sympy.cos) for other in term.others):
            if len(polynomial_of(term.exponent, self.interval.variable)) == 3:
                self.settled += gaussian_with_sinusoids(term, self.interval)
            elif any(power.is_negative for power in term.others.values()):
                self.primitive += of_trigonometric_quotient(term, self.interval)
            else:
                self.primitive += of_sinusoids(term, self.interval)
        elif all(isinstance(o, _BY_PARTS) and p.is_Integer and p > 0 for o, p in term.others.items()):
            self._by_parts(term, depth)
        else:
            raise NoClosedForm

    def _by_parts(self, term: Product, depth: int) -> None:
        over = self.interval.variable
        special = sympy.Mul(*(other**power for other, power in term.others.items()))
        bare = Product(term.factor, term.exponent, term.plain, term.powers)
        if (value := with_logarithm(term, self.interval)) is not None:
            self.settled += value
            return
        if len(term.others) == 1:
            ((other, power),) = term.others.items()
            multiple = reduced(sympy.powsimp(bare.as_expr() / other.diff(over)).expand(power_exp=True, mul=False))
            if over not in multiple.free_symbols:
                self.primitive += multiple * other ** (power + 1) / (power + 1)
                return
        if len(polynomial_of(term.exponent, over)) == 3 and not term.powers:
            outer, multiple = gaussian_parts(bare, self.interval)
            if multiple != 0 and outer != 0:
                self.add(multiple * sympy.exp(term.exponent) * special, depth + 1)
            elif multiple != 0:
                self.settled += multiple * gaussian_with_erf(term, self.interval)
        else:
            outer = antiderivative(bare, self.interval)
        if outer != 0:
            self.primitive += outer * special
            self.add(-outer * _without_roots_below(special.diff(over), over), depth + 1)

    def _by_substitution(self, term: Product) -> Expr:
        if self.substitutions >= _MOST_SUBSTITUTIONS:
            raise NoClosedForm
        interval = self.interval
        new = variable(f"{interval.variable.name}′")
        for kernel, inverse, stand_in in _substitutions(term, interval):
            try:
                rising = kernel
                if kernel.is_Pow and kernel.exp.free_symbols and interval.can_be_positive(kernel.exp):
                    rising = kernel.base  # the shape k of a Weibull law, in exp(−xᵏ)
                side = interval.known_sign(rising.diff(interval.variable))
                ends = [_end_of(kernel, interval, is_high, side) for is_high in (False, True)][::side]
                moved = term.as_expr().xreplace({interval.variable: inverse}) * inverse.diff(stand_in) * side
                moved = moved.replace(_is_power_of_sum, lambda part: reduced(part.base) ** part.exp)
                moved = moved.replace(_is_power_of_power, lambda part: part.base.base ** (part.base.exp * part.exp))
                moved = moved.replace(sympy.log, lambda inner: sympy.expand_log(sympy.log(reduced(inner))))
                moved = moved.replace(sympy.exp, _exponential)
                return integral(
                    moved.xreplace({stand_in: new}),
                    Interval(new, ends[0], ends[1], interval.region),
                    self.substitutions + 1,
                )
            except NoClosedForm:
                continue
        vertex = _vertex(term, interval.variable)
        if vertex is not None and interval.low.is_infinite and interval.high.is_infinite:
            halves = interval._replace(high=vertex), interval._replace(low=vertex)
            return sympy.Add(*(integral(term.as_expr(), half, self.substitutions) for half in halves))
        raise NoClosedForm


def _without_roots_below(expr: Expr, over: Expr) -> Expr:
    """1/(a + b·√Q) as (a − b·√Q)/(a² − b²·Q), for a quadratic Q. A linear one is left for a substitution."""

    def is_root(part: Expr) -> bool:
        return part.exp == ONE / 2 and len(coefficients(part.base, over) or ()) == 3

    changes = {}
    for part in expr.atoms(sympy.Pow):
        roots = list(filter(is_root, part.base.atoms(sympy.Pow))) if part.exp == -1 and part.base.is_Add else []
        if len(roots) == 1:
            conjugate = part.base.xreplace({roots[0]: -roots[0]})
            if (norm := sympy.expand(part.base * conjugate)) != 0:
                changes[part] = conjugate / norm
    return expr.xreplace(changes)


def _end_of(kernel: Expr, interval: Interval, is_high: bool, side: int) -> Expr:
    try:
        return sympy.expand_log(value_at(kernel, interval, is_high), factor=True)
    except Diverges:
        return side * (INFINITY if is_high else -INFINITY)


_POSITIVE, _REAL = sympy.Dummy("u", positive=True), sympy.Dummy("u", real=True)


def _exponential(exponent: Expr) -> Expr:
    """Return exp(exponent), with each term c·log(u) of the exponent as the power uᶜ. SymPy does so only for numbers."""
    exponent, logarithm = sympy.expand(exponent), sympy.log(_POSITIVE)
    power = exponent.coeff(logarithm)
    if power.has(_POSITIVE):
        return sympy.exp(exponent)
    return _POSITIVE**power * sympy.exp(sympy.expand(exponent - power * logarithm))


def _is_power_of_sum(expr: Expr) -> bool:
    return expr.is_Pow and not expr.exp.is_Integer and expr.base.has(_POSITIVE) and expr.base.has(sympy.Add)


def _is_power_of_power(expr: Expr) -> bool:
    return expr.is_Pow and expr.base.is_Pow and expr.base.base == _POSITIVE


def _substitutions(term: Product, interval: Interval) -> Iterator[tuple[Expr, Expr, Expr]]:
    """(u(x), x(u), u) for each change of variable that the term suggests."""
    over, integrand = interval.variable, term.as_expr()
    divisors = [base for base, power in (term.powers | term.others).items() if power.is_negative]
    if any(base.has(sympy.exp) for base in divisors) and (term.others or term.plain.has(over**2)):
        return
    for inner in sympy.ordered(part.args[0] for part in integrand.atoms(sympy.log)):
        if line := linear_parts(inner, over):
            yield sympy.log(inner), (sympy.exp(_REAL) - line[1]) / line[0], _REAL
    parts = list(expand_in(term.exponent, {over}).keys() - {ONE})
    roots = [part for part in sympy.ordered(integrand.atoms(sympy.Pow)) if part.exp.is_Rational and part.exp.q > 1]
    kernels = [part.as_base_exp() for part in parts if len(parts) == 1] + [(r.base, ONE / r.exp.q) for r in roots]
    for base, power in kernels + _inner_powers(term, over):
        if power != 1 and (line := linear_parts(base, over)):
            side = interval.sign(base)
            if side == 1 or (side == -1 and power.is_Integer):
                yield (side * base) ** power, (side * _POSITIVE ** (1 / power) - line[1]) / line[0], _POSITIVE
    exponentials = (part for base in term.powers for part in sympy.ordered(base.atoms(sympy.exp)) if part.has(over))
    lines = [linear_parts(part.args[0], over) for part in exponentials]
    if lines and all(lines):
        rates = [line[0] for line in lines if line] + polynomial_of(term.exponent, over)[1:2]
        ratios = [reduced(rate / rates[0]) for rate in rates]
        ratios = ratios if ratios[-1].is_number else ratios[: len(lines)]  # a symbolic rate outside becomes a power
        if all(ratio.is_Rational and ratio.q < 13 and abs(ratio) < 13 for ratio in ratios):
            rate = rates[0] / sympy.ilcm(1, *(ratio.q for ratio in ratios))
            yield sympy.exp(rate * over), sympy.log(_POSITIVE) / rate, _POSITIVE
            if any(power.free_symbols for power in term.powers.values()):  # it may be a beta integral in 1/u alone
                yield sympy.exp(-rate * over), -sympy.log(_POSITIVE) / rate, _POSITIVE
    if (side := interval.sign(over)) and integrand.xreplace({over: -over}) == -integrand:
        yield over**2, side * sympy.sqrt(_POSITIVE), _POSITIVE


def _vertex(term: Product, over: Expr) -> Expr | None:
    """Return the vertex of a quadratic that is raised to a symbolic power, as in Student's density."""
    for base, power in term.powers.items():
        if power.free_symbols and len(found := coefficients(base, over) or []) == 3:
            return reduced(-found[1] / (2 * found[2]))
    return None


def _inner_powers(term: Product, over: Expr) -> list[tuple[Expr, Expr]]:
    """Return the base and exponent of each power of the variable that stands within a sum, as xᵇ does in (1 + xᵇ)⁻²."""
    if (vertex := _vertex(term, over)) is not None:
        return [(over - vertex, 2 * ONE)]
    sums = [base for base in term.powers if base.is_Add]
    powers = {part for base in sums for part in base.atoms(sympy.Pow) if over in part.base.free_symbols}
    return [part.args for part in sympy.ordered(powers) if len(powers) == 1]
