"""Antiderivatives of the products that densities are made of."""

from functools import cache

import sympy
from sympy.simplify.fu import TR8

from lmscli.calculus.atoms import ONE, ZERO, Expr, NoClosedForm
from lmscli.calculus.expansion import cancels, coefficients, expand_in, factored, linear_parts, polynomial, reduced
from lmscli.calculus.integration.products import Interval, Product
from lmscli.calculus.regions.inequalities import square_root

_MOST_DEGREE = 60


def antiderivative(term: Product, interval: Interval) -> Expr:
    """Return an antiderivative of a product that has no `others`. Raises NoClosedForm if no rule gives one."""
    variable = interval.variable
    exponent = coefficients(term.exponent, variable)
    if exponent is None or len(exponent) > 3 or (len(exponent) == 3 and term.powers):
        raise NoClosedForm
    if len(exponent) == 3:
        outside, multiple = gaussian_parts(term, interval)
        return outside + multiple * _gaussian_antiderivative(exponent, interval)
    rate = ZERO if len(exponent) == 1 or interval.is_zero(exponent[1]) else exponent[1]
    powers, plain = dict(term.powers), term.plain
    if len(powers) > 1 or rate != 0:
        for base in [base for base, power in powers.items() if power.is_Integer and power > 0]:
            plain *= base ** powers.pop(base)
    if not powers:
        found = polynomial_of(plain, variable)
        if rate == 0:
            return term.factor * polynomial([ZERO, *(c / (k + 1) for k, c in enumerate(found))], variable)
        return term.factor * polynomial(_damped(found, rate), variable) * sympy.exp(rate * variable)
    if len(powers) == 1 and linear_parts(next(iter(powers)), variable):
        return term.factor * _one_power(plain, *powers.popitem(), rate, interval)
    if all(power.is_Integer for power in powers.values()):
        return term.factor * _rational(plain, powers, rate, interval)
    if rate == 0 and all(power.is_Rational and power.q == 2 for power in powers.values()):
        return term.factor * _with_root(plain, powers, interval)
    if rate == 0 and len(powers) == 2 and all(linear_parts(base, variable) for base in powers):
        return term.factor * _in_powers_of_ratio(plain, powers, interval)
    raise NoClosedForm


def polynomial_of(expr: Expr, variable: Expr) -> list[Expr]:
    """Return the coefficients of a polynomial, from the constant up. Raises NoClosedForm if it is not one."""
    found = coefficients(expr, variable)
    if found is None:
        raise NoClosedForm
    return found


def in_powers_of(base: Expr, plain: Expr, variable: Expr) -> list[Expr]:
    """Return the coefficients of the polynomial `plain` in powers of `base`, which is ±(variable − root)."""
    side, offset = linear_parts(base, variable) or (ONE, ZERO)
    return polynomial_of(plain.xreplace({variable: side * (variable - offset)}), variable)


def _damped(found: list[Expr], rate: Expr) -> list[Expr]:
    """R with (R·exp(rate·x))' = P·exp(rate·x)."""
    result = [ZERO]
    for power in reversed(range(len(found))):
        result.insert(0, sympy.expand((found[power] - (power + 1) * result[0]) / rate, deep=False))
    return result


def _one_power(plain: Expr, base: Expr, power: Expr, rate: Expr, interval: Interval) -> Expr:
    variable, total = interval.variable, ZERO
    side, offset = linear_parts(base, variable) or (ONE, ZERO)
    for extra, factor in enumerate(in_powers_of(base, plain, variable)):
        order = power + extra + 1
        if factor == 0:
            continue
        if rate == 0:
            total += factor * (sympy.log(base) if interval.is_zero(order) else base**order / order)
        else:
            total += factor * sympy.exp(-rate * side * offset) * _incomplete_gamma(order, base, rate * side, interval)
    return side * total


