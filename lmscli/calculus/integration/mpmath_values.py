"""SymPy expressions, and their integrals and sums, as mpmath computes them. This shares no code with the engine."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import mpmath
import sympy

from lmscli.algebra.expression import Expr

Function = Callable[[Any], Any]

_TOLERANCE = 1e-7
_CLAIM_DIGITS = 60
_MOST_TERMS = 400
_QUIET_TERMS = 8
_RENAMED = {
    "Abs": "fabs", "ceiling": "ceil", "Ei": "ei", "Si": "si", "Ci": "ci", "polygamma": "psi",
    "RisingFactorial": "rf", "FallingFactorial": "ff", "uppergamma": "gammainc",
}  # fmt: skip
_CONSTANTS = {sympy.pi: "pi", sympy.E: "e", sympy.EulerGamma: "euler", sympy.oo: "inf", -sympy.oo: "ninf"}

_EXACT = mpmath.MPContext()
_EXACT.dps = _CLAIM_DIGITS
_WIDE = mpmath.MPContext()  # the precision of floats, and no overflow


def agrees(integrand: Expr, over: Expr, low: Expr, high: Expr, claim: Expr, point: Mapping[Expr, Expr]) -> bool:
    """Return whether the integral or sum comes out near the claim. False also if either could not be computed."""
    try:
        start, end, claimed = (_compiled(part, _EXACT, point)(None) for part in (low, high, claim))
        if over.is_integer:
            found, size = _sum(_compiled(integrand, _WIDE, point, over), _WIDE.mpf(start), _WIDE.mpf(end))
        else:
            found, size = _integral(integrand, over, float(start), float(end), point)
        return bool(abs(found - claimed) <= _TOLERANCE * size)
    except (ArithmeticError, AttributeError, TypeError, ValueError, mpmath.libmp.NoConvergence):
        return False


def _integral(integrand: Expr, over: Expr, start: float, end: float, point: Mapping[Expr, Expr]) -> tuple[Any, Any]:
    """Return the integral, and a size that its rounding errors are small beside."""
    quick, wide = (_compiled(integrand, context, point, over) for context in (mpmath.fp, _WIDE))

    def value(place: float) -> Any:
        if not start < place < end:  # a node that has been rounded onto an end, where there may be a pole
            return 0.0
        try:
            return quick(place)
        except OverflowError:
            return float(wide(_WIDE.mpf(place)))

    found = mpmath.fp.quad(value, [start, end])
    width = min(end - start, 1.0)
    inner = start + width / 3 if start > -mpmath.fp.inf else end - width / 3 if end < mpmath.fp.inf else width / 3
    return found, max(abs(found), abs(value(inner)) * width)


def _sum(term: Function, first: Any, last: Any) -> tuple[Any, Any]:
    """Return the sum, and the sum of the sizes of its leading terms."""
    if first == _WIDE.ninf:
        middle = min(last, 0)
        below, above = _sum(lambda place: term(-place), -middle, _WIDE.inf), _sum(term, middle + 1, last)
        return below[0] + above[0], below[1] + above[1]
    total = size = _WIDE.zero
    place, quiet = first, 0
    while place <= last and place - first < _MOST_TERMS and quiet < _QUIET_TERMS:
        value = term(place)
        total, size, place = total + value, size + abs(value), place + 1
        quiet = quiet + 1 if abs(value) < size * _TOLERANCE**2 else 0
    if place <= last and quiet < _QUIET_TERMS:
        total += _WIDE.sumem(term, [place, last], tol=size * _TOLERANCE**2)
    return total, max(size, abs(total))


def _compiled(expr: Expr, context: Any, point: Mapping[Expr, Expr], over: Expr = None) -> Function:
    """Return the expression as a function of the variable `over`, with the other symbols at the point."""
    if expr == over:
        return lambda place: place
    if over is not None and not expr.has(over):
        constant = context.convert(_compiled(expr, _EXACT, point)(None))
        return lambda place: constant
    if not expr.args:
        value = point.get(expr, expr)
        atom = context.mpf(value.p) / value.q if value.is_Rational else +getattr(context, _CONSTANTS.get(value, ""))
        return lambda place: atom
    parts = [_compiled(argument, context, point, over) for argument in expr.args]
    if expr.is_Add or expr.is_Mul:
        combine = operator.add if expr.is_Add else operator.mul
        return lambda place: reduce(combine, [part(place) for part in parts])
    name = type(expr).__name__
    function = operator.pow if expr.is_Pow else getattr(context, _RENAMED.get(name, name))
    return lambda place: function(*[part(place) for part in parts])
