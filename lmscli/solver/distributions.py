"""Tail areas and quantiles for tests, as balls."""

from collections.abc import Callable
from functools import lru_cache

from flint import arb, ctx

from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.scope import current
from lmscli.errors import NotFound

Tail = Callable[[arb], arb]


def _useful_bits() -> int:
    """Return the working precision, less what it has risen by only to decide a zero: tails are slow to refine."""
    return min(ctx.prec, 512 + 8 * current().digits)


def t_tail(value: Scalar, dof: int | None) -> Scalar:
    """Return P(|T| > |value|) for Student's t, or for the Gaussian when `dof` is None."""
    return _sharp(_squared_t_tail(dof), value * value)


def t_quantile(level: Scalar, dof: int | None) -> Scalar:
    """Return the q with P(|T| ≤ q) = level, for t or the Gaussian. Raises NotFound if it is not certified."""
    return _t_quantile(level, dof, _useful_bits())


@lru_cache(maxsize=256)  # a sheet of problems asks for the same few
def _t_quantile(level: Scalar, dof: int | None, bits: int) -> Scalar:
    tail = _squared_t_tail(dof)
    with ctx.workprec(2 * bits + 64):
        target = (1 - level).ball().real
        low, high = arb(2) ** -150, arb(2) ** 2000
        with ctx.workprec(256):
            for _ in range(48):
                middle = (low * high).sqrt().mid()
                low, high = (low, middle) if tail(middle) < target else (middle, high)
        before, square = low, high
        while abs(square - before).mid() > (square * arb(2) ** -bits).mid():
            slope = (tail(square).mid() - tail(before).mid()) / (square - before)
            before, square = square, (square - (tail(square) - target) / slope).mid()
        low, high = ((square * (1 + side * arb(2) ** (4 - bits))).mid() for side in (-1, 1))
        if not tail(low) > target > tail(high):
            raise NotFound("The quantile for this --level could not be certified.")
        return scalar(low.union(high).sqrt())


def f_tail(value: Scalar, model_dof: int, dof: int) -> Scalar:
    """Return P(F > value) for the F distribution with these degrees of freedom."""
    return _sharp(lambda f: _beta_tail(f * model_dof, model_dof, dof), value)


def chi2_tail(value: Scalar, dof: int) -> Scalar:
    """Return P(χ² > value) for this many degrees of freedom."""
    return _sharp(lambda square: (square / 2).gamma_upper(arb(dof) / 2, regularized=1), value)


def _squared_t_tail(dof: int | None) -> Tail:
    if dof is None:
        return lambda square: (square / 2).sqrt().erfc()
    return lambda square: _beta_tail(square, 1, dof) if dof < 100 else _t_tail_by_series(square, dof)


def _t_tail_by_series(square: arb, dof: int) -> arb:
    """Return P(T² > square) by a series, since with many degrees of freedom Arb's incomplete beta is slow."""
    bits, half = ctx.prec, arb(1) / 2
    lost = float((square / dof).log1p()) * dof * 0.7214  # the tail is about 2^-lost
    is_far = lost > bits + 32
    with ctx.workprec(bits + 48 + (0 if is_far else int(lost))):
        a, y = arb(dof) / 2, square / (dof + square)
        front = ((a + half).lgamma() - a.lgamma() - a * (square / dof).log1p()).exp() * (y / arb.pi()).sqrt()
        if not is_far:
            return 1 - 2 * front * y.hypgeom([a + half, 1], [1 + half])
        # The series of 2F1(1/2, 1; a + 1; −dof/t²) need not converge, but its error is under its first omitted term.
        total, term, ratio, small = arb(0), arb(1), -dof / square, arb(2) ** -bits
        for k in range(2 * bits):
            total, term = total + term, term * ratio * (2 * k + 1) / (dof + 2 * k + 2)
            if abs(term) < small:
                break
        return front / (a * y) * (total + arb(0, term.abs_upper()))


def _beta_tail(square: arb, model_dof: int, dof: int) -> arb:
    """Return P(F > square/model_dof). Arb's incomplete beta is slow near 1, so a small F takes the complement."""
    if square < min(model_dof, dof):
        return 1 - (square / (dof + square)).beta_lower(arb(model_dof) / 2, arb(dof) / 2, regularized=1)
    return (dof / (dof + square)).beta_lower(arb(dof) / 2, arb(model_dof) / 2, regularized=1)


def _sharp(tail: Tail, value: Scalar) -> Scalar:
    """Return the tail at a value. If ball arithmetic is loose, it is bounded by its two ends, for it is monotone."""
    if value.is_zero():
        return scalar(1)
    useful = _useful_bits()
    wanted = useful - 16
    with ctx.workprec(useful + 32):
        whole = tail(ball := value.ball().real)
    if whole.rel_accuracy_bits() >= min(wanted, max(ball.rel_accuracy_bits() - 16, 48)):
        return scalar(whole)
    for bits in (2 * useful, 8 * useful, 32 * useful):
        with ctx.workprec(bits):
            ball = value.ball().real
            ends = tail(ball.lower()), tail(ball.upper())
        if min(end.rel_accuracy_bits() for end in ends) >= wanted:
            break
    return scalar(ends[0].union(ends[1]))