def _in_powers_of_ratio(plain: Expr, powers: dict[Expr, Expr], interval: Interval) -> Expr:
    """Return ∫ P·Aᵖ·Bʳ for positive linear A and B, where n = −(p + r + 2) is an integer and P has degree n at most.

    With w = A/B, the integrand is wᵖ times a polynomial in w. This is Chebyshev's third case of a binomial integral.
    """
    variable, ratio = interval.variable, sympy.Dummy("w")
    (top, power), (bottom, other) = sorted(powers.items(), key=lambda pair: bool(pair[1].could_extract_minus_sign()))
    found, degree = polynomial_of(plain, variable), reduced(-power - other - 2)
    if not (degree.is_Integer and len(found) - 1 <= degree <= _MOST_DEGREE):
        raise NoClosedForm
    (a0, a1), (b0, b1) = polynomial_of(top, variable), polynomial_of(bottom, variable)
    determinant = reduced(a1 * b0 - a0 * b1)
    interval.known_sign(determinant)  # A and B must not share their root
    # x = (b0·w − a0)/(a1 − b1·w), and B = determinant/(a1 − b1·w).
    terms = (c * (b0 * ratio - a0) ** k * (a1 - b1 * ratio) ** (degree - k) for k, c in enumerate(found))
    total = ZERO
    for extra, factor in enumerate(polynomial_of(sympy.expand(sympy.Add(*terms)), ratio)):
        if factor != 0:
            order = power + extra + 1
            total += factor * (
                sympy.log(top / bottom) if interval.is_zero(order) else top**order / bottom**order / order
            )
    return total / determinant ** (degree + 1)


def _incomplete_gamma(order: Expr, base: Expr, rate: Expr, interval: Interval) -> Expr:
    """∫ u^(order − 1)·exp(rate·u) du, at u = base."""
    if order.is_Integer and order > 0:
        return polynomial(_damped([ZERO] * int(order - 1) + [ONE], rate), base) * sympy.exp(rate * base)
    if order.is_Integer and order < 0:
        return (
            base**order * sympy.exp(rate * base) - rate * _incomplete_gamma(order + 1, base, rate, interval)
        ) / order
    if interval.known_sign(rate) == 1:
        if order != 0:
            raise NoClosedForm
        return sympy.Ei(rate * base)
    value = -sympy.uppergamma(order, -rate * base) / (-rate) ** order
    return value.replace(sympy.erfc, lambda inner: 1 - sympy.erf(inner))


def gaussian_parts(term: Product, interval: Interval) -> tuple[Expr, Expr]:
    """Return (F, λ) with term = F′ + λ·exp(exponent), for a polynomial times a Gaussian."""
    variable = interval.variable
    _, slope, curve = polynomial_of(term.exponent, variable)
    rest, outside = polynomial_of(term.plain, variable), ZERO
    for power in reversed(range(1, len(rest))):
        factor = reduced(rest[power] / (2 * curve))
        outside += factor * variable ** (power - 1)
        rest[power - 1] -= factor * slope
        if power > 1:
            rest[power - 2] -= factor * (power - 1)
    return term.factor * outside * sympy.exp(term.exponent), term.factor * reduced(rest[0])


def gaussian(exponent: list[Expr], interval: Interval) -> tuple[Expr, Expr, Expr]:
    """Return (h, m, s) with exp(b·x + c·x²) = h·exp(−s²(x − m)²), given the coefficients of the exponent.

    Unless c is negative, this raises Diverges on an infinite interval and NoClosedForm on a finite one.
    """
    _, slope, curve = exponent
    if interval.sign(curve) != -1:
        if not (interval.low.is_infinite or interval.high.is_infinite):
            raise NoClosedForm
        interval.needs_positive(-curve)
    return sympy.exp(reduced(-(slope**2) / (4 * curve))), reduced(-slope / (2 * curve)), square_root(-curve)


def _gaussian_antiderivative(exponent: list[Expr], interval: Interval) -> Expr:
    height, middle, scale = gaussian(exponent, interval)
    return height * sympy.sqrt(sympy.pi) / (2 * scale) * sympy.erf(scale * (interval.variable - middle))


