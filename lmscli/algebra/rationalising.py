"""The parts of a symbolic quotient: its denominator, cleared of square roots, and its coefficients."""

import sympy

from lmscli.algebra.formulas import Formula, Polynomial
from lmscli.algebra.scalar import Scalar, scalar
from lmscli.algebra.symbolic import Expr


def rationalised(value: Scalar) -> Scalar:
    """Return a symbolic value as (A + B·√C)/D, with no square root in D. D may vanish where the value does not.

    A quotient with a root in its denominator has many forms, and sums of such quotients swell. This form is unique.
    """
    formula = value.formula()
    for root in [atom for atom in formula.atoms if atom.is_Pow and atom.exp is sympy.S.Half]:
        top, bottom = formula.quotient
        names = _names(formula)
        if root not in names or names[root] in bottom.unused_gens():
            continue
        generators = zip(top.context().names(), top.context().gens(), strict=True)
        mirrored = _whole(bottom.compose(*(-each if name == names[root] else each for name, each in generators)))
        if not (norm := _whole(bottom) * mirrored).quotient[0].is_zero():
            formula = _whole(top) * mirrored / norm
    return value if formula is value.value else scalar(formula.simplest())


def denominator(value: Scalar) -> Scalar:
    """Return the polynomial that a symbolic value is divided by."""
    return scalar(_whole(value.formula().quotient[1]).simplest())


def coefficients_in(polynomial: Scalar, variable: Scalar) -> list[Scalar]:
    """Return the coefficients of a polynomial in one symbol, in rising powers."""
    formula = polynomial.formula()
    if (name := _names(formula).get(variable.expr())) is None:
        return [polynomial]
    top, bottom = formula.quotient
    found = []
    while not top.is_zero():
        constant = top.subs({name: 0})
        found.append(scalar((_whole(constant) / _whole(bottom)).simplest()))
        top = (top - constant) / top.context().gen(top.context().names().index(name))
    return found


def _names(formula: Formula) -> dict[Expr, str]:
    """Return the name that each atom has in the formula's polynomials."""
    top, bottom = formula.quotient
    unused = set(top.unused_gens()) & set(bottom.unused_gens())
    return dict(zip(formula.atoms, (name for name in top.context().names() if name not in unused), strict=True))


def _whole(polynomial: Polynomial) -> Formula:
    return Formula(quotient=(polynomial, polynomial.context().constant(1)))
