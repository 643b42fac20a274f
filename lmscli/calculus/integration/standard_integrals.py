"""Standard definite integrals, which are known over a whole range without an antiderivative."""

import sympy

from lmscli.calculus.atoms import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    NoClosedForm,
    is_defined,
    variable,
)
from lmscli.calculus.expansion import cancels, coefficients, linear_parts, reduced
from lmscli.calculus.integration.antiderivatives import (
    gaussian,
    in_powers_of,
    polynomial_of,
    product_to_sum,
)
from lmscli.calculus.integration.products import LARGE_POWER, Interval, Product, vanishes_at
from lmscli.calculus.regions.constraints import between
from lmscli.calculus.regions.inequalities import square_root


def gamma_or_beta(term: Product, interval: Interval) -> Expr | None:
    """Return the integral of the term if it is a complete gamma or beta integral, and otherwise None."""
    over, low, high, _ = interval
    exponent = coefficients(term.exponent, over)
    ends = [end for end in (low, high) if not end.is_infinite]
    if not term.powers or not ends or exponent is None or not all(linear_parts(base, over) for base in term.powers):
        return None
    near = over - low if ends[0] == low else high - over
    start = sympy.Add(*(power for base, power in term.powers.items() if vanishes_at(base, over, ends[0])))
    rest = [(base, power) for base, power in term.powers.items() if not vanishes_at(base, over, ends[0])]
    side = near.diff(over)
    if len(ends) == 1 and len(exponent) == 2 and not rest:
        rate = -exponent[1] * side
        interval.needs_positive(rate)
        outside = sympy.exp(exponent[1] * ends[0])

        def value(order: Expr) -> Expr:
            return outside * sympy.gamma(order) / rate**order

    elif len(exponent) > 1 or len(rest) != 1 or all(p.is_Integer and abs(p) < 9 for p in term.powers.values()):
        return None
    elif len(ends) == 2 and vanishes_at(rest[0][0], over, high):
        interval.needs_positive(last := rest[0][1] + 1)

        def value(order: Expr) -> Expr:
            return (high - low) ** (order + last - 1) * _beta(order, last)

    elif len(ends) == 1:
        gap, last = rest[0][0].xreplace({over: ends[0]}), rest[0][1]

        def value(order: Expr) -> Expr:
            interval.needs_positive(-last - order)
            return gap ** (order + last) * _beta(order, -last - order)

    else:
        return None
    orders = [(start + k + 1, c) for k, c in enumerate(in_powers_of(near, term.plain, over)) if c != 0]
    interval.needs_positive(orders[0][0])
    return term.factor * sympy.Add(*(factor * value(order) for order, factor in orders))


def inverse_gaussian(term: Product, interval: Interval) -> Expr | None:
    """Return ∫ xᵖ·exp(−a·x − b/x) over x > 0 if p is half an odd integer, and None for any other integral."""
    over, power = interval.variable, term.powers.get(interval.variable, ZERO)
    if (interval.low, interval.high) != (0, INFINITY) or len(term.powers) != 1 or not (power + ONE / 2).is_Integer:
        return None
    exponent = coefficients(sympy.expand(term.exponent * over), over)
    if exponent is None or len(exponent) != 3 or exponent[0] == 0 or abs(power) > LARGE_POWER:
        return None
    b, a = -exponent[0], -exponent[2]
    interval.needs_positive(a)
    interval.needs_positive(b)
    scale, z = square_root(reduced(b / a)), 2 * square_root(reduced(a * b))

    def of_order(order: Expr) -> Expr:  # 2·(b/a)^(ν/2)·K_ν(2√(ab)), by the finite series of that Bessel function
        m = int(abs(order))
        series = sympy.Add(*(sympy.ff(m + k, 2 * k) / (sympy.factorial(k) * (2 * z) ** k) for k in range(m + 1)))
        return sympy.sqrt(sympy.pi) / square_root(a) * scale ** (order - ONE / 2) * series

    terms = (c * of_order(power + k + 1) for k, c in enumerate(polynomial_of(term.plain, over)))
    return term.factor * sympy.exp(reduced(exponent[1] - z)) * sympy.Add(*terms)