def _rational(plain: Expr, powers: dict[Expr, Expr], rate: Expr, interval: Interval) -> Expr:
    variable = interval.variable
    if not all(base.is_polynomial(variable) for base in powers) or sum(map(abs, powers.values())) > _MOST_DEGREE:
        raise NoClosedForm
    total = ZERO
    for fraction in partial_fractions(plain * sympy.Mul(*(base**power for base, power in powers.items())), variable):
        top, bottom, power = fraction
        found = polynomial_of(bottom, variable)
        if len(found) == 1:
            total += antiderivative(Product(1 / bottom**power, rate * variable, top), interval)
        elif len(found) == 2:
            side = interval.known_sign(variable + reduced(found[0] / found[1]))
            base = side * (variable + reduced(found[0] / found[1]))
            total += _one_power(top, base, -power, rate, interval) / (side * found[1]) ** power
        elif len(found) == 3 and rate == 0:
            total += _over_quadratic(polynomial_of(top, variable), found, int(power), interval)
        else:
            raise NoClosedForm
    return total


def partial_fractions(expr: Expr, variable: Expr) -> list[tuple[Expr, Expr, Expr]]:
    """Return a rational function's partial fractions, each as (top, bottom, power) with an irreducible bottom."""
    # SymPy's polynomials are quick and safe only over symbols, so every other constant is hidden behind one.
    constants = {part for part in expr.atoms(sympy.Function, sympy.Pow) if variable not in part.free_symbols}
    masks = {part: sympy.Dummy() for part in constants if not (part.is_Pow and part.exp.is_Integer)}
    unmasks = {mask: part for part, mask in masks.items()}
    fractions = []
    try:
        parts = sympy.apart(expr.xreplace(masks), variable)
    except (sympy.PolynomialError, NotImplementedError):
        raise NoClosedForm from None
    for term, factor in expand_in(parts, {variable}).items():
        constant, factors = factored(term)
        below = [(part, -power) for part, power in factors if power < 0 and variable in part.free_symbols]
        if len(below) > 1:
            raise NoClosedForm
        bottom, power = below[0] if below else (ONE, 1)
        top = factor * constant * sympy.Mul(*(part**times for part, times in factors if part != bottom))
        fractions.append((top.xreplace(unmasks), bottom.xreplace(unmasks), sympy.Integer(power)))
    return fractions


def _over_quadratic(top: list[Expr], bottom: list[Expr], power: int, interval: Interval) -> Expr:
    """∫ (a + b·x)/Q^power, with Q = leading·(u² + gap)."""
    if len(top) > 2:
        raise NoClosedForm
    middle = reduced(-bottom[1] / (2 * bottom[2]))
    shifted, gap = interval.variable - middle, reduced(bottom[0] / bottom[2] - middle**2)
    square = sympy.expand(shifted**2 + gap)
    slope = top[1] if len(top) == 2 else ZERO
    if interval.known_sign(gap) == 1:
        even = sympy.atan(shifted / square_root(gap)) / square_root(gap)
    else:
        root = square_root(-gap)
        near, far = (sympy.log(interval.known_sign(side) * side) for side in (shifted - root, shifted + root))
        even = (near - far) / (2 * root)
    for lower in range(1, power):
        even = (shifted / square**lower + (2 * lower - 1) * even) / (2 * lower * gap)
    odd = sympy.log(interval.known_sign(square) * square) / 2 if power == 1 else square ** (1 - power) / (2 - 2 * power)
    return (slope * odd + (top[0] + slope * middle) * even) / bottom[2] ** power


