"""Values and derivatives, in floats and in balls, against the general evaluator and its differences."""

import numpy as np
import pytest
from flint import arb, fmpq

from lmscli.algebra.evaluate import evaluate, numeric_constants
from lmscli.algebra.scalar import scalar
from lmscli.algebra.scope import Scope
from lmscli.commands.shared.curves.arithmetic import BALLS, FLOATS
from lmscli.commands.shared.curves.curve import Curve
from lmscli.errors import Source
from lmscli.syntax.parser import parse_formula
from lmscli.syntax.printing import to_text
from lmscli.syntax.tree import Name

UNARY = "exp log log10 log2 sqrt cbrt abs sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh atanh"
UNARY += " erf erfc erfi gamma digamma factorial Ei"
ORDERED = "polygamma besselj besseli besselk lowergamma uppergamma"
FORMULAS = [f"{name}(a*b + x)" for name in UNARY.split()] + [f"{name}(2, a*b + x)" for name in ORDERED.split()]
FORMULAS += [f"{name}(a*x, b^2)" for name in ("log", "atan2", "beta", "binomial", "min", "max")]
FORMULAS += ["acosh(a/b/x)", "(a*x)^(b*a)", "e^(a*b*x)*pi", "a^-3/(b - x)^2", "abs(a - b)*sign(x - a)*cbrt(-a*b)"]
FORMULAS += ["if(a < x or not b >= a, a*b, x <= a and b > x, a^2*b^2, 0)", "max(a*b, x, b^3, a^3*b^3*100)"]
POINT = {"a": fmpq(2, 5), "b": fmpq(7, 10), "x": fmpq(3, 10)}
STEP = fmpq(1, 10**20)


def curve_of(text, parameters="ab"):
    return Curve(parse_formula(Source(text)), list(parameters), ["x"])


def difference(formula, names, point):
    if not names:
        return evaluate(formula, numeric_constants() | {name: scalar(arb(x)) for name, x in point.items()}, True).ball()
    above, below = (difference(formula, names[1:], point | {names[0]: point[names[0]] + h}) for h in (STEP, -STEP))
    return (above - below) / (2 * STEP)


@pytest.mark.parametrize("text", FORMULAS)
def test_value_and_two_derivatives(text):
    with Scope(90).entered():
        curve = curve_of(text)
        slots = {"": curve.value, "a": curve.derivatives[0], "b": curve.derivatives[1]}
        slots |= {
            "ab"[r] + "ab"[c]: curve.second_derivatives.get((r, c), curve.program.zero)
            for r, c in ((0, 0), (0, 1), (1, 1))
        }
        given = {node: difference(node, "", POINT).real for node in (Name("a"), Name("b"), *curve.inputs)}
        balls = curve.program.run([*slots.values()], BALLS, given)
        with np.errstate(all="ignore"):
            given = {node: np.float64(float(x)) for node, x in given.items()}
            floats = curve.program.run([*slots.values()], FLOATS, given)
        for names, ball, number in zip(slots, balls, floats, strict=True):
            expected = difference(curve.formula, names, POINT).real
            assert abs(ball - expected) < 1e-30
            assert number == pytest.approx(float(expected), rel=1e-10, abs=1e-12)


@pytest.mark.parametrize("text", ["a*x^b", "(x/a)^b", "sqrt(a*b*x)"])
def test_a_power_of_zero_does_not_move(text):
    with Scope().entered():
        curve = curve_of(text)
        given = {Name("a"): arb(2), Name("b"): arb(1) / 3, Name("x"): arb(0)}
        assert all(
            x.is_zero()
            for x in curve.program.run([*curve.derivatives, *curve.second_derivatives.values()], BALLS, given)
        )


@pytest.mark.parametrize(
    ("text", "linear"),
    [("a*exp(-b*x) + c", "ac"), ("a*(b + c*x)", "bc"), ("c + (a - c)/(1 + b*x)", "ac"), ("1/(a + b*x^c)", "")],
)
def test_the_linear_parameters(text, linear):
    with Scope().entered():
        assert curve_of(text, "abc").linear == list(linear)


def test_a_derivative_is_shown_as_it_would_be_written():
    with Scope().entered():
        curve = curve_of("a*x/(b + x)")
        assert [to_text(curve.program.tree(slot)) for slot in curve.derivatives] == ["x/(b + x)", "-a*x/(b + x)^2"]
