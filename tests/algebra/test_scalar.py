import random

import pytest
import sympy

from lmscli.algebra.scalar import NONNEGATIVE, NONZERO, POSITIVE, conditions
from tests.support import value_of


@pytest.mark.slow
def test_arithmetic_agrees_with_sympy():
    generator = random.Random(1)
    a = sympy.Symbol("a")
    atoms = {"sqrt(2)": sympy.sqrt(2), "sqrt(6)": sympy.sqrt(6), "i": sympy.I, "pi": sympy.pi, "a": a}
    atoms |= {"sqrt(a)": sympy.sqrt(a), "exp(a)": sympy.exp(a), "2^(1/3)": sympy.cbrt(2)}

    def pair():
        names = generator.sample(sorted(atoms), 2)
        factors = [generator.randint(1, 5) for _ in names]
        terms = list(zip(factors, names, strict=True))
        return value_of("1+" + "+".join(f"{k}*{x}" for k, x in terms)), 1 + sum(k * atoms[x] for k, x in terms)

    for _ in range(20):
        (x, true_x), (y, true_y), (z, true_z) = pair(), pair(), pair()
        ours = ((x * y - z) / (y + z) ** 2).substituted({"a": value_of("3/7")})
        theirs = ((true_x * true_y - true_z) / (true_y + true_z) ** 2).subs(a, sympy.Rational(3, 7))
        assert abs((ours.expr() - theirs).evalf(60, chop=1e-50)) < 1e-40
        assert value_of(ours.text()).equals(ours)


@pytest.mark.parametrize(
    ("text", "is_zero"),
    [
        ("sqrt(2)*sqrt(3) - sqrt(6)", True),
        ("sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)", True),
        ("sqrt(1000003^4*(2^89-1)^3) - 1000003^2*(2^89-1)*sqrt(2^89-1)", True),
        ("a/(1 + a*sqrt(2)) + 1/(a - sqrt(2)) - (a^2 + 1)/(sqrt(2)*a^2 - a - sqrt(2))", True),
        ("sin(2x) - 2*sin(x)*cos(x)", True),
        ("log(6) - log(2) - log(3)", True),
        ("abs(x) - x", False),
        ("if(x < 100, 0, x < 100.001, 1, 0)", False),
        ("exp(1e-200) - 1", False),
        ("(tanh(1000) - 1)^2", False),
    ],
)
def test_zeros(text, is_zero):
    assert value_of(text).is_zero() == is_zero


def test_signs_follow_the_conditions():
    assert value_of("a^2 + 1").sign() == 1
    assert value_of("1 - a^2").sign() is None
    assert value_of("a").assume(POSITIVE)
    assert value_of("1 - a").assume(POSITIVE)
    assert value_of("1 - a^2").sign() == 1
    assert value_of("sqrt(4a^2)").text() == "2*a"
    assert not value_of("a - 2").assume(NONNEGATIVE)
    assert conditions() == ["a < 1", "a > 0"]


def test_a_bound_that_may_be_reached_is_not_strict():
    value_of("a").assume(NONNEGATIVE)
    value_of("a^2*(b^2 + 1)").assume(NONZERO)
    assert conditions() == ["a > 0"]