def _with_root(plain: Expr, powers: dict[Expr, Expr], interval: Interval) -> Expr:
    """∫ P/√Q = R·√Q + λ∫ 1/√Q, for a quadratic Q."""
    variable = interval.variable
    radicand = sympy.expand(sympy.Mul(*powers))
    quadratic = polynomial_of(radicand, variable)
    if len(quadratic) != 3:
        raise NoClosedForm
    if min(powers.values()) < -ONE / 2:
        return _over_root(plain, powers, quadratic, interval)
    constant, slope, curve = quadratic
    rest = polynomial_of(plain * sympy.Mul(*(base ** (power + ONE / 2) for base, power in powers.items())), variable)
    outside = ZERO
    for power in reversed(range(1, len(rest))):
        factor = reduced(rest[power] / (power * curve))
        outside += factor * variable ** (power - 1)
        rest[power - 1] -= factor * slope * (power - ONE / 2)
        if power > 1:
            rest[power - 2] -= factor * constant * (power - 1)
    outside *= sympy.sqrt(radicand)
    if cancels(rest[0]):
        return outside
    middle = reduced(-slope / (2 * curve))
    shifted, gap = variable - middle, reduced(constant / curve - middle**2)
    if interval.known_sign(curve) == -1:
        radius = square_root(-gap).replace(sympy.Abs, lambda inner: interval.known_sign(inner) * inner)
        return outside + rest[0] * sympy.asin(shifted / radius) / square_root(-curve)
    side = 1 if interval.sign(gap) == 1 else interval.known_sign(shifted)
    return outside + rest[0] * side * sympy.log(side * shifted + sympy.sqrt(radicand / curve)) / square_root(curve)


def _over_root(plain: Expr, powers: dict[Expr, Expr], quadratic: list[Expr], interval: Interval) -> Expr:
    """∫ P·Qᵖ for p < −1, from one with p + 1. Q is curve·u² + floor, and P is divided by it."""
    variable, power, (constant, slope, curve) = interval.variable, min(powers.values()), quadratic
    middle = reduced(-slope / (2 * curve))
    floor = reduced(constant - curve * middle**2)
    if power < -_MOST_DEGREE or interval.is_zero(floor):
        raise NoClosedForm
    plain *= sympy.Mul(*(base ** (own - power) for base, own in powers.items()))
    shifted = variable - middle
    rest, quotient = [*in_powers_of(shifted, plain, variable), ZERO], ZERO
    for place in reversed(range(2, len(rest))):
        quotient += rest[place] / curve * shifted ** (place - 2)
        rest[place - 2] -= rest[place] * floor / curve
    even, odd = rest[0] / (2 * (power + 1) * floor), rest[1] / (2 * (power + 1) * curve)
    outside = (odd - even * shifted) * polynomial(quadratic, variable) ** (power + 1)
    left = sympy.expand(quotient + (2 * power + 3) * even)
    return outside + (_with_root(left, dict.fromkeys(powers, power + 1), interval) if left != 0 else ZERO)


def _sine_cosine_powers(sines: int, cosines: int, angle: Expr, interval: Interval) -> Expr:
    """∫ sinᵐ·cosⁿ d(angle) for whole m and n, by reduction. A divisor must keep its sign."""
    sine, cosine = sympy.sin(angle), sympy.cos(angle)

    def log_size(sinusoid: Expr) -> Expr:
        return sympy.log(interval.known_sign(sinusoid) * sinusoid)

    @cache
    def of(m: int, n: int) -> Expr:
        if m < 0 and n < 0:
            return of(m + 2, n) + of(m, n + 2)
        if m == 1:
            return -log_size(cosine) if n == -1 else -(cosine ** (n + 1)) / (n + 1)
        if n == 1:
            return log_size(sine) if m == -1 else sine ** (m + 1) / (m + 1)
        if m > 1 and n < 0:
            return of(m - 2, n) - of(m - 2, n + 2)
        if n > 1 and m < 0:
            return of(m, n - 2) - of(m + 2, n - 2)
        if m > 1:
            return ((m - 1) * of(m - 2, n) - sine ** (m - 1) * cosine ** (n + 1)) / (m + n)
        if n > 1:
            return ((n - 1) * of(m, n - 2) + sine ** (m + 1) * cosine ** (n - 1)) / (m + n)
        if n < 0:
            if n == -1:
                return sympy.log(1 + sine) - log_size(cosine)
            return ((n + 2) * of(0, n + 2) - sine * cosine ** (n + 1)) / (n + 1)
        if m == -1:
            return log_size(sine) - sympy.log(1 + cosine)
        return ((m + 2) * of(m + 2, 0) + cosine * sine ** (m + 1)) / (m + 1) if m else angle

    for sinusoid, power in ((sine, sines), (cosine, cosines)):
        if power < 0:
            interval.known_sign(sinusoid)
    return of(sines, cosines)


