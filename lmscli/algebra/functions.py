"""The functions and powers of the grammar, on scalars."""

from collections.abc import Sequence

from flint import ctx, fmpq

from lmscli import limits
from lmscli.algebra import balls
from lmscli.algebra.function_table import FUNCTIONS
from lmscli.algebra.magnitudes import binary_exponent
from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, ONE, POSITIVE, ZERO, Scalar, scalar
from lmscli.algebra.scope import InDoubt, current
from lmscli.errors import InputError, LimitError


def checked_size(value: Scalar) -> Scalar:
    """Return the value, unless it is too long. A ball's magnitude is recorded, if the scope keeps them."""
    if value.is_exact:
        _refuse_bits(value.height_bits())
    elif magnitudes := current().magnitudes:
        magnitudes.add(value.value)
    return value


def _refuse_bits(bits: float) -> None:
    if bits > limits.NUMBER_BITS:
        raise LimitError(f"This number is too large: the limit is about {limits.NUMBER_BITS * 3 // 10:,} digits.")


def power(base: Scalar, exponent: Scalar, on_data: bool = False) -> Scalar:
    """Return base^exponent. Raise InputError for a division by zero, or a negative base under a fractional power.

    With `on_data`, a result that is neither rational nor a surd is numeric, and a real one may not turn complex.
    """
    integer, ratio = exponent.integer, exponent.rational
    if not exponent.symbols and base.is_zero():
        if exponent.real.sign() == -1:
            raise InputError("This divides by zero.")
        return ONE if exponent.is_zero() else ZERO
    if base == 1 or (base == -1 and integer is not None):
        return base ** ((integer or 0) % 2)
    if not base.symbols and not exponent.symbols:
        _refuse_bits(abs(float(exponent)) * max(base.height_bits() - 1, 1))
    if integer is not None:
        if integer < 0:
            base.assume(NONZERO)
        return base**integer
    if ratio is not None and ratio.q == 2:
        return power(apply("sqrt", [base], on_data), scalar(ratio.p))
    if not exponent.symbols and base.is_real() and not base.assume(NONNEGATIVE):
        raise InputError("A fractional power of a negative number is ambiguous.", "For a real cube root write cbrt(x).")
    if ratio is not None and base.rational is not None and ratio.q < 1000:
        root = fmpq(base.rational.p.root(int(ratio.q)), base.rational.q.root(int(ratio.q)))
        if root ** int(ratio.q) == base.rational:
            return scalar(root ** int(ratio.p))
    if _is_numeric([base, exponent], on_data):
        return Scalar(base.numeric().value ** exponent.numeric().value, base.is_estimated or exponent.is_estimated)
    result = base.expr() ** exponent.expr()
    if base.symbols and base.is_real():
        from lmscli.algebra.realness import assume_real

        if exponent.is_real() and not assume_real(result):
            raise InputError("A power of a negative value is ambiguous, unless the exponent is an integer.")
    return scalar(result)