def _beta(first: Expr, second: Expr) -> Expr:
    return sympy.gamma(first) * sympy.gamma(second) / sympy.gamma(first + second)


def with_logarithm(term: Product, interval: Interval) -> Expr | None:
    """Return a gamma or beta integral with a factor log(base)ᵏ, or None for any other integral.

    It is the k-th derivative, in that base's power, of the integral without the factor.
    """
    over, (other, times) = interval.variable, next(iter(term.others.items()))
    is_plain = term.exponent == 0 and all(power.is_Integer for power in term.powers.values())
    if is_plain or len(term.others) > 1 or not isinstance(other, sympy.log):
        return None
    base = other.args[0]
    if not linear_parts(base, over) or abs(base.diff(over)) != 1:
        return None
    if not any(vanishes_at(base, over, end) for end in (interval.low, interval.high)):
        return None
    extra = variable("power′")
    powers = term.powers | {base: term.powers.get(base, ZERO) + extra}
    near = interval._replace(region=(*interval.region, *between(ZERO, extra, ONE / 10**9)))
    value = gamma_or_beta(Product(term.factor, term.exponent, term.plain, powers), near)
    if value is None or not is_defined(value := value.diff(extra, times).xreplace({extra: ZERO})):
        return None
    return value


def gaussian_with_erf(term: Product, interval: Interval) -> Expr:
    """Return ∫ exp(exponent)·erf(a + b·x) over the whole line or from a shared centre, or raise NoClosedForm."""
    over, low, high, _ = interval
    lines = [linear_parts(other.args[0], over) for other, power in term.others.items() for _ in range(power)]
    if not all(isinstance(other, sympy.erf) for other in term.others) or not all(lines):
        raise NoClosedForm
    height, middle, scale = gaussian(polynomial_of(term.exponent, over), interval)
    (slope, offset), *more = [(line[0] / scale, reduced(line[1] + line[0] * middle)) for line in lines if line]
    area, is_whole_line = height * sympy.sqrt(sympy.pi) / scale, low.is_infinite and high.is_infinite
    if is_whole_line and not more:
        return area * sympy.erf(offset / square_root(1 + slope**2))
    is_half = (low.is_infinite or cancels(low - middle)) and (high.is_infinite or cancels(high - middle))
    if not is_half or offset != 0 or any(other[1] != 0 for other in more) or len(more) > 1:
        raise NoClosedForm
    if not more:
        return (1 if high.is_infinite else -1) * area * sympy.atan(slope) / sympy.pi
    second = more[0][0]
    half = area * sympy.atan(slope * second / square_root(1 + slope**2 + second**2)) / sympy.pi
    return 2 * half if is_whole_line else half


def gaussian_with_sinusoids(term: Product, interval: Interval) -> Expr:
    """Return ∫ polynomial·exp(exponent)·cos(a + b·x) over the whole line, or raise NoClosedForm.

    It follows from the characteristic function of a normal law.
    """
    over, low, high, _ = interval
    if term.powers or not (low.is_infinite and high.is_infinite):
        raise NoClosedForm
    height, middle, scale = gaussian(polynomial_of(term.exponent, over), interval)
    total, speed = ZERO, sympy.Dummy(real=True)
    for sinusoid, factor in product_to_sum(term, over).items():
        slope, offset = (ZERO, ZERO) if sinusoid == 1 else linear_parts(sinusoid.args[0], over) or (ZERO, ZERO)
        phase = offset - (sympy.pi / 2 if isinstance(sinusoid, sympy.sin) else 0)
        for power, coefficient in enumerate(polynomial_of(term.plain, over)):
            mean = sympy.exp(-(speed**2) / (4 * scale**2)) * sympy.cos(phase + speed * middle - power * sympy.pi / 2)
            total += factor * coefficient * mean.diff(speed, power).xreplace({speed: slope})
    return term.factor * height * sympy.sqrt(sympy.pi) / scale * total