def of_trigonometric_quotient(term: Product, interval: Interval) -> Expr:
    """Return an antiderivative of a product of integer powers of the sine and cosine of one linear angle, such as tan.

    Raises NoClosedForm for any other product.
    """
    angle = next(iter(term.others)).args[0]
    line, powers = linear_parts(angle, interval.variable), dict(term.others)
    sines, cosines = (powers.pop(sinusoid(angle), ZERO) for sinusoid in (sympy.sin, sympy.cos))
    is_alone = not powers and interval.variable not in term.without_others().free_symbols
    if not (line and is_alone and all(power.is_Integer and abs(power) <= 16 for power in (sines, cosines))):
        raise NoClosedForm
    return term.without_others() * _sine_cosine_powers(int(sines), int(cosines), angle, interval) / line[0]


def of_sinusoids(term: Product, interval: Interval) -> Expr:
    """Return an antiderivative of a polynomial times exp(rate·x) times sines and cosines of linear angles.

    Raises NoClosedForm for any other product.
    """
    variable = interval.variable
    exponent = polynomial_of(term.exponent, variable)
    if term.powers or len(exponent) > 2:
        raise NoClosedForm
    rate, total = exponent[1] if len(exponent) == 2 else ZERO, ZERO
    for sinusoid, factor in product_to_sum(term, variable).items():
        if sinusoid == 1:
            total += antiderivative(Product(factor * term.factor, term.exponent, term.plain), interval)
            continue
        angle = sinusoid.args[0]
        speed, _ = linear_parts(angle, variable) or (ZERO, ZERO)
        if rate == 0 and interval.is_zero(speed):
            raise NoClosedForm
        found, with_cos, with_sin = polynomial_of(term.plain, variable), ZERO, ZERO
        for power in reversed(range(len(found))):
            of_cos = (found[power] if isinstance(sinusoid, sympy.cos) else ZERO) - (power + 1) * with_cos
            of_sin = (found[power] if isinstance(sinusoid, sympy.sin) else ZERO) - (power + 1) * with_sin
            size = rate**2 + speed**2
            with_cos, with_sin = (rate * of_cos - speed * of_sin) / size, (speed * of_cos + rate * of_sin) / size
            shape = with_cos * sympy.cos(angle) + with_sin * sympy.sin(angle)
            total += factor * term.factor * variable**power * sympy.exp(term.exponent) * shape
    return total


def product_to_sum(term: Product, variable: Expr) -> dict[Expr, Expr]:
    """Return the product of the term's sines and cosines as a sum: each single sine or cosine with its coefficient.

    Raises NoClosedForm unless the angles are linear and the powers are small positive integers.
    """
    if not all(power.is_Integer and 0 < power <= 16 for power in term.others.values()):
        raise NoClosedForm
    sinusoids = {ONE: ONE}
    for other, power in term.others.items():
        if not linear_parts(other.args[0], variable):
            raise NoClosedForm
        for _ in range(power):
            sinusoids = expand_in(
                sympy.Add(*(factor * TR8(sinusoid * other) for sinusoid, factor in sinusoids.items())), {variable}
            )
    if not all(sinusoid == 1 or isinstance(sinusoid, sympy.sin | sympy.cos) for sinusoid in sinusoids):
        raise NoClosedForm
    return sinusoids