def apply(name: str, arguments: Sequence[Scalar], on_data: bool = False) -> Scalar:
    """Return a function of the grammar at these arguments, exactly if they are exact and not `on_data`.

    Raise InputError if the value is infinite, or is complex at real arguments. For a symbol, what that takes becomes a
    condition of the answer.
    """
    first, entry = arguments[0], FUNCTIONS[name]
    if entry.convention:
        current().note(entry.convention)
    if name in ("log10", "log2"):
        return apply("log", [first, scalar(int(name[3:]))], on_data)
    if name in _COMPLEX_PARTS:
        return _COMPLEX_PARTS[name](first)
    if name == "sqrt":
        if (on_data or first.symbols) and first.is_real() and not first.assume(NONNEGATIVE):
            raise InputError("This takes the square root of a negative number.")
        return first.sqrt()
    if name == "cbrt":
        return apply("sign", [first]) * power(abs(first), ONE / 3, on_data)
    under_logarithm = arguments if name == "log" else [1 + first] if name == "log1p" else []
    if any(value.is_real() and not value.assume(POSITIVE) for value in under_logarithm):
        raise InputError("This takes the logarithm of a number that is not positive.")
    if entry.needs_reals and not all(x.is_real() for x in arguments):
        raise InputError(f"{name} needs real numbers.")
    if name == "mod" and arguments[1].is_zero():
        raise InputError("This divides by zero.")
    if any(value.symbols for value in arguments):
        return _with_real_domain(name, arguments)
    _refuse_huge(name, arguments)
    if (decided := _by_comparison(name, arguments)) is not None:
        return decided
    rationals = [value.rational for value in arguments]
    if entry.exact and all(each is not None for each in rationals) and (exact := entry.exact(*rationals)) is not None:
        return scalar(exact)
    ball = balls.applied(name, [value.numeric().value for value in arguments])
    if all(value.is_real() for value in arguments) and ball.is_finite() and not ball.imag.contains(0):
        raise InputError(f"{name} has no real value here.")
    if not _is_numeric(arguments, on_data):
        return _by_sympy(name, arguments)
    if not ball.is_finite():
        current().ask_for_precision()  # a sharper argument may yet give a finite value
        raise InputError(f"{name} has no finite value here.")
    is_rational = ball.is_exact() and ball.imag.is_zero() and all(value.is_exact for value in arguments)
    return Scalar(balls.exact_value(ball.real) if is_rational else ball, any(value.is_estimated for value in arguments))


_COMPLEX_PARTS = {"abs": abs, "conj": Scalar.conjugate, "re": Scalar.real.fget, "im": Scalar.imag.fget}  # type: ignore[attr-defined]


def _is_numeric(values: Sequence[Scalar], on_data: bool) -> bool:
    return not all(value.is_exact for value in values) or (on_data and not any(value.is_formula for value in values))


def _refuse_huge(name: str, arguments: Sequence[Scalar]) -> None:
    largest = FUNCTIONS[name].largest_argument
    if largest and any(abs(value.ball()) > largest for value in arguments):
        raise LimitError(f"The argument of {name} is too large: the limit is {largest:,}.")


def _by_comparison(name: str, arguments: Sequence[Scalar]) -> Scalar | None:
    """Return the value of a function that is decided by comparing real numbers, and None for any other."""
    first, last = arguments[0], arguments[-1]
    match name:
        case "sign":
            return scalar(first.sign())
        case "min" | "max":
            for other in arguments[1:]:
                first = other if (other - first).sign() == (1 if name == "max" else -1) else first
            return first
        case "floor":
            return _floor(first)
        case "ceil":
            return -_floor(-first)
        case "mod":
            return first - last * _floor(first / last)
    return None


def _floor(value: Scalar) -> Scalar:
    if value.rational is not None:
        return scalar(value.rational.floor())
    bits, ball = ctx.prec, value.ball().real
    while value.is_exact and not ball.rad() < 0.25 and bits < 2 * limits.NUMBER_BITS:
        bits *= 4
        with ctx.workprec(bits):
            ball = value.ball().real
    if ball.is_finite():
        _refuse_bits(binary_exponent(ball))
    if not ball.rad() < 0.25:
        current().ask_for_precision()
        raise InDoubt("The integer part of this value cannot be found, even at the highest precision.")
    with ctx.workprec(bits + 8):
        nearest = scalar(balls.exact_value((ball.mid() + 0.5).mid().floor()))
    return nearest - 1 if (value - nearest).sign() == -1 else nearest


def _by_sympy(name: str, arguments: Sequence[Scalar]) -> Scalar:
    expressions = [value.expr() for value in arguments]
    from lmscli.algebra import symbolic

    result = symbolic.function(name)(*expressions)
    if not symbolic.is_finite(result):
        raise InputError(f"{name} has no finite value here.")
    return scalar(result)


def _with_real_domain(name: str, arguments: Sequence[Scalar]) -> Scalar:
    """Apply a function to symbolic arguments. If they are real, it becomes a condition that the value is too."""
    result = _by_sympy(name, arguments)
    from lmscli.algebra.realness import assume_real

    if all(value.is_real() for value in arguments) and not assume_real(result.expr()):
        raise InputError(f"{name} has no real value here.")
    return result
