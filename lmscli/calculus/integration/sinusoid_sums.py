"""Sums of polynomials times sinusoids of any frequency, which a book leaves open until it takes their limit."""

import sympy
from sympy.simplify.fu import TR8

from lmscli.algebra.aggregates import Aggregate, Member, Total
from lmscli.algebra.scalar import NONZERO, scalar
from lmscli.algebra.sums import separated, total
from lmscli.calculus.atoms import Expr
from lmscli.calculus.expansion import linear_parts


def with_sinusoids_summed(own: Aggregate) -> Expr:
    """Return a sum of a polynomial in the index and in sinusoids of it in closed form, and leave any other as it is.

    That no frequency is a multiple of 2π becomes a condition.
    """
    term, index = own.term, own.index
    waves = [wave for wave in term.atoms(sympy.sin, sympy.cos) if wave.has(index)]
    if not isinstance(own, Total) or not waves or term.has(Member, Aggregate):
        return own
    masks = {wave: sympy.Dummy() for wave in waves}
    is_linear = all(linear_parts(wave.args[0], index) for wave in waves)
    if not (is_linear and term.xreplace(masks).is_polynomial(index, *masks.values())):
        return own
    while (linear := sympy.expand(TR8(term), power_exp=False)) != term:
        term = linear
    return sympy.Add(*(factor * _summed(part, index, *own.ends) for part, factor in separated(term, index).items()))


def _summed(term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return Σ nᵈ·cos(ωn + φ), which is a d-th derivative in ω of a sum that telescopes. A sine is a late cosine."""
    power, wave = term.as_independent(sympy.sin, sympy.cos, as_Add=False)
    if wave == 1:
        return total(term, index, first, last)
    frequency, phase = wave.args[0].diff(index), wave.args[0].subs(index, 0)
    if not scalar(sympy.sin(frequency / 2)).assume(NONZERO):
        return wave.func(phase) * total(power, index, first, last)
    degree, speed = sympy.degree(power, index), sympy.Dummy(real=True)
    phase -= (degree + int(isinstance(wave, sympy.sin))) * sympy.pi / 2
    high, low = (sympy.sin(speed * end + phase) for end in (last + sympy.S.Half, first - sympy.S.Half))
    return ((high - low) / (2 * sympy.sin(speed / 2))).diff(speed, degree).subs(speed, frequency)
